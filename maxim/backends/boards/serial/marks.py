"""Marks: the things in and before a line that may tell which sensor a value is from."""

import math
import re
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from maxim.backends.boards.serial.fields import LineField, ParsedLine, fold
from maxim.backends.boards.serial.vocabulary import (
    DEBUG_LEVELS,
    NAMING_ROLES,
    QUALITIES,
    STATES,
    Role,
    has_any,
    label_role,
)


class MarkKind(NamedTuple):
    """How far a difference in a mark is believed to mean another sensor."""

    weight: int  # the evidence that one change of mark gives
    longest_turn: float  # readings in a row; a mark that lasts longer is a status
    tolerance: float = 0.0  # values within this share of each other agree
    needs_rhythm: bool = False  # it counts only if the marks take turns in a fixed order
    first_round: int = 0  # how many new marks are waited out before the first value is read
    skips_strangers: bool = False  # a line with a new mark is not read until it repeats


ADDRESS = MarkKind(8, math.inf, first_round=12, skips_strangers=True)  # id=3
TITLE = MarkKind(4, 4, first_round=8, skips_strangers=True)  # Gyro: X=…
LEAD = MarkKind(3, 4, tolerance=0.02, skips_strangers=True)  # Left temp=…, amps=…
INDEX = MarkKind(1, 1, needs_rhythm=True, first_round=8)  # sensor=1, which may be a measurement
HINT = MarkKind(1, 1, tolerance=0.02, needs_rhythm=True)  # anything else that differs


class Mark(NamedTuple):
    kind: MarkKind
    phrase: str  # what a rig writes after "@" to pick the lines that have it


Marks: TypeAlias = dict[str, Mark]  # by slot: marks in one slot are compared with each other

PICK = " @ "  # between a key and each phrase
PLACE, HEADING, ALL_NAMES = "place", "heading", "all names"
_LARGEST_INDEX = 32
_LARGEST_BARE_INDEX = 255
_LARGEST_NAMED_INDEX = 999  # as in "Kiln 410"
_LONGEST_BURST = 4  # lines alike in a row; any more are one sensor's
_UNREAD = ("unread line",)  # stands for its keys
_MOST_NEIGHBOURS = 16
_MOST_HEADINGS = 8
_LONGEST_PHRASE = 60
_TOKEN = re.compile(r"[-+]?\w(?:[\w./#^@-]*\w)?")
_NUMERAL = re.compile(r"[-+]?[\d.]+(?:m?s)?")
_IP_ADDRESS = re.compile(r"\d{1,3}(?:\.\d{1,3}){3}")
# An uptime, the milliseconds of a time of day, and a level that tells how the value stands.
_PASSING = re.compile(r"[EWIDV] \([\d?]+\)|\[[EWI]\]|\[ +[\d.]{3,}\]|\?,\d+")
_WARNING = re.compile(r"\b(?:[EW]|(?i:warn\w*|wrn|err\w*|alarm|alert|critical|fatal))\b")
_QUIET_LEVEL = re.compile(r"\[([DVCS])\]")
# After a file's name or a level, as in "[main.c:40]" and "[D][dht:048]", but not in "[ID:2]".
_SOURCE_LINE = re.compile(r"(?:\.[a-z]{1,3}|\[[EWIDVCS]\]\[[^\[\]:]*+):(\d+)\]")
_POSITION = re.compile(r"(?:(.+)\.)?(\d+)")


@lru_cache(maxsize=1024)
def plain(phrase: str) -> str:
    """Phrases match whatever their letter case and punctuation."""
    return " ".join(_TOKEN.findall(phrase.casefold()))


@lru_cache(maxsize=1024)
def text_marks(text: str, slot: str, kind: MarkKind) -> Marks:
    """The marks in free text, less its status words, counters and time stamps. Read-only."""
    marks: Marks = {}
    words: list[str] = []
    is_quoted = text.count("'") > 1
    for token in _TOKEN.findall(text.casefold()):
        role = label_role(" ".join(words[-2:]))
        if is_quoted:  # a name that someone chose
            words.append(token)
        elif token in DEBUG_LEVELS:
            marks["level"] = Mark(HINT, token)
        elif not _NUMERAL.fullmatch(token) or _IP_ADDRESS.fullmatch(token):
            if token not in STATES:
                words.append(token)
            elif token in QUALITIES and kind is TITLE:
                marks[f"{slot} quality"] = Mark(HINT, token)
        elif token.isdigit() and role in ("address", *NAMING_ROLES):
            words.append(token)
        elif not words and _is_index(token, _LARGEST_BARE_INDEX):
            marks[f"{slot} number"] = Mark(HINT, token)
        elif words and role != "counter" and _is_index(token, _LARGEST_NAMED_INDEX):
            is_index = kind is TITLE and _is_index(token, _LARGEST_INDEX)
            marks[f"{slot} number"] = Mark(INDEX if is_index else HINT, f"{words[-1]} {token}")
    if words:
        marks[slot] = Mark(kind, " ".join(words)[:_LONGEST_PHRASE].strip())
    return marks


def _is_index(text: str, largest: int) -> bool:
    return text.isascii() and text.isdigit() and len(text) <= 3 and int(text) <= largest


def _prefix_marks(prefix: str) -> Marks:
    """A line of source code or a level's letter is only a hint, since one sensor's may vary."""
    marks = {}
    source = _SOURCE_LINE.search(prefix)
    if source:
        if not _WARNING.search(prefix):  # it comes from another line as the value changes
            marks["source line"] = Mark(HINT, f"line {source[1]}"[:_LONGEST_PHRASE])
        prefix = prefix[: source.start(1)] + prefix[source.end(1) :]
    level = _QUIET_LEVEL.search(prefix)
    if level:
        marks["level"] = Mark(HINT, level[1].casefold())
    return marks | text_marks(_QUIET_LEVEL.sub(" ", _PASSING.sub(" ", prefix)), "tag", TITLE)


def field_mark(field: LineField) -> Mark | None:
    """The mark that a field is for the others in its line, if it may name a sensor."""
    text, unit = field.quantity
    role = label_role(field.key)
    if unit or not text or role in ("status", "counter"):
        return None
    phrase = f"{field.key}={fold(text).replace('@', ' ')}"[:_LONGEST_PHRASE].strip()
    if role == "address":
        return Mark(ADDRESS, phrase) if plain(text) and not re.search(r"^\d+\.\d+$", text) else None
    if field.quantity.value is not None:
        kind = _number_kind(role, text)
        return Mark(kind, phrase) if kind else None
    if text.casefold() in QUALITIES:
        return Mark(HINT, phrase)
    is_measurement = re.match(r"(?i:[-+(\[]?(?:nan|inf|ovf)$)|.*\d[ ,]", text)
    if is_measurement or not plain(text) or has_any(text, STATES):
        return None
    if role != "other":
        return Mark(INDEX if role == "part" else TITLE, phrase)
    position = _POSITION.fullmatch(field.key)
    names_the_row = position and (position[1] or position[2] == "1")
    if names_the_row and len(text) > 1 and text[0].isalpha():
        return Mark(TITLE, plain(text)[:_LONGEST_PHRASE].strip())
    return Mark(HINT, phrase)


def _number_kind(role: Role, number: str) -> MarkKind | None:
    """How far a number under a label with this role is believed to name a sensor."""
    if not number.isdigit():
        return None
    if role == "node":
        return ADDRESS
    if role == "other":
        return HINT if _is_index(number, _LARGEST_INDEX) else None
    if _is_index(number, _LARGEST_BARE_INDEX):
        return INDEX
    return HINT if role == "source" else None


class LineMarks:
    """The marks within one line."""

    def __init__(self, line: ParsedLine, measured: Collection[str]) -> None:
        """`measured` are the keys that the rig reads: a small number there is no mere hint."""
        self._line = line
        self._shared = _prefix_marks(line.prefix) if line.prefix else {}
        if line.words:
            self._shared |= text_marks(" ".join(line.words), "word", HINT)
        self.by_position: dict[int, Mark] = {}
        for at, field in enumerate(line.fields):
            mark = field_mark(field)
            if mark and not (mark.kind is HINT and field.key in measured):
                self.by_position[at] = mark
        self._keys = tuple(field.key for field in line.fields)

    def of(self, at: int) -> Marks:
        """The marks on the field at this position."""
        fields, keys = self._line.fields, self._keys
        field = fields[at]
        marks = dict(self._shared)
        for other, mark in self.by_position.items():
            is_number = fields[other].quantity.value is not None
            is_late_number = other > at and is_number and mark.kind is HINT
            if keys[other] == field.key or is_late_number:
                continue
            # Of several ids in a line, the last one before a value is that value's.
            if other < at or keys[other] not in keys[:other]:
                marks[f"field {keys[other]}"] = mark
        if field.title:
            marks |= text_marks(field.title, "title", TITLE)
        elif at and " " in keys[0]:
            marks |= text_marks(keys[0].rpartition(" ")[0], "lead", LEAD)
        if field.remark:
            marks |= text_marks(field.remark, "remark", LEAD)
        if field.columns:
            marks["columns"] = Mark(LEAD, f"{field.columns} columns")
        if keys.count(field.key) > 1:
            marks["order"] = Mark(TITLE, f"#{keys[:at].count(field.key) + 1}")
        return marks | _neighbour_marks(keys[:_MOST_NEIGHBOURS], field.key)

    def as_heading(self) -> Marks | None:
        """What the line says of the lines after it, or None if it holds measurements."""
        fields = self._line.fields
        marks = {}
        for at, field in enumerate(fields):
            mark = self.by_position.get(at)
            if mark:
                marks[f"heading {field.key}"] = mark
            elif not field.quantity.text:
                marks |= text_marks(field.key, HEADING, TITLE)
            elif field.quantity.value is not None and not _comes_and_goes(field.key):
                return None
        return marks


@lru_cache(maxsize=1024)
def _neighbour_marks(keys: tuple[str, ...], own: str) -> Marks:
    others = plain(" ".join(key for key in keys if key != own and not _comes_and_goes(key)))
    return {"neighbour": Mark(HINT, f"with {others}"[:_LONGEST_PHRASE].strip())} if others else {}


def with_all_names(marks: Marks) -> Marks:
    """Add the mark that all names make together, for sensors that no one name tells apart."""
    slots = sorted(slot for slot, mark in marks.items() if mark.kind is not HINT)
    if len(slots) < 2:
        return marks
    return marks | {ALL_NAMES: Mark(INDEX, PICK.join(marks[slot].phrase for slot in slots))}


def _comes_and_goes(key: str) -> bool:
    return key in STATES or label_role(key) in ("status", "counter")


class LinePlace(NamedTuple):
    """Where a line stands among the others."""

    keys: tuple[str, ...] = ()  # its own; none for prose
    after: str = ""  # the first key of the last line that had other keys
    run: int = 0  # lines like it in a row


class LineHistory:
    """What earlier lines say of the next one: its headings, and its place."""

    def __init__(self) -> None:
        self.place = LinePlace(_UNREAD)
        self.clock = 0  # counts lines
        self._headings: dict[str, tuple[Mark, int]] = {}

    def advance(self, keys: tuple[str, ...]) -> None:
        """Move on to a line with these keys."""
        self.clock += 1
        last = self.place
        if keys == last.keys:
            self.place = LinePlace(keys, last.after, min(last.run + 1, _LONGEST_BURST + 1))
        else:
            self.place = LinePlace(keys, last.keys[0] if last.keys else "text", 1)

    def add_headings(self, marks: Marks) -> None:
        for slot, mark in marks.items():
            self._headings.pop(slot, None)
            self._headings[slot] = (mark, self.clock)
        for slot in list(self._headings)[:-_MOST_HEADINGS]:
            del self._headings[slot]

    def add_prose(self, text: str) -> bool:
        """Move on to a line with no values, and say whether it marks the lines after it."""
        is_decorated = not text[0].isalnum()
        if has_any(text, STATES) and not is_decorated and not re.search(r"\d", text):
            return False  # a status message comes as the value changes, and is no heading
        self.advance(())
        marks = text_marks(text, HEADING, TITLE) if is_decorated else text_marks(text, "note", HINT)
        self.add_headings(marks)
        return bool(marks)

    def skip_line(self) -> None:
        """Move on past a line that could not be read, so that the next does not take its place."""
        self.advance(_UNREAD)

    def forget_headings(self) -> None:
        """A line was lost, and it may have been the next heading."""
        self._headings.clear()

    def marks_since(self, clock: int) -> Marks:
        """The marks on the present line's value of a key that last came at `clock`."""
        marks = {slot: mark for slot, (mark, at) in self._headings.items() if at > clock}
        _, after, run = self.place
        if run <= _LONGEST_BURST:
            phrase = f"after {plain(after)}"[:_LONGEST_PHRASE].strip()
            marks[PLACE] = Mark(HINT, phrase if run == 1 else f"line {run} {phrase}")
        return marks
