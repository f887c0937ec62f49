"""Files of one JSON object a line, read as a stream however they were saved."""

import io
import json
from collections.abc import Generator
from pathlib import Path
from typing import Any

from maxim.errors import MaximError
from maxim.files.text import HEAD_BYTES, unicode_encoding

LONGEST_LINE = 64 * 2**20  # an event log's header lists the whole body


def read_lines(path: Path) -> Generator[tuple[int, str], None, None]:
    """Each line that holds something, with its number. One that lacks its "\\n" may be torn."""
    try:
        with path.open("rb") as raw:
            encoding = unicode_encoding(raw.peek(HEAD_BYTES))
            # Bytes that are not text stay as surrogates, so that only their own line is refused.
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
        raise MaximError(f"{path}: not text in {file.encoding}. Save it as UTF-8.") from error


def read_header(line: str, place: str, format: str, version: int, what: str) -> dict[str, Any]:
    """A first line, which must name this format at a version that can be read."""
    try:
        header = json.loads(line)
    except (ValueError, RecursionError):
        header = None
    if not isinstance(header, dict) or header.get("format") != format:
        raise MaximError(f"{place}: not {what}: it has no {format} header.")
    if (found := header.get("version")) != version:
        newer = isinstance(found, int) and found > version
        raise MaximError(
            f"{place}: format version {found!r}, and this Maxim reads version {version}."
            + (" Upgrade Maxim to read it." if newer else "")
        )
    return header
