"""`panic.jsonl`: one event a line, rotated by size."""

import json
from collections.abc import Iterable
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from maxim.guards import constants as c
from maxim.guards.records import Event


def append(folder: Path, events: Iterable[Event]) -> None:
    """The caller holds the folder's lock."""
    records = [{"version": c.FORMAT_VERSION, **event} for event in events]
    if not records:
        return
    from maxim.files.jsonl import JsonlWriter  # most hooks have nothing to write

    names = files(folder)
    with suppress(FileNotFoundError):
        if names[-1].stat().st_size >= c.TELEMETRY_BYTES:
            for older, newer in pairwise(names):
                with suppress(FileNotFoundError):
                    newer.replace(older)
    with JsonlWriter(names[-1], append=True, encode=json.dumps) as writer:
        writer.write(records)


def files(folder: Path) -> list[Path]:
    """Oldest first, whether or not they exist."""
    rotated = [folder / f"{c.TELEMETRY_FILE}.{n}" for n in range(c.TELEMETRY_KEPT, 0, -1)]
    return [*rotated, folder / c.TELEMETRY_FILE]
