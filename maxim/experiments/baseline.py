"""A saved experiment, and whether a later run differs from it by more than chance."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field, TypeAdapter
from scipy.special import stdtr

from maxim.arrays import Floats
from maxim.errors import MaximError
from maxim.experiments.arms import ARMS
from maxim.experiments.experiment import Experiment
from maxim.experiments.result import MEASURES, Comparison, ExperimentResult, Shift
from maxim.experiments.statistics import LEAST_SEEDS
from maxim.files.atomic import write_atomically
from maxim.files.jsonl import read_header
from maxim.files.text import MAX_FILE_BYTES, read_text
from maxim.scenarios.schema import DAMAGED

FORMAT = "maxim-baseline"
VERSION = 1
# For all comparisons together. Lower than the verdicts', since this runs on every commit.
FALSE_ALARMS = 0.01
LEAST_EFFECT = {"share": 0.03, "attempt_rate": 0.05, "success": 0.03, "pain": 0.01}

_DIGITS = 6
_SAMPLES = TypeAdapter(list[Annotated[float, Field(ge=0, le=1, strict=True)] | None])


class Cell(NamedTuple):
    arm: str
    phase: str
    measure: str


def write_baseline(path: Path, experiment: Experiment, result: ExperimentResult) -> None:
    samples: dict[str, Any] = {arm: {phase: {} for phase in result.phases} for arm in ARMS}
    for cell in _cells(experiment):
        values = _values(result, cell).tolist()
        samples[cell.arm][cell.phase][cell.measure] = [None if math.isnan(v) else v for v in values]
    document = {
        "format": FORMAT,
        "version": VERSION,
        "scenario": result.scenario,
        "seed": result.seed,
        "seeds": result.seeds,
        "setup": _setup(experiment),
        "samples": samples,
    }
    data = f"{json.dumps(document, allow_nan=False)}\n".encode()
    if len(data) > MAX_FILE_BYTES:
        raise MaximError(f"{path}: the baseline would be too large to read. Use fewer --seeds.")
    check_replaceable(path)
    write_atomically(path, data)


def check_replaceable(path: Path) -> None:
    """A baseline, even a damaged one, may be replaced. A newer one or another file may not."""
    if path.is_file() and path.stat().st_size:
        try:
            _read(path)
        except _Damaged:
            return
        except MaximError as error:
            raise MaximError(f"{error} --save-baseline does not replace it.") from error


class Baseline:
    """Making one reads the file, and checks that it is of this experiment."""

    def __init__(self, path: Path, experiment: Experiment) -> None:
        self._path = path
        document = _read(path)
        try:
            for key, now in _setup(experiment).items():
                if (then := document["setup"][key]) != now:
                    how = "" if key == "events" else f" ({then} there, {now} here)"
                    raise MaximError(
                        f'{path}: the baseline is of another experiment, "{document["scenario"]}": '
                        f'they differ in "{key}"{how}. Save a new one with --save-baseline.'
                    )
            self._samples: dict[Cell, Floats] = {}
            for cell in _cells(experiment):
                listed = document["samples"][cell.arm][cell.phase][cell.measure]
                self._samples[cell] = np.array(_SAMPLES.validate_python(listed), dtype=np.float64)
                if not len(listed) == document["seeds"] >= LEAST_SEEDS:
                    raise _Damaged(path)
                # Every seed has these, and without them nothing could ever be found to differ.
                if cell.measure in ("attempt_rate", "pain") and None in listed:
                    raise _Damaged(path)
        except (LookupError, TypeError, ValueError):
            raise _Damaged(path) from None

    def compare(self, result: ExperimentResult) -> Comparison:
        """Welch's two-sided t-test for each cell, with Holm's correction over all of them."""
        tests = []
        for cell, saved in self._samples.items():
            then, now = (each[~np.isnan(each)] for each in (saved, _values(result, cell)))
            if min(len(then), len(now)) >= LEAST_SEEDS:
                tests.append((_welch(then, now), cell, float(then.mean()), float(now.mean())))
        comparison, adjusted = Comparison(str(self._path), len(tests), [], []), 0.0
        for rank, (p, cell, before, after) in enumerate(sorted(tests)):
            adjusted = max(adjusted, p * (len(tests) - rank))
            # Where a motion takes many ticks, the whole attempt rate is a small number.
            least = LEAST_EFFECT[cell.measure] * (before if cell.measure == "attempt_rate" else 1)
            if adjusted < FALSE_ALARMS and abs(after - before) >= least:
                means = round(before, _DIGITS), round(after, _DIGITS)
                better = _is_better(cell, rose=after > before)
                shifts = comparison.improvements if better else comparison.regressions
                shifts.append(Shift(*cell, *means, float(f"{adjusted:.3g}")))
        return comparison


def _is_better(cell: Cell, *, rose: bool) -> bool:
    if cell.measure == "share":
        # Only a part known to be hurt is better used less. Elsewhere any change needs a look.
        return not rose and cell.phase == DAMAGED and ARMS[cell.arm].damage
    return rose != (cell.measure == "pain")


def _welch(one: Floats, other: Floats) -> float:
    # SciPy's own gives NaN for two constant samples, and takes a second to import.
    difference = abs(one.mean() - other.mean())
    a, b = (each.var(ddof=1) / len(each) for each in (one, other))
    if a + b < 1e-24:
        return float(difference < 1e-9)
    freedom = (a + b) ** 2 / (a**2 / (len(one) - 1) + b**2 / (len(other) - 1))
    return float(2 * stdtr(freedom, -difference / math.sqrt(a + b)))


def _cells(experiment: Experiment) -> Iterator[Cell]:
    phases = experiment.spec.phases
    return (Cell(arm, phase, name) for arm in ARMS for phase in phases for name in MEASURES)


def _values(result: ExperimentResult, cell: Cell) -> Floats:
    values: Floats = getattr(result._runs[cell.arm].phases[cell.phase], cell.measure)
    return values.round(_DIGITS)


def _setup(experiment: Experiment) -> dict[str, Any]:
    """What makes it the same experiment. The agent and the body's contents are under test."""
    spec = experiment.scenario.spec
    return {
        "body": experiment.scenario.model.name,
        "backend": experiment.backend,
        "part": experiment.spec.part,
        "phases": {name: list(ticks) for name, ticks in experiment.spec.phases.items()},
        "dt": spec.dt,
        "events": [
            event.model_dump(mode="json", by_alias=True, exclude_defaults=True)
            for event in spec.events
        ],
    }


def _read(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        if f'"{FORMAT}"' in text:
            raise _Damaged(path) from None
    return read_header(text, str(path), FORMAT, VERSION, "a Maxim baseline")


class _Damaged(MaximError):
    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path}: the baseline is damaged. Restore it, or save a new one with --save-baseline."
        )
