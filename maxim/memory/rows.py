"""Items as rows of the table, and back."""

import json
from functools import lru_cache
from typing import Any, NamedTuple

from maxim.errors import MaximError, suggest
from maxim.memory.items import KINDS, Kind, MemoryItem

MAX_TEXT = 10_000  # characters, for each of an item's strings
MAX_DATA = 4_000_000  # characters of JSON
_LAST_SECOND = 253_402_000_000  # just before the year 10000, which no date can show


class ItemRow(NamedTuple):
    """An item's columns. `tags` and `data` are JSON."""

    kind: Kind
    tags: str
    text: str
    body: str
    subject: str
    outcome: str | None
    key: str | None
    data: str
    time: float


COLUMNS = ", ".join(ItemRow._fields)
SELECT_ITEMS = f"SELECT {COLUMNS}, id, superseded FROM items"


def to_row(item: MemoryItem) -> ItemRow:
    """Check an item and convert it. Raises `MaximError` if it cannot be stored."""
    if item.kind not in KINDS:
        raise MaximError(f'"{item.kind}" is no kind of memory. {suggest(str(item.kind), KINDS)}')
    try:
        if isinstance(item.tags, str):
            raise TypeError("its tags must be a tuple of words")
        if not 0 <= item.time <= _LAST_SECOND:
            raise ValueError(f"{item.time} is not a time")
        return ItemRow(
            item.kind,
            _tags(tuple(item.tags)),
            storable(item.text),
            storable(item.body),
            storable(item.subject),
            None if item.outcome is None else storable(item.outcome),
            None if item.key is None else storable(item.key),
            _data(dict(item.data)),
            float(item.time),
        )
    except (TypeError, ValueError, AttributeError, RecursionError) as error:
        raise MaximError(f"this item cannot be remembered: {error}.") from error


def to_item(row: tuple[Any, ...]) -> MemoryItem:
    """Convert a row of `SELECT_ITEMS`."""
    kind, tags, text, body, subject, outcome, key, data, time, number, superseded = row
    tags, data = tuple(json.loads(tags)), json.loads(data)
    return MemoryItem(
        kind, text, tags, body, subject, outcome, key, data, time, number, bool(superseded)
    )


def storable(text: str) -> str:
    """Text that SQLite takes. Raises `ValueError` if it is too long."""
    if len(text) > MAX_TEXT:
        raise ValueError(f"a text has {len(text):,} characters, and the limit is {MAX_TEXT:,}")
    # A lone surrogate, from a model or a command line, is not valid UTF-8.
    return text.encode(errors="backslashreplace").decode()


@lru_cache(maxsize=256)
def _tags(tags: tuple[str, ...]) -> str:
    return json.dumps(sorted({storable(tag) for tag in tags}))


def _plain(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise TypeError(f"its data holds a {type(value).__name__}, which is not JSON")
    return value.tolist()


_encode = json.JSONEncoder(separators=(",", ":"), default=_plain).encode


def _data(data: dict[str, Any]) -> str:
    text = _encode(data)
    if len(text) > MAX_DATA:
        raise ValueError(f"its data has {len(text):,} characters, and the limit is {MAX_DATA:,}")
    if "NaN" in text or "Infinity" in text:
        return _encode(json.loads(text, parse_constant=lambda _: None))
    return text
