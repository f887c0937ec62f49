"""One session's run of read-only calls."""

import json
from typing import NamedTuple

from maxim.guards import constants as c
from maxim.guards.records import Call, one_line
from maxim.guards.state import keep_newer


class Streak(NamedTuple):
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


def decode(data: bytes) -> Streak:
    """A corrupt count starts again. One from a newer Maxim is a `MaximError`."""
    try:
        written = json.loads(data)
        keep_newer(written, f"a count in {c.SESSIONS_FOLDER}/")
        reads, calls = written["reads"], tuple(map(one_line, written["calls"]))
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        return Streak()
    return Streak(reads, calls) if type(reads) is int and reads >= len(calls) else Streak()
