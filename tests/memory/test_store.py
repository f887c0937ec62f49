"""What is stored, superseded, read, forgotten and compacted."""

from dataclasses import replace

import numpy as np
import pytest

from maxim.errors import MaximError
from maxim.memory import MemoryItem, inspection, is_load_bearing_memory
from maxim.memory.inspection import inspect
from maxim.memory.store import MemoryStore
from tests.memory.making import calls, decision, files

KEEPERS = [
    decision(),
    MemoryItem("procedural", "values", data={"lift": 0.5}),
    *(MemoryItem("episodic", tags=("a", tag)) for tag in ("injury", "pinned", "rejected-path")),
]
PRUNABLE = [MemoryItem("episodic"), MemoryItem("episodic", tags=("Injury", "unpinned"))]


def texts(items):
    return [item.text for item in items]


def test_what_bears_load():
    assert all(map(is_load_bearing_memory, KEEPERS))
    assert not any(map(is_load_bearing_memory, PRUNABLE))


def test_an_item_comes_back_as_it_went_in(store, path):
    item = MemoryItem("episodic", "'); DROP--\0é", ("a", "b"), "arm", "lift", "done", "k", {"x": 1})
    (number,) = store.add([item])
    with MemoryStore.open(path) as again:
        assert again.active() == [replace(item, id=number)]
    assert list(files(path.parent)) == [path.name]


def test_what_json_and_utf8_lack_is_made_plain(store):
    store.add([decision("\ud800", data={"a": np.array([1.5, np.nan]), "NaN": np.int64(2)})])
    (item,) = store.active()
    assert (item.text, item.data) == ("\\ud800", {"a": [1.5, None], "NaN": 2})


@pytest.mark.parametrize(
    "bad",
    [{"kind": "x"}, {"text": "x" * 10_001}, {"data": {"a": {1}}}, {"tags": "ab"}, {"time": 1e99}],
)
def test_one_bad_item_stores_none(store, bad):
    with pytest.raises(MaximError):
        store.add([decision(), replace(decision(), **bad)])
    assert store.active() == []


def test_a_key_supersedes_and_history_is_bounded_but_for_decisions_and_pins(store):
    store.add([MemoryItem("procedural", "kept", ("pinned",), key="values")])
    for start in (0, 15):
        for kind, key in (("procedural", "values"), ("semantic", "rule")):
            store.add([MemoryItem(kind, f"{key} {start + n}", key=key) for n in range(15)])
    assert texts(store.active()) == ["rule 29", "values 29"]
    assert store.by_key("values").text == "values 29" and store.by_key("other") is None
    history = texts(store.active("procedural", with_superseded=True))
    assert history == [*(f"values {n}" for n in range(29, 8, -1)), "kept"]
    assert len(store.active("semantic", with_superseded=True)) == 30


def test_reads_filter_and_page_newest_first(store):
    ids = store.add([*KEEPERS, *PRUNABLE, *calls(1500), *KEEPERS])
    assert [item.id for item in store.everything()] == ids == list(range(1, 1513))

    def found(*arguments, **options):
        return [item.id for item in store.active(*arguments, **options)]

    assert found("semantic") == [1508, 1]
    assert found(tag="injury") == [1510, 3]
    assert found(limit=3, before=1510) == [1509, 1508, 1507]
    assert found(load_bearing=True, before=1508) == [5, 4, 3, 2, 1]


def test_compaction_keeps_totals_and_keepers_and_gives_the_space_back(store, path):
    empty = path.stat().st_size
    store.add([*KEEPERS, *PRUNABLE, *calls(3000), *calls(7, outcome="failed", body="b")])
    store.add([*calls(2, tags=("injury",), key="arm"), *calls(1, "wave")])
    keepers = [item for item in store.everything() if is_load_bearing_memory(item)]
    totals = {"lift": {"done": 3002, "failed": 7}, "wave": {"done": 1}}
    before = files(path.parent)
    assert store.compact(dry_run=True)[:2] == (3010, 7) and inspect(path).prunable == 3010
    assert files(path.parent) == before and store.totals() == totals

    assert store.compact() == (3010, 7, len(before[path.name]), empty)
    assert list(store.everything()) == keepers
    assert store.totals() == totals and store.totals("b") == {"lift": {"failed": 7}}
    assert store.compact().folded == 0
    assert store.add([decision()]) == [3018]  # the highest id was folded, and is not given again


def test_forgetting_is_all_or_nothing_and_leaves_the_totals(store):
    ids = store.add([*calls(2), *calls(1, "wave")])
    for missing in (4, 10**30):
        with pytest.raises(MaximError, match=f"no item {missing}"):
            store.forget([1, missing])
    assert [item.id for item in store.forget([2, 3, 3])] == ids[1:]
    assert store.totals() == {"lift": {"done": 1}}
    assert store.add(calls(1)) == [4]


def test_the_running_counts_agree_with_a_recount(store, path, monkeypatch):
    def counts():
        recounted = inspect(path)
        with monkeypatch.context() as patch:
            patch.setattr(inspection, "CHECKED_WHOLE_UP_TO", 0)
            assert inspect(path) == recounted._replace(checked_whole=False)
        return recounted[:5]

    store.add([*KEEPERS, *calls(10), *calls(30, tags=("injury",), key="arm")])
    assert counts() == (1, 1, 14, 1, 10)
    store.pin([6, 7, 7])
    store.pin([7, 8], pinned=False)
    store.forget([1, 9, 44])
    assert counts() == (0, 1, 13, 1, 8)
    store.compact()
    assert counts() == (0, 1, 5, 1, 0)
