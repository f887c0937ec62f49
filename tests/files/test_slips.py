"""Slips of typing, which every kind of file meets in the one reader."""

import gc
import re

import pytest

import maxim
from maxim.body.compiler import load_model
from maxim.files.tree import parse_tree
from maxim.rigs.loading import parse_rig, read_rig


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "a: [0, 1,5]",
            '"1,5" looks like a decimal comma. Write decimals with a point, as in 1.5.',
        ),
        ("a: [-0,5, 1]", '"-0,5" looks like a decimal comma'),
        ("args: {height: 0,5}", '"0,5" looks like a decimal comma'),
        ("a: {b: 0,4, c: 1,4}", '"0,4" looks like a decimal comma'),
        ("a: {at: 1,000}", "as in 1.000, and thousands with no comma, as in 1000."),
    ],
)
def test_a_comma_inside_a_number_does_not_split_it_in_silence(text, cause):
    with pytest.raises(maxim.MaximError, match=f"^f:1: .*{re.escape(cause)}"):
        parse_tree(text, "f")


@pytest.mark.parametrize(
    ("text", "tree"),
    [
        ("[0,1,5]", [0, 1, 5]),
        ("[1,2,\n    3,4]", [1, 2, 3, 4]),
        ("[[0,1], [2,3]]", [[0, 1], [2, 3]]),
        ("[0.5,1, 2]", [0.5, 1, 2]),
        ("{a: 0,4: 1}", {"a": 0, "4": 1}),
    ],
)
def test_commas_between_numbers_need_no_space(text, tree):
    assert parse_tree(text, "f") == tree


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("Seed: 1", 'Did you mean "seed"? Letter case counts.'),
        ("agent: Random", 'Did you mean "random"? Letter case counts.'),
        ("events: [{at: 0, repair: 'left_arm '}]", '"left_arm"? Remove the spaces around it.'),
        ("dt: 0,05", '"0,05" is not a number. Write decimals with a point, as in 0.05.'),
        ("experiment: {part: x, phases: {damaged: [0, null]}}", "empty. Give it a whole number."),
    ],
)
def test_the_cause_is_named(tmp_path, line, cause):
    (path := tmp_path / "s.yaml").write_text(f"body: two_arm\nticks: 1\n{line}")
    with pytest.raises(maxim.MaximError, match=f":3: .*{re.escape(cause)}"):
        maxim.run(path)
    assert gc.isenabled()


def test_a_suffix_in_capitals_is_found(tmp_path):
    (tmp_path / "My arm.YAML").write_text("entity: {name: r, sensors: {s: {initial: ' 0.5 '}}}")
    assert maxim.load_body(tmp_path / "My arm").root.sensors == {"s": 0.5}


def test_a_blank_setting_warns_and_a_blank_section_does_not(tmp_path, caplog):
    (path := tmp_path / "b.yaml").write_text(
        "entity:\n  name: robot\n  description:\n  sensors:\n  modulators:\n    arm:\n"
        "      sensors:\n        a: {range: [0, 1], critical: null}\n"
        "        b: {range: [0, 1], critical: }\n"
    )
    maxim.load_body(path)
    assert [line.split(", so")[0] for line in caplog.messages] == [
        f'{path}:9: "critical" has no value'
    ]


def test_text_that_looks_like_a_number_keeps_its_spelling(tmp_path, caplog):
    (path := tmp_path / "r.yaml").write_text(
        "name: 3.10\nrate: 020\nbody: two_arm\ndevices:\n- kind: serial\n  baud:\n"
        "  port: {vid: 0x2341, serial_number: 0075E2}\n"
        "  channels: {t: {vital: left_arm.temperature}}\n"
    )
    rig = parse_rig(read_rig(path))
    assert (rig.name, rig.rate, rig.devices[0].port.serial_number) == ("3.10", 20, "0075E2")
    assert f'{path}:6: "baud" has no value' in caplog.text


def test_a_phase_in_another_letter_case_is_refused():
    phases = {"Before": [0, 4], "damaged": [5, 9]}
    scenario = {
        "body": "two_arm",
        "ticks": 10,
        "experiment": {"part": "left_arm", "phases": phases},
    }
    with pytest.raises(maxim.MaximError, match=r'"Before"\. Write "before"'):
        maxim.experiment(scenario)


def test_a_run_says_that_the_guards_settings_are_broken(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("MAXIM_HOME", str(tmp_path))
    (tmp_path / "guards.json").write_text('{"mode": "advisory",}')
    assert maxim.run({"body": "two_arm", "ticks": 1}).guards.mode == "off"
    assert "guards.json:1: this is not valid JSON" in caplog.text


def test_a_blank_that_removes_an_inherited_setting_warns(tmp_path, caplog):
    variant = (
        "component: {extends: two_arm}\n"
        "entity: {modulators: {left_arm: {sensors: {temperature: {critical: VALUE}}}}}"
    )
    for value, warnings in (("null", 0), ("", 1)):
        (path := tmp_path / "b.yaml").write_text(variant.replace("VALUE", value))
        maxim.load_body(path)
        assert caplog.text.count("critical: it has no value") == warnings


def test_a_body_is_written_out_with_its_names_as_they_were_spelt(tmp_path):
    (path := tmp_path / "b.yaml").write_text("entity: {name: 007}")
    assert load_model(path).document.data["entity"]["name"] == "007"


@pytest.mark.parametrize("option", ["out", "junit", "memory"])
def test_a_place_that_is_no_path_is_refused(option):
    with pytest.raises(maxim.MaximError, match=f"{option}= takes a path, not 3"):
        maxim.run("arm_damage", **{option: 3})
