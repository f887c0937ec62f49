"""Bytes to text, however the file was saved.

The hooks load this module, so what only `read_text` needs is imported there.
"""

import json
from pathlib import Path

from maxim.errors import MaximError

MAX_FILE_BYTES = 16 * 2**20
HEAD_BYTES = 4  # enough to tell UTF-8, UTF-16 and UTF-32 apart


def read_text(path: Path) -> str:
    """Read a whole file in UTF-8, UTF-16, UTF-32 or, with a warning, Windows-1252.

    Returns:
        Its text, with Unix line ends and no byte order mark.

    Raises:
        MaximError: It cannot be read, is over `MAX_FILE_BYTES`, or is not text.
    """
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise MaximError(f"{path}: cannot be read: {error.strerror}.") from error
    if len(raw) > MAX_FILE_BYTES:
        raise MaximError(f"{path}: larger than the limit of {MAX_FILE_BYTES // 2**20} MiB.")
    text = _decode(raw, path).lstrip("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")


def unicode_encoding(head: bytes) -> str:
    """The codec of a stream in UTF-8, UTF-16 or UTF-32, from its first `HEAD_BYTES` or fewer."""
    head = head[:HEAD_BYTES].ljust(HEAD_BYTES)
    # A power cut can leave a log that starts with NULs.
    return json.detect_encoding(head) if any(head) else "utf-8"


def _decode(raw: bytes, path: Path) -> str:
    import logging

    from charset_normalizer import from_bytes

    encoding = unicode_encoding(raw)
    # The first of these that decodes it wins. If the library scores a sample, heeds a declaration
    # or has every UTF-16 to choose from, it misreads texts such as "unit: µs".
    # Latin-1 stands for Windows-1252, as in browsers: Python's Windows-1252 lacks five bytes.
    match = from_bytes(
        raw,
        cp_isolation=[encoding.removesuffix("-sig"), "latin_1"],
        steps=1,
        chunk_size=0,
        preemptive_behaviour=False,
    ).best()
    if match is not None and match.encoding != "latin_1":
        return str(match)
    line = raw.decode(encoding, errors="replace").partition("\ufffd")[0].count("\n") + 1
    if encoding != "utf-8" or b"\0" in raw:
        raise MaximError(f"{path}:{line}: not text in {encoding}. Save it as UTF-8.")
    logging.getLogger(__name__).warning("%s:%d: not UTF-8, so read as Windows-1252.", path, line)
    return raw.decode("cp1252", errors="replace")
