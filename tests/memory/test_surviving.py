"""Kills, other processes and a full disk."""

import itertools
import os
import random
import signal
import time

import pytest

from maxim.memory.database import StoreError
from maxim.memory.inspection import inspect
from maxim.memory.store import MemoryStore
from tests.memory.making import calls, decision, files, fork, no_file_beyond, succeeded

CALLS = 40


def batch(name):
    return [decision(name), *calls(CALLS), *calls(1, "hurt", tags=("injury",), key="arm")]


def whole_batches(store):
    """Their names, after checking that no part of any batch is missing."""
    names = {item.text for item in store.active("semantic")}
    assert store.totals() == {"lift": {"done": CALLS * len(names)}, "hurt": {"done": len(names)}}
    assert len(store.active(tag="injury")) == 1
    assert len(store.active(load_bearing=False)) % CALLS == 0
    return names


def write_and_compact(path, life, pipe):
    with MemoryStore.open(path) as store:
        for number in itertools.count():
            os.write(pipe, b"writing\n")
            store.add(batch(f"{life}.{number}"))
            os.write(pipe, f"{life}.{number}\ncompacting\n".encode())
            store.compact()


def test_a_hundred_kills_lose_nothing_that_was_committed(path):
    with MemoryStore.open(path) as store:
        start = time.monotonic()
        store.add(batch("first"))
        span = min(2 * (time.monotonic() - start), 0.01)
    committed, draws = {"first"}, random.Random(0)
    for life in range(100):
        reading, writing = os.pipe()
        pid = fork(write_and_compact, path, life, writing)
        os.close(writing)
        with os.fdopen(reading) as pipe:
            said = [pipe.readline() for _ in range(3 if life % 2 else 1)]
            time.sleep(draws.uniform(0, span))
            os.kill(pid, signal.SIGKILL)
            assert os.waitpid(pid, 0)[1] == signal.SIGKILL
            committed |= {*"".join([*said, pipe.read()]).split()} - {"writing", "compacting"}
        counts = inspect(path)
        with MemoryStore.open(path) as store:
            names = whole_batches(store)
        assert committed <= names and counts.decisions == len(names)


def test_processes_create_and_share_one_store(path):
    def work(name):
        os.read(gate, 1)
        with MemoryStore.open(path) as store:
            for number in range(5):
                store.add(batch(f"{name}.{number}"))
                store.compact()
                inspect(path)

    gate, opener = os.pipe()
    pids = [fork(work, name) for name in "abc"]
    os.write(opener, b"abc")
    assert [*map(succeeded, pids)] == [True] * 3
    os.close(gate)
    os.close(opener)
    with MemoryStore.open(path) as store:
        assert len(whole_batches(store)) == 15


def test_a_full_disk_is_a_clear_error_and_changes_nothing(store, path):
    def work():
        with MemoryStore.open(path) as own:
            full = pytest.raises(StoreError, match="disk is full")
            with no_file_beyond(path.stat().st_size), full:
                own.add(calls(2000))
            with no_file_beyond(1000), pytest.raises(StoreError, match="disk is full"):
                own.compact()
            assert files(path.parent) == before
            own.add(batch("later"))

    store.add(batch("first"))
    before = files(path.parent)
    assert succeeded(fork(work))
    assert whole_batches(store) == {"first", "later"}
