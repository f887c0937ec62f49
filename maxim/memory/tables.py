"""Changing the items together with their running counts. The caller holds the transaction.

With the counts, no question about a store costs more as its episodes pile up.
"""

import json
import sqlite3
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from maxim.memory.database import damaged, scalar
from maxim.memory.items import EPISODIC, PINNED, SEMANTIC, Kind, MemoryItem, is_load_bearing_memory
from maxim.memory.rows import COLUMNS, ItemRow

IN_GROUP = "kind = ? AND tags = ? AND superseded = ?"

HISTORY = 20  # superseded items kept for each key
# Many rows to a statement: each statement gives up the GIL, and a busy loop is slow to return it.
_ROWS_AT_ONCE = 1000
_PLACES = f"({', '.join('?' * len(ItemRow._fields))})"


class ItemGroup(NamedTuple):
    """All items that agree in what `is_load_bearing_memory` and the readers ask about."""

    kind: Kind
    tags: str
    superseded: int

    @property
    def example(self) -> MemoryItem:
        return MemoryItem(self.kind, tags=tuple(json.loads(self.tags)))


def read_census(db: sqlite3.Connection) -> dict[ItemGroup, int]:
    """The stored number of items in each group."""
    return {ItemGroup(*row[:3]): row[3] for row in db.execute("SELECT * FROM census")}


def recount(db: sqlite3.Connection) -> dict[ItemGroup, int]:
    """The census from the items themselves, at the cost of reading them all."""
    rows = db.execute("SELECT kind, tags, superseded, count(*) FROM items GROUP BY 1, 2, 3")
    return {ItemGroup(*row[:3]): row[3] for row in rows}


def _change_census(db: sqlite3.Connection, changes: Mapping[ItemGroup, int]) -> None:
    _add_counts(db, "census", [(*group, by) for group, by in changes.items() if by])


def _change_totals(db: sqlite3.Connection, changes: Counter[tuple[str, str, str]]) -> None:
    """By body, tool and outcome."""
    _add_counts(db, "totals", [(*call, by) for call, by in changes.items()])


def _add_counts(db: sqlite3.Connection, table: str, rows: list[tuple[object, ...]]) -> None:
    db.executemany(
        f"INSERT INTO {table} VALUES (?, ?, ?, ?) "
        "ON CONFLICT DO UPDATE SET count = count + excluded.count",
        rows,
    )
    db.execute(f"DELETE FROM {table} WHERE count <= 0")


def insert(db: sqlite3.Connection, rows: Sequence[ItemRow]) -> list[int]:
    """Add rows, supersede the earlier ones with their keys, and return their ids."""
    ids: list[int] = []
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        some = rows[start : start + _ROWS_AT_ONCE]
        query = f"INSERT INTO items ({COLUMNS}) VALUES {', '.join([_PLACES] * len(some))}"
        last = db.execute(query, list(chain.from_iterable(some))).lastrowid or 0
        ids += range(last - len(some) + 1, last + 1)
    census = Counter(ItemGroup(row.kind, row.tags, 0) for row in rows)
    for key in {row.key for row in rows if row.key is not None}:
        _supersede(db, key, census)
    _change_census(db, census)
    _change_totals(db, _calls(rows, 1))
    return ids


def _supersede(db: sqlite3.Connection, key: str, census: Counter[ItemGroup]) -> None:
    query = "SELECT id, kind, tags, superseded FROM items WHERE key = ? ORDER BY id DESC"
    for age, (number, *columns) in enumerate(db.execute(query, (key,)).fetchall()[1:], 1):
        group = ItemGroup(*columns)
        # Compaction may not touch these, so this is all that bounds them.
        if age > HISTORY and group.kind != SEMANTIC and PINNED not in group.example.tags:
            db.execute("DELETE FROM items WHERE id = ?", (number,))
            census[group] -= 1
        elif not group.superseded:
            db.execute("UPDATE items SET superseded = 1 WHERE id = ?", (number,))
            census[group] -= 1
            census[group._replace(superseded=1)] += 1


def remove(db: sqlite3.Connection, number: int, row: ItemRow, superseded: bool) -> None:
    """Delete an item. If it is a call, it leaves the totals too."""
    db.execute("DELETE FROM items WHERE id = ?", (number,))
    _change_census(db, {ItemGroup(row.kind, row.tags, superseded): -1})
    _change_totals(db, _calls([row], -1))


def retag(db: sqlite3.Connection, number: int, group: ItemGroup, tags: str) -> None:
    """Give an item of this group other tags, as JSON."""
    if tags != group.tags:
        db.execute("UPDATE items SET tags = ? WHERE id = ?", (tags, number))
        _change_census(db, {group: -1, group._replace(tags=tags): 1})


def _calls(rows: Sequence[ItemRow], each: int) -> Counter[tuple[str, str, str]]:
    calls: Counter[tuple[str, str, str]] = Counter()
    for row in rows:
        if row.kind == EPISODIC and row.outcome is not None:
            calls[row.body, row.subject, row.outcome] += each
    return calls


def fold(db: sqlite3.Connection, path: Path, *, dry_run: bool) -> tuple[int, int]:
    """Drop the prunable episodes, whose calls are in the totals already.

    Returns:
        How many items go, and how many stay.
    """
    groups = recount(db)
    kept = {
        group: count
        for group, count in groups.items()
        if group.superseded or is_load_bearing_memory(group.example)
    }
    total, staying = sum(groups.values()), sum(kept.values())
    if total != scalar(db, "SELECT count(*) FROM items NOT INDEXED"):
        raise damaged(path, "its index disagrees with its items")
    if dry_run:
        return total - staying, staying
    if staying < total:
        # Deleting row by row would copy nearly the whole file to the journal, when the disk may
        # be short of space. Emptying the table journals next to nothing, unless it zeroes pages.
        db.execute("PRAGMA secure_delete = FAST")
        db.execute("CREATE TEMP TABLE kept AS SELECT * FROM items WHERE 0")
        db.executemany(f"INSERT INTO kept SELECT * FROM items WHERE {IN_GROUP}", kept)
        db.execute("DELETE FROM items")
        db.execute("INSERT INTO items SELECT * FROM kept ORDER BY id")
        db.execute("DROP TABLE kept")
    db.execute("DELETE FROM census")
    _change_census(db, kept)
    return total - staying, staying
