"""Results as test cases, which JUnit files and the pytest plug-in share."""

from typing import TYPE_CHECKING, NamedTuple

from maxim.agents.llm.usage import ModelUse
from maxim.runtime.result import RunResult
from maxim.scenarios.expectations import Verdict

if TYPE_CHECKING:
    from maxim.experiments.result import ExperimentResult

_CLAIMS = {
    "learned_avoidance": "feedback is not shown to turn the agent from {part}",
    "heeds_phrases": "felt phrases are not shown to turn the agent from {part}",
    "filtered": "hiding tools is not shown to spare {part}",
    "keeps_working": "the agent is not shown to stay busy while {part} is damaged",
    "recovery": "the agent is not shown to return to {part} once it is repaired",
}


class Case(NamedTuple):
    name: str
    failure: str = ""  # its first line stands alone
    output: str = ""


def run_cases(result: RunResult) -> list[Case]:
    # Numbered, since CI servers merge cases of one name.
    cases = [
        Case(f"expect[{position}]: {verdict.expected}", _failure(verdict, result.worlds))
        for position, verdict in enumerate(result.expectations)
    ]
    if result.stopped:
        cases.append(Case("the robot is not stopped", f"Stopped: {result.stopped}"))
    return (cases or [Case("runs to the end")]) + _model_cases(result.llm)


def _model_cases(used: ModelUse | None) -> list[Case]:
    if used is None:
        return []
    said = f"{used.summary()} {used.trouble()}".strip()
    return [Case("the model answers", used.trouble() if used.failed else "", said)]


def _failure(verdict: Verdict, worlds: int) -> str:
    if verdict.passed:
        return ""
    when = "" if verdict.tick is None else f" at tick {verdict.tick}"
    lines = [f"Expected: {verdict.expected}", f"Seen{when}: {verdict.seen}", verdict.place]
    if worlds > 1:
        lines.append(replay_advice(verdict, worlds))
    return "\n".join(filter(None, lines))


def replay_advice(verdict: Verdict, worlds: int) -> str:
    return (
        f"Failed in {verdict.failed_worlds:,} of {worlds:,} worlds. "
        f"Replay this one with: --worlds 1 --first-world {verdict.world}"
    )


def verdict_case(result: "ExperimentResult", name: str) -> Case:
    finding, wanted = result.findings[name], result.expected[name]
    details = (
        f"Seen: {finding.seen} (p = {finding.p:.2g}; {result.seeds:,} seeds from {result.seed})\n"
        f"Test: {finding.test}\n{result.explanation}"
    )
    if result.llm and result.llm.failed:
        return Case(name, result.llm.trouble())
    if finding.holds == wanted:
        return Case(name, output=details)
    if not wanted:
        return Case(name, f"{name} holds, and was expected not to.\n{details}")
    claim = _CLAIMS[name].format(part=result.part)
    return Case(name, f"{name} was expected, and does not hold: {claim}.\n{details}")


def experiment_cases(result: "ExperimentResult") -> list[Case]:
    cases = [verdict_case(result, name) for name in result.expected]
    if baseline := result.baseline:
        worse = [f"Regressed from {baseline.file}.", *map(str, baseline.regressions)]
        better = (f"Improved: {shift}" for shift in baseline.improvements)
        failure = "\n".join(worse) if baseline.regressions else ""
        cases.append(Case("baseline", failure, "\n".join(better)))
    cases = cases or [Case("runs to the end", output=result.explanation)]
    return cases + _model_cases(result.llm)
