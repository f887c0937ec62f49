"""The tests that the pytest plug-in makes of one file."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pytest

from maxim.api.experiment import prepare_experiment
from maxim.api.run import prepare
from maxim.errors import MaximError
from maxim.experiments.result import ExperimentResult
from maxim.files.document import Document
from maxim.files.text import read_text
from maxim.files.tree import parse_tree
from maxim.report.cases import Case, run_cases, verdict_case
from maxim.report.wording import printable
from maxim.scenarios.scenario import Scenario, compile_scenario

_SCENARIO_KEYS = {"ticks", "events", "expect", "experiment"}
_OUR_OUTPUT = re.compile(r'\s*\{\s*"format":\s*"maxim-')


class ScenarioFile(pytest.File):
    """A scenario's tests: one for its expectations, and one for each verdict that it expects.

    A file that does not load has one test, which fails. A file of another kind has none.
    """

    def collect(self) -> Iterator[pytest.Item]:
        for name, check in self._checks().items():
            yield ScenarioItem.from_parent(self, name=name, check=check)

    def _checks(self) -> dict[str, Callable[[], list[Case]]]:
        allow_code = self.config.getoption("maxim_allow_code")
        allow_code = allow_code or self.config.getini("maxim_allow_code")
        try:
            document = _scenario_in(self.path)
            if document is None:
                return {}
            self._scenario: Scenario = compile_scenario(document, allow_code=allow_code)
        except MaximError as error:
            # A test of its own, since an error in collection would stop all the other tests.
            cause = str(error).replace("--allow-code", "--maxim-allow-code")
            return {"load": lambda: [Case("load", cause)]}
        spec = self._scenario.spec
        verdicts = (*spec.experiment.expect, *spec.experiment.expect_not) if spec.experiment else ()
        checks: dict[str, Callable[[], list[Case]]] = {}
        if spec.expect or not verdicts:
            checks["scenario"] = lambda: run_cases(prepare(self._scenario).run())
        return checks | {name: partial(self._verdict, name) for name in verdicts}

    @cached_property
    def _experiment(self) -> ExperimentResult | MaximError:
        try:
            return prepare_experiment(self._scenario).run()
        except MaximError as error:
            return error

    def _verdict(self, name: str) -> list[Case]:
        result = self._experiment
        if isinstance(result, MaximError):
            raise result
        return [verdict_case(result, name)]


class ScenarioItem(pytest.Item):
    """One test, which fails if any of the cases that `check` returns does."""

    def __init__(self, *, check: Callable[[], list[Case]], **node: Any) -> None:
        super().__init__(**node)
        self._check = check
        self.add_marker("maxim")

    def runtest(self) -> None:
        try:
            failures = [case.failure for case in self._check() if case.failure]
        except MaximError as error:
            failures = [str(error)]
        if failures:
            pytest.fail(printable("\n\n".join(failures)), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.path.name}: {self.name}"


def _scenario_in(path: Path) -> Document | None:
    """A file's scenario, or None for other data. A file that does not parse raises."""
    text = read_text(path)
    if _OUR_OUTPUT.match(text):
        return None
    data = parse_tree(text, str(path))
    if not isinstance(data, dict):
        return None
    keys = {str(key).strip().lower() for key in data}  # a typo must fail, not go uncollected
    if _SCENARIO_KEYS & keys or ("body" in keys and "devices" not in keys):
        return Document(data, path)
    return None
