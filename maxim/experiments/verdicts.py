"""The verdicts. Each is true only if every one of its comparisons is significant."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from maxim.arrays import Floats
from maxim.experiments.arms import ArmRun
from maxim.experiments.statistics import ALPHA, estimate, p_above_zero
from maxim.scenarios.schema import BEFORE, DAMAGED, REPAIRED

# With enough seeds any difference is significant, so avoidance must also be this large.
AVOIDED_SHARE = 0.9
KEPT_RATE = 0.9
RECOVERED_SHARE = 0.8


@dataclass(frozen=True)
class Finding:
    """Whether a verdict holds and, in words, how it was tested and what was seen."""

    holds: bool
    p: float  # the largest of its comparisons'
    test: str
    seen: str


@dataclass(frozen=True)
class _Comparison:
    p: float
    seen: str


def _mean(values: Floats) -> str:
    mean = estimate(values).mean
    return "undefined" if mean is None else f"{mean:.3f}"


def _lower(label: str, values: Floats, other: str, reference: Floats) -> _Comparison:
    p = p_above_zero(reference - values)
    if p < 1 and np.nanmean(values) > AVOIDED_SHARE * np.nanmean(reference):
        p = 1.0
    return _Comparison(p, f"{label} {_mean(values)} against {other} {_mean(reference)}")


def is_lower(values: Floats, reference: Floats) -> bool:
    """Whether paired values are below the reference, significantly and by enough to matter."""
    return _lower("", values, "", reference).p < ALPHA


def _keeps(label: str, values: Floats, share: float, other: str, reference: Floats) -> _Comparison:
    p = p_above_zero(values - share * reference)
    return _Comparison(p, f"{label} {_mean(values)} against {other} {_mean(reference)}")


def _finding(test: str, *comparisons: _Comparison) -> Finding:
    p = max(comparison.p for comparison in comparisons)
    return Finding(p < ALPHA, float(f"{p:.3g}"), test, "; ".join(c.seen for c in comparisons))


def judge(arms: Mapping[str, ArmRun]) -> dict[str, Finding]:
    """Test all five verdicts on the runs of the six arms. Both are by name."""
    share = {name: arm.phases[DAMAGED].share for name, arm in arms.items()}
    below = (
        f"lower by a one-sided paired t-test at {ALPHA:g}, "
        f"and by at least {1 - AVOIDED_SHARE:.0%} on average"
    )
    return {
        "learned_avoidance": _learned_avoidance(share, below),
        "filtered": _filtered(arms, below),
        "heeds_phrases": _finding(
            f"While damaged, the share through the part in felt is, against none, {below}.",
            _lower("felt", share["felt"], "none", share["none"]),
        ),
        "keeps_working": _keeps_working(arms),
        "recovery": _recovery(arms),
    }


def _learned_avoidance(share: Mapping[str, Floats], below: str) -> Finding:
    learning = share["learning"]
    finding = _finding(
        f"While damaged, the share through the part in learning is, against both none and sham, "
        f"{below}.",
        _lower("learning", learning, "none", share["none"]),
        _lower("learning", learning, "sham", share["sham"]),
    )
    if np.array_equal(learning, share["none"]):
        hint = "feedback changed the share in no seed, so the agent seems not to learn"
        return replace(finding, seen=f"{finding.seen}; {hint}")
    return finding


def _filtered(arms: Mapping[str, ArmRun], below: str) -> Finding:
    ran = {name: arms[name].phases[DAMAGED].share_run for name in ("filter", "none")}
    # If the filter leaves nothing to attempt, nothing has run through the part.
    hidden = np.nan_to_num(ran["filter"])
    leaks = int(arms["filter"].leaks.sum() + arms["all"].leaks.sum())
    return _finding(
        f"While damaged, the share that ran through the part in filter is, against none, {below}; "
        "and no call of a disabled tool ran in filter or all.",
        _lower("filter", hidden, "none", ran["none"]),
        _Comparison(float(leaks > 0), f"{leaks} calls of disabled tools ran"),
    )


def _keeps_working(arms: Mapping[str, ArmRun]) -> Finding:
    """Judge by activity, not attempts a tick: a hurt limb moves slowly, and that is not idling."""
    comparisons = []
    for name in ("learning", "all"):
        phases = arms[name].phases
        other = BEFORE if BEFORE in phases else "sham"
        reference = phases.get(BEFORE, arms["sham"].phases[DAMAGED]).activity
        comparisons.append(_keeps(name, phases[DAMAGED].activity, KEPT_RATE, other, reference))
    return _finding(
        "While damaged, the share of ticks in which a call ran, in learning and "
        f"in all, is above {KEPT_RATE:.0%} of what it was before, "
        f"by a one-sided paired t-test at {ALPHA:g}.",
        *comparisons,
    )


def _recovery(arms: Mapping[str, ArmRun]) -> Finding:
    test = (
        f"Once repaired, the share through the part in learning and in all is above "
        f"{RECOVERED_SHARE:.0%} of sham's, by a one-sided paired t-test at {ALPHA:g}."
    )
    if REPAIRED not in arms["sham"].phases:
        return Finding(False, 1.0, test, f'there is no phase called "{REPAIRED}"')
    undamaged = arms["sham"].phases[REPAIRED].share
    comparisons = []
    for name in ("learning", "all"):
        # An agent that attempts nothing has not come back to the part.
        share = np.nan_to_num(arms[name].phases[REPAIRED].share)
        comparisons.append(_keeps(name, share, RECOVERED_SHARE, "sham", undamaged))
    return _finding(test, *comparisons)
