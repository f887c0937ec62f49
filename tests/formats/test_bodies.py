"""Body and scenario files of the first release keep their meaning."""

import shutil
from pathlib import Path

import pytest

import maxim

SAMPLES = Path(__file__).parent / "samples" / "v1"


@pytest.fixture
def folder(tmp_path):
    for name in ("body.yaml", "scenario.json"):
        shutil.copy(SAMPLES / name, tmp_path)
    return tmp_path


def test_a_body_opens(folder):
    body = maxim.load_body(folder / "body.yaml")
    assert body.modulator("battery").vital_metrics == {"voltage": 13}
    body.damage("arm", 0.6, "blunt")
    assert body.get_degraded_affordances() == {"robot_reach": pytest.approx(0.55)}
    assert body.root.health == pytest.approx((3 * 0.55 + 1) / 4)
    body.set("battery.voltage", 15.6)
    assert body.get_disabled_affordances() == {"robot_reach"}


def test_a_scenario_opens(folder):
    result = maxim.run(folder / "scenario.json")
    assert [verdict.passed for verdict in result.expectations] == [True] * 5
    assert (result.scenario, result.seed, result.worlds, result.ticks) == ("sample", 3, 2, 12)
    assert result.calls["robot_reach"]["done"] == 4


@pytest.mark.parametrize(
    ("load", "text"),
    [
        (maxim.load_body, "limbs: {}\nversion: 2"),
        (maxim.run, "acts: []\nversion: 2"),
    ],
)
def test_a_newer_file_is_refused_for_its_version_and_not_its_keys(tmp_path, load, text):
    (path := tmp_path / "new.yaml").write_text(text)
    with pytest.raises(
        maxim.MaximError, match=r"new\.yaml:2: .*version 2, .*version 1\. .*Upgrade"
    ):
        load(path)


def test_a_variant_does_not_hide_that_its_parent_is_newer(tmp_path):
    (tmp_path / "new.yaml").write_text("version: 2\nentity: {name: robot}")
    (tmp_path / "mine.yaml").write_text("version: 1\ncomponent: {extends: new}")
    with pytest.raises(maxim.MaximError, match=r"new\.yaml:1: .*version 2, .*reads version 1"):
        maxim.load_body(tmp_path / "mine.yaml")
