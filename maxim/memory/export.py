"""A whole store as lines of JSON."""

import json
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path

from maxim.errors import MaximError
from maxim.memory.items import MemoryItem
from maxim.memory.store import MemoryStore

EXPORT_VERSION = 1
_FIELDS = ["id", *(field.name for field in fields(MemoryItem) if field.name != "id")]


def as_record(item: MemoryItem) -> dict[str, object]:
    return {name: getattr(item, name) for name in _FIELDS}


def export_lines(store: MemoryStore) -> Iterator[str]:
    """A header, the totals, then every item, oldest first. All ASCII, so safe on a terminal."""
    yield _line("header", format="maxim-memory", version=EXPORT_VERSION)
    for body in store.bodies():
        for tool, outcomes in store.totals(body).items():
            yield _line("totals", body=body, tool=tool, outcomes=outcomes)
    for item in store.everything():
        yield _line("item", **as_record(item))


def export_to(path: Path, store: MemoryStore) -> None:
    """It never replaces a file, which could be the store, or the only copy of compacted detail."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        stream = path.open("x", encoding="utf-8", newline="\n")
        try:
            with stream:
                stream.writelines(export_lines(store))
        except BaseException:
            path.unlink(missing_ok=True)
            raise
    except OSError as error:
        raise MaximError(
            f"{path}: cannot export here: {error.strerror or error}. Name another place."
        ) from error


def _line(record: str, **values: object) -> str:
    return json.dumps({"record": record, **values}) + "\n"
