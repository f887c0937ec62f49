"""How a vital's value maps to its health, and back."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from maxim.arrays import Floats


class Ramp(NamedTuple):
    """Health is 1 at `healthy` and 0 at `failed`, whichever is the larger."""

    healthy: float
    failed: float

    def rise(self, values: Floats) -> Floats:
        """Health before it is clipped to 0..1."""
        return (values - self.failed) / (self.healthy - self.failed)

    def value(self, health: Floats) -> Floats:
        """The values, in the vital's unit, that have these healths."""
        return self.failed + health * (self.healthy - self.failed)


@dataclass(frozen=True, slots=True)
class HealthCurve:
    """One ramp, or two for a vital that can fail on either side."""

    first: Ramp
    second: Ramp | None = None

    def rise(self, values: Floats) -> Floats:
        """Health before it is clipped, so it also ranks values that are all healthy."""
        rise = self.first.rise(values)
        return np.minimum(rise, self.second.rise(values)) if self.second else rise

    def health(self, values: Floats) -> Floats:
        """The health of each value, from 0 to 1. Values are in the vital's unit."""
        health: Floats = np.minimum(np.maximum(self.rise(values), 0.0), 1.0)
        return health

    def value(self, health: Floats, near: Floats) -> Floats:
        """The value that has this health, on the side that `near` is closest to failing on."""
        if not self.second:
            return self.first.value(health)
        on_first = self.first.rise(near) < self.second.rise(near)
        return np.where(on_first, self.first.value(health), self.second.value(health))


VALUE_IS_HEALTH = HealthCurve(Ramp(1.0, 0.0))
