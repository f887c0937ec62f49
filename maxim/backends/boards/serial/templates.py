"""The fast path: a line that differs from an earlier one only in its numbers is not parsed."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple, TypeAlias

from maxim.backends.boards.serial.fields import ParsedLine
from maxim.backends.boards.serial.key_reader import KeyReader
from maxim.backends.boards.serial.marks import LinePlace, Marks

_NUMBER = re.compile(rb"((?:(?<![\w.])-)?(?<![\w.])\d+(?:\.\d+)?)")
_VALUE = rb"(-?\d+(?:\.\d+)?)"
_SKIPPED = rb"-?\d+(?:\.\d+)?"
_VARYING = b"0123456789.- "
_MOST_LAYOUTS = 64


class Target(NamedTuple):
    """A reader that took one field of a line."""

    reader: KeyReader
    position: int
    unit: str
    marks: Marks


class LineTemplate(NamedTuple):
    pattern: re.Pattern[bytes]
    targets: list[tuple[KeyReader, str]]  # with its unit, for each group of the pattern
    keys: frozenset[str]
    place: LinePlace
    is_row: bool


class _Example(NamedTuple):
    pieces: list[bytes]  # text and numbers by turns
    meaning: object  # all that the grammar made of it, but for its values
    varying: frozenset[int]  # the numbers that have changed with no change of meaning


# A line less its numbers, and the place of the line before it.
_Layout: TypeAlias = tuple[bytes, LinePlace]


class LineTemplates:
    """Templates by layout. One is learnt when two lines of a layout have meant the same."""

    def __init__(self, keys: Collection[str]) -> None:
        """`keys` are those that are wanted."""
        self._keys = keys
        self._has_numbered_key = any(re.search(r"\b\d.* ", key) for key in keys)
        self._by_layout: dict[_Layout, LineTemplate] = {}
        self._examples: dict[_Layout, _Example] = {}

    def find(self, raw: bytes, before: LinePlace) -> LineTemplate | None:
        """The template that a line may match, if it follows a line at `before`."""
        return self._by_layout.get((raw.translate(None, _VARYING), before))

    def forget(self, keys: Collection[str] | None = None) -> None:
        """Drop the templates that hold any of these keys, or all."""
        for layout, template in list(self._by_layout.items()):
            if keys is None or not template.keys.isdisjoint(keys):
                del self._by_layout[layout]

    def learn(
        self,
        raw: bytes,
        line: ParsedLine,
        targets: Sequence[Target],
        places: tuple[LinePlace, LinePlace],
        is_row: bool,
    ) -> None:
        """Study a line that was parsed in full, and whose readers all took it as it stood.

        Args:
            raw: Its bytes, less any checksum.
            line: What the grammar made of them.
            targets: What was read from it.
            places: Those of the line before it, and its own.
            is_row: Whether it had no labels.
        """
        before, place = places
        layout, pieces = (raw.translate(None, _VARYING), before), _NUMBER.split(raw)
        aliases = [alias for field in line.fields for alias in field.aliases]
        # An alias can hold a time stamp, which matters only if a wanted key holds a number.
        aliases = [alias for alias in aliases if self._has_numbered_key or alias in self._keys]
        meaning = (aliases, list(targets), place, len(pieces))
        earlier = self._examples.pop(layout, None)
        varying: frozenset[int] = frozenset()
        is_repeat = earlier is not None and earlier.meaning == meaning
        if earlier and is_repeat:
            changed = (at for at in range(1, len(pieces), 2) if pieces[at] != earlier.pieces[at])
            varying = earlier.varying.union(changed)
        self._examples[layout] = _Example(pieces, meaning, varying)
        if len(self._examples) > _MOST_LAYOUTS:
            oldest = next(iter(self._examples))
            del self._examples[oldest]
            self._by_layout.pop(oldest, None)
        places_of = _locate(line, pieces) if is_repeat else None
        if places_of is None or re.search(rb"(?i)true|false", raw):  # JSON's are read as numbers
            return
        groups = {places_of.get(target.position): target for target in targets}
        if None in groups or len(groups) < len(targets):
            return
        pattern = _pattern(pieces, groups.keys(), varying)
        in_order = [groups[at] for at in range(len(pieces)) if at in groups]
        self._by_layout[layout] = LineTemplate(
            pattern,
            [(target.reader, target.unit) for target in in_order],
            frozenset((*place.keys, *aliases)),
            place,
            is_row,
        )


def _locate(line: ParsedLine, pieces: list[bytes]) -> dict[int, int]:
    """For each field whose number can be told from all others in the line: which piece it is."""
    fields: dict[bytes, list[int]] = {}
    for position, field in enumerate(line.fields):
        fields.setdefault(field.quantity.text.encode(), []).append(position)
    located: dict[int, int] = {}
    for text, positions in fields.items():
        found = [at for at in range(1, len(pieces), 2) if pieces[at] == text]
        if len(found) == len(positions):
            located.update(zip(positions, found, strict=True))
    return located


def _pattern(
    pieces: list[bytes], values: Collection[int | None], varying: Collection[int]
) -> re.Pattern[bytes]:
    parts = []
    for at, piece in enumerate(pieces):
        if at in values:
            parts.append(_VALUE)
        elif at in varying:
            parts.append(_SKIPPED)
        elif at + 1 in values or at + 1 in varying:
            unpadded = piece.rstrip(b" ")
            parts.append(re.escape(unpadded) + (b" +" if unpadded != piece else b""))
        else:
            parts.append(re.escape(piece))
    return re.compile(b"".join(parts))
