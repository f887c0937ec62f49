"""The forms that one line can take. Nothing here remembers an earlier line."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from operator import xor
from typing import Any

from maxim.backends.boards.serial.fields import (
    FAILURE,
    NUMBER,
    BareRow,
    Dropped,
    LineField,
    ParsedLine,
    Quantity,
    fold,
)
from maxim.backends.boards.serial.labels import parse_labelled
from maxim.backends.boards.serial.log_prefix import hide_colons, split_prefix, without_stamp
from maxim.backends.boards.serial.quantities import quantity
from maxim.backends.boards.serial.vocabulary import FAILURES, has_any, label_role
from maxim.backends.boards.units import find_unit, same_dimension

_JSON_FAILURE = re.compile(rf"(?<=[:,\[]) *{FAILURE}(?= *[,}}\]])")
_JSON_AFTER_TITLE = re.compile(r"([^{]*+)(\{ *[\"'].*\})")
_PYTHON_WORDS = {"'": '"', "True": "true", "False": "false", "None": "null"}
_VALUE = rf"(?:{NUMBER}|{FAILURE})"
_POINT = rf"{_VALUE}(?::{_VALUE}){{0,2}}"
_TELEPLOT = re.compile(
    rf">(?P<name>[^:|,=]+)(?:,(?P<widget>[^:|=]*))?:(?P<points>{_POINT}(?:;{_POINT})*);?"
    r"(?:§(?P<unit>[^|]*))?(?:\|(?P<flags>[a-z,]*))?"
)
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d)")
_BANNER = re.compile(r"[-=*#_~]{2}[-=*#_~ ]*+(?:[^=:]*+=*+|.*[-=*#_~]{2})")
_NUMBER_AHEAD = rf"(?=[(\[]?(?:[-+]?\.?\d|{FAILURE}(?!\w)))"
_LINK = re.compile(rf" (?:is|was|>>|->) +{_NUMBER_AHEAD}")
_NAME_THEN_NUMBER = re.compile(rf"(?<![^\s,;|:])([^\W\d][^\s,;|:=]*+)[ \t,;|]++{_NUMBER_AHEAD}")
_UNIT_KEY = re.compile(
    r"(?P<parent>(?:.*\.)?+)(?P<stem>.*?)[ _-]?(?:units?(?:[ _]of[ _]measure\w*)?|uom|scale)"
)
_UNIT_AFTER_NUMBER = re.compile(r"\d ?$")


def checksum(payload: bytes) -> int:
    return reduce(xor, payload, 0)


def framed(line: str) -> str:
    return f"${line}*{checksum(line.encode()):02X}"


def parse(text: str) -> ParsedLine | BareRow:
    """The fields of a line, or else the cells of a row.

    Raises:
        Dropped: If it is torn, or can be read in two ways.
    """
    line = _parse(text)
    if isinstance(line, ParsedLine):
        _take_unit_fields(line.fields)
    return line


def _take_unit_fields(fields: list[LineField]) -> None:
    """A field "unit=F" is the unit of the numbers beside it, and "temp_unit=F" of each "temp"."""
    names = {at: _UNIT_KEY.fullmatch(field.key) for at, field in enumerate(fields)}
    unit_keys = {at: name for at, name in names.items() if name}
    for at, name in unit_keys.items():
        unit = fields[at].quantity.text
        if find_unit(unit) is None:
            continue
        is_repeated = sum(other[0] == name[0] for other in unit_keys.values()) > 1
        for field in fields[:at][-1:] if is_repeated else fields:
            is_meant = field.key.startswith(name["parent"]) and name["stem"] in field.key
            if is_meant and _lacks_unit(field):
                field.quantity, field.unit_is_guess = Quantity(field.quantity.text, unit), True


def _lacks_unit(field: LineField) -> bool:
    text, unit = field.quantity
    may_be_an_id = text.isdigit() and label_role(field.key) != "other"
    return field.quantity.value is not None and not unit and not may_be_an_id


def _parse(text: str) -> ParsedLine | BareRow:
    if text.startswith("{"):
        return ParsedLine(_json_fields(text))
    teleplot = _TELEPLOT.fullmatch(text)
    if teleplot:
        return ParsedLine(_teleplot_fields(teleplot))
    text = hide_colons(text)
    prefix, message = split_prefix(text)
    if _BANNER.fullmatch(message) and not re.search(r"[^=][:=] ?-?\d", message):
        raise Dropped("no values")
    line = _titled_json(message)
    if line is None and (":" in message or "=" in message):
        line = _labelled(_with_decimal_points(message))
    if line is not None:
        return _under_prefix(line, prefix)
    pairs = _pairs(_with_decimal_points(message))
    # A bare time stamp before a row is that row's first column.
    is_column = not re.search(r"[A-Za-z>\[]", prefix)
    row = _row(_with_decimal_points(text if is_column else message))
    return row._replace(prefix=prefix, pairs=pairs and _under_prefix(pairs, prefix))


def _with_decimal_points(text: str) -> str:
    if ";" not in text.rstrip(";") or not _DECIMAL_COMMA.search(text):
        return text
    if re.search(r"\d\.\d|,\d+,", text):
        raise Dropped("ambiguous", "its commas may be decimal marks or separators")
    return _DECIMAL_COMMA.sub(".", text)


def _under_prefix(line: ParsedLine, prefix: str) -> ParsedLine:
    line.prefix = prefix
    tag = without_stamp(prefix)
    if not tag or not line.fields:
        return line
    # The prefix and the first label together are a key too, as in "[motor] temp".
    first = line.fields[0]
    tags = (tag, tag.rpartition("]")[2])
    keys = (first.key, *first.aliases)
    first.aliases += tuple(fold(each + key) for each in tags if each.strip() for key in keys)
    for field in line.fields:
        field.is_embedded = True
    # A log message that only begins like a value says nothing of that value.
    line.fields = [field for field in line.fields if not _is_prose(field.quantity.text)]
    return line


def _is_prose(text: str) -> bool:
    return bool(re.match(r"[^\W\d]+ +[^\W\d]", text)) and not has_any(text, FAILURES)


def _labelled(text: str) -> ParsedLine:
    line = parse_labelled(text)
    if all(field.quantity.value is None for field in line.fields):
        pairs = _pairs(text)  # as in "motor: speed 1200 rpm"
        taken = {field.key for field in line.fields}
        line.fields += [field for field in pairs.fields if field.key not in taken] if pairs else []
    return line


def _pairs(text: str) -> ParsedLine | None:
    """Read names and numbers that have no mark between them, by putting the marks in."""
    if not re.match(r"\s*'?[^\W\d]", text):
        return None
    marked, links = _LINK.subn(": ", text)
    if not links:
        marked = _NAME_THEN_NUMBER.sub(_with_mark, text)
    if marked == text:
        return None
    with suppress(Dropped):
        line = parse_labelled(marked)
        for field in line.fields:
            field.is_embedded = True
        return line
    return None


def _with_mark(name: re.Match[str]) -> str:
    follows_a_number = _UNIT_AFTER_NUMBER.search(
        name.string[max(name.start() - 2, 0) : name.start()]
    )
    is_first_scale = follows_a_number and same_dimension(name[1], "degC")  # as in "20 C 68 F"
    if is_first_scale or quantity(name[1]):
        return name[0]
    return f"{name[1]}: "


def _teleplot_fields(found: re.Match[str]) -> list[LineField]:
    """`>name[,widget]:[time:]value[;…][§unit][|flags]`. Of several points, the last is newest."""
    key, unit = fold(found["name"]), (found["unit"] or "").strip()
    numbers = found["points"].split(";")[-1].split(":")
    if "xy" in (found["flags"] or "").split(",") and len(numbers) > 1:
        axes = zip("xy", numbers, strict=False)
        return [LineField(f"{key}.{axis}", Quantity(text, unit)) for axis, text in axes]
    is_untimed_series = ";" in found["points"] and len(numbers) == 1
    if len(numbers) > 2 or is_untimed_series:
        raise Dropped("ambiguous", "it is not clear which of its numbers is the value")
    aliases = (fold(found["widget"]),) if found["widget"] else ()
    return [LineField(key, Quantity(numbers[-1], unit), aliases=aliases)]


def _titled_json(text: str) -> ParsedLine | None:
    found = _JSON_AFTER_TITLE.fullmatch(text)
    if found is None or re.search(r"[:=] *[-+.\d]", found[1]):
        return None
    try:
        fields = _json_fields(found[2])
    except Dropped:
        return None
    for field in fields:
        field.title, field.is_embedded = found[1], True
        field.aliases = (f'"{field.key.rpartition(".")[2]}"',)  # the label, as it stands
    return ParsedLine(fields)


def _json_fields(text: str) -> list[LineField]:
    if '"' not in text:  # MicroPython prints a dict so
        text = re.sub(r"'|\b(?:True|False|None)\b", lambda word: _PYTHON_WORDS[word[0]], text)
    text = _JSON_FAILURE.sub('"nan"', text)
    try:
        tree = json.loads(text, object_pairs_hook=tuple, parse_float=str, parse_int=str)
        leaves = list(_leaves("", tree))
    except (ValueError, RecursionError):
        raise Dropped("torn", "it is not whole JSON") from None
    fields = [LineField(fold(key), quantity(leaf) or Quantity(leaf)) for key, leaf in leaves]
    if not all((field.key + "".join(field.quantity)).isprintable() for field in fields):
        raise Dropped("not text", "it holds characters that are not text")  # JSON can escape any
    return fields


def _leaves(key: str, node: Any) -> Iterator[tuple[str, str]]:
    if isinstance(node, tuple | list):
        for name, child in node if isinstance(node, tuple) else enumerate(node, 1):
            yield from _leaves(f"{key}.{name}" if key else str(name), child)
    elif node is None:
        yield key, "null"
    else:
        yield key, str(int(node) if isinstance(node, bool) else node)


def _row(text: str) -> BareRow:
    if text[0] + text[-1] in ("()", "[]", "<>"):
        text = text[1:-1]
    if "\t" not in text and quantity(text):
        return BareRow(" ", [text])
    separator = next((mark for mark in ";\t,|" if mark in text), " ")
    cells = text.removesuffix(separator).split(separator if separator != " " else None)
    cells = [cell.strip().strip("\"'") for cell in cells]
    if any(re.fullmatch(rf"{NUMBER}(?:[, ]+{NUMBER})+", cell) for cell in cells):
        raise Dropped("ambiguous", "it mixes separators. Put ; between values with decimal commas")
    return BareRow(separator if len(cells) > 1 else " ", cells)
