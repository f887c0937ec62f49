"""Pain that lasts as long as its cause: failure modes and drives. Unknown values cause none."""

from typing import Protocol

import numpy as np

from maxim.arrays import Floats, Mask
from maxim.body.assessment import Assessment, compare
from maxim.body.model import BodyModel, FailureMode, Signal
from maxim.body.schema import DriveSpec
from maxim.body.state import BodyState

_WORSE = {"<": -1.0, "<=": -1.0, ">": 1.0, ">=": 1.0, "==": 0.0}


class PainSource(Protocol):
    name: str
    row: int | None  # the signal that it watches, if it watches one
    parts: tuple[int, ...]  # the parts whose state it depends on
    seat: int | None  # the part that is sore while it lasts

    def level(self, assessment: Assessment) -> Floats:
        """From 0 to 1 for each world, or NaN where the value is unknown."""

    def worse(self, assessment: Assessment) -> Floats:
        """For each world, the sign of the changes to its signal that make it worse."""


class FailureModePain:
    def __init__(self, mode: FailureMode, model: BodyModel) -> None:
        self.name = mode.name
        self._mode = mode
        kind, at = mode.field
        self.row = at if kind == "signal" else None
        self.seat = (
            model.signals[at].part if kind == "signal" else at if kind == "integrity" else None
        )
        self.parts: tuple[int, ...] = () if self.seat is None else (self.seat,)
        if kind == "health":
            self.parts = tuple(model.nodes[at].health_weights or ())

    def level(self, assessment: Assessment) -> Floats:
        mode = self._mode
        values = assessment.read(mode.field)
        return np.where(np.isnan(values), np.nan, compare(values, mode.op, mode.value) * mode.pain)

    def worse(self, assessment: Assessment) -> Floats:
        return np.full(assessment.readings.shape[1], _WORSE[self._mode.op])


class DrivePain:
    def __init__(self, signal: Signal, drive: DriveSpec, worlds: int) -> None:
        self.name = signal.path
        self.row: int | None = signal.row
        self.seat = signal.part
        self.parts: tuple[int, ...] = () if signal.part is None else (signal.part,)
        self._signal = signal
        self._drive = drive
        self._sign = 1.0 if drive.drift_direction == "up" else -1.0
        self._deprived: Mask = np.zeros(worlds, dtype=np.bool_)

    def drift(self, state: BodyState, dt: float) -> None:
        drive = self._drive
        if step := drive.drift_rate * dt:
            change: float | Floats = self._sign * step
            if drive.drift_mode == "homeostatic":
                change = (drive.set_point - state.values[self._signal.row]).clip(-step, step)
            state.add(self._signal, change)

    def level(self, assessment: Assessment) -> Floats:
        drive, values = self._drive, assessment.readings[self._signal.row]
        if drive.drift_mode == "homeostatic":
            beyond = np.abs(values - drive.set_point) - drive.comfort_band
            level = (beyond * compare(beyond, ">", 0.0) * drive.pain_scale).clip(0.0, 1.0)
            return np.asarray(level)
        if (start := drive.deprivation_threshold) is not None:
            end, need = drive.satisfaction_threshold, values * self._sign
            if end is None:
                self._deprived &= ~compare(need, "<", start * self._sign)
            else:
                self._deprived &= ~compare(need, "<=", end * self._sign)
            self._deprived |= compare(need, ">=", start * self._sign)
        return np.where(np.isnan(values), np.nan, self._deprived * drive.deprivation_pain)

    def worse(self, assessment: Assessment) -> Floats:
        values = assessment.readings[self._signal.row]
        if self._drive.drift_mode == "homeostatic":
            return np.asarray(np.sign(values - self._drive.set_point))
        return np.full(len(values), self._sign)


def drives_of(model: BodyModel, worlds: int) -> list[DrivePain]:
    return [DrivePain(signal, signal.drive, worlds) for signal in model.signals if signal.drive]
