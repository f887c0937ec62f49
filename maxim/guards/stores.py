"""Where the guards' state lives: in this process, or in a folder that processes share."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from maxim.errors import MaximError
from maxim.files.atomic import write_atomically
from maxim.files.lock import locked
from maxim.guards import constants as c
from maxim.guards.records import Call, GuardEvent, GuardVerdict
from maxim.guards.state import PanicState, Streak, decode_state, decode_streak, read_small

Change = Callable[[PanicState], tuple[GuardVerdict, bool]]
"""Changes the state in place, and says whether to keep it. It may be run twice."""


class InProcessStore:
    """Keeps the guards' state in this process alone."""

    def __init__(self, now: float) -> None:
        self._state = PanicState(now)
        self._streaks: dict[str, Streak] = {}

    def read(self, now: float) -> PanicState:
        return self._state.copy()

    def update(self, change: Change, now: float) -> GuardVerdict:
        state = self.read(now)
        verdict, keep = change(state)
        if keep:
            state.revision += 1
            self._state = state
        return verdict

    def count(self, session_id: str, call: Call) -> Streak:
        self._streaks[session_id] = self._streaks.get(session_id, Streak()).after(call)
        return self._streaks[session_id]

    def log(self, events: Sequence[GuardEvent]) -> None:
        """The caller has the events, and puts them in the run's own log."""


class FolderStore:
    """Keeps the guards' state in a folder, under a lock, for all processes that use it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._path, self._lock = folder / c.STATE_FILE, folder / c.LOCK_FILE

    def read(self, now: float) -> PanicState:
        try:
            data = read_small(self._path)
        except OSError:
            if not self._path.is_file():  # writing to a pipe would never end
                raise
            data = b""
        if data is None:
            return PanicState(now)
        # A corrupt file has lost its revision. Its time in microseconds is above any earlier one.
        return decode_state(data) or PanicState(now, self._path.stat().st_mtime_ns // 1000)

    def update(self, change: Change, now: float) -> GuardVerdict:
        """Most checks change nothing, so the lock is taken only to write."""
        state = self.read(now)
        verdict, keep = change(state)
        if not keep:
            return verdict
        with locked(self._lock, c.LOCK_TIMEOUT):
            latest = self.read(now)
            if latest.revision != state.revision:
                state = latest
                verdict, keep = change(state)  # under the lock, one retry is enough
            if keep:
                state.revision += 1
                write_atomically(self._path, state.encode(), durable=False)
                with suppress(OSError, MaximError):  # the advice is worth more than its record
                    self._append(verdict.events)
        return verdict

    def count(self, session_id: str, call: Call) -> Streak:
        path = self._folder / c.SESSIONS_FOLDER / _file_name(session_id)
        if call.kind == "action" and not path.exists():
            return Streak()
        with locked(self._lock, c.LOCK_TIMEOUT):
            data = read_small(path)
            streak = decode_streak(data or b"").after(call)
            write_atomically(path, streak.encode(), durable=False)
            if data is None:
                _prune(path)
        return streak

    def log(self, events: Sequence[GuardEvent]) -> None:
        with suppress(OSError, MaximError), locked(self._lock, c.LOCK_TIMEOUT):
            self._append(events)

    def _append(self, events: Sequence[GuardEvent]) -> None:
        """Add to the telemetry, rotating a full file first. The caller holds the lock."""
        if not events:
            return
        from maxim.files.jsonl import JsonlWriter  # most hooks have nothing to write

        paths = telemetry_files(self._folder)
        with suppress(FileNotFoundError):
            if paths[-1].stat().st_size >= c.TELEMETRY_BYTES:
                for older, newer in pairwise(paths):
                    with suppress(FileNotFoundError):
                        newer.replace(older)
        with JsonlWriter(paths[-1], append=True, encode=json.dumps) as writer:
            writer.write({"version": c.FORMAT_VERSION, **event} for event in events)


def telemetry_files(folder: Path) -> list[Path]:
    """`panic.jsonl` and its rotated files, oldest first, whether or not they exist."""
    rotated = [folder / f"{c.TELEMETRY_FILE}.{n}" for n in range(c.TELEMETRY_KEPT, 0, -1)]
    return [*rotated, folder / c.TELEMETRY_FILE]


def _file_name(session_id: str) -> str:
    from hashlib import sha256  # loads OpenSSL, which the panic hook can do without

    return sha256(session_id.encode(errors="surrogatepass")).hexdigest()[:32] + ".json"


def _prune(newest: Path) -> None:
    with suppress(OSError):
        oldest = newest.stat().st_mtime - c.SESSION_KEPT
        others = [(p.stat().st_mtime, p) for p in newest.parent.glob("*.json") if p != newest]
        for place, (changed, path) in enumerate(sorted(others, reverse=True), start=2):
            if changed < oldest or place > c.SESSIONS_KEPT:
                path.unlink()
