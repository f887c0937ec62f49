"""Where the guards' state lives: in this process, or in a folder that processes share."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from maxim.errors import MaximError
from maxim.files.atomic import write_atomically
from maxim.files.lock import locked
from maxim.guards import constants as c
from maxim.guards import paralysis, telemetry
from maxim.guards.paralysis import Streak
from maxim.guards.records import Call, Event, Verdict
from maxim.guards.state import State, decode, read_small

Change = Callable[[State], tuple[Verdict, bool]]
"""Changes the state in place, and says whether to keep it. It may be run twice."""


class InProcessStore:
    def __init__(self, now: float) -> None:
        self._state = State(now)
        self._streaks: dict[str, Streak] = {}

    def read(self, now: float) -> State:
        return self._state.copy()

    def update(self, change: Change, now: float) -> Verdict:
        verdict, keep = change(state := self.read(now))
        if keep:
            state.revision += 1
            self._state = state
        return verdict

    def count(self, session_id: str, call: Call) -> Streak:
        self._streaks[session_id] = self._streaks.get(session_id, Streak()).after(call)
        return self._streaks[session_id]

    def log(self, events: Iterable[Event]) -> None:
        """The caller has the events, and puts them in the run's own log."""


class FolderStore:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._path, self._lock = folder / c.STATE_FILE, folder / c.LOCK_FILE

    def read(self, now: float) -> State:
        try:
            data = read_small(self._path)
        except OSError:
            if not self._path.is_file():  # writing to a pipe would never end
                raise
            data = b""
        if data is None:
            return State(now)
        # A corrupt file has lost its revision. Its time in microseconds is above any earlier one.
        return decode(data) or State(now, self._path.stat().st_mtime_ns // 1000)

    def update(self, change: Change, now: float) -> Verdict:
        """Most checks change nothing, so the lock is taken only to write."""
        verdict, keep = change(state := self.read(now))
        if not keep:
            return verdict
        with locked(self._lock, c.LOCK_TIMEOUT):
            if (latest := self.read(now)).revision != state.revision:
                verdict, keep = change(state := latest)  # under the lock, one retry is enough
            if keep:
                state.revision += 1
                write_atomically(self._path, state.encode(), durable=False)
                with suppress(OSError, MaximError):  # the advice is worth more than its record
                    telemetry.append(self._folder, verdict.events)
        return verdict

    def count(self, session_id: str, call: Call) -> Streak:
        path = self._folder / c.SESSIONS_FOLDER / _file_name(session_id)
        if call.kind == "action" and not path.exists():
            return Streak()
        with locked(self._lock, c.LOCK_TIMEOUT):
            data = read_small(path)
            streak = paralysis.decode(data or b"").after(call)
            write_atomically(path, streak.encode(), durable=False)
            if data is None:
                _prune(path)
        return streak

    def log(self, events: Iterable[Event]) -> None:
        with suppress(OSError, MaximError), locked(self._lock, c.LOCK_TIMEOUT):
            telemetry.append(self._folder, events)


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
