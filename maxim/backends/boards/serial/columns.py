"""Names for values that come without labels: from the rig, from a header, or by position."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from maxim.backends.boards.serial.fields import (
    BareRow,
    Dropped,
    LineField,
    ParsedLine,
    Quantity,
    fold,
)
from maxim.backends.boards.serial.quantities import quantity

_MAX_SHAPES = 64


class Columns:
    """Turns rows into fields. It remembers the header, and which shape of row is the usual one."""

    def __init__(self, keys: Collection[str] | None, given: Sequence[str] = ()) -> None:
        """With no `keys`, as when sniffing, any line of names may be the header."""
        self._keys = keys
        self._given = [fold(name) for name in given]
        self.header: BareRow | None = None
        self._shapes: Counter[tuple[object, ...]] = Counter()
        self._last_shape: tuple[object, ...] = ()
        self._pair_names: set[str] = set()  # of rows that were a name, a tab and a number

    def name(self, row: BareRow, checked: bool) -> ParsedLine:
        """The row's fields; none if it is the header.

        Raises:
            Dropped: If it has no values, or its columns may have shifted.
        """
        is_tab_pair = row.separator == "\t" and len(row.cells) == 2
        if is_tab_pair and row.pairs is None and fold(row.cells[0]) in self._pair_names:
            # A name that had a number now has text, such as "---".
            failure = LineField(fold(row.cells[0]), Quantity(row.cells[1]), is_embedded=True)
            return ParsedLine([failure], row.prefix)
        pairs = row.pairs
        if pairs and not self._are_pairs(row, pairs, checked):
            pairs = None
        try:
            columns = self._fields(row, checked)
        except Dropped:
            if pairs is None:
                raise
            return self._as_pairs(pairs, is_tab_pair)
        is_wanted_header = not columns and self._keys is not None
        if pairs is None or is_wanted_header:
            return ParsedLine(columns, row.prefix)
        if any(self._wants(key) for field in columns for key in (field.key, *field.aliases)):
            named = {field.key for field in columns}
            columns += [field for field in pairs.fields if field.key not in named]
            return ParsedLine(columns, row.prefix)
        return self._as_pairs(pairs, is_tab_pair)

    def _as_pairs(self, pairs: ParsedLine, is_tab_pair: bool) -> ParsedLine:
        if is_tab_pair and len(self._pair_names) < _MAX_SHAPES:
            self._pair_names.add(pairs.fields[0].key)
        return pairs

    def repeat(self) -> None:
        """Count one more row of the same shape as the last."""
        self._count(self._last_shape)

    def _are_pairs(self, row: BareRow, pairs: ParsedLine, checked: bool) -> bool:
        """Whether a row such as "left,41" is a name and its value, and no row of a table."""
        if not pairs.fields:
            return False
        if any(self._wants(field.key) for field in pairs.fields):
            return not (checked and row.separator == ",")  # a tagged row has the same keys
        is_tab_pair = row.separator == "\t" and len(row.cells) == 2
        has_bare_number = any(map(quantity, row.cells))
        if row.separator == " " or not has_bare_number or (is_tab_pair and self._keys is None):
            return True
        return not self._names(row) and not checked

    def _names(self, row: BareRow) -> list[str]:
        if self.header and self.header.separator == row.separator:
            return self._given or self.header.cells
        return self._given

    def _fields(self, row: BareRow, checked: bool) -> list[LineField]:
        quantities = [quantity(cell) for cell in row.cells]
        words = [
            bool(cell) and not found for cell, found in zip(row.cells, quantities, strict=True)
        ]
        cells = [found or Quantity(cell) for cell, found in zip(row.cells, quantities, strict=True)]
        if all(words):
            if self.take_header(row):
                return []
            raise Dropped("no values")
        if any(words) and row.separator == " ":
            raise Dropped("no values")
        names = self._names(row)
        if checked and words[0] and not names:  # as in $ENV,23.5,0.42
            tag = fold(row.cells[0])
            return [LineField(f"{tag}.{at}", cell) for at, cell in enumerate(cells[1:], 1)]
        if names and len(names) != len(cells):
            raise Dropped("wrong number of columns", f"{len(names)} columns were expected")
        usual = self._is_usual((row.separator, *words))
        # A torn row shifts its columns, and "Error,5" is no row, so a shape must prove itself.
        if not (usual or (not any(words) and (names or checked))):
            raise Dropped("unusual row", "most rows have other columns")
        may_be_one_number = row.separator == "," and re.fullmatch(r"-?\d+,\d+", ",".join(row.cells))
        if may_be_one_number and not names and not self._wants("2"):
            why = 'it may be two values or one with a decimal comma. Name the "columns"'
            raise Dropped("ambiguous", why)
        if not names:
            return [LineField(str(at), cell) for at, cell in enumerate(cells, 1)]
        named = enumerate(zip(names, cells, strict=True), 1)
        return [LineField(name, cell, aliases=(str(at),)) for at, (name, cell) in named]

    def _wants(self, key: str) -> bool:
        return key in (self._keys or ())

    def _count(self, shape: tuple[object, ...]) -> None:
        if shape in self._shapes or len(self._shapes) < _MAX_SHAPES:
            self._shapes[shape] += 1

    def _is_usual(self, shape: tuple[object, ...]) -> bool:
        self._count(shape)
        self._last_shape = shape
        rival = max((n for other, n in self._shapes.items() if other != shape), default=0)
        return self._shapes[shape] > max(rival, 1)

    def take_header(self, row: BareRow) -> bool:
        """Prose can look like a header, so one must name the keys that are wanted."""
        names = [fold(cell) for cell in row.cells]
        if not names or any(quantity(name) for name in names):
            return False
        spaced = row.separator == " "
        if self._keys is None:
            if self._shapes or (spaced and self.header and self.header.separator != " "):
                return False
        else:
            wanted = set(filter(self._wants, names))
            if len(wanted) < min(len(names), 2 if spaced else 1):
                return False
            before = set(filter(self._wants, self.header.cells)) if self.header else set()
            if not before <= wanted:  # a new layout, or prose: the old one is in doubt either way
                self.header = None
                return False
        self.header = BareRow(row.separator, names) if len(set(names)) == len(names) else None
        return self.header is not None
