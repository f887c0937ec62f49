"""The clocks that a run can keep to."""

import gc
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

_SWITCH_SECONDS = 0.0005


class Clock(Protocol):
    """Says when each tick happens. Times are in seconds."""

    real_time: bool  # ticks wait for the wall clock

    def wait_for(self, tick: int) -> float:
        """Return when that tick is due, with the time that the engine is to give it."""

    def now(self) -> float:
        """The time between ticks, as a backend is told it."""

    def elapsed(self) -> float:
        """The time since the first tick."""


class SimulatedClock:
    """Every tick is due at once, and takes `dt` seconds of simulated time."""

    real_time = False

    def __init__(self, dt: float) -> None:
        self._dt = dt
        self._now = 0.0

    def wait_for(self, tick: int) -> float:
        self._now = tick * self._dt
        return self._now

    def now(self) -> float:
        return self._now

    def elapsed(self) -> float:
        return self._now


class WallClock:
    """Ticks at a steady rate. Ticks that were missed are skipped, never rushed through."""

    real_time = True

    def __init__(self, dt: float) -> None:
        self._dt = dt
        self._origin: float | None = None
        self._first = 0.0  # when the first tick was
        self._due: float | None = None
        self.lateness = 0.0  # of the latest tick

    def wait_for(self, tick: int) -> float:
        if self._due is None:
            self._due = self._first = self.now()
        early = self._due - self.now()
        if early > 0:
            time.sleep(early)
        now = self.now()
        self.lateness = max(now - self._due, 0.0)
        self._due += self._dt * (1 + int(self.lateness / self._dt))
        return now

    def now(self) -> float:
        """Seconds since it was first asked. It never goes back: devices stamp readings by it."""
        if self._origin is None:
            self._origin = time.monotonic()
        return time.monotonic() - self._origin

    def elapsed(self) -> float:
        return 0.0 if self._due is None else self.now() - self._first


class PacedClock(WallClock):
    """Simulated time at the pace of the wall clock, so a slow simulator misses no deadline."""

    def wait_for(self, tick: int) -> float:
        super().wait_for(tick)
        return tick * self._dt


@contextmanager
def short_pauses() -> Iterator[None]:
    """Keep Python itself from holding up a tick.

    A thread that computes, an agent's or a view's, gives the interpreter back sooner. The garbage
    collector skips what exists by now: with the model SDKs loaded, that takes it a third of a
    second, during which no thread runs.
    """
    before = sys.getswitchinterval()
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()
        sys.setswitchinterval(before)
