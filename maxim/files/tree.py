"""YAML or JSON text to mappings and lists that remember their lines.

The tree is built from the parser's events, because PyYAML's own loader drops line numbers, keeps
the last of two duplicate keys, reads `on` as true and `25e-2` as text, and has no limits.
"""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from maxim.errors import MaximError
from maxim.files.spec import number_advice

MAX_DEPTH = 100
MAX_ITEMS = 1_000_000
MAX_ALIASED_VALUES = 1_000_000

_TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} levels."
_PARSER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_WORDS: dict[str, Any] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_INTEGER = re.compile(r"[-+]?[0-9]{1,100}")
_HEXADECIMAL = re.compile(r"0x[0-9a-fA-F]{1,100}")
_DECIMAL = re.compile(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
_NOT_FINITE = re.compile(r"[-+]?\.(inf|nan)", re.IGNORECASE)
_AFTER_THE_COMMA = re.compile(r"[0-9]+([eE][-+]?[0-9]+)?")
_SURROGATE_PAIR = re.compile(r"(?<!\\)\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}", re.IGNORECASE)
_STANDARD_TAG = re.compile(r"!|tag:yaml\.org,2002:(str|int|float|bool|null|map|seq)")


class FilePlace(NamedTuple):
    """Where a value was written. It prints as `file:line`."""

    file: str
    line: int
    spelling: str | None = None  # of a value that does not give it back: a blank, 007 or 3.10

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Map(dict[str, Any]):
    """A mapping that knows where each key was written."""

    __slots__ = ("places",)

    def __init__(self) -> None:
        self.places: dict[str, FilePlace] = {}


class Seq(list[Any]):
    """A list that knows where each item was written."""

    __slots__ = ("places",)

    def __init__(self) -> None:
        self.places: dict[int, FilePlace] = {}


def parse_tree(text: str, file: str) -> Any:
    """Parse YAML or JSON into `Map`, `Seq` and plain values. Keys are always text.

    Args:
        text: One document.
        file: The name that places and errors show.

    Returns:
        The document, or None if it is empty.

    Raises:
        MaximError: It is not valid, or is past a limit.
    """
    # Counting what separates values is instant, where building a million of them takes seconds.
    if sum(map(text.count, ",\n[")) > MAX_ITEMS:
        raise MaximError(f"{file}: more than the limit of {MAX_ITEMS:,} lines and list items.")
    if text.lstrip().startswith("{"):
        # JSON writes an emoji as two escapes, which YAML does not join.
        text = _SURROGATE_PAIR.sub(lambda pair: json.loads(f'"{pair[0]}"'), text)
    try:
        return _Builder(iter(_PARSER(text).get_event, None), file).document()
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, text, file) from error
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, max(0, text.find(chr(max(0, error.character))))) + 1
        raise MaximError(f"{file}:{line}: holds a control character. Is it a text file?") from error


def _syntax_error(error: yaml.MarkedYAMLError, text: str, file: str) -> MaximError:
    lines = text.split("\n")
    line = min(error.problem_mark.line if error.problem_mark else 0, len(lines) - 1)
    if "nesting depth" in (error.problem or ""):
        # The parser looks ahead, so its own limit can be met before ours.
        return MaximError(f"{file}:{line + 1}: {_TOO_DEEP}")
    odd_space = _first(r":\xa0", lines[: line + 1])
    odd_comment = _first(r"^\s*//", lines[: line + 1])
    if re.match(r" *[\t\xa0]", lines[line]):
        hint = "Indent with plain spaces, not tabs."
    elif lines[line].startswith("```"):
        hint = "Remove the ``` lines around the text."
    elif odd_space:
        hint = f"Line {odd_space} has a no-break space after its colon. Type a plain one."
    elif odd_comment:
        hint = f'Start the comment on line {odd_comment} with "#", not "//".'
    elif error.context_mark and error.context_mark.line != line:
        hint = (
            f"Check the indentation, brackets and quotes from line {error.context_mark.line + 1}."
        )
    else:
        hint = 'Check the indentation, and put quotes around text that holds ":" or "#".'
    return MaximError(f"{file}:{line + 1}: not valid YAML: {error.problem}. {hint}")


def _first(pattern: str, lines: list[str]) -> int | None:
    """The number of the first line that matches."""
    search = re.compile(pattern).search
    return next((number for number, line in enumerate(lines, 1) if search(line)), None)


def _scalar(event: Any) -> Any:
    text: str = event.value
    if event.style or (event.tag or "").endswith(":str"):
        return text
    if text in _WORDS:
        return _WORDS[text]
    if text[0].isalpha():
        return text
    if _INTEGER.fullmatch(text):
        return int(text)
    if _DECIMAL.fullmatch(text):
        return float(text)
    if _HEXADECIMAL.fullmatch(text):
        return int(text, 16)
    return float(text.replace(".", "")) if _NOT_FINITE.fullmatch(text) else text


def _spelt(place: FilePlace, value: Any, event: Any) -> FilePlace:
    if type(event) is not yaml.ScalarEvent or isinstance(value, str | bool):
        return place
    lost = not event.value if value is None else event.value != str(value)
    return place._replace(spelling=event.value) if lost else place


def _halves(first: Any, second: Any) -> bool:
    """Whether these could be one number, which YAML has cut at its comma."""
    end, start = first.end_mark, second.start_mark
    return bool(
        (end.column + 1, end.line) == (start.column, start.line)
        and all(type(half) is yaml.ScalarEvent and not half.style for half in (first, second))
        and _INTEGER.fullmatch(first.value)
        and _AFTER_THE_COMMA.fullmatch(second.value)
    )


class _Anchor(NamedTuple):
    value: Any
    size: int
    height: int


class _Builder:
    def __init__(self, events: Iterator[Any], file: str) -> None:
        self._events = events
        self._file = file
        self._anchors: dict[str, _Anchor] = {}
        self._values = 0
        self._aliased = 0
        self._deepest = 0
        self._last_place = FilePlace(file, 1)

    def document(self) -> Any:
        tree = None
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                value = self._value(next(self._events), 0)
                if tree is not None and value is not None:
                    raise self._error(event, 'a second document starts here. Remove the "---".')
                tree = value if tree is None else tree
        return tree

    def _place(self, event: Any) -> FilePlace:
        line = event.start_mark.line + 1
        if line != self._last_place.line:
            self._last_place = FilePlace(self._file, line)
        return self._last_place

    def _error(self, event: Any, cause: str) -> MaximError:
        return MaximError(f"{self._place(event)}: {cause}")

    def _reach(self, event: Any, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise self._error(event, _TOO_DEEP)
        self._deepest = max(self._deepest, depth)

    def _value(self, event: Any, depth: int) -> Any:
        kind = type(event)
        if kind is yaml.ScalarEvent and not (event.tag or event.anchor):  # most values
            self._values += 1
            self._deepest = max(self._deepest, depth)
            return _scalar(event)
        if kind is yaml.AliasEvent:
            return self._alias(event, depth)
        if event.tag and not _STANDARD_TAG.fullmatch(event.tag):
            raise self._error(event, f'the tag "{event.tag}" is not supported. Remove it.')
        values_before, deepest_before = self._values, self._deepest
        self._values += 1
        self._deepest = depth
        if kind is yaml.ScalarEvent:
            value = _scalar(event)
        else:
            self._reach(event, depth)
            value = self._mapping(depth) if kind is yaml.MappingStartEvent else self._list(depth)
        if event.anchor:
            size = self._values - values_before
            self._anchors[event.anchor] = _Anchor(value, size, self._deepest - depth)
        self._deepest = max(self._deepest, deepest_before)
        return value

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            raise self._error(event, f'"*{event.anchor}" names no finished "&{event.anchor}".')
        anchor = self._anchors[event.anchor]
        self._reach(event, depth + anchor.height)
        self._values += anchor.size
        self._aliased += anchor.size
        if self._aliased > MAX_ALIASED_VALUES:
            raise self._error(
                event, f"aliases expand past the limit of {MAX_ALIASED_VALUES:,} values."
            )
        return anchor.value

    def _list(self, depth: int) -> Seq:
        items = Seq()
        last = split = None
        spaced = False
        for event in self._events:
            if type(event) is yaml.SequenceEndEvent:
                break
            items.places[len(items)] = self._place(event)
            items.append(self._value(event, depth + 1))
            if last and _halves(last, event):
                split = split or (last, event)
            elif last and last.end_mark.line == event.start_mark.line:
                spaced |= event.start_mark.column > last.end_mark.column + 1
            last = event
        # [0,1] is two numbers. Only beside a comma with a space, as in [0, 1,5], is it one.
        if split and spaced:
            raise self._decimal_comma(*split, " If they are two, put a space after the comma.")
        return items

    def _decimal_comma(self, whole: Any, fraction: Any, otherwise: str = "") -> MaximError:
        written = f"{whole.value},{fraction.value}"
        return self._error(
            fraction, f'"{written}" looks like a decimal comma. {number_advice(written)}{otherwise}'
        )

    def _mapping(self, depth: int) -> Map:
        mapping = Map()
        merged: list[Any] = []
        last = None
        for event in self._events:
            if type(event) is yaml.MappingEndEvent:
                break
            if type(event) is not yaml.ScalarEvent:
                raise self._error(event, "a key must be plain text.")
            key = event.value
            before, last = last, next(self._events)
            value = self._value(last, depth + 1)
            if value is None and before and _halves(before, event):
                raise self._decimal_comma(before, event)
            if key == "<<" and not event.style:
                merged += value if isinstance(value, Seq) else [value]
                if not all(isinstance(source, Map) for source in merged):
                    raise self._error(event, '"<<" merges only mappings.')
            elif key in mapping:
                first = mapping.places[key].line
                raise self._error(
                    event, f'duplicate key "{key}", first on line {first}. Remove or rename one.'
                )
            else:
                mapping[key] = value
                place = self._place(event)
                mapping.places[key] = _spelt(place, value, last)
        for source in merged:
            for key, value in source.items():
                mapping.setdefault(key, value)
                mapping.places.setdefault(key, source.places[key])
        return mapping
