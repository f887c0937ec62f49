"""What recording costs a rig's tick, and how much faster than the rig a replay runs."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from benchmarks.harness import Figure, best_of, duration
from benchmarks.peer import Peer
from benchmarks.workload import tick_time
from maxim.recording.readings import ReadingsRecorder
from maxim.recording.replay_scenario import SCENARIO_NAME
from maxim.rigs.loading import load_rig
from maxim.runtime.clock import SimulatedClock
from maxim.runtime.factory import rig_runner
from maxim.scenarios.scenario import load_scenario

TICKS = 500


def measure(peer: Peer) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        (recording,) = best_of(lambda: _record(Path(folder)), rounds=2)
        scenario = load_scenario(Path(folder, SCENARIO_NAME))
        (replaying,) = best_of(lambda: tick_time(scenario, 1), rounds=5)
    dt = scenario.spec.dt
    baseline = f"a tick of {duration(dt)}"
    name = "Recording a Reachy 2's readings, a tick"
    yield Figure(name, duration(recording), baseline, 100 * recording / dt, "at most", 2, "%")
    yield Figure(
        "Replaying them, a tick", duration(replaying), baseline, dt / replaying, "at least", 20
    )


def _record(out: Path) -> float:
    """The recorder's processor time a tick."""
    runner = rig_runner(load_rig({"body": "reachy2", "devices": ["bullet"]}))
    runner.clock = SimulatedClock(runner.scenario.spec.dt)  # so that it need not take its time
    runner.follow([0])
    spent = 0.0
    with closing(ReadingsRecorder(runner.info, out)) as recorder, runner.started():
        for _ in range(TICKS):
            runner.observe()
            step = runner.step(None)
            start = time.thread_time()
            recorder.observe(step)
            spent += time.thread_time() - start
    return spent / TICKS
