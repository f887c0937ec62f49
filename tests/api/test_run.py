import json
from collections import Counter

import pytest

import maxim
from maxim.api.run import execute, prepare
from maxim.scenarios.scenario import load_scenario

SHORT = {"body": "two_arm", "ticks": 20, "seed": 3}


def test_the_shipped_scenario_passes_in_many_worlds():
    result = maxim.run("arm_damage", worlds=64)
    assert (result.passed, len(result.expectations)) == (True, 9)
    assert sum(sum(outcomes.values()) for outcomes in result.calls.values()) == 64 * 300
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["scenario"] == "arm_damage"


def test_arguments_replace_the_files_values():
    assert maxim.run(SHORT, seed=0) == maxim.run({**SHORT, "seed": 0}) != maxim.run(SHORT)
    assert list(maxim.run(SHORT, agent=lambda seed: lambda percept: "orient").calls) == ["orient"]


@pytest.mark.parametrize(
    ("scenario", "keys", "message"),
    [
        (SHORT, {"seed": -1}, "seed: must be at least 0"),
        (SHORT, {"worlds": 0}, "worlds: must be at least 1"),
        (SHORT, {"worlds": 10**12}, "Run at most"),
        (SHORT, {"first_world": 1.5}, "whole number"),
        (SHORT, {"backend": "aray"}, 'Did you mean "array"'),
        ("arm_damge", {}, 'Did you mean "arm_damage"'),
        (5, {}, "a library name, a path or a mapping"),
    ],
)
def test_bad_arguments_are_explained_before_anything_is_written(tmp_path, scenario, keys, message):
    with pytest.raises(maxim.MaximError, match=message):
        maxim.run(scenario, out=tmp_path / "out", **keys)
    assert not (tmp_path / "out").exists()


def test_out_holds_the_log_and_report_and_is_not_overwritten(tmp_path):
    out = tmp_path / "out"
    result = maxim.run(SHORT, out=out)
    assert (result.out, result.calls) == (str(out), maxim.run(SHORT).calls)
    assert (out / "report.html").is_file()
    log = (out / "events.jsonl").read_text()
    assert log.count('"TOOL_CALL"') == 20
    with pytest.raises(maxim.MaximError):
        maxim.run(SHORT, out=out, seed=4)
    assert (out / "events.jsonl").read_text() == log


def test_warnings_are_logged(caplog):
    maxim.run({**SHORT, "events": [{"at": 0, "set": "stamina", "value": 5}]})
    assert "count as unknown" in caplog.text


def test_a_simulation_runs_once():
    runner = prepare(load_scenario(SHORT))
    execute(runner)
    with pytest.raises(maxim.MaximError, match="runs once"):
        execute(runner)


def test_first_world_picks_one_world_out_of_a_batch():
    def total(result):
        return Counter({(t, o): n for t, each in result.calls.items() for o, n in each.items()})

    alone = [total(maxim.run(SHORT, first_world=world)) for world in range(3)]
    assert sum(alone, Counter()) == +total(maxim.run(SHORT, worlds=3))
