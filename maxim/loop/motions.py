"""The calls that are under way: at most one to a part, each with a deadline."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from maxim.arrays import Indices, Mask
from maxim.backends.protocol import Command, Commands, Ending, Endings
from maxim.body.assessment import Assessment
from maxim.body.bands import EDGE_TOLERANCE
from maxim.body.layout import layers, layout_of
from maxim.body.model import BodyModel
from maxim.loop.records import Ended
from maxim.outcomes import OUTCOMES
from maxim.tools import refusals
from maxim.tools.result import ToolResult

INTEGRITY_ERROR = "integrity_error"  # the reason when a part's own function raises, on a rig
DEADLINE, RUN_ENDED = "deadline", "run_ended"
_IDLE = -1
_NO_WORLDS: Indices = np.empty(0, dtype=np.intp)


class _Motion(NamedTuple):
    command: Command
    made_at: int
    deadline: float


class Motions:
    def __init__(self, model: BodyModel, worlds: int) -> None:
        self._model = model
        self._owner = layout_of(model).owner
        self._claim_layers = layers([affordance.claims[1:] for affordance in model.affordances])
        self._holder = np.full((len(model.parts), worlds), _IDLE, dtype=np.int32)
        self._running: dict[tuple[int, int], _Motion] = {}  # by (world, affordance)

    def busy(self) -> Mask | None:
        """By affordance and world: a part that it claims is taken. None if nothing runs."""
        if not self._running:
            return None
        taken = self._holder != _IDLE
        busy: Mask = taken[self._owner]
        for tools, parts in self._claim_layers:
            busy[tools] |= taken[parts]
        return busy

    def blocker(self, affordance: int, world: int) -> tuple[str, str]:
        """The part that keeps a busy affordance from starting, and the tool that holds it."""
        model = self._model
        claims = model.affordances[affordance].claims
        part = next(part for part in claims if self._holder[part, world] != _IDLE)
        return model.parts[part].path, model.affordances[self._holder[part, world]].tool

    def running(self) -> list[Command]:
        return [motion.command for motion in self._running.values()]

    def under_way(self) -> list[tuple[int, int]]:
        """The (world, affordance) of each."""
        return list(self._running)

    def to_stop(self, offered: Mask, assessment: Assessment, now: float) -> list[Ending]:
        """The motions whose tool is no longer allowed, or whose time is up."""
        stopping = []
        for (world, index), (command, _, deadline) in self._running.items():
            tool = command.affordance.tool
            if not offered[index, world]:
                route = command.affordance.route
                reason, cause = refusals.DISABLED, "does not respond"
                if any(assessment.is_faulted(part, world) for part in route):
                    reason, cause = refusals.LATCHED_FAULT, "has a fault"
                elif any(assessment.error_of(part, world) for part in route):
                    reason, cause = INTEGRITY_ERROR, "cannot be assessed"
                elif any(assessment.is_unobservable(part, world) for part in route):
                    reason, cause = refusals.UNKNOWN_READING, "cannot be sensed"
                message = f"{tool} was stopped, because a part that it needs {cause}."
                stopping.append(Ending(command, "cancelled", reason, message))
            elif now >= deadline - EDGE_TOLERANCE:
                message = f"{tool} did not finish in {command.affordance.timeout:g} s."
                stopping.append(Ending(command, "timed_out", DEADLINE, message))
        return stopping

    def start(
        self, commands: Commands, endings: Endings | None, tick: int, now: float
    ) -> tuple[Ended | None, Indices]:
        """Take in one write: returns what ended, and the worlds whose command goes on."""
        if endings and endings.worlds is commands.worlds and not self._running:
            # Each command ended at once, so a large batch needs no bookkeeping by world.
            made_at = np.full(len(endings), tick, dtype=np.intp)
            ended = self._ended(endings, made_at, lambda i: commands.args_of(commands.worlds[i]))
            return ended, _NO_WORLDS
        for command in commands:
            affordance = command.affordance
            motion = _Motion(command, tick, now + affordance.timeout)
            self._running[command.world, affordance.index] = motion
            self._holder[affordance.claims, command.world] = affordance.index
        finished = self.end(endings)
        pairs = zip(commands.worlds.tolist(), commands.affordances.tolist(), strict=True)
        going_on = [pair[0] for pair in pairs if pair in self._running]
        return finished, np.array(going_on, dtype=np.intp)

    def end(self, endings: Endings | None) -> Ended | None:
        """Free the parts of motions that ended. An ending for no running motion is dropped."""
        if not endings:
            return None
        kept, motions = [], []
        pairs = zip(endings.worlds.tolist(), endings.affordances.tolist(), strict=True)
        for position, pair in enumerate(pairs):
            if motion := self._running.pop(pair, None):
                self._holder[motion.command.affordance.claims, pair[0]] = _IDLE
                kept.append(position)
                motions.append(motion)
        if not kept:
            return None
        messages = endings.messages and [endings.messages[position] for position in kept]
        endings = Endings(
            endings.worlds[kept],
            endings.affordances[kept],
            endings.outcomes[kept],
            endings.reasons[kept],
            messages,
        )
        made_at = np.array([motion.made_at for motion in motions], dtype=np.intp)
        return self._ended(endings, made_at, lambda i: motions[i].command.args)

    def _ended(
        self, endings: Endings, made_at: Indices, args_at: Callable[[int], Mapping[str, Any]]
    ) -> Ended:
        def result(position: int) -> ToolResult:
            return ToolResult(
                self._model.affordances[endings.affordances[position]].tool,
                OUTCOMES[endings.outcomes[position]],
                endings.reasons[position],
                endings.messages[position] if endings.messages else "",
                args_at(position),
            )

        return Ended(
            endings.worlds, endings.affordances, endings.outcomes, endings.reasons, made_at, result
        )
