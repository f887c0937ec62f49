"""A median filter for one vital's readings, which any device can use."""

import math
from collections import deque
from typing import Annotated, NamedTuple, TypeAlias

from pydantic import Field

from maxim.body.model import Signal
from maxim.files.spec import PositiveCount

MedianLength: TypeAlias = Annotated[PositiveCount, Field(le=99)]

# A smaller departure from the median is noise, and is not counted as a spike.
_SHARE_OF_RAMP = 0.25
_SHARE_OF_RANGE = 0.02


class Filtered(NamedTuple):
    """A value, or NaN with the cause."""

    value: float
    cause: str = ""


class MedianFilter:
    """The median of a vital's last `length` readings.

    Up to `length // 2` false readings in a row are removed, and a lasting change comes through
    after as many. The result is always a reading that was taken, never a mean of two: with an even
    length, the reading before the window breaks the tie. It is unknown unless valid readings fill
    more than half of the window.

    Attributes:
        removed: How many spikes and invalid readings have been kept out of the result.
    """

    def __init__(self, length: int, signal: Signal, max_gap: float) -> None:
        """`max_gap` is the silence, in seconds, after which earlier readings no longer count."""
        self.removed = 0
        self._delay = length // 2
        self._window: deque[Filtered] = deque(maxlen=2 * self._delay + 1)
        self._max_gap = max_gap
        self._noise = _noise(signal)
        self._expected = signal.initial
        self._last_at = -math.inf

    def clear(self) -> None:
        """Forget the readings so far, as when the device restarts."""
        self._window.clear()

    def add(self, value: float, at: float, cause: str = "") -> Filtered:
        """Take one reading, and return the vital's value as of that reading.

        Args:
            value: In the vital's unit. It is ignored if there is a `cause`.
            at: When it was taken, in seconds. The result is as old as this.
            cause: Why the reading is invalid, if it is.
        """
        reading = Filtered(math.nan, cause) if cause else Filtered(value)
        if not self._delay:
            return reading
        if at - self._last_at > self._max_gap:
            self.clear()
        self._last_at = at
        self._window.append(reading)
        valid = [each.value for each in self._window if not each.cause]
        if len(valid) <= self._delay:
            return Filtered(math.nan, self._why_unknown())
        median = self._median(valid)
        self._expected = median
        # Only now has this reading had all its chances to come through.
        centre = self._window[-1 - self._delay]
        if centre.cause or abs(centre.value - median) > self._noise:
            self.removed += 1
        return Filtered(median)

    def _median(self, valid: list[float]) -> float:
        # Invalid readings side with the newest valid one, so they cannot put off a fault.
        invalid = [valid[-1]] * (len(self._window) - len(valid))
        # Readings not yet taken side with the last result, so a spike at the start cannot win.
        missing = [self._expected] * (2 * self._delay + 1 - len(self._window))
        middle = sorted(valid + invalid + missing)[self._delay]
        return min(valid, key=lambda value: abs(value - middle))

    def _why_unknown(self) -> str:
        for reading in reversed(self._window):
            if reading.cause:
                return reading.cause
        return f"its median needs {self._delay + 1} readings, at most {self._max_gap:g} s apart"


def _noise(signal: Signal) -> float:
    noise = _SHARE_OF_RANGE * signal.high - _SHARE_OF_RANGE * signal.low
    if signal.curve is None:
        return noise
    ramp = signal.curve.first
    return min(noise, _SHARE_OF_RAMP * abs(ramp.healthy - ramp.failed))
