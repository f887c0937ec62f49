"""What the guards remember between calls, and its form on disk."""

import errno
import json
import stat
from pathlib import Path
from typing import Any, NamedTuple

from maxim.files.version import refuse_newer
from maxim.guards import constants as c
from maxim.guards.records import Call, one_line

_LARGEST = 1e18  # also shuts out NaN and infinity


class RecentCall(NamedTuple):
    """A call in the window."""

    tool: str
    module: str | None
    switched: bool
    ok: bool
    progress: bool  # an action that succeeded


class PanicState:
    """Freshness and the panic score.

    Every value is immutable, so a shallow copy is a full one. Names that end in `_at` are times,
    in seconds. The attributes are the keys of the stored file.
    """

    def __init__(self, now: float, revision: int = 0) -> None:
        self.revision = revision
        self.updated_at = now  # the score has decayed up to here
        self.active_at = now  # the last call or signal, from which the state expires

        self.fresh_at = now
        self.load = 0
        self.degraded = False
        self.depth = 0
        self.window: tuple[RecentCall, ...] = ()
        self.module: str | None = None
        self.switch_loaded_at: float | None = None

        self.score = 0.0
        self.level = 0
        self.floor = 0
        self.oriented_at: float | None = None
        self.chain = 0
        self.suppressed_at: float | None = None

        self.interventions = 0
        self.intervened_at: float | None = None
        self.unanswered: tuple[tuple[float, str], ...] = ()  # advice that awaits an orient

    def copy(self) -> "PanicState":
        clone = PanicState.__new__(PanicState)
        vars(clone).update(vars(self))
        return clone

    def shift(self, seconds: float) -> None:
        """Moves every moment, for a clock that was set back."""
        for name, value in vars(self).items():
            if name.endswith("_at") and value is not None:
                setattr(self, name, value + seconds)
        self.unanswered = tuple((at + seconds, channel) for at, channel in self.unanswered)

    def encode(self) -> bytes:
        return json.dumps({"version": c.FORMAT_VERSION, **vars(self)}).encode()


def decode_state(data: bytes) -> PanicState | None:
    """None for corrupt state. State from a newer Maxim is a `MaximError`, so that it is kept."""
    try:
        written = json.loads(data)
        keep_newer(written, c.STATE_FILE)
        state = PanicState(0.0)
        vars(state).update({name: written[name] for name in vars(state)})
        state.window = tuple(RecentCall(*recent) for recent in state.window)
        state.unanswered = tuple((at, channel) for at, channel in state.unanswered)
    except (ValueError, TypeError, KeyError, RecursionError):
        return None
    return state if _sound(state) else None


def keep_newer(written: Any, place: object) -> None:
    """Raise `MaximError` for a newer Maxim's file, which must not be written over as corrupt."""
    refuse_newer(written["version"], c.FORMAT_VERSION, place, "Or delete it.")


def read_small(path: Path) -> bytes | None:
    """Read one of the guards' files, or return None if it is missing.

    Raises:
        OSError: Also for a pipe or a huge file, which would hold up the agent.
    """
    try:
        found = path.stat()
        if not stat.S_ISREG(found.st_mode):
            raise OSError(errno.EINVAL, "it is not a plain file", str(path))
        if found.st_size > c.MAX_FILE_BYTES:
            raise OSError(errno.EFBIG, f"it is over {c.MAX_FILE_BYTES:,} bytes", str(path))
        return path.read_bytes()
    except FileNotFoundError:
        return None


def _sound(state: PanicState) -> bool:
    def past(moment: Any) -> bool:
        return _number(moment) and moment <= state.updated_at

    def count(value: Any, most: float = _LARGEST) -> bool:
        return type(value) is int and 0 <= value <= most

    optional = (state.switch_loaded_at, state.oriented_at, state.suppressed_at, state.intervened_at)
    return (
        all(map(past, (state.updated_at, state.active_at, state.fresh_at)))
        and all(moment is None or past(moment) for moment in optional)
        and all(map(count, (state.revision, state.load, state.chain, state.interventions)))
        and count(state.level, c.MAX_LEVEL)
        and count(state.floor, state.level)
        and count(state.depth, c.MAX_DEPTH)
        and _number(state.score)
        and 0 <= state.score <= c.MAX_SCORE
        and isinstance(state.degraded, bool)
        and isinstance(state.module, str | None)
        and len(state.window) <= c.WINDOW
        and all(map(_sound_call, state.window))
        and all(past(at) and isinstance(channel, str) for at, channel in state.unanswered)
    )


def _sound_call(recent: RecentCall) -> bool:
    return all(map(isinstance, recent, (str, str | None, bool, bool, bool)))


def _number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < _LARGEST


class Streak(NamedTuple):
    """One session's run of read-only calls."""

    reads: int = 0
    calls: tuple[str, ...] = ()  # the latest of them

    def after(self, call: Call) -> "Streak":
        """For a read or an action. A refused action is still an attempt to act."""
        if call.kind == "action":
            return Streak()
        line = one_line(f"{call.tool} {call.summary}")
        return Streak(self.reads + 1, (*self.calls, line)[-c.READS_LISTED :])

    def encode(self) -> bytes:
        return json.dumps({"version": c.FORMAT_VERSION, **self._asdict()}).encode()


def decode_streak(data: bytes) -> Streak:
    """A corrupt count starts again. One from a newer Maxim is a `MaximError`."""
    try:
        written = json.loads(data)
        keep_newer(written, f"a count in {c.SESSIONS_FOLDER}/")
        reads, calls = written["reads"], tuple(map(one_line, written["calls"]))
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        return Streak()
    return Streak(reads, calls) if type(reads) is int and reads >= len(calls) else Streak()
