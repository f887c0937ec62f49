"""Recovery motions that a rig lets run by themselves, and the parts that must not move unasked."""

from collections.abc import Sequence

from maxim.body.assessment import Assessment
from maxim.body.bands import HEALTHY
from maxim.body.model import Affordance, Signal
from maxim.body.state import BodyState
from maxim.loop.records import Percepts, Request


class Reflexes:
    """Each fires once when its part, having worked, becomes disabled.

    Not when readings come back, a stop is cleared or a run starts with the part already disabled:
    nobody expects a robot to move then. Nor when the part is jammed, since what holds it may be
    a person.
    """

    def __init__(self, affordances: Sequence[Affordance], state: BodyState) -> None:
        self._affordances = affordances
        self._state = state
        self._armed: set[int] = set()

    def due(self, percepts: Percepts) -> Request | None:
        chosen = None
        for affordance in self._affordances:
            index = affordance.index
            if not percepts.offered[index, 0]:
                self._armed.discard(index)
            elif not percepts.free()[index, 0]:
                continue  # or its own motion, by easing the part for a moment, would arm it again
            elif percepts.felt[index, 0] == HEALTHY:
                self._armed.add(index)
            elif index in self._armed and chosen is None:
                self._armed.discard(index)
                sensed = self._state.assess()
                if sensed.model.parts[affordance.part].path not in unfit(sensed):
                    chosen = Request(affordance.tool)
        return chosen


def unfit(sensed: Assessment) -> list[str]:
    """The parts that cannot be trusted to move: unknown, faulted or jammed."""

    def jams(vital: Signal) -> bool:
        if not (vital.curve and vital.source and vital.source.kind == "tracking"):
            return False
        health = vital.curve.health(sensed.readings[vital.row])
        return bool(health[0] < sensed.model.thresholds.disable)

    parts = sensed.model.parts
    bad = {p.index for p in parts if sensed.is_unobservable(p.index, 0) or any(map(jams, p.vitals))}
    return [part.path for part in parts if bad.intersection(part.route)]
