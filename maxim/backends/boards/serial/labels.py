"""The grammar of a line whose values have labels.

    line  = { words SEPARATOR | { title MARK } label MARK value [ SEPARATOR | " " ] }
    value = number [ unit ] { number [ unit ] } [ remark ] | text

A SEPARATOR is one of `,;|` or a tab, and a MARK is `:` or `=`.
"""

import re

from maxim.backends.boards.serial.fields import Dropped, LineField, ParsedLine, Quantity, fold
from maxim.backends.boards.serial.quantities import DECIMAL_COMMA, Scanned, are_scales, scan_series
from maxim.backends.boards.serial.vocabulary import (
    ALARMS,
    FAILURES,
    NAMING_ROLES,
    STATES,
    has_any,
    label_role,
)
from maxim.backends.boards.units import is_unit, unit_name

_PIECE = re.compile(r"([^,;|\t:=]*+)(?:\s*+([:=]\s*+)|[,;|\t]|$)")
_NAME = re.compile(r"['\"]?[^\W\d]")
_LINKING_WORDS = re.compile(r"(?i:sending state|is|was|now) +")
_ASIDE = re.compile(r"(?:(?:\([^()]*\)|\[[^\[\]]*\]|[-/~*>?]+) +)+")
_BYTES = re.compile(r"(?:(?:0x)?[0-9A-Fa-f]{1,2}(?:,? +|$)){4,}(?![:=])")
_PREPOSITIONS = ("with", "at", "from", "after")
_REMARK = re.compile(r"['\"]?[^\W\d]|[(\[°%]|-(?![-> ]*\d)")  # "20 -> 30" is no one value
_DENIALS = FAILURES | {"no", "not", "cached"}
_QUOTED = re.compile(r"'([^']+)'")
_SYMBOL = re.compile(
    r"(?i:[mkuµμ]?(?:v|a|w|wh|ah|g|m|s|pa|bar|hz|ohms?)|[cfk]|hpa|psi|rpm|cm|rad|dps|deg ?[cf]?"
    r"|o[cf]|celsius|fahrenheit|volts?|amps?|watts?|.*[^a-z ].*)"
)
# Units that more often begin a label, as in "min temp".
_EVERYDAY = re.compile(
    r"(?i:min|in|h|l|j|rh|raw|turn|rev|foot|yard|day|hour|minute|sec|second|degree|mile|percent"
    r"|(?:count|tick|step|pulse|byte|bit|unit|cycle|sample|error|packet|reading)s?)"
)
_PLURAL = re.compile(r"[a-z]{3,}[^\Wsui]s")
_COUNTED = re.compile(r"\w+(?:ed|ing)|left|free|lost|sent|seen|found|taken|total|in|out|per")
_UNIT_SHAPED = re.compile(r"[^\W\d]*[/^°²³µμ%][\w/^°²³%]*")
_AXES = ("x", "y", "z")


def parse_labelled(text: str) -> ParsedLine:
    """The fields of a line that holds `:` or `=`.

    Raises:
        Dropped: If it is torn, or can be read in two ways.
    """
    return _LabelParser(text).parse()


class _LabelParser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._at = 0
        self._line = ParsedLine([])
        self._title = ""
        self._in_titles = True  # no field has come since the last title
        self._is_embedded = False
        # The label whose value is next, if there is one.
        self._label: str | None = None
        self._mark = ""
        self._aliases: tuple[str, ...] = ()

    def parse(self) -> ParsedLine:
        while self._label is not None or self._at < len(self._text):
            if self._label is not None:
                self._value(self._label)
                continue
            piece, mark = self._piece()
            if mark:
                self._expect(piece, mark)
            else:
                self._stray(piece.strip())
        _share_axes(self._line.fields)
        return self._line

    def _piece(self) -> tuple[str, str]:
        """The text up to the next separator or mark, and that mark."""
        found = _PIECE.match(self._text, self._at)
        assert found
        self._at = found.end()
        return found[1].rstrip(), found[2] or ""

    def _expect(self, label: str, mark: str, *aliases: str) -> None:
        self._label, self._mark = label.strip(), mark
        self._aliases = tuple(fold(alias) for alias in aliases)

    def _add(self, label: str, quantity: Quantity) -> LineField:
        field = LineField(fold(label), quantity, title=self._title, aliases=self._aliases)
        field.is_embedded = self._is_embedded
        quoted = _QUOTED.fullmatch(field.key)
        if quoted:
            field.key, field.aliases = quoted[1].strip(), (*field.aliases, field.key)
        self._line.fields.append(field)
        self._label, self._in_titles = None, False
        return field

    def _add_title(self, words: str) -> None:
        self._title = f"{self._title} {words}".strip() if self._in_titles else words
        self._in_titles = True

    def _stray(self, piece: str) -> None:
        fields = self._line.fields
        if not fields:
            self._add_title(piece)
        elif (
            is_unit(piece)
            and fields[-1].quantity.value is not None
            and not fields[-1].quantity.unit
        ):
            fields[-1].quantity = Quantity(fields[-1].quantity.text, piece)
            fields[-1].unit_is_guess = True
        elif _NAME.match(piece):
            self._line.words.append(piece)
        elif any(map(str.isdigit, piece)):
            raise Dropped("ambiguous", DECIMAL_COMMA)

    def _value(self, label: str) -> None:
        start = self._at
        address = _BYTES.match(self._text, start)
        if address and label_role(label) == "address":
            self._add(label, Quantity(address[0].strip()))
            self._at = address.end()
            return
        linking = _LINKING_WORDS.match(self._text, start)
        series = scan_series(self._text, linking.end() if linking else start)
        if not series:
            self._text_value(label)
            return
        self._at = series[-1].end
        rest, mark = self._piece()
        if rest[:1] not in ("", " ", "("):
            self._at = start
            self._text_value(label)
            return
        field = self._add_series(label, series, self._text[start : series[-1].end])
        field.is_embedded |= bool(linking)
        if mark:
            after_number = self._text[series[-1].number_end : series[-1].end] + rest
            self._next_label(field, label, rest, mark, after_number)
        elif rest:
            _add_remark(field, rest.strip())

    def _add_series(self, label: str, series: list[Scanned], printed: str) -> LineField:
        quantities = [each.quantity for each in series]
        if len(quantities) == 1 or are_scales(quantities):
            field = self._add(label, quantities[0])
            field.other_scales = tuple(quantities[1:])
            return field
        key = self._add(label, Quantity(printed)).key
        self._aliases = ()
        has_one_unit = not any(each.unit for each in quantities[:-1])
        for position, each in enumerate(quantities, 1):
            unit = quantities[-1].unit if has_one_unit else each.unit
            field = self._add(f"{key}.{position}", Quantity(each.text, unit))
            field.columns = len(quantities)
        return field

    def _next_label(self, field: LineField, label: str, rest: str, mark: str, whole: str) -> None:
        """Between a number and a mark stand a unit, a label or both, and `whole` is all of that."""
        following = rest.strip()
        aside = _ASIDE.match(following)
        if aside:
            field.remark, following = aside[0], following[aside.end() :]
        if not _NAME.match(following):
            if not (whole.startswith(" ") and _NAME.match(whole.lstrip())):
                raise Dropped("torn", "a value runs into the next label")
            self._expect(whole, mark)  # as in "20 C 5v: 4.9"
            return
        number, unit = field.quantity
        is_one_word = whole.split()[0] == unit and whole.startswith(" ") and not field.other_scales
        if not unit and not aside:
            word, _, after = following.partition(" ")
            is_near = not rest.startswith("  ")
            if after and is_near and _is_unknown_unit(label, word, after):
                field.quantity, following = Quantity(number, word), after
            elif word.isupper() and word.casefold() in STATES and after and not after.isupper():
                field.remark, following = word, after
        elif is_one_word and not _SYMBOL.fullmatch(unit) and not _stands_apart(label, unit, rest):
            is_everyday = bool(_EVERYDAY.fullmatch(unit))
            # Where labels begin with a capital, a word in small letters does not begin one.
            field.unit_is_guess = is_everyday or not (label[:1].isupper() and unit.islower())
            is_taken = any(each.key == fold(following) for each in self._line.fields)
            if is_everyday or (is_taken and field.unit_is_guess):
                following = whole
        # A rig may name the label with any of the words before it.
        words = whole.split()
        longer = [" ".join(words[at:]) for at in range(min(len(words) - len(following.split()), 3))]
        self._expect(following, mark, *longer)

    def _text_value(self, label: str) -> None:
        piece, mark = self._piece()
        if not mark:
            self._add(label, Quantity(piece))
            return
        value, gap, following = piece.partition("  " if "  " in piece else " ")
        is_unclear = gap == " " and len(self._mark) > 1  # as "Mode: max temp: 80" is
        self._is_embedded |= is_unclear or not gap
        if not gap or (is_unclear and not _is_value(label, value, following)):
            if not _NAME.match(piece):
                raise Dropped("torn", "a value runs into the next label")
            if gap and label.casefold() in ALARMS:
                raise Dropped("no values")
            self._add_title(label)
            self._expect(piece, mark)
            return
        following = following.strip()
        if not _NAME.match(following):
            raise Dropped("torn", "a value runs into the next label")
        self._add(label, Quantity(value))
        self._expect(following, mark, *([piece] if is_unclear else []))


def _is_value(label: str, word: str, following: str) -> bool:
    """Whether `word`, between two labels, is the first one's value and no part of the second."""
    if word.startswith("'"):
        return False
    if not _NAME.match(word) or word.casefold() in STATES:
        return True
    role = label_role(label)
    if role == "address" or (role == "status" and label.casefold() not in ALARMS):
        return True
    if role in NAMING_ROLES and (len(word) == 1 or not word.isalpha()):
        return _NAME.match(following) is not None
    return word.islower() and following.split()[0].istitle() and len(following.split()[0]) > 2


def _stands_apart(label: str, word: str, after: str) -> bool:
    """Whether the layout ties `word` to its number: a wider gap, or a capital, follows it."""
    next_word = after.split()[0]
    begins_anew = label[:1].isupper() and word.islower() and next_word[1:2].islower()
    return after.startswith("  ") or (begins_anew and next_word[0].isupper())


def _is_unknown_unit(label: str, word: str, after: str) -> bool:
    if not _NAME.match(after.lstrip()) or word.casefold() in STATES or _EVERYDAY.fullmatch(word):
        return False
    if _UNIT_SHAPED.fullmatch(word) and word.islower():
        return True
    if "_" in after.split()[0] and word.isalpha() and word.islower():
        return True  # whoever joins a label's words with "_" leaves no gap in it
    # A unit in words is a plural. A label begins with one only to count things: "clients lost".
    counts_things = has_any(after, STATES) or _COUNTED.fullmatch(after.split()[0])
    is_plural = bool(_PLURAL.fullmatch(word)) and label_role(word[:-1]) == "other"
    return _stands_apart(label, word, f" {after}") or (is_plural and not counts_things)


def _add_remark(field: LineField, remark: str) -> None:
    """Words that end a value are its unit, unless it has one or they tell a status."""
    number, unit = field.quantity
    first = remark.split()[0]
    named_unit = remark.strip("()[]-. ").removeprefix("in ")
    if has_any(remark, _DENIALS) or not _REMARK.match(remark):
        field.quantity = Quantity(" ".join(filter(None, (number, unit, remark))))
        field.other_scales = ()
    elif unit_name(unit) in ("", "deg") and is_unit(named_unit):  # as in "70 degrees (F)"
        field.quantity, field.is_embedded = Quantity(number, named_unit), True
    elif first.strip("()[]!.").casefold() in STATES:
        field.remark = remark
    elif unit and (is_unit(first) or first in ("per", "squared", "x")):
        field.quantity = Quantity(number, f"{unit} {remark}")
    elif unit or first[0] in "([-" or first in _PREPOSITIONS:
        field.remark, field.is_embedded = remark, True
    else:
        field.quantity, field.is_embedded = Quantity(number, remark), True


def _share_axes(fields: list[LineField]) -> None:
    """In "Gyro X: 1, Y: 2, Z: 3 rad/s", the title and the unit are those of all three."""
    for at in range(len(fields) - 1):
        if fields[at + 1].key != "y" or not fields[at].key.endswith("x"):
            continue
        axes = fields[at : at + 3]
        if axes[-1].key not in _AXES[len(axes) - 1 :]:
            axes.pop()
        title = fields[at].key.removesuffix("x").strip(" _.-")
        for axis in axes[1:] if title else ():
            axis.title = f"{axis.title} {title}".strip()
        if any(axis.quantity.unit for axis in axes[:-1]):
            continue
        for axis in axes[:-1]:
            axis.quantity = Quantity(axis.quantity.text, axes[-1].quantity.unit)
            axis.unit_is_guess = axes[-1].unit_is_guess
