"""What one line holds, once it is parsed."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

NUMBER = r"[-+]?(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?"
FAILURE = r"(?i:[-+]?(?:nan|inf|ovf)|\?)"  # what an AVR prints in place of a number
_NUMBER = re.compile(NUMBER)


class Dropped(Exception):
    """A line gives no values. `cause` is what it is counted under."""

    def __init__(self, cause: str, why: str = "") -> None:
        super().__init__(why or cause)
        self.cause = cause


class Quantity(NamedTuple):
    """A number as printed, or whatever was printed in its place, and its unit."""

    text: str
    unit: str = ""

    @property
    def value(self) -> float | None:
        """Stricter than `float`, which takes `1_0` and `nan`."""
        return float(self.text) if _NUMBER.fullmatch(self.text) else None


@dataclass(slots=True)
class LineField:
    """One labelled value."""

    key: str
    quantity: Quantity
    other_scales: tuple[Quantity, ...] = ()  # the same measurement, as in "23.5 C / 74.3 F"
    unit_is_guess: bool = False  # its unit may be the first word of the next label
    title: str = ""  # the words that head its part of the line, as in "Gyro: X: 1 Y: 2"
    remark: str = ""  # words after it
    columns: int = 0  # how many values share its label
    aliases: tuple[str, ...] = ()  # other keys that name it
    # Its key was picked out of more text, so a line that prints the key plainly goes before it.
    is_embedded: bool = False


@dataclass(slots=True)
class ParsedLine:
    fields: list[LineField]
    prefix: str = ""  # what a logger put before the message
    words: list[str] = field(default_factory=list)  # what stands alone between the fields


class BareRow(NamedTuple):
    """Values, or the names of columns, with no labels."""

    separator: str
    cells: list[str]
    prefix: str = ""
    pairs: ParsedLine | None = None  # the same text, if it can be read as names and values


def fold(key: str) -> str:
    """Keys match whatever their letter case and spacing."""
    return " ".join(key.casefold().split())
