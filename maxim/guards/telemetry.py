"""`panic.jsonl`: one event a line, rotated by size."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from maxim.guards import constants as c
from maxim.guards.records import Event


def append(folder: Path, events: Iterable[Event]) -> None:
    """The caller holds the folder's lock."""
    lines = "".join(json.dumps({"version": c.FORMAT_VERSION, **event}) + "\n" for event in events)
    if not lines:
        return
    names = files(folder)
    with suppress(FileNotFoundError):
        if names[-1].stat().st_size >= c.TELEMETRY_BYTES:
            for older, newer in pairwise(names):
                with suppress(FileNotFoundError):
                    newer.replace(older)
    with names[-1].open("ab+") as file:
        if file.tell():  # a line torn by a crash must not take the next one with it
            file.seek(-1, os.SEEK_END)
            lines = lines if file.read(1) == b"\n" else "\n" + lines
        file.write(lines.encode())


def files(folder: Path) -> list[Path]:
    """Oldest first, whether or not they exist."""
    rotated = [folder / f"{c.TELEMETRY_FILE}.{n}" for n in range(c.TELEMETRY_KEPT, 0, -1)]
    return [*rotated, folder / c.TELEMETRY_FILE]
