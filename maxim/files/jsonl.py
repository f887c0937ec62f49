"""JSON Lines: one writer, and readers that stream a file however it was saved.

The hooks load this module, so it imports only cheap parts of the standard library.
"""

import codecs
import io
import json
import os
import re
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, Self

from maxim.errors import MaximError
from maxim.files.atomic import WRITE_ADVICE, write_error
from maxim.files.text import HEAD_BYTES, unicode_encoding
from maxim.files.version import Versions, check_version

LONGEST_LINE = 64 * 2**20  # an event log's header lists the whole body
_BLOCK_BYTES = 2**16

_compact = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode


class JsonlWriter:
    """Writes records, one a line. Nothing is buffered, so they outlive a crash of the process.

    Args:
        path: The file. Missing folders are made.
        append: If False, the file must be new, and a write that fails is undone. If True, the file
            may exist and processes may share it: each write is one system call, in the encoding
            that the file has, and starts a new line if a crash tore the last.
        private: Whether only its owner may read a new file.
        encode: Turns a record into one line of ASCII. By default compact JSON that refuses NaN.
        advice: What an error tells the user to do.

    Raises:
        MaximError: The file cannot be opened.
    """

    def __init__(
        self,
        path: Path,
        *,
        append: bool = False,
        private: bool = False,
        encode: Callable[[Any], str] = _compact,
        advice: str = WRITE_ADVICE,
    ) -> None:
        self.path = path
        self._append = append
        self._encode = encode
        self._advice = advice
        self._size = 0
        permissions = 0o600 if private else 0o666
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._file = io.FileIO(
                path,
                "a+" if append else "x",
                opener=lambda name, flags: os.open(name, flags, permissions),
            )
        except OSError as error:
            raise write_error(path, error, advice) from error

    def write(self, records: Iterable[Any]) -> None:
        """Add the records at the end. Raises `MaximError` if the disk does not take them."""
        text = "".join(f"{self._encode(record)}\n" for record in records)
        try:
            if self._append:
                self._write_all(self._continuation(text))
            else:
                self._write_or_undo(text.encode("ascii"))
        except OSError as error:
            raise write_error(self.path, error, self._advice) from error

    def close(self) -> None:
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _write_all(self, data: bytes) -> None:
        while data:
            data = data[self._file.write(data) :]

    def _write_or_undo(self, data: bytes) -> None:
        try:
            self._write_all(data)
        except BaseException:
            with suppress(OSError):
                self._file.seek(self._size)
                self._file.truncate()
            raise
        self._size += len(data)

    def _continuation(self, text: str) -> bytes:
        """The bytes that add `text` to what the file holds now."""
        file = self._file
        size = file.seek(0, os.SEEK_END) if file.seekable() else 0
        if not size:
            return text.encode("ascii")
        codec = line_codec(file)
        newline = "\n".encode(codec)
        file.seek(max(0, size - len(newline)))
        padding = bytes(-size % len(newline))  # completes a torn character
        is_torn = bool(padding) or file.read(len(newline)) != newline
        return (padding + newline if is_torn else b"") + text.encode(codec)


def read_lines(path: Path) -> Generator[tuple[int, str], None, None]:
    """Yield each line that holds something, with its number, from UTF-8, UTF-16 or UTF-32.

    A line that lacks its "\\n" may be torn. Bytes that are not UTF-8 become surrogates, so that a
    caller can refuse their line alone.

    Raises:
        MaximError: The file cannot be read, is not text, or has a line of over `LONGEST_LINE`.
    """
    try:
        with path.open("rb") as raw:
            encoding = unicode_encoding(raw.peek(HEAD_BYTES))
            file = io.TextIOWrapper(raw, encoding, errors="surrogateescape")
            for number, line in enumerate(iter(lambda: file.readline(LONGEST_LINE), ""), 1):
                if len(line) == LONGEST_LINE:
                    raise MaximError(
                        f"{path}:{number}: a line of over {LONGEST_LINE:,} characters."
                    )
                if line.strip(" \t\n\0\x1a"):  # a power cut leaves NULs
                    yield number, line.lstrip("\ufeff")
    except OSError as error:
        raise MaximError(f"{path}: cannot be read: {error.strerror or error}.") from error
    except UnicodeError as error:
        raise MaximError(f"{path}: not text in {encoding}. Save it as UTF-8.") from error


def read_header(
    line: str, place: str, format: str, readable: Versions, what: str
) -> dict[str, Any]:
    """Parse a first line, which must name this format at a version that can be read.

    Args:
        line: The line.
        place: Where it is, as `file:line`.
        format: What its `format` must be.
        readable: What its `version` may be.
        what: The kind of file in words, such as "a Maxim event log".

    Raises:
        MaximError: It is no such header.
    """
    try:
        header = json.loads(line)
    except (ValueError, RecursionError):
        header = None
    if not isinstance(header, dict) or header.get("format") != format:
        raise MaximError(f"{place}: not {what}: it has no {format} header.")
    check_version(header.get("version"), readable, place)
    return header


def line_codec(file: BinaryIO) -> str:
    """The file's codec, in the form that needs no byte order mark and so serves for any line."""
    file.seek(0)
    head = file.read(HEAD_BYTES)
    encoding = unicode_encoding(head).removesuffix("-sig")
    if encoding in ("utf-16", "utf-32"):
        return encoding + ("-le" if head.startswith(codecs.BOM_UTF16_LE) else "-be")
    return encoding


def read_lines_backwards(file: BinaryIO, codec: str, look_back: int) -> Iterator[tuple[int, bytes]]:
    """Yield each whole line within `look_back` bytes of the end, last first, with its offset."""
    width = len("\n".encode(codec))
    ends = re.compile(b"|".join(re.escape(end.encode(codec)) for end in "\r\n"))
    position = file.seek(0, os.SEEK_END)
    limit = max(0, position - look_back)
    head = b""
    while position > limit:
        # Blocks grow with a long line, which is then not copied over and over.
        size = min(max(_BLOCK_BYTES, len(head)), position - limit)
        position = file.seek(position - size)
        head = file.read(size) + head
        stop = len(head)
        for found in reversed(list(ends.finditer(head))):
            if (position + found.start()) % width == 0:  # and not the halves of two characters
                yield position + found.end(), head[found.end() : stop]
                stop = found.start()
        head = head[:stop]
    if limit == 0:
        yield 0, head
