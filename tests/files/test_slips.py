"""Slips of typing, which every kind of file meets in the one reader."""

import gc
import re

import pytest

import maxim
from maxim.files.tree import parse_tree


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
