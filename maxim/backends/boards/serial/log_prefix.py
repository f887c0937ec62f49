"""What loggers and terminals add to a line: colours, time stamps, levels and tags."""

import re

from maxim.backends.boards.units import is_unit

_ERASED = re.compile(rb"^.*\x1b\[\d*D\x1b\[[JK]")  # a shell's prompt, wiped to make room for a log
_CURSOR_MOVE = re.compile(rb"\x1b\[[0-9;]*[A-Hdf]")
_ESCAPE = re.compile(rb"\x1b(?:\[[0-9;:?]*[A-Za-z]|\(B|\][^\x07\x1b]*+(?:\x07|\x1b\\))")
_MAC_ADDRESS = re.compile(r"(?<![\w:.])[0-9A-Fa-f]{2}(?::[0-9A-Fa-f]{2}){5,7}(?![\w:.])")
_DATE = r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})"
_CLOCK = re.compile(rf"(?<![\d.])(?:{_DATE}[T ])?\d\d?:\d\d:\d\d(?:\.\d+)?(?:Z|\+\d\d:\d\d)?")
_LEVEL = r"(?:TRACE|VERBOSE|DEBUG|DBG|INFO|NOTICE|WARN(?:ING)?|ERROR|CRITICAL|FATAL|ALARM|ALERT|OK)"
_ITEM = re.compile(
    rf"""(?:
        \?(?:,\d{{3}}(?=\ ))?(?![\w,;])              # a time of day
      | \[[\d?.,\ ]*\] | \[[^\[\]=,]{{1,40}}\]        # [ 12.345], [I], [main.cpp:42]
      | <[a-z]{{3,7}}>                               # Zephyr, nRF
      | [EWIDV]\ \([\d?]+\)                          # ESP-IDF
      | {_LEVEL}(?=:|\ +(?![A-Z]{{2}})\S)            # but not the label "ERROR COUNT"
      | [\w.]+(?=\ -\ {_LEVEL}\ -)                    # a Python logger's name
      | (?:\d+\.\d+|\d{{3,}})(?=:\ {_LEVEL})           # seconds or milliseconds since the start
      | \(\ *\d{{4,}}\) | \+?\d{{4,}}ms(?=\ )          # the same; shorter ones begin labels
      | (?P<uptime>\d+(?:\.\d+)?)(?=\ +(?P<next>[A-Za-z]\w*+)[^:=]*+[:=])
    )(?:\ *(?:->|:|[-|](?=\ )))?\ *""",
    re.VERBOSE,
)
_STAMP = re.compile(r"(?:\[[\d?. ]*\]|\?(?: ->)?|>) *")
_MESSAGE = re.compile(r"\t*['{]|\t*[^\W\d]")
_ROW = re.compile(r"[-+.\d(]")
_LABEL = re.compile(r"(?!\[\?[\d,]*\]: *$).*: *")  # a time of day is none
_MOST_ITEMS = 8


def strip_escapes(line: bytes) -> bytes:
    """A move of the cursor becomes a tab, or the numbers on either side of it would join."""
    pieces = _CURSOR_MOVE.split(_ERASED.sub(b"", line))
    return b"\t".join(filter(None, [_ESCAPE.sub(b"", piece) for piece in pieces]))


def hide_colons(text: str) -> str:
    """A time of day becomes "?", and a MAC address takes dashes, so that neither holds a label."""
    if text.count(":") < 2:
        return text
    text = _MAC_ADDRESS.sub(lambda address: address[0].replace(":", "-"), text)
    return _CLOCK.sub("?", text)


def split_prefix(text: str) -> tuple[str, str]:
    """A logger's prefix, and the message after it. Give it the result of `hide_colons`."""
    if text.startswith(">") and text[1:].strip():  # a plotter's mark
        return ">", text[1:].lstrip(" ")
    ends = [0]
    while len(ends) <= _MOST_ITEMS:
        item = _ITEM.match(text, ends[-1])
        if item is None or (item["uptime"] and is_unit(item["next"])):
            break
        ends.append(item.end())
    for end in reversed(ends[1:]):
        prefix, message = text[:end], text[end:]
        # Before a bare number, what ends in a colon is that number's label.
        is_row = _ROW.match(message) and not _LABEL.fullmatch(prefix)
        if is_row or _MESSAGE.match(message):
            return prefix, message
    return "", text


def without_stamp(prefix: str) -> str:
    """What a prefix holds besides a leading time stamp."""
    stamp = _STAMP.match(prefix)
    return prefix[stamp.end() :] if stamp else prefix
