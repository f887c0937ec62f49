"""The result of an experiment."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from maxim.agents.llm.usage import ModelUse
from maxim.errors import DeviceError
from maxim.experiments.arms import ArmRun
from maxim.experiments.measures import Samples
from maxim.experiments.statistics import Estimate, estimate
from maxim.experiments.verdicts import Finding

MEASURES = ("share", "attempt_rate", "success", "pain")


def summary_of(samples: Samples) -> dict[str, Any]:
    """The mean of each measure and, under "intervals", its 95% interval."""
    means: dict[str, float | None] = {}
    intervals: dict[str, list[float] | None] = {}
    for name in MEASURES:
        found = estimate(getattr(samples, name))
        means[name] = found.mean
        intervals[name] = list(found.interval) if found.interval else None
    return {**means, "intervals": intervals}


@dataclass(frozen=True)
class Shift:
    """A measure whose mean moved by a significant amount that is large enough to matter."""

    arm: str
    phase: str
    measure: str
    baseline: float
    now: float
    p: float  # adjusted for the number of comparisons

    def __str__(self) -> str:
        return (
            f"{self.measure} in {self.arm}, {self.phase}: "
            f"{self.baseline:.3f} in the baseline, now {self.now:.3f} (p = {self.p:.2g})"
        )


@dataclass(frozen=True)
class BaselineComparison:
    """How a run differs from the baseline in `file`. `compared` is the number of tests made."""

    file: str
    compared: int
    regressions: list[Shift]
    improvements: list[Shift]


@dataclass(frozen=True)
class ExperimentResult:
    """How an experiment went. `to_dict()` is what `maxim experiment --json` prints."""

    scenario: str
    body: str
    backend: str
    part: str
    seed: int
    seeds: int
    phases: dict[str, list[int]]
    passed: bool
    expected: dict[str, bool]  # the verdicts that decide `passed`, and what each should be
    verdicts: dict[str, bool]
    findings: dict[str, Finding]  # for each verdict, its test and what was seen
    explanation: str
    arms: dict[str, dict[str, dict[str, Any]]]  # by arm, phase and measure
    probe: dict[str, Estimate]  # by arm
    _runs: Mapping[str, ArmRun] = field(repr=False, compare=False)
    baseline: BaselineComparison | None = None  # with a regression from it, `passed` is false
    out: str | None = None
    llm: ModelUse | None = None  # if the model never answered, `passed` is false

    @property
    def exit_status(self) -> int:
        """0 if it passed, 3 if the model never answered, and otherwise 1."""
        if self.llm and self.llm.failed:
            return DeviceError.exit_status
        return 0 if self.passed else 1

    def to_dict(self) -> dict[str, Any]:
        """The result as values that JSON can hold. It has `llm` only if a model was asked."""
        public = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        for name in ("findings", "probe"):
            public[name] = {key: asdict(value) for key, value in public[name].items()}
        if self.baseline:
            public["baseline"] = asdict(self.baseline)
        if self.llm:
            public["llm"] = asdict(self.llm)
        else:
            del public["llm"]
        return public
