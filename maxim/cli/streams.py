"""Standard output and error: who may write to them, and keeping users' text harmless there."""

import io
import json
import logging
import math
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

PIPE_CLOSED = 141  # what a shell reports for SIGPIPE
_MAX_WARNINGS = 50
# Control characters, line separators, bidirectional overrides and lone surrogates.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_COLOURS = {"error": "1;31", "warning": "1;33"}

_reserved: int | None = None  # the real standard output, once it is kept for one document
_diversions: list[Callable[[str], None]] = []


def printable(text: str) -> str:
    """Text that cannot move the cursor, recolour the terminal or forge a line."""
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def say(level: str, message: str) -> None:
    """One line on standard error."""
    label = f"{level}:"
    with suppress(OSError):
        if sys.stderr.isatty() and not os.environ.get("NO_COLOR"):
            label = f"\x1b[{_COLOURS.get(level, '1')}m{label}\x1b[0m"
        print(label, printable(message), file=sys.stderr, flush=True)


def reserve_stdout() -> None:
    """Send whatever else is printed, by Python or by C, to standard error.

    It is never undone, since C buffers and exit handlers are flushed after the command ends.
    """
    global _reserved
    if _reserved is None:
        sys.stdout.flush()
        _reserved = os.dup(1)
        os.dup2(2, 1)
        sys.stdout = sys.stderr


def write_document(text: str) -> None:
    """Write all that standard output will hold, in UTF-8."""
    reserve_stdout()
    with open(_reserved or 1, "w", encoding="utf-8", closefd=False) as stream:
        stream.write(text + "\n")


def write_json(document: object) -> None:
    write_document(json.dumps(_finite(document), indent=2, allow_nan=False))


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def discard_stdout() -> None:
    """After the reader has gone, so that Python's last flush has nothing to complain of."""
    with open(os.devnull, "w") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), 1)


def flush_or_discard_stdout() -> None:
    try:
        sys.stdout.flush()
    except OSError:
        discard_stdout()


class _Warnings(logging.Handler):
    """Each warning once, and only so many: a fault may recur at every tick of every world."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if record.exc_info and (error := record.exc_info[1]) and str(error) not in message:
            message += f" ({type(error).__name__}: {error})"
        if diversions := _diversions[-1:]:
            diversions[0](message)
            return
        if message in self._said or len(self._said) > _MAX_WARNINGS:
            return
        self._said.add(message)
        if len(self._said) > _MAX_WARNINGS:
            message = "further warnings are not shown."
        say("warning", message)


@contextmanager
def warnings_to(sink: Callable[[str], None]) -> Iterator[None]:
    """For code that may not wait for a terminal, which can block for ever."""
    _diversions.append(sink)
    try:
        yield
    finally:
        _diversions.remove(sink)


@contextmanager
def managed() -> Iterator[None]:
    """The streams as one command needs them."""
    global _reserved
    for name in ("stdout", "stderr"):
        if (stream := getattr(sys, name)) is None:  # closed by the shell, as in `>&-`
            setattr(sys, name, open(os.devnull, "w"))  # noqa: PTH123, SIM115
        elif isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    handler = _Warnings()
    logging.getLogger().addHandler(handler)
    try:
        yield
    finally:
        logging.getLogger().removeHandler(handler)
        if _reserved is not None:
            os.close(_reserved)
            _reserved = None
