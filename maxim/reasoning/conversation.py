"""The conversation log, one JSON object a line, and the context that is read back from its end."""

import json
import logging
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import groupby, islice
from operator import attrgetter
from pathlib import Path
from typing import Any, BinaryIO, Literal, TypeVar

from maxim.errors import MaximError, suggest
from maxim.files.jsonl import JsonlWriter, line_codec, read_lines_backwards
from maxim.files.version import refuse_newer
from maxim.reasoning.engine import (
    ConversationContext,
    ConversationTurn,
    IncomingMessage,
    OperationalState,
    ResponseResult,
)

VERSION = 1
LOOK_BACK_BYTES = 16 * 2**20

InboundStatus = Literal["pending", "accepted", "filtered", "dropped", "errored"]
T = TypeVar("T")

_WARNINGS = 5  # a load, so that a file of another kind does not flood the terminal
_ROLES: dict[str, Literal["user", "assistant"]] = {"inbound": "user", "outbound": "assistant"}
_HEARD = dict.fromkeys(("accepted", "sent"), True) | dict.fromkeys(
    ("pending", "filtered", "dropped", "errored", "failed"), False
)

log = logging.getLogger(__name__)


class ConversationLog:
    """A log of messages and replies, which only its owner may read.

    Each entry is one appending write, so threads and processes may share a file. Every method
    raises `MaximError` if the file cannot be written.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)

    def check(self) -> None:
        """Fail now if the log cannot be written. A missing one is created empty."""
        self._open().close()

    def inbound(self, message: IncomingMessage, status: InboundStatus = "accepted") -> None:
        """Log a message. Only one that is "accepted" is read back into a context."""
        self._append("inbound", message, status=status, text=message.text)

    def outbound(self, message: IncomingMessage, result: ResponseResult) -> None:
        """Log the reply to `message`, under its channel and thread."""
        call = result.tool_call
        self._append(
            "outbound",
            message,
            status="failed" if result.error else "sent",
            text=result.text,
            tool_call={"tool": call.tool, "args": dict(call.args)} if call else None,
            model_used=result.model_used,
            input_tokens=result.input_tokens,
            output_tokens=result.output_tokens,
            duration=result.duration,
            error=result.error,
        )

    def _append(self, direction: str, message: IncomingMessage, **fields: Any) -> None:
        entry = {
            "version": VERSION,
            "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "direction": direction,
            "channel": message.channel,
            "thread": message.thread,
            **fields,
        }
        with self._open() as writer:
            writer.write([entry])

    def _open(self) -> JsonlWriter:
        return JsonlWriter(self.path, append=True, private=True, encode=json.dumps)


def load_context(
    path: str | os.PathLike[str],
    channel: str,
    thread: str | None = None,
    *,
    turns: int = 10,
    operational_state: OperationalState = "active",
    rung: str | None = None,
) -> ConversationContext:
    """Read the end of one conversation from a log. A malformed line is skipped with a warning.

    Args:
        path: The log. A missing one is empty.
        channel: The conversation's channel.
        thread: Its thread on that channel.
        turns: The most turns to return. Entries of one role in a row are one turn.
        operational_state: Passed on to the context.
        rung: Passed on to the context.

    Raises:
        MaximError: The log cannot be read, or comes from a newer Maxim.
    """
    if turns < 0:
        raise MaximError(f"turns must be at least 0, not {turns}.")
    newest_first = []
    try:
        with Path(path).open("rb") as file:
            said = (e for e in _entries(file, path) if (e.channel, e.thread) == (channel, thread))
            for role, run in islice(groupby(said, attrgetter("role")), turns):
                texts = [entry.text for entry in run]
                newest_first.append(ConversationTurn(role, "\n\n".join(reversed(texts))))
    except FileNotFoundError:
        pass
    except OSError as error:
        raise MaximError(f"{path}: cannot be read: {error.strerror or error}.") from error
    return ConversationContext(tuple(reversed(newest_first)), operational_state, rung)


@dataclass(frozen=True)
class _Entry:
    role: Literal["user", "assistant"]
    channel: str
    thread: str | None
    text: str


def _entries(file: BinaryIO, path: object) -> Iterator[_Entry]:
    """What was heard or said, newest first."""
    malformed, codec = 0, line_codec(file)
    for offset, raw in read_lines_backwards(file, codec, LOOK_BACK_BYTES):
        try:
            line = raw.decode(codec).strip("\ufeff \t\0\x1a")
            entry = _parse(line, path) if line else None
            if entry:
                yield entry
        except (ValueError, RecursionError) as error:
            malformed += 1
            if malformed <= _WARNINGS:
                more = " More may follow, unreported." if malformed == _WARNINGS else ""
                cause = _cause(error, codec) + more
                log.warning("%s: skipped a malformed line at byte %d: %s", path, offset, cause)


def _cause(error: Exception, codec: str) -> str:
    if isinstance(error, UnicodeError):
        return f"it is not text in {codec}. Save the log as UTF-8."
    if isinstance(error, json.JSONDecodeError | RecursionError):
        return "it is not JSON."
    return str(error)


def _parse(line: str, path: object) -> _Entry | None:
    written = json.loads(line)
    if not isinstance(written, dict):
        raise ValueError("it is not a JSON object.")
    # Passing over "Status" or "Thread" would send a model what it must not hear.
    data = {key.strip().lower(): value for key, value in written.items() if value is not None}
    version = str(data.get("version", VERSION)).strip()
    if not version.isdecimal():
        raise ValueError('"version" is not a whole number.')
    refuse_newer(int(version), VERSION, path)
    role = _chosen(data, "direction", _ROLES)
    if ("status" in data and not _chosen(data, "status", _HEARD)) or data.get("error"):
        return None
    channel, text = _text(data, "channel"), _text(data, "text")
    thread = _text(data, "thread") if "thread" in data else None
    return _Entry(role, channel, thread, text) if text.strip() else None


def _text(data: dict[str, Any], key: str) -> str:
    value = data.get(key)
    if not isinstance(value, str):
        raise ValueError(f'"{key}" is missing, or is not text in quotes.')
    return value


def _chosen(data: dict[str, Any], key: str, choices: Mapping[str, T]) -> T:
    word = _text(data, key).strip().lower()
    if word not in choices:
        raise ValueError(f"no {key} {word[:40]!r}. {suggest(word, choices)}")
    return choices[word]
