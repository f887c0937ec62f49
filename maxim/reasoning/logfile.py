"""A file of lines that is appended to and read from its end, in whatever form it was saved."""

import codecs
import os
import re
from collections.abc import Iterator
from typing import BinaryIO

from maxim.files.text import HEAD_BYTES, unicode_encoding

_BLOCK_BYTES = 2**16


def codec_of(file: BinaryIO) -> str:
    """One that needs no mark, so that it serves for any line by itself."""
    file.seek(0)
    start = file.read(HEAD_BYTES)
    encoding = unicode_encoding(start).removesuffix("-sig")
    if encoding in ("utf-16", "utf-32"):
        return encoding + ("-le" if start.startswith(codecs.BOM_UTF16_LE) else "-be")
    return encoding


def append_line(file: BinaryIO, line: str) -> None:
    """In one write, so that processes may share the file."""
    codec, mending = "utf-8", b""
    if file.seekable() and (size := file.seek(0, os.SEEK_END)):
        codec = codec_of(file)
        end = "\n".encode(codec)
        file.seek(max(0, size - len(end)))
        if file.read(len(end)) != end or size % len(end):  # a crash tore the last line
            mending = bytes(-size % len(end)) + end
    data = mending + f"{line}\n".encode(codec)
    while data:
        data = data[file.write(data) :]


def lines_backwards(file: BinaryIO, codec: str, look_back: int) -> Iterator[tuple[int, bytes]]:
    """Each whole line within so many bytes of the end, with its offset."""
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
