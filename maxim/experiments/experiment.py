"""An experiment: every arm on the same seeds, and the verdicts on them."""

import logging
from collections.abc import Callable, Iterable
from contextlib import nullcontext

from maxim.agents.llm.counterbalance import BLOCK
from maxim.draws import Draws
from maxim.experiments.arms import ARMS, prepare_arm, probe_choices, run_arm
from maxim.experiments.explanation import explain
from maxim.experiments.measures import tools_through
from maxim.experiments.result import ExperimentResult, summary_of
from maxim.experiments.statistics import estimate
from maxim.experiments.verdicts import judge
from maxim.files.document import Document
from maxim.files.spec import Count, Spec
from maxim.loop.records import Observer
from maxim.scenarios.scenario import Scenario, check_worlds
from maxim.scenarios.schema import ExperimentSpec, SeedCount

_NO_ANSWER = "The model never answered in one or more arms, so these figures say nothing about it."

log = logging.getLogger(__name__)


class _Overrides(Spec):
    backend: str | None = None
    seed: Count | None = None
    seeds: SeedCount | None = None


class Experiment:
    """The six arms of a scenario's `experiment` section. A seed is one world of each arm's batch.

    Making one checks it, and nothing runs until `run`. The keywords replace the file's values.

    Attributes:
        most_requests: The most that a language model may be asked, over all arms.

    Raises:
        MaximError: If there is no such section, or it does not fit the body or the backend.
    """

    def __init__(
        self,
        scenario: Scenario,
        *,
        backend: str | None = None,
        seed: int | None = None,
        seeds: int | None = None,
    ) -> None:
        chosen = Document.of({"backend": backend, "seed": seed, "seeds": seeds}).parse(_Overrides)
        document = scenario.document
        if scenario.spec.experiment is None:
            raise document.error(
                (), 'there is no "experiment" section. Add one with "part" and "phases".'
            )
        self.scenario = scenario
        self.spec: ExperimentSpec = scenario.spec.experiment
        self.backend = chosen.backend or scenario.spec.backend
        worlds = chosen.seeds or self.spec.seeds
        with document.at("experiment", "part"):
            tools_through(scenario.table, self.spec.part)
        with document.at("experiment", "seeds"):
            check_worlds(scenario.spec, scenario.model, worlds)
        seed = scenario.spec.seed if chosen.seed is None else chosen.seed
        self.draws = Draws(seed, worlds)
        self.most_requests = self._check_requests()
        # Making a runner checks that the scenario fits the backend.
        prepare_arm(scenario, ARMS["none"], self.draws, self.backend).engine.backend.close()

    def _check_requests(self) -> int:
        llm = self.scenario.llm
        if llm is None:
            return 0
        seeds, ticks = self.draws.worlds, self.scenario.spec.ticks
        probe = probe_choices(self.scenario)
        most = len(ARMS) * seeds * (ticks + probe)
        each = f"({ticks:,} ticks + {probe:,} for the probe)"
        llm.allow(most, f"{len(ARMS)} arms × {seeds:,} seeds × {each}")
        if llm.spec.counterbalance and seeds % BLOCK:
            log.warning(
                "%d seeds are not fully counterbalanced. Use a multiple of %d.", seeds, BLOCK
            )
        return most

    def run(self, watch: Callable[[str], Iterable[Observer]] = lambda arm: ()) -> ExperimentResult:
        """Run the arms one after another, and judge them.

        Args:
            watch: Gives further observers for each arm, by its name.
        """
        scenario, spec = self.scenario, self.spec
        if scenario.llm:
            scenario.llm.start(balanced=True)
        runs = {}
        for name, arm in ARMS.items():
            with scenario.llm.arm(name) if scenario.llm else nullcontext():
                runner = prepare_arm(scenario, arm, self.draws, self.backend)
                runs[name] = run_arm(runner, spec, watch(name))
        findings = judge(runs)
        verdicts = {name: finding.holds for name, finding in findings.items()}
        expected: dict[str, bool] = {
            name: name in spec.expect for name in (*spec.expect, *spec.expect_not)
        }
        used = scenario.llm.used() if scenario.llm else None
        unanswered = used is not None and used.failed
        met = all(verdicts[name] == wanted for name, wanted in expected.items())
        return ExperimentResult(
            scenario=scenario.name,
            body=scenario.model.name,
            backend=self.backend,
            part=spec.part,
            seed=self.draws.seed,
            seeds=self.draws.worlds,
            phases={name: list(ticks) for name, ticks in spec.phases.items()},
            passed=met and not unanswered,
            expected=expected,
            verdicts=verdicts,
            findings=findings,
            explanation=_NO_ANSWER if unanswered else explain(spec.part, runs, findings),
            arms={
                name: {phase: summary_of(samples) for phase, samples in run.phases.items()}
                for name, run in runs.items()
            },
            probe={name: estimate(run.probe) for name, run in runs.items()},
            _runs=runs,
            llm=used,
        )
