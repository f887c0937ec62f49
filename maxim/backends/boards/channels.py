"""A board's channels: from the number on the wire to a vital's value, or to why there is none."""

import math
import time
from collections.abc import Mapping
from typing import Annotated, NamedTuple

from pydantic import AfterValidator

from maxim.backends.boards.units import units_differ
from maxim.backends.protocol import Measurement
from maxim.body.model import BodyModel, Signal
from maxim.body.schema import Numbers
from maxim.files.document import Document, Where
from maxim.files.spec import NonNegative, Number, Positive, Spec


def _not_zero(scale: float) -> float:
    if scale == 0:
        raise ValueError("a scale of 0 would make every reading the same.")
    return scale


class ChannelSpec(Spec):
    vital: str
    scale: Annotated[Number, AfterValidator(_not_zero)] = 1.0
    offset: Number = 0.0
    invalid: Numbers = ()  # sentinels, as sent or as scaled
    warmup: NonNegative = 0.0  # seconds after the port opens in which values are not trusted
    max_age: Positive = 1.0
    optional: bool = False


class _Latest(NamedTuple):
    value: float  # NaN if it cannot be used
    at: float  # on the monotonic clock
    cause: str


class Channels:
    """The board's thread calls `put` and `lose`; the loop calls `read`. Neither waits."""

    def __init__(
        self, specs: Mapping[str, ChannelSpec], model: BodyModel, document: Document, where: Where
    ) -> None:
        self.specs = specs
        self._signals: dict[str, Signal] = {}
        for key, spec in specs.items():
            with document.at(*where, key, "vital"):
                signal = model.signal(spec.vital)
            for other in (other for other, fed in self._signals.items() if fed is signal):
                cause = f'{spec.vital} is already fed by "{other}". Give it one channel.'
                raise document.error((*where, key, "vital"), cause)
            self._signals[key] = signal
        self._latest: dict[str, _Latest] = {}  # whole entries are replaced, so no lock is needed
        self._opened_at = time.monotonic()

    @property
    def paths(self) -> list[str]:
        return [spec.vital for spec in self.specs.values()]

    def restart(self) -> None:
        """The port has opened or the board has rebooted, so warm-up begins again."""
        self._opened_at = time.monotonic()

    def put(self, key: str, raw: float, at: float, unit: str = "") -> None:
        """A number that arrived at `at`. An implausible one is unknown, never clamped."""
        spec, signal = self.specs[key], self._signals[key]
        # Rounded, so that 231 × 0.1 is 23.1 and meets a sentinel or a limit of 23.1.
        value, cause = float(f"{raw * spec.scale + spec.offset:.12g}"), ""
        if spec.warmup and at - self._opened_at < spec.warmup:
            cause = "warming up"
        elif units_differ(unit, signal.unit) and not {"scale", "offset"} & spec.model_fields_set:
            cause = f"the board sent {unit}, but the vital is in {signal.unit}. Set a scale"
        elif raw in spec.invalid or value in spec.invalid or value in signal.invalid:
            cause = f"the board sent {raw:g}, which is listed as invalid"
        elif not math.isfinite(value):
            cause = f"the board sent {raw}"
        elif not signal.low <= value <= signal.high:
            cause = f"{value:g} is outside the range {signal.low:g} to {signal.high:g}"
        self._latest[key] = _Latest(math.nan if cause else value, at, cause)

    def lose(self, cause: str, *keys: str) -> None:
        """Make channels, by default all, unknown at once."""
        for key in keys or self.specs:
            self._latest[key] = _Latest(math.nan, time.monotonic(), cause)

    def read(self, now: float) -> tuple[dict[str, Measurement], dict[str, str]]:
        """Measurements and causes by path, with times moved onto the run's clock."""
        measurements, causes = {}, {}
        for key, spec in self.specs.items():
            if (latest := self._latest.get(key)) is None:
                continue
            age = time.monotonic() - latest.at
            if latest.cause:
                causes[spec.vital] = latest.cause
            else:
                measurements[spec.vital] = Measurement(latest.value, now - age, spec.max_age)
        return measurements, causes
