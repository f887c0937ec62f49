"""What Maxim adds to PyBullet's own stepping, and whether a long run needs more memory."""

import random
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from benchmarks.harness import BenchmarkError, Figure, best_of, duration, size
from benchmarks.peer import Peer
from benchmarks.resources import resident
from maxim.agents.base import Agent
from maxim.backends.bullet.client import pybullet
from maxim.draws import Draws
from maxim.errors import MaximError
from maxim.loop.records import CallBatch, FeedbackBatch, PerceptBatch, ToolCall
from maxim.outcomes import OUTCOMES
from maxim.runtime.factory import scenario_runner
from maxim.runtime.runner import Runner
from maxim.scenarios.scenario import load_scenario

SUBSTEPS = 24
TICKS = 300
WARM, LONG = 10_000, 100_000
# One pointer or one float kept a tick is 8 bytes.
BYTES_A_TICK = 4

SCENES = {
    "bare floor": [],
    "table and box": [{"kind": "table"}, {"kind": "box", "position": [0.5, 0.3, 0.125]}],
}


class _Reacher(Agent):
    """Reaches for a new point as soon as the arm is free."""

    def __init__(self) -> None:
        self._luck = random.Random(0)
        self.outcomes: Counter[str] = Counter()

    def decide(self, percepts: PerceptBatch) -> CallBatch:
        self._reach = reach = percepts.table.index["panda_reach"]
        if not percepts.free()[reach, 0]:
            return CallBatch(np.array([percepts.table.wait]))
        between = self._luck.uniform
        point = {"x": between(0.3, 0.65), "y": between(-0.25, 0.25), "z": between(0.25, 0.5)}
        return CallBatch(np.array([reach]), {0: ToolCall("panda_reach", point)})

    def learn(self, feedback: FeedbackBatch) -> None:
        for each in feedback.ended:
            if each.tools[0] == self._reach:
                self.outcomes[OUTCOMES[each.outcomes[0]]] += 1

    def check_worked(self, ticks: int) -> None:
        if set(self.outcomes) != {"done"} or self.outcomes["done"] < ticks / 25:
            raise BenchmarkError(f"the arm did not keep reaching: {dict(self.outcomes)}.")


@contextmanager
def _panda(scene: list[Any], agent: Agent | None = None) -> Iterator[Runner]:
    scenario = load_scenario({"body": "panda", "backend": "bullet", "ticks": 1, "scene": scene})
    runner = scenario_runner(scenario, Draws(0, 1), endless=True)
    with runner.started(agent):
        yield runner


def _tick(runner: Runner) -> None:
    runner.observe()
    runner.step(runner.decide())


def _joints(runner: Runner) -> Any:
    robot = runner.engine.backend.worlds[0].robot
    return robot.client.getJointStates(robot.body, list(robot.drives))


def _ours(scene: list[Any]) -> float:
    agent = _Reacher()
    with _panda(scene, agent) as runner:
        start = time.process_time()
        for _ in range(TICKS):
            _tick(runner)
        seconds = time.process_time() - start
    agent.check_worked(TICKS)
    return seconds / TICKS


def _record(scene: list[Any]) -> tuple[list[Any], Any]:
    """Every motor command of the run that `_ours` makes, and the joint states at its end."""
    commands, agent = [], _Reacher()
    with _panda(scene, agent) as runner:
        client = runner.engine.backend.worlds[0].client
        send = client.setJointMotorControlArray

        def noting(*args: Any, **options: Any) -> None:
            commands.append((args, options))
            send(*args, **options)

        client.setJointMotorControlArray = noting
        for _ in range(TICKS):
            _tick(runner)
        return commands, _joints(runner)


def _bare(scene: list[Any], commands: list[Any], end: Any) -> float:
    """The same commands in the same scene, with only `stepSimulation` on the clock."""
    substeps, step, seconds = range(TICKS * SUBSTEPS // len(commands)), pybullet().stepSimulation, 0
    with _panda(scene) as runner:
        client = runner.engine.backend.worlds[0].client
        client_id = client.id
        for args, options in commands:
            client.setJointMotorControlArray(*args, **options)
            start = time.process_time()
            for _ in substeps:
                step(client_id)
            seconds += time.process_time() - start
        if _joints(runner) != end:
            raise BenchmarkError("the replay did not make the same motion.")
    return seconds / TICKS


def _tick_cost(name: str, scene: list[Any]) -> Figure:
    recording = _record(scene)
    ours, bare = best_of(lambda: _ours(scene), lambda: _bare(scene, *recording), rounds=7)
    name = f"PyBullet tick of {SUBSTEPS} substeps, {name}"
    return Figure(name, duration(ours), duration(bare), ours / bare, "at most", 1.5, "× the time")


def _memory() -> Figure:
    agent, held = _Reacher(), []
    with _panda(SCENES["table and box"], agent) as runner:
        for until in (WARM, LONG):
            while runner.engine.tick < until:
                _tick(runner)
            held.append(resident())
    agent.check_worked(LONG)
    warm, long = held
    name = f"PyBullet resident memory, {WARM:,} to {LONG:,} ticks"
    growth = (long - warm) / (LONG - WARM)
    return Figure(name, size(long), size(warm), growth, "at most", BYTES_A_TICK, " B a tick")


def measure(peer: Peer) -> Iterator[Figure]:
    try:
        for name, scene in SCENES.items():
            yield _tick_cost(name, scene)
        yield _memory()
    except MaximError as error:
        raise BenchmarkError(str(error)) from error
