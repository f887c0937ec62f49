"""Whether a run ten times as long needs more memory."""

import tempfile
import tracemalloc
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Figure, held_bytes, size, tracing
from benchmarks.peer import Peer
from benchmarks.workload import MODULATORS, wear
from maxim.api.run import execute
from maxim.draws import Draws
from maxim.loop.records import Step
from maxim.runtime.factory import scenario_runner

SHORT, LONG = 200, 2000
WORLDS = 2
# Half of the least that a leak can keep, which is one pointer or one float a tick.
BYTES_A_TICK = 4


class _Probe:
    """Reads what is held at the last tick, while the engine and the recorder are still alive."""

    def __init__(self, ticks: int) -> None:
        self._last = ticks - 1

    def observe(self, step: Step) -> None:
        if step.tick == self._last:
            self.held = held_bytes()
            tracemalloc.stop()


def measure(peer: Peer) -> Iterator[Figure]:
    for recorder in ("off", "on"):
        # The first run pays for imports and caches.
        _, short, long = (_held(ticks, recorder == "on") for ticks in (10, SHORT, LONG))
        name = f"Memory held, {SHORT:,} to {LONG:,} ticks, recorder {recorder}"
        growth = (long - short) / (LONG - SHORT)
        yield Figure(name, size(long), size(short), growth, "at most", BYTES_A_TICK, " B a tick")


def _held(ticks: int, recording: bool) -> int:
    scenario, probe = wear(MODULATORS, ticks), _Probe(ticks)
    with tempfile.TemporaryDirectory() as folder, tracing():
        out = Path(folder, "run") if recording else None
        execute(scenario_runner(scenario, Draws(0, WORLDS)), [probe], out=out)
    return probe.held
