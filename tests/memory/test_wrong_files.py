"""Files that are foreign, newer or damaged, and reading without leaving a trace."""

import os
import sqlite3
from contextlib import closing

import pytest

from maxim.memory import inspection
from maxim.memory.database import StoreAbsent, StoreBusy, StoreError
from maxim.memory.inspection import inspect
from maxim.memory.store import MemoryStore
from tests.memory.making import calls, decision, files, fork, sql, succeeded


def assert_refused(path, words):
    before = files(path.parent)
    for use in (MemoryStore.open, inspect):
        with pytest.raises(StoreError, match=words):
            use(path)
    assert files(path.parent) == before


@pytest.mark.parametrize("content", [b"\n", b"body: two_arm\n", b"x" * 5000])
def test_a_file_that_is_no_database(tmp_path, content):
    (tmp_path / "m").write_bytes(content)
    assert_refused(tmp_path / "m", "not a Maxim memory store")


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_another_programs_database_even_after_its_crash(tmp_path, journal):
    def crash():
        db = sqlite3.connect(tmp_path / "m")
        db.executescript(f"PRAGMA journal_mode = {journal}; CREATE TABLE items (x)")
        os._exit(0)

    assert succeeded(fork(crash))
    assert_refused(tmp_path / "m", "not a Maxim memory store")


def test_a_newer_store_even_if_it_is_upgraded_while_open(store, path):
    sql(path, "PRAGMA user_version = 2")
    assert_refused(path, "format version 2, .* newer Maxim")
    with pytest.raises(StoreError, match="newer Maxim"):
        store.add([decision()])


def test_absent_and_empty(tmp_path):
    with pytest.raises(StoreAbsent):
        inspect(tmp_path / "m")
    assert files(tmp_path) == {}
    (tmp_path / "m").touch()
    assert inspect(tmp_path / "m").episodes == 0
    MemoryStore.open(tmp_path / "m").close()


@pytest.mark.parametrize("whole_up_to", [10**9, 0])
@pytest.mark.parametrize("harm", ["halved", "clipped", "overwritten"])
def test_damage_fails_the_inspection(store, path, monkeypatch, harm, whole_up_to):
    monkeypatch.setattr(inspection, "CHECKED_WHOLE_UP_TO", whole_up_to)
    store.add(calls(2000))
    data = path.read_bytes()
    half = len(data) // 8192 * 4096
    overwritten = data[:half] + b"\xff" * 16384 + data[half + 16384 :]
    path.write_bytes({"halved": data[:half], "clipped": data[:-1]}.get(harm, overwritten))
    with pytest.raises(StoreError, match="damaged"):
        inspect(path)


def test_inspection_leaves_no_trace_and_reads_beside_a_writer(store, path):
    store.add(calls(3))
    before = files(path.parent), path.parent.stat().st_mtime_ns, path.stat().st_mtime_ns
    assert inspect(path).prunable == 3
    assert (files(path.parent), path.parent.stat().st_mtime_ns, path.stat().st_mtime_ns) == before
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        writer.executescript("BEGIN IMMEDIATE; DELETE FROM items")
        assert inspect(path).prunable == 3
        writer.rollback()
        writer.execute("BEGIN EXCLUSIVE")
        with pytest.raises(StoreBusy):
            inspect(path, timeout=0)


def test_inspection_counts_what_a_killed_writer_had_committed(store, path):
    def die_halfway():
        db = sqlite3.connect(path)
        db.executescript("PRAGMA cache_size = 1; BEGIN; DELETE FROM items WHERE id > 5")
        os._exit(0)

    store.add(calls(2000))
    assert succeeded(fork(die_halfway))
    before = files(path.parent)
    counts = inspect(path)
    assert counts.interrupted and counts.prunable == 2000
    assert files(path.parent) == before
