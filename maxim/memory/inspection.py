"""Counting and checking a store without changing it, for the doctor."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from maxim.memory import database
from maxim.memory.database import damaged, scalar
from maxim.memory.items import (
    EPISODIC,
    PROCEDURAL,
    REJECTED_PATH,
    SEMANTIC,
    WORN,
    MemoryItem,
    is_load_bearing_memory,
)
from maxim.memory.rows import SELECT_ITEMS, to_item
from maxim.memory.tables import IN_GROUP, ItemGroup, read_census, recount

CHECKED_WHOLE_UP_TO = 8_000_000  # bytes
_SAMPLES = 64


class StoreCounts(NamedTuple):
    """A store's active items. A rejected path also counts under its kind, and wear is no skill.

    Attributes:
        checked_whole: False if the store is so large that only a sample of it was checked.
        interrupted: A writer was killed. The next to open the store undoes its unfinished change,
            which is not counted here. It is no fault.
    """

    decisions: int = 0
    rejected_paths: int = 0
    episodes: int = 0
    skills: int = 0
    prunable: int = 0
    checked_whole: bool = True
    interrupted: bool = False


def inspect(path: Path | str, *, timeout: float = database.LOCK_TIMEOUT) -> StoreCounts:
    """Count and check a store. It writes nothing, and its cost is bounded however large that is.

    Raises:
        StoreAbsent: There is no such file.
        StoreBusy: Another process held it for `timeout` seconds.
        StoreError: It is corrupt, unreadable, another kind of file, or newer.
    """
    path = Path(path)
    with database.explained(path):
        database.refuse_foreign(path)
        try:
            return _examine(database.connect(path, "mode=ro", timeout), path)
        except sqlite3.OperationalError as error:
            if getattr(error, "sqlite_errorname", "") != "SQLITE_READONLY_ROLLBACK":
                raise
        return _examine_copy(path)


def _examine_copy(path: Path) -> StoreCounts:
    """What a killed writer left cannot be read until it is undone, and that is a write."""
    real = os.path.realpath(path)
    with tempfile.TemporaryDirectory() as folder:
        for suffix in ("-journal", ""):
            shutil.copyfile(real + suffix, Path(folder, f"copy{suffix}"))
        counts = _examine(database.connect(Path(folder, "copy"), "mode=rw"), path)
    return counts._replace(interrupted=True)


def _examine(db: sqlite3.Connection, path: Path) -> StoreCounts:
    with closing(db), database.transaction(db):
        if not database.is_set_up(db, path):
            return StoreCounts()
        size = scalar(db, "PRAGMA page_count") * scalar(db, "PRAGMA page_size")
        whole = size <= CHECKED_WHOLE_UP_TO
        if path.stat().st_size < size:
            raise damaged(path, "it is cut short")
        # Given a number, the pragma checks every table and stops at that many faults.
        scopes = ["1"] if whole else ["census", "totals", "settings"]
        for scope in scopes:
            (verdict,) = db.execute(f"PRAGMA integrity_check({scope})").fetchone()
            if verdict != "ok":
                raise damaged(path, verdict.splitlines()[-1])
        groups = recount(db) if whole else read_census(db)
        _read_samples(db, groups)
    active = [(group.example, count) for group, count in groups.items() if not group.superseded]

    def count(wanted: Callable[[MemoryItem], bool]) -> int:
        return sum(number for example, number in active if wanted(example))

    return StoreCounts(
        decisions=count(lambda item: item.kind == SEMANTIC),
        rejected_paths=count(lambda item: REJECTED_PATH in item.tags),
        episodes=count(lambda item: item.kind == EPISODIC),
        skills=count(lambda item: item.kind == PROCEDURAL and WORN not in item.tags),
        prunable=count(lambda item: not is_load_bearing_memory(item)),
        checked_whole=whole,
    )


def _read_samples(db: sqlite3.Connection, groups: dict[ItemGroup, int]) -> None:
    """Items from all over the file, and the newest of each group, which a run starts from."""
    first, last = (scalar(db, f"SELECT ifnull({end}(id), 0) FROM items") for end in ("min", "max"))
    rows: list[tuple[object, ...]] = []
    for number in {first + (last - first) * step // _SAMPLES for step in range(_SAMPLES + 1)}:
        rows += db.execute(f"{SELECT_ITEMS} WHERE id >= ? ORDER BY id LIMIT 1", (number,))
    for group in groups:
        rows += db.execute(f"{SELECT_ITEMS} WHERE {IN_GROUP} ORDER BY id DESC LIMIT 8", group)
    for row in rows:
        to_item(row)
