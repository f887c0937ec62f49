"""Recording every tick of a rig, for the replay backend."""

import math
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from maxim.arrays import Floats
from maxim.backends.protocol import Measurement
from maxim.backends.replay.recording import FORMAT, READINGS_NAME, VERSION, Sample
from maxim.files.jsonl import JsonlWriter
from maxim.loop.records import Step
from maxim.report.log_file import OUT_ADVICE, Line, cannot_write, plain
from maxim.report.replay_scenario import SCENARIO_NAME, ReplayScenario
from maxim.rigs.session import Session

_LONGEST_AGE = 1e9  # seconds; JSON has no infinity


class ReadingsRecorder:
    """An observer. Each tick is in the file before the next begins, and only the last is kept."""

    def __init__(self, session: Session, out: Path) -> None:
        self._session, rig, model = session, session.backend, session.scenario.model
        self._measured = [signal for signal in model.signals if signal.path in rig.measured]
        self._is_modelled = np.array([s.path not in rig.measured for s in model.signals], np.bool_)
        self._values: Floats = np.array([signal.initial for signal in model.signals])
        self._caps: Floats = np.ones(len(model.signals))
        for path in (out / SCENARIO_NAME, out / READINGS_NAME):
            try:
                path.unlink(missing_ok=True)
            except OSError as error:
                raise cannot_write(path, error) from error
        own = session.rig.spec.thresholds
        header = {
            "format": FORMAT,
            "version": VERSION,
            "body": plain(model.name),
            "dt": session.scenario.spec.dt,
            "thresholds": own and own.model_dump(exclude_unset=True),
            "measured": [signal.path for signal in self._measured],
            "optional": sorted(rig.optional),
        }
        self._scenario = ReplayScenario(session.rig, out)
        self._file = JsonlWriter(out / READINGS_NAME, advice=OUT_ADVICE)
        self._file.write([header])

    def observe(self, step: Step) -> None:
        engine, now = self._session.engine, step.percepts.time
        reading, sensed = engine.reading, step.sensed.readings[:, 0]
        values = [_sample(reading.measurements.get(s.path), now) for s in self._measured]
        causes = dict(reading.causes)
        if step.sensed is not step.actual:
            for position, signal in enumerate(self._measured):
                if np.isnan(sensed[signal.row]) and step.actual.reading(signal, 0) is not None:
                    values[position], causes[signal.path] = None, "a dropout event hid it"
        caps = self._caps if engine.state.caps is None else engine.state.caps[:, 0].copy()
        # A stop that came later in this tick took nothing off its offer.
        stopped = engine.stopped and not step.percepts.offered.any()
        rare = {
            "causes": causes and plain(causes),
            "faults": reading.faults and plain(reading.faults),
            "modelled": self._changes(self._values, values_now := self._only_modelled(sensed)),
            "caps": self._changes(self._caps, caps),
            "stop": stopped and plain(engine.latch.reason or engine.latch.reasons[-1]),
        }
        self._values, self._caps = values_now, caps
        time = round(now - self._session.pacer.first, 4)
        line: Line = {"tick": step.tick, "time": time, "values": values}
        self._file.write([line | {key: value for key, value in rare.items() if value}])
        self._scenario.observe(step)

    def _only_modelled(self, readings: Floats) -> Floats:
        return np.where(self._is_modelled, readings, self._values)

    def _changes(self, before: Floats, after: Floats) -> dict[str, float | None]:
        signals = self._session.scenario.model.signals
        changed = (before != after) & ~(np.isnan(before) & np.isnan(after))
        return {signals[row].path: _finite(after[row]) for row in changed.nonzero()[0].tolist()}

    def close(self) -> None:
        with closing(self._file), suppress(OSError):  # only comments are left to write
            self._scenario.close()


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def _sample(measurement: Measurement | None, now: float) -> Sample | None:
    if measurement is None or not math.isfinite(age := float(now - measurement.taken_at)):
        return None
    max_age = min(float(measurement.max_age), _LONGEST_AGE)
    if abs(abs(age) - max_age) > 1e-3:  # nearer than this, rounding could decide what is too old
        age = round(age, 4)
    return _finite(np.asarray(measurement.value).item()), age, max_age
