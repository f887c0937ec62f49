"""A serial board on a pty: lines read against a `readline` loop, and the age of what is used."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

import numpy as np

from benchmarks.harness import BenchmarkError, Figure, best_of, duration
from benchmarks.peer import Peer
from maxim.backends.boards.ports import open_port
from maxim.loop.records import Step
from maxim.rigs.loading import load_rig
from maxim.runtime.factory import rig_runner
from maxim.runtime.runner import Runner

_KEYS = ("temp", "amps", "sent")
_ROUND_SECONDS = 0.3
_AGE_SECONDS = 30

# Every line differs from the last, and `sent` is on the clock that all processes share.
_FLOOD = """
import sys
form = b"temp=%.1f,amps=%.2f,sent=%.2f\\r\\n"
lines = b"".join(form % (n / 99, n / 999, n / 77) for n in range(5000))
while True:
    sys.stdout.buffer.write(lines)
"""
_LOG_FLOOD = """
import sys
form = b"\\x1b[0;32mI (%d) motor: temp=%.1f amps=%.2f sent=%.2f\\x1b[0m\\r\\n"
lines = b"".join(form % (n * 10, n / 99, n / 999, n / 77) for n in range(5000))
while True:
    sys.stdout.buffer.write(lines)
"""
_KILOHERTZ = """
import os, time
while True:
    os.write(1, b"temp=23.5,amps=0.42,sent=%.5f\\r\\n" % time.monotonic())
    time.sleep(0.001 - time.monotonic() % 0.001)
"""


@contextmanager
def _board(program: str) -> Iterator[str]:
    import tty

    ours, theirs = os.openpty()
    tty.setraw(theirs)
    with subprocess.Popen([sys.executable, "-c", program], stdout=ours) as process:
        try:
            yield os.ttyname(theirs)
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


def _runner(port: str) -> Runner:
    sensors = {key: {"unit": "1", "range": [0, 1e12]} for key in _KEYS}
    part = {"sensors": {"structure": {"range": [0, 1]}}}
    body = {"entity": {"name": "bench", "sensors": sensors, "modulators": {"frame": part}}}
    device = {"kind": "serial", "port": port, "channels": {key: {"vital": key} for key in _KEYS}}
    rig = {"body": body, "rate": 10, "devices": [device], "modelled": ["frame"]}
    return rig_runner(load_rig(rig), sensing=True)


def _ours(port: str) -> float:
    """Seconds a line, by the wall clock, with a rig ticking."""
    runner, began = _runner(port), time.monotonic()
    runner.run(seconds=_ROUND_SECONDS)
    reading = runner.rig.read(0.0)
    [counts] = reading.counts.values()
    if not counts["lines read"] or len(reading.measurements) < len(_KEYS):
        raise BenchmarkError("the board's lines were not read.")
    return (time.monotonic() - began) / counts["lines read"]


def _readline(port: str) -> float:
    """It parses nothing, which favours it."""
    with closing(open_port(port, 115200, timeout=5)) as opened:
        opened.readline()
        lines, began = 0, time.monotonic()
        while time.monotonic() - began < _ROUND_SECONDS:
            lines += bool(opened.readline())
        return (time.monotonic() - began) / lines


class _Ages(list[float]):
    def observe(self, step: Step) -> None:
        sent = step.sensed.reading(step.sensed.model.signal("sent"), 0)
        self.append(time.monotonic() - (sent or 0.0))


def _throughput(name: str, program: str) -> Figure:
    with _board(program) as port:
        ours, theirs = best_of(lambda: _ours(port), lambda: _readline(port), rounds=8)
    measured, baseline = f"{1 / ours:,.0f} a second", f"readline {1 / theirs:,.0f}"
    return Figure(name, measured, baseline, theirs / ours, "at least", 20)


def measure(peer: Peer) -> Iterator[Figure]:
    yield _throughput("Serial lines parsed", _FLOOD)
    yield _throughput("Serial log lines parsed", _LOG_FLOOD)
    ages = _Ages()
    with _board(_KILOHERTZ) as port:
        _runner(port).run([ages], seconds=_AGE_SECONDS)
    median, p99 = map(float, np.percentile(ages, [50, 99]))
    name = "Age of a reading, 1 kHz board, 10 Hz tick, 99th percentile"
    yield Figure(name, duration(p99), f"median {duration(median)}", p99 * 1e3, "at most", 20, " ms")
