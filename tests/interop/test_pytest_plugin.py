import subprocess
import sys
from importlib.metadata import entry_points

import pytest
import yaml

from maxim.experiments.experiment import Experiment

pytest_plugins = ["pytester"]

GOOD = {"body": "two_arm", "ticks": 3, "expect": [{"healthy": "robot_reach_left"}]}
WRONG = GOOD | {"expect": [{"disabled": "robot_reach_left"}]}
EXPERIMENT = {
    "body": "four_limb",
    "ticks": 20,
    "events": [{"at": 0, "set": "left_arm", "value": 0.1}],
    "experiment": {
        "part": "left_arm",
        "phases": {"damaged": [0, 19]},
        "expect": ["filtered", "learned_avoidance"],
        "expect_not": ["heeds_phrases"],
    },
}


@pytest.fixture
def project(pytester, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    # pytester forgets the modules that a run imports, and NumPy's cannot be imported twice.
    import maxim.interop.pytest_items  # noqa: F401

    def run(files, *arguments):
        for name, data in files.items():
            (path := pytester.path / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(data if isinstance(data, str) else yaml.safe_dump(data))
        ran = pytester.inline_run("-p", "maxim.interop.pytest_plugin", *arguments)
        passed, _, failed = ran.listoutcomes()
        return ran.ret, [r.nodeid for r in passed], {r.nodeid: r.longreprtext for r in failed}

    return run


def test_it_is_installed_and_imports_nothing_heavy():
    assert entry_points(group="pytest11")["maxim"].value == "maxim.interop.pytest_plugin"
    code = "import sys, maxim.interop.pytest_plugin; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "pydantic", "yaml", "maxim.errors"} & set(loaded)


def test_only_named_folders_are_collected(project, pytester):
    files = {"sims/deep/a.yml": GOOD, "sims_old/b.yaml": WRONG}
    assert project(files) == (pytest.ExitCode.NO_TESTS_COLLECTED, [], {})
    assert project({}, "--maxim-scenarios=sims") == (0, ["sims/deep/a.yml::scenario"], {})
    typo = pytester.inline_run("-p", "maxim.interop.pytest_plugin", "--maxim-scenarios=smis")
    assert typo.ret == pytest.ExitCode.USAGE_ERROR


def test_configured_folders_join_testpaths_and_give_way_to_arguments(project):
    files = {
        "pytest.ini": "[pytest]\ntestpaths = checks\nmaxim_scenarios = sims",
        "checks/test_own.py": "def test_own(): pass",
        "sims/a.yaml": GOOD,
    }
    own, sim = "checks/test_own.py::test_own", "sims/a.yaml::scenario"
    assert project(files)[1] == [own, sim]
    assert project({}, "checks")[1] == project({}, "-m", "not maxim")[1] == [own]
    assert project({}, sim)[1] == [sim]


def test_bad_files_fail_alone_and_other_data_is_passed_over(project):
    files = {
        "sims/good.yaml": GOOD,
        "sims/wrong.yaml": WRONG,
        "sims/typo.yaml": "body: two_arm\ntiks: 3",
        "sims/torn.yaml": "body: [",
        "sims/body.yaml": {"entity": {"name": "robot"}},
        "sims/rig.yaml": {"body": "two_arm", "devices": []},
        "sims/list.json": "[1]",
        "sims/experiment.json": '{"format": "maxim-experiment", "body": "two_arm"}',
    }
    _, passed, failed = project(files, "--maxim-scenarios=sims")
    assert passed == ["sims/good.yaml::scenario"]
    assert len(failed) == 3
    assert "typo.yaml:2" in failed["sims/typo.yaml::load"]
    assert "torn.yaml:" in failed["sims/torn.yaml::load"]
    assert failed["sims/wrong.yaml::scenario"].startswith("Expected: ")
    assert "Seen at tick 0" in failed["sims/wrong.yaml::scenario"]


def test_each_verdict_is_a_test_and_the_experiment_runs_once(project, monkeypatch):
    runs, run = [], Experiment.run
    monkeypatch.setattr(Experiment, "run", lambda self: runs.append(self) or run(self))
    _, passed, failed = project({"sims/e.yaml": EXPERIMENT}, "--maxim-scenarios=sims")
    assert passed == ["sims/e.yaml::filtered", "sims/e.yaml::heeds_phrases"]
    assert "was expected, and does not hold" in failed["sims/e.yaml::learned_avoidance"]
    assert len(runs) == 1


def test_code_runs_only_when_allowed(project, pytester):
    files = {
        "sims/a.yaml": GOOD | {"agent": {"kind": "python", "decide": "waiter:decide"}},
        "sims/waiter.py": "open('imported', 'w').close()\ndef decide(percept): return 'wait'",
    }
    folder = "--maxim-scenarios=sims"
    assert "--maxim-allow-code" in project(files, folder)[2]["sims/a.yaml::load"]
    assert not (pytester.path / "imported").exists()
    assert project({}, folder, "--maxim-allow-code")[0] == 0
    assert project({}, folder, "-o", "maxim_allow_code=true")[0] == 0
