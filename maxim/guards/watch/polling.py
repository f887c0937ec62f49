"""One poll: what gryph has seen since the last, turned into signals."""

import json
from pathlib import Path
from typing import NamedTuple

from maxim.files.atomic import write_atomically
from maxim.guards import constants as c
from maxim.guards import signals
from maxim.guards.guard import Guards
from maxim.guards.records import Trigger
from maxim.guards.state import keep_newer, read_small
from maxim.guards.watch.gryph import Event, GryphError, query


class _Cursor(NamedTuple):
    """On disk, so that the next watcher does not count again what this one has."""

    since: float = 0.0
    seen: tuple[str, ...] = ()  # the events from `since` on that have been counted


def poll(folder: Path, gryph: str, now: float, timeout: float, interval: float) -> str | None:
    """Returns why gryph could not be asked, if so. The next poll then covers this window too."""
    guards, path = Guards.in_folder(folder), folder / c.WATCH_CURSOR_FILE
    cursor = _read(path)
    oldest = now - max(c.FIRST_POLL_WINDOW, 2 * interval)
    since = max(oldest, min(cursor.since, now))
    try:
        commands, writes = (query(gryph, action, since, timeout) for action in ("exec", "write"))
    except GryphError as error:
        guards.note("poll", error=str(error))
        return str(error)

    start = max(since, now - c.WATCH_OVERLAP)
    seen = [event.key for event in commands + writes if event.at >= start]
    # Saved before any signal, since a lost signal does less harm than a doubled one.
    saved = {"version": c.FORMAT_VERSION, "since": start, "seen": seen}
    write_atomically(path, json.dumps(saved).encode(), durable=False)

    counted = set(cursor.seen)
    commands, writes = ([e for e in each if e.key not in counted] for each in (commands, writes))
    triggers = _triggers(commands, writes, guards.status().depth)
    for trigger in triggers:
        guards.signal(*trigger)
    names = [trigger.name for trigger in triggers]
    guards.note("poll", commands=len(commands), writes=len(writes), signals=names)
    return None


def _triggers(commands: list[Event], writes: list[Event], depth: int) -> list[Trigger]:
    """At most one of each kind. Sessions are judged apart, so that they do not add up."""
    found: dict[str, Trigger] = {}
    for session in dict.fromkeys(event.session for event in commands + writes):
        own = [event for event in commands if event.session == session]
        texts = [event.command for event in own]
        sizes = (e.lines_added for e in writes if e.session == session and not e.failed)
        burst = signals.retry_burst(texts, sum(event.failed for event in own))
        write = signals.large_write(max(sizes, default=0), depth, texts)
        for trigger in filter(None, (burst, write)):
            found.setdefault(trigger.name, trigger)
    return list(found.values())


def _read(path: Path) -> _Cursor:
    """A corrupt cursor starts again. One from a newer Maxim is a `MaximError`."""
    try:
        saved = json.loads(read_small(path) or b"")
        keep_newer(saved, path)
        return _Cursor(float(saved["since"]), tuple(map(str, saved["seen"])))
    except (OSError, ValueError, TypeError, KeyError, OverflowError, RecursionError):
        return _Cursor()
