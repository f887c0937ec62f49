"""Bytes to text, however the file was saved."""

import codecs
import logging
from pathlib import Path

from maxim.errors import MaximError

MAX_FILE_BYTES = 16 * 2**20

# UTF-32 comes first because its little-endian mark starts with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)

log = logging.getLogger(__name__)


def read_text(path: Path) -> str:
    """The file's text, with Unix line ends."""
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise MaximError(f"{path}: cannot be read: {error.strerror}.") from error
    if len(raw) > MAX_FILE_BYTES:
        raise MaximError(f"{path}: larger than the limit of {MAX_FILE_BYTES // 2**20} MiB.")
    text = _decode(raw, path).lstrip("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")


def _decode(raw: bytes, path: Path) -> str:
    encoding = encoding_of(raw)
    try:
        return raw.decode(encoding)
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        if encoding == "utf-8" and b"\0" not in raw:
            log.warning("%s:%d: not UTF-8, so read as Windows-1252.", path, line)
            return raw.decode("cp1252", errors="replace")
        raise MaximError(f"{path}:{line}: not text in {encoding}. Save it as UTF-8.") from error


def encoding_of(raw: bytes) -> str:
    for mark, encoding in _MARKS:
        if raw.startswith(mark):
            return encoding
    # Unmarked UTF-16 shows in the zero half of its first character, which is ASCII.
    if len(raw) > 1 and (raw[0] == 0) != (raw[1] == 0):
        return "utf-16-be" if raw[0] == 0 else "utf-16-le"
    return "utf-8"
