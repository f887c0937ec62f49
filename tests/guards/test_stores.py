import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from maxim.files.lock import locked
from maxim.guards import constants
from maxim.guards.guard import Guards
from maxim.guards.records import Call, GuardVerdict
from maxim.guards.settings import Settings, set_mode
from tests.guards.driving import Driver


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_off_writes_nothing_and_a_new_mode_reaches_running_guards(tmp_path):
    guards = Guards.in_folder(tmp_path)

    def hammer():
        return guards.record(Call("move", "action", ok=False), channel="mcp")

    assert {hammer() for _ in range(9)} == {GuardVerdict()}
    guards.orient(), guards.signal("up", 50, ""), guards.note("poll"), guards.check("Bash")
    assert not contents(tmp_path)
    set_mode("advisory", tmp_path)
    assert [hammer() for _ in range(9)][-1].advice
    set_mode("off", tmp_path)
    assert guards.status().level == 0


def test_reading_writes_nothing(tmp_path):
    driver = Driver(tmp_path).score(25)
    before = contents(tmp_path)
    assert driver.after(60).status.score == 20
    assert driver.guards.check("Bash") == GuardVerdict()
    assert contents(tmp_path) == before


def test_concurrent_writers_lose_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "LOCK_TIMEOUT", 60)
    with ThreadPoolExecutor(20) as pool:
        verdicts = list(pool.map(lambda _: Driver(tmp_path).call(kind="read"), range(40)))
    status = Driver(tmp_path).status
    assert (status.load, status.revision) == (40, 40)
    assert sorted(e["reads"] for v in verdicts for e in v.events) == list(range(5, 41))


def test_a_stale_writer_retries_and_respects_the_other_cooldown(tmp_path):
    other, reads = Driver(tmp_path).score(35), []

    def clock():
        reads.append(None)
        if len(reads) == 3:  # the state has been read, and the lock is not yet taken
            assert other.guards.check("Bash").advice
        return other.now

    late = Guards.in_folder(tmp_path, clock, Settings(mode="advisory"))
    assert not late.check("Bash").advice
    assert (len(reads), late.problem, other.status.interventions) == (4, None, 1)


def test_each_corrupt_value_reads_as_calm_and_the_revision_still_grows(tmp_path):
    driver = Driver(tmp_path).score(60)
    path, revision = tmp_path / "panic-state.json", driver.status.revision
    good = json.loads(path.read_text())
    broken = [good | {key: junk} for key in good for junk in ([[1]], float("nan"))]
    broken = [state for state in broken if state["version"] == 1]
    broken += [good | {"score": 101}, good | {"level": 5}, good | {"intervened_at": 1e12}, [], 7]
    for text in [*map(json.dumps, broken), "", "{", "[" * 5000, " " * 1_000_001]:
        path.write_text(text)
        assert (driver.status.score, driver.status.level) == (0, 0), text
    assert driver.score(35).status.level == 1
    assert driver.status.revision > revision + 4


def test_newer_state_is_left_alone(tmp_path):
    (path := tmp_path / "panic-state.json").write_text('{"version": 2}')
    guards = Driver(tmp_path).guards
    assert guards.signal("up", 50, "") == GuardVerdict()
    assert "newer Maxim" in guards.problem
    assert path.read_text() == '{"version": 2}'


def test_a_held_lock_fails_open(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "LOCK_TIMEOUT", 0.01)
    guards = Driver(tmp_path).score(60).guards
    with locked(tmp_path / "guards.lock"):
        assert guards.check("Bash") == GuardVerdict()
    assert "holds this lock" in guards.problem
    assert guards.check("Bash").advice


@pytest.mark.parametrize("clock", [float, lambda: 1 / 0])
def test_an_unusable_folder_or_clock_fails_open(tmp_path, clock):
    (tmp_path / "file").touch()
    guards = Guards.in_folder(tmp_path / "file", clock, Settings(mode="advisory"))
    assert guards.record(Call("Read", "read"), channel="mcp") == guards.orient() == GuardVerdict()
    assert guards.note("poll") is None
    assert guards.status().level == 0
    assert guards.problem


def test_the_core_imports_nothing_costly():
    code = "from sys import modules as m; had = {*m}; import maxim.guards.guard; print(*{*m} - had)"
    names = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    loaded = {name.split(".")[0] for name in names}
    assert loaded - sys.stdlib_module_names == {"maxim"}
    assert not loaded & {"dataclasses", "difflib", "inspect", "logging", "secrets", "shutil"}
