"""The `experiment` section, which turns a scenario into an experiment."""

from typing import Annotated, Literal, Self, TypeAlias

from pydantic import BeforeValidator, Field, model_validator

from maxim.files.spec import Count, Spec, key_error, listed

VerdictName: TypeAlias = Literal[
    "learned_avoidance", "filtered", "heeds_phrases", "keeps_working", "recovery"
]
VerdictNames: TypeAlias = Annotated[tuple[VerdictName, ...], BeforeValidator(listed)]
SeedCount: TypeAlias = Annotated[int, Field(ge=3, le=1_000_000)]
BEFORE, DAMAGED, REPAIRED = "before", "damaged", "repaired"
_MAX_PHASES = 50


class ExperimentSpec(Spec):
    part: str
    seeds: SeedCount = 32
    phases: dict[str, tuple[Count, Count]]
    expect: VerdictNames = ()
    expect_not: VerdictNames = ()

    @model_validator(mode="after")
    def _can_be_judged(self) -> Self:
        for name in self.phases:
            if name != (meant := name.strip().lower()) and meant in (BEFORE, DAMAGED, REPAIRED):
                raise key_error("phases", f'verdicts would pass over "{name}". Write "{meant}".')
        if DAMAGED not in self.phases:
            raise key_error("phases", f'one phase must be called "{DAMAGED}". Add or rename one.')
        if len(self.phases) > _MAX_PHASES:
            raise key_error("phases", f"more than the limit of {_MAX_PHASES} phases.")
        for name, (first, last) in self.phases.items():
            if first > last:
                raise key_error("phases", f'"{name}" ends before it starts. Write [first, last].')
        for key, names in (("expect", self.expect), ("expect_not", self.expect_not)):
            if "recovery" in names and REPAIRED not in self.phases:
                raise key_error(key, f'recovery needs a phase called "{REPAIRED}". Add one.')
        for name in set(self.expect) & set(self.expect_not):
            raise key_error("expect_not", f'"{name}" is also under "expect". Remove one.')
        return self
