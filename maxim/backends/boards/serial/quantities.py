"""Reading numbers with their units out of a line's text."""

import re
from typing import NamedTuple

from maxim.backends.boards.serial.fields import FAILURE, NUMBER, Dropped, Quantity
from maxim.backends.boards.units import find_unit, is_unit, same_dimension, unit_name

_NUMBER = re.compile(rf"{NUMBER}|{FAILURE}")
_WORD = r"[^\s\d,;|:=()\[\]/.](?:(?!/ ?[-\d])[^\s,;|:=()\[\]])*+"
_POWER = rf"(?i:square |cubic )?{_WORD}(?i: squared)?"
_PHRASE = rf"(?i:deg(?:rees?|s)?\.?|[°º*%]|percent) {_WORD}|{_POWER} (?i:per) {_POWER}"
# The longer reading is tried first. What stands right before ":" or "=" is a label.
_UNITS = [
    re.compile(rf"( *+)(?:({unit})|\(({unit})\)|\[({unit})\])(?!\s*[:=])")
    for unit in (_PHRASE, _WORD)
]
_END = re.compile(r"$|[\s,;|/()\]]")
_END_OF_FIELD = re.compile(r" *(?:$|[,;|\t])|  ")
_BETWEEN = re.compile(r" *+([,;|\t])\s*+| *+[/~(] *+| ++(?:or )?")
_LABEL_AHEAD = re.compile(r"[^,;|\t:=]*+\s*+[:=]")
_CLOSING = re.compile(r" *[)\]]")

DECIMAL_COMMA = "a value has no label. Print decimals with a point, or put ; between values"


class Scanned(NamedTuple):
    quantity: Quantity
    number_end: int
    end: int


def scan(text: str, start: int) -> Scanned | None:
    """The number at `start`, with its unit if a known one follows."""
    number = _NUMBER.match(text, start)
    if number is None:
        return None
    unit, end = _scan_unit(text, number.end())
    if not _END.match(text, end):
        return None
    return Scanned(Quantity(number[0], unit), number.end(), end)


def _scan_unit(text: str, start: int) -> tuple[str, int]:
    for pattern in _UNITS:
        found = pattern.match(text, start)
        if found is None:
            continue
        unit = (found[2] or found[3] or found[4]).removesuffix(".")
        is_near = len(found[1]) < 2 or _END_OF_FIELD.match(text, found.end())
        if is_near and is_unit(unit):
            return unit, found.end()
    return "", start


def quantity(text: str) -> Quantity | None:
    """The number and unit that are all of `text`. A failure, such as `nan`, counts as a number."""
    if _NUMBER.fullmatch(text):
        return Quantity(text)
    found = scan(text, 0)
    return found.quantity if found and found.end == len(text) else None


def scan_series(text: str, start: int) -> list[Scanned]:
    """The numbers from `start` up to the next label: one, a few scales of one, or columns.

    Raises:
        Dropped: If a comma between them may be a decimal mark.
    """
    is_bracketed = text.startswith(("(", "["), start)
    if is_bracketed:
        start = len(text) - len(text[start + 1 :].lstrip())
    first = scan(text, start)
    if first is None:
        return []
    series = [first]
    joints: list[str] = []
    while True:
        between = _BETWEEN.match(text, series[-1].end)
        following = scan(text, between.end()) if between else None
        if between is None or following is None:
            break
        if between[1] and len(series) == 1 and _starts_a_label(text, first, following):
            _refuse_decimal_comma([first, following], [between[0]])
            break
        series.append(following)
        joints.append(between[0])
    if all(each.quantity.value is None for each in series[1:]):  # a time of day, or a word
        series, joints = [first], []
    _refuse_decimal_comma(series, joints)
    if is_bracketed or any("(" in joint for joint in joints):
        return _closed(text, series, joints)
    return series


def _starts_a_label(text: str, first: Scanned, following: Scanned) -> bool:
    """As the 5 does in "temp=20, 5 V rail=4.9"."""
    if are_scales([first.quantity, following.quantity]):
        return False
    return bool(_LABEL_AHEAD.match(text, following.number_end))


def _refuse_decimal_comma(series: list[Scanned], joints: list[str]) -> None:
    is_plain_list = len(joints) > 1 and set(joints) == {","}
    for left, joint, right in zip(series, joints, series[1:], strict=False):
        is_whole = left.quantity.text.lstrip("+-").isdigit() and not left.quantity.unit
        if joint == "," and is_whole and right.quantity.text.isdigit() and not is_plain_list:
            raise Dropped("ambiguous", DECIMAL_COMMA)


def _closed(text: str, series: list[Scanned], joints: list[str]) -> list[Scanned]:
    """Take in the closing bracket, and a unit after it."""
    last = series[-1]
    closing = _CLOSING.match(text, last.end)
    if closing is None:
        opened = [at for at, joint in enumerate(joints, 1) if "(" in joint]
        return series[: opened[0]] if opened else []
    unit, end = last.quantity.unit, closing.end()
    if not unit:
        unit, end = _scan_unit(text, end)
    return [*series[:-1], Scanned(Quantity(last.quantity.text, unit), last.number_end, end)]


def are_scales(quantities: list[Quantity]) -> bool:
    """Whether they are one measurement in several units, as "23.5 C 74.3 F" is."""
    units = [each.unit for each in quantities]
    if len(set(map(unit_name, units))) < len(units):
        return False
    if not all(same_dimension(units[0], unit) for unit in units):
        return False
    first = _in_base_unit(quantities[0])
    for each in quantities[1:]:
        other = _in_base_unit(each)
        # "5 ft 11 in" is a sum. The slack is for rounding.
        if first and other and abs(first[0] - other[0]) > first[1] + other[1]:
            return False
    return True


def _in_base_unit(printed: Quantity) -> tuple[float, float] | None:
    """Its value, and how far that may be off."""
    unit, value = find_unit(printed.unit), printed.value
    if unit is None or value is None or unit.dimension == "temperature":
        return None
    return value * unit.size, (1 + abs(value) / 20) * unit.size
