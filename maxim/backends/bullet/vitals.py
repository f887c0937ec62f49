"""How physics changes the vitals: one small model for each kind of `source`."""

import math
from collections.abc import Sequence
from typing import Any, Generic, TypeVar

from maxim.backends.bullet.drive import Drive, Faults
from maxim.backends.bullet.impacts import BlowMeter
from maxim.body.model import BodyModel, Signal
from maxim.body.physics import Battery, Heat, Impact, JointFaults, Load, Tracking, Wear
from maxim.body.state import BodyState

SourceT = TypeVar("SourceT")


def is_symptom(vital: Signal) -> bool:
    """A symptom is measured from the joints. It lowers integrity but weakens no motor."""
    return isinstance(vital.source, Tracking | Load | JointFaults)


def weakens(vital: Signal) -> bool:
    source = vital.source
    return source.weakens if isinstance(source, Heat) else not is_symptom(vital)


def check_sources(model: BodyModel) -> None:
    for part in model.parts:
        for vital in part.vitals:
            source, cause = vital.source, ""
            if isinstance(source, Impact | Wear | Battery | JointFaults) and not vital.curve:
                cause = 'this source needs a vital with a health. Give it "healthy" and "failed".'
            elif isinstance(source, Impact) and not (part.linkage.joints or part.linkage.links):
                cause = f'{part.path} has no "joints" or "links" that could be hit. Add them.'
            elif (
                isinstance(source, Heat | Wear | Tracking | Load | JointFaults)
                and not part.linkage.joints
            ):
                cause = f'{part.path} has no "joints" for this source to watch. Add them.'
            if cause:
                raise model.document.error((*part.where, "sensors", vital.name, "source"), cause)


class Gauge(Generic[SourceT]):
    """One vital in one world."""

    def __init__(
        self,
        spec: SourceT,
        vital: Signal,
        drives: Sequence[Drive],
        state: BodyState,
        world: int,
        substep: float,
    ) -> None:
        self.vital = vital
        self._spec = spec
        self._substep = substep
        self._drives = drives
        self._state = state
        self._at = (vital.row, world)
        self._world = slice(world, world + 1)
        self.start()

    def start(self) -> None:
        """Called once, in place of a constructor."""

    def sample(self, period: float) -> None:
        """Called after every servo period."""

    def settle(self) -> None:
        """Called after every tick, to write the vital."""

    def mend(self) -> None:
        """Called when the part is repaired."""

    def _value(self) -> float:
        return float(self._state.values[self._at])

    def _write(self, value: float) -> float:
        """A value that an event made unknown is left so."""
        vital = self.vital
        if vital.low <= self._value() <= vital.high:
            self._state.values[self._at] = min(max(value, vital.low), vital.high)
        return self._value()

    def _hurt(self, amount: float) -> None:
        if amount > 0:
            self._state.damage(self.vital, amount, None, self._world)


class ImpactGauge(Gauge[Impact]):
    def start(self) -> None:
        self._meter = BlowMeter(self._substep, self._spec.tolerated)

    def feel(self, forces: Sequence[float]) -> None:
        spec = self._spec
        for impulse in self._meter.feed(forces):
            self._hurt((impulse - spec.tolerated) / (spec.breaks - spec.tolerated))


class HeatGauge(Gauge[Heat]):
    """Each motor is a first-order system, heated by the square of its torque."""

    def start(self) -> None:
        ambient = self._spec.ambient
        self._ambient = self.vital.initial if ambient is None else ambient
        self._shown = self.vital.initial
        self._motors = [self._shown] * len(self._drives)

    def sample(self, period: float) -> None:
        if (value := self._value()) != self._shown and math.isfinite(value):
            self._shown, self._motors = value, [value] * len(self._drives)  # an event set it
        share = -math.expm1(-period / self._spec.time_constant)
        ambient, rise = self._ambient, self._spec.rise
        self._motors = [
            was + (ambient + rise * (drive.torque / drive.rating.effort) ** 2 - was) * share
            for was, drive in zip(self._motors, self._drives, strict=True)
        ]

    def settle(self) -> None:
        self._shown = self._write(max(self._motors))


class WearGauge(Gauge[Wear]):
    def start(self) -> None:
        self._worn = 0.0

    def sample(self, period: float) -> None:
        spec = self._spec
        strain = max([abs(drive.torque) / drive.rating.effort for drive in self._drives])
        if strain > spec.above:
            self._worn += spec.rate * period * (strain - spec.above) / (1 - spec.above)

    def settle(self) -> None:
        self._hurt(self._worn)
        self._worn = 0.0


class BatteryGauge(Gauge[Battery]):
    def start(self) -> None:
        self._joules = 0.0
        curve = self.vital.curve
        empty = curve.first.failed if curve else 0.0
        self._per_joule = (self.vital.initial - empty) / (self._spec.capacity * 3600.0)

    def sample(self, period: float) -> None:
        watts, stall = self._spec.idle, self._spec.stall
        for drive in self._drives:
            if torque := drive.torque:
                watts += max(torque * drive.velocity, 0.0)
                watts += stall * (torque / drive.rating.effort) ** 2
        self._joules += watts * period

    def settle(self) -> None:
        self._write(self._value() - self._joules * self._per_joule)
        self._joules = 0.0


class TrackingGauge(Gauge[Tracking]):
    """It fades slowly, or else cancelling the motion would at once bring the tool back."""

    def start(self) -> None:
        self._peak = 0.0

    def sample(self, period: float) -> None:
        # A motor that is known to be too weak explains its own lag; counting it would count twice.
        lag = max([0.0 if drive.outmatched else drive.lag for drive in self._drives])
        self._peak = max(self._peak * math.exp(-period / self._spec.fade), lag)

    def mend(self) -> None:
        self._peak = 0.0

    def measure(self) -> float:
        return min(max(self._peak, self.vital.low), self.vital.high)


class LoadGauge(Gauge[Load]):
    def start(self) -> None:
        self._percent = 0.0

    def sample(self, period: float) -> None:
        share = max([abs(drive.torque) / drive.rating.effort for drive in self._drives])
        self._percent -= (100 * share - self._percent) * math.expm1(-period / self._spec.smoothing)

    def measure(self) -> float:
        return min(max(self._percent, self.vital.low), self.vital.high)


class FaultGauge(Gauge[JointFaults]):
    def start(self) -> None:
        self.mend()

    def mend(self) -> None:
        self._health = 1.0
        self._shown = self.vital.initial

    def announce(self, faults: Faults) -> None:
        stuck = faults.free or faults.locked_at is not None
        offset = abs(faults.offset) / self._spec.offset_fails
        health = 0.0 if stuck else max(min(faults.health, 1 - faults.friction, 1 - offset), 0.0)
        if self.vital.curve and health < self._health:
            self._health = health
            ramp = self.vital.curve.first
            self._shown = ramp.failed + health * (ramp.healthy - ramp.failed)

    def measure(self) -> float:
        return self._shown


SYMPTOM_GAUGES = (TrackingGauge, LoadGauge, FaultGauge)
GAUGES: dict[type, type[Gauge[Any]]] = {
    Impact: ImpactGauge,
    Heat: HeatGauge,
    Wear: WearGauge,
    Battery: BatteryGauge,
    Tracking: TrackingGauge,
    Load: LoadGauge,
    JointFaults: FaultGauge,
}
