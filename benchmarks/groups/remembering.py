"""That a million episodes slow neither start-up nor the doctor, and compact in flat memory."""

import json
import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness import BenchmarkError, Figure, best_of, cpu_time, duration, size
from benchmarks.peer import Peer
from maxim.memory.inspection import inspect
from maxim.memory.items import EPISODIC, MemoryItem
from maxim.memory.store import MemoryStore

FEW, MANY = 1_000, 1_000_000
SOME = MANY // 10  # enough to fill SQLite's page cache, which is bounded
_SCENARIO = {"body": "two_arm", "agent": {"kind": "learner"}, "ticks": 1}

# SQLite allocates out of tracemalloc's sight, and ru_maxrss would count the parent's peak too.
_COMPACT = """
import resource, sys
from pathlib import Path
from maxim.memory.store import MemoryStore
folded = MemoryStore.open(sys.argv[1]).compact().folded
if sys.platform == "linux":
    status = Path("/proc/self/status").read_text()
    print(folded, 1024 * int(status.partition("VmHWM:")[2].split()[0]))
else:
    print(folded, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


def measure(peer: Peer) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "sim.yaml").write_text(json.dumps(_SCENARIO))
        few, some, many = (_filled(folder / f"{count}.db", count) for count in (FEW, SOME, MANY))
        commands = {"Start-up of a run": ["run", "sim.yaml"], "The doctor": ["doctor"]}
        for title, command in commands.items():
            rounds = (partial(_command_time, command, each) for each in (many, few))
            yield _slowdown(title, *best_of(*rounds, rounds=3))
        # Python's own start would hide a slow count, so the doctor's part is also timed alone.
        rounds = (partial(cpu_time, partial(inspect, each), 5) for each in (many, few))
        yield _slowdown("The doctor's look at the store", *best_of(*rounds))
        large, small = _compaction_peak(many, MANY), _compaction_peak(some, SOME)
    title, baseline = f"Peak memory of compaction, {MANY:,} episodes", f"{size(small)} for {SOME:,}"
    yield Figure(title, size(large), baseline, large / small, "at most", 1.1, "× the memory")


def _slowdown(title: str, many: float, few: float) -> Figure:
    title, baseline = f"{title}, {MANY:,} episodes", f"{duration(few)} for {FEW:,}"
    return Figure(title, duration(many), baseline, many / few, "at most", 3, "× the time")


def _filled(path: Path, count: int) -> Path:
    about = {"body": "two_arm", "subject": "robot_reach_left", "data": {"args": {"height": 0.5}}}
    call = MemoryItem(EPISODIC, "robot_reach_left: done", outcome="done", **about)
    with MemoryStore.open(path) as store:
        for _ in range(10):
            store.add([MemoryItem("semantic", "never lift over 1 kg"), *[call] * (count // 10)])
    return path


def _command_time(command: list[str], store: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    _python(store.parent, "-m", "maxim", *command, "--memory", store.name, "--json")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def _compaction_peak(store: Path, episodes: int) -> int:
    folded, peak = map(int, _python(store.parent, "-c", _COMPACT, store.name).split())
    if folded < episodes:
        raise BenchmarkError(f"only {folded:,} of {episodes:,} episodes were folded.")
    return peak


def _python(folder: Path, *arguments: str) -> str:
    env = {**os.environ, "MAXIM_HOME": str(folder)}
    command = [sys.executable, *arguments]
    done = subprocess.run(command, cwd=folder, env=env, text=True, capture_output=True)
    if done.returncode:
        raise BenchmarkError(f"{' '.join(command)} failed: {done.stderr or done.stdout}")
    return done.stdout
