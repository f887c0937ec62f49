"""Recording every tick of a rig, for the replay backend."""

import math
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from maxim.arrays import Floats
from maxim.backends.protocol import Measurement
from maxim.backends.replay.recording import FIRST_VERSION, FORMAT, READINGS_NAME, VERSION, Sample
from maxim.backends.state import StateBatch
from maxim.files.jsonl import JsonlWriter
from maxim.loop.records import Step
from maxim.recording.log_file import OUT_ADVICE, Line, cannot_write, json_floats, json_safe
from maxim.recording.replay_scenario import SCENARIO_NAME, ReplayScenario
from maxim.runtime.observers import RunInfo

_LONGEST_AGE = 1e9  # seconds; JSON has no infinity


class ReadingsRecorder:
    """Writes a line for each step of a rig, and the scenario that replays them."""

    def __init__(self, info: RunInfo, out: Path) -> None:
        assert info.rig
        rig, model = info.rig, info.scenario.model
        self._signals = model.signals
        self._measured = [signal for signal in model.signals if signal.path in rig.measured]
        self._is_modelled = np.array([s.path not in rig.measured for s in model.signals], np.bool_)
        self._values: Floats = np.array([signal.initial for signal in model.signals])
        self._caps: Floats = np.ones(len(model.signals))
        for path in (out / SCENARIO_NAME, out / READINGS_NAME):
            try:
                path.unlink(missing_ok=True)
            except OSError as error:
                raise cannot_write(path, error) from error
        own = rig.file.spec.thresholds
        header = {
            "format": FORMAT,
            "version": FIRST_VERSION,
            "body": json_safe(model.name),
            "dt": info.scenario.spec.dt,
            "thresholds": own and own.model_dump(exclude_unset=True),
            "measured": [signal.path for signal in self._measured],
            "optional": sorted(rig.optional),
        }
        if info.state_fields:  # without them, an earlier Maxim can replay it too
            header |= {"version": VERSION, "state": json_safe(list(info.state_fields))}
        self._state = b""
        self._scenario = ReplayScenario(rig.file, out)
        self._file = JsonlWriter(out / READINGS_NAME, advice=OUT_ADVICE)
        self._file.write([header])

    def observe(self, step: Step) -> None:
        now, reading, sensed = step.percepts.time, step.reading, step.sensed.readings[:, 0]
        values = [_sample(reading.measurements.get(s.path), now) for s in self._measured]
        causes = dict(reading.causes)
        if step.sensed is not step.actual:
            for position, signal in enumerate(self._measured):
                if np.isnan(sensed[signal.row]) and step.actual.reading(signal, 0) is not None:
                    values[position], causes[signal.path] = None, "a dropout event hid it"
        caps = self._caps if step.caps is None else step.caps[:, 0]
        modelled = np.where(self._is_modelled, sensed, self._values)
        line: Line = {"tick": step.tick, "time": round(step.elapsed, 4), "values": values}
        occasional = {
            "causes": causes and json_safe(causes),
            "faults": reading.faults and json_safe(reading.faults),
            "modelled": self._changes(self._values, modelled),
            "caps": self._changes(self._caps, caps),
            "stop": step.stopped and json_safe(step.stop.reason or step.stop.reasons[-1]),
            "state": self._changed_state(step.state),
        }
        self._values, self._caps = modelled, caps
        self._file.write([line | {key: value for key, value in occasional.items() if value}])
        self._scenario.observe(step)

    def _changed_state(self, state: StateBatch) -> list[float | None] | None:
        if not state.rows:
            return None
        values = state.rounded(0)
        before, self._state = self._state, values.tobytes()
        return None if self._state == before else json_floats(values)

    def _changes(self, before: Floats, after: Floats) -> dict[str, float | None]:
        signals = self._signals
        changed = (before != after) & ~(np.isnan(before) & np.isnan(after))
        return {signals[row].path: _finite(after[row]) for row in changed.nonzero()[0].tolist()}

    def close(self) -> None:
        with closing(self._file), suppress(OSError):  # only comments are left to write
            self._scenario.close()


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def _sample(measurement: Measurement | None, now: float) -> Sample | None:
    if measurement is None:
        return None
    age = float(now - measurement.taken_at)
    if not math.isfinite(age):
        return None
    max_age = min(float(measurement.max_age), _LONGEST_AGE)
    if abs(abs(age) - max_age) > 1e-3:  # nearer than this, rounding could decide what is too old
        age = round(age, 4)
    return _finite(np.asarray(measurement.value).item()), age, max_age
