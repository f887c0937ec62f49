"""A memory store and its export, as version 1 keeps them."""

import json
import shutil
from pathlib import Path

import pytest

import maxim
from maxim.memory.export import export_lines
from maxim.memory.inspection import inspect
from maxim.memory.store import MemoryStore

SAMPLES = Path(__file__).parent / "samples/v1/memory"


@pytest.fixture
def file(tmp_path):
    return shutil.copy(SAMPLES / "memory.db", tmp_path)


def test_a_run_recalls_it(file):
    counts = inspect(file)
    assert (counts.decisions, counts.rejected_paths, counts.prunable) == (1, 3, 12)
    recalled = maxim.run({"body": "two_arm", "ticks": 1}, memory=file).memory.recalled
    assert (recalled.injuries, recalled.unfit) == ({"left_arm": "weakened"}, [])
    assert (recalled.learned_values, len(recalled.rejected_paths)) == (4, 3)
    assert recalled.wear["left_arm.structure"] == pytest.approx(0.4)


def test_its_export_is_as_it_was(file):
    kept = (SAMPLES / "export.jsonl").read_text("utf-8").splitlines()
    with MemoryStore.open(file) as store:
        assert [*map(json.loads, export_lines(store))] == [*map(json.loads, kept)]
