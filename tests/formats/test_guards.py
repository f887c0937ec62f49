"""The guards' settings, state and telemetry, as version 1 keeps them."""

import shutil
from pathlib import Path

import pytest

from maxim import MaximError
from maxim.guards.guard import Guards
from maxim.guards.records import Call
from maxim.guards.settings import Settings, load_settings
from maxim.guards.stats import stats
from maxim.guards.watch.watcher import poll

WRITTEN_AT = 1798222895.0
READ = Call("Grep", "read")


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(Path(__file__).parent / "samples/v1/guards", tmp_path / ".maxim")


@pytest.fixture
def guards(folder):
    return Guards.in_folder(folder, lambda: WRITTEN_AT)


def test_settings(folder):
    assert load_settings(folder) == Settings("advisory", paralysis_after=3, loads={"WebSearch": 4})


def test_panic_state_and_a_sessions_reads(guards):
    assert (guards.status().load, guards.status().revision) == (3, 11)
    advice = guards.record(READ, "one", channel="hook").text
    assert "4 read-only calls in a row" in advice and "- Read\n- Grep" in advice


@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("utf-16", "\r")])
def test_telemetry(folder, encoding, end):
    file = folder / "panic.jsonl"
    file.write_text(file.read_text("utf-8"), encoding, newline=end)
    found = stats(folder)
    assert (found.episodes, found.recovered, found.paralysis, found.skipped_lines) == (1, 1, 1, 0)
    assert (found.interventions, found.triggers["retry_burst"]) == ({"hook": 1}, 4)


@pytest.mark.parametrize("name", ["panic-state.json", "paralysis/*.json"])
def test_newer_state_is_kept(folder, guards, name):
    (file,) = folder.glob(name)
    file.write_text(newer := '{"version": 2}')
    guards.record(READ, "one", channel="hook")
    assert "newer Maxim" in guards.problem and file.read_text() == newer


def test_a_newer_watchers_place_is_kept(folder):
    (folder / "watch.json").write_text('{"version": 2}')
    with pytest.raises(MaximError, match="newer Maxim"):
        poll(folder, str(folder / "gryph"), WRITTEN_AT, 1, 15)
