"""From bytes to each channel's readings. How the bytes are split into reads never matters."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

from maxim.backends.boards.serial.columns import Columns
from maxim.backends.boards.serial.fields import BareRow, Dropped, LineField, ParsedLine
from maxim.backends.boards.serial.forms import checksum, parse
from maxim.backends.boards.serial.key_reader import BoardSample, KeyReader, split_name
from maxim.backends.boards.serial.log_prefix import hide_colons, split_prefix, strip_escapes
from maxim.backends.boards.serial.marks import LineHistory, LineMarks
from maxim.backends.boards.serial.templates import LineTemplates, Target
from maxim.backends.boards.units import Calibration

MAX_LINE = 4096  # bytes
_MAX_KEYS = 256
_KEYS_SHOWN = 12
_DAMAGE = ("not text", "too long", "bad checksum", "no checksum")  # such a line could be anything
_PLACED = ("no values", "first line", "unit changed")  # such a line is in the history already
_BAUD_EVIDENCE = 32  # bytes
_TEXT = bytes(range(0x20, 0x7F)) + b"\t\r\n\x1b"
_FRAME = re.compile(rb"\$([^$]*)\*([0-9A-Fa-f]{1,2}) *$")
_HALF_FRAME = re.compile(rb"^\$|\*[0-9A-Fa-f]{2}$")
_LATIN_DEGREE = re.compile(rb"(?<!\xc2)\xb0(?=[CF])")
_BLANK_LINE = re.compile(rb"\n\r*(?=\n)")
_new = tuple.__new__


class Decoder:
    """One thread feeds it; any may read `counts` and ask for explanations."""

    def __init__(
        self,
        channels: Mapping[str, Calibration] | None,
        columns: Sequence[str] = (),
        checked: bool = False,
    ) -> None:
        """Make a decoder for a port that has just opened.

        Args:
            channels: By folded name, such as "temp" or "temp @ probe=1". None is for every key.
            columns: Names for rows of bare values.
            checked: Whether every line must have a checksum.
        """
        self._channels, self._given = channels, columns
        self._keys = {key for name in channels or () for key in (name, split_name(name)[0])}
        self.checked = checked  # once true, a line without a checksum is not trusted
        self.read = 0  # lines
        self.dropped: Counter[str] = Counter()  # by cause
        self.examples: dict[str, tuple[str, bytes]] = {}  # by cause: why, and the first such line
        self.last_drop = ""  # why, if no line was read since
        self._samples: defaultdict[str, list[BoardSample]] = defaultdict(list)
        self.restart()

    def restart(self) -> None:
        """The port was opened again, and another board may be on it."""
        self.columns = Columns(None if self._channels is None else self._keys, self._given)
        self.seen: dict[str, None] = {}  # every key, wanted or not, in order
        self.readers: dict[str, KeyReader] = {}  # by channel
        self._readers_of: dict[str, list[KeyReader]] = {}  # by key
        for name, calibration in (self._channels or {}).items():
            self._add_reader(KeyReader(name, calibration))
        self._history = LineHistory()
        self._templates = LineTemplates(self._keys)
        self._doubled: set[str] = set()  # keys that came twice in the last line that had them
        self._is_joined = False
        self._bytes = self._noise = 0
        self.resume()

    def resume(self) -> None:
        """Bytes were missed, so the next ones may be the end of a line."""
        self._pending, self._pending_at, self._first = b"", 0.0, True
        self._line_end = b""  # the LF that the last bytes ended in, if they did
        self._history.skip_line()
        self._history.forget_headings()
        self._templates.forget()

    def feed(self, data: bytes, at: float) -> dict[str, list[BoardSample]]:
        """Take bytes that came at `at`, and return the readings of the lines they end."""
        if not self.seen:
            self._bytes += len(data)
            self._noise += len(data.translate(None, _TEXT))
        data = self._line_end + data
        self._line_end = b"\n" * data.rstrip(b"\r").endswith(b"\n")
        *paragraphs, last = _BLANK_LINE.split(data)
        for paragraph in paragraphs:
            self._split_lines(paragraph + b"\n", at)
            self._history.advance(())  # it may be all that parts one round from the next
        self._split_lines(last, at)
        samples, self._samples = self._samples, defaultdict(list)
        return dict(samples)

    def _split_lines(self, data: bytes, at: float) -> None:
        *lines, rest = data.replace(b"\r", b"\n").split(b"\n")
        began = self._pending_at if self._pending else at
        if lines:
            # A line that stalled half way is as old as its first byte.
            self._take([self._pending + lines[0]], began)
            self._first = False
            self._take(lines[1:], at)
            self._pending, began = b"", at
        self._pending, self._pending_at = (self._pending + rest)[: MAX_LINE + 1], began

    def _take(self, lines: list[bytes], at: float) -> None:
        for line in filter(None, lines):
            try:
                payload, is_framed = self._unwrap(line)
                if not self._read_by_template(payload, at):
                    self._read_in_full(payload, is_framed, at)
            except Dropped as drop:
                self._count_drop(drop, line)
            else:
                self.read += 1
                self.last_drop = ""

    def _count_drop(self, drop: Dropped, line: bytes) -> None:
        self.dropped[drop.cause] += 1
        self.examples.setdefault(drop.cause, (str(drop), line[:80]))
        self.last_drop = str(drop)
        if drop.cause != "no values":
            self._templates.forget()
        if drop.cause not in _PLACED:
            self._history.skip_line()
        if drop.cause in _DAMAGE:
            self._history.forget_headings()

    def _unwrap(self, line: bytes) -> tuple[bytes, bool]:
        """What a whole line holds, and whether a checksum vouches for it."""
        if len(line) > MAX_LINE:
            raise Dropped("too long", f"it is longer than {MAX_LINE} bytes")
        if 0x1B in line:
            line = strip_escapes(line)
        has_sign = 0x24 in line or 0x2A in line  # "$" or "*"
        frame = _FRAME.search(line) if has_sign else None
        if frame:
            if checksum(frame[1]) != int(frame[2], 16):
                self.checked |= len(frame[2]) == 2 and not line.translate(None, _TEXT)
                raise Dropped("bad checksum", "its checksum is wrong. Check the wiring")
            self.checked = True
            return frame[1], True
        if self._first:
            self._preview(line)
            raise Dropped("first line", "its start may have been missed")
        if self.checked or (has_sign and _HALF_FRAME.search(line)):
            raise Dropped("no checksum", "it has no whole $…*hh checksum")
        return line, False

    def _preview(self, raw: bytes) -> None:
        """The first line gives no value, but may be a header, or show who else prints a key."""
        if self.checked:
            return
        self._is_joined = bool(re.search(rb"[\d:=]|--", raw))  # a value or a heading, and no banner
        with suppress(Dropped):
            line = parse(_text(raw))
            if isinstance(line, BareRow):
                # A board that is reset by opening its port prints its header first.
                self._is_joined &= not self.columns.take_header(line)
                return
            marks = LineMarks(line, self._keys)
            self._history.advance(tuple(field.key for field in line.fields))
            for position, field in enumerate(line.fields):
                for reader in self._readers(field):
                    reader.preview(field, self._history.marks_since(0) | marks.of(position))

    def _read_by_template(self, payload: bytes, at: float) -> bool:
        template = self._templates.find(payload, self._history.place)
        if template is None:
            return False
        found = template.pattern.fullmatch(payload)
        if found is None:
            return False
        for (reader, unit), text in zip(template.targets, found.groups(), strict=True):
            value = reader.last_value = float(text)
            reader.repeats += 1
            # Half the time of calling the class, on the hottest line.
            self._samples[reader.name].append(_new(BoardSample, (value, at, unit, "", False)))
        self._history.place = template.place
        if template.is_row:
            self.columns.repeat()
        return True

    def _read_in_full(self, payload: bytes, is_framed: bool, at: float) -> None:
        line, is_row = self._parse(_text(payload), is_framed)
        keys = tuple(field.key for field in line.fields)
        self._refuse_run_together(keys)
        aliases = [alias for field in line.fields for alias in field.aliases]
        self._templates.forget(None if is_row else [*keys, *aliases])
        history, marks = self._history, LineMarks(line, self._keys)
        before = history.place
        is_blank = not any(field.quantity.text for field in line.fields)
        history.advance(() if is_blank else keys)
        targets, is_steady = self._read_fields(line, marks, at)
        headings = marks.as_heading()
        if headings:
            history.add_headings(headings)
            self._templates.forget()
        elif headings is None and is_steady and self._channels is not None:
            self._templates.learn(payload, line, targets, (before, history.place), is_row)

    def _parse(self, text: str, is_framed: bool) -> tuple[ParsedLine, bool]:
        """The line's fields, and whether it was a row."""
        try:
            parsed = parse(text)
            if isinstance(parsed, ParsedLine):
                return parsed, False
            line = self.columns.name(parsed, is_framed)
        except Dropped as drop:
            if drop.cause == "no values":
                self._add_prose(text)
            raise
        if not line.fields and parsed.separator == " ":
            self._add_prose(text)  # it was taken for a header, and may be a heading
        return line, True

    def _add_prose(self, text: str) -> None:
        if self._history.add_prose(split_prefix(hide_colons(text))[1] or text):
            self._templates.forget()

    def _refuse_run_together(self, keys: tuple[str, ...]) -> None:
        """A key twice is two lines with no break, unless the board always prints it so."""
        if len(set(keys)) == len(keys):
            self._doubled.difference_update(keys)
            return
        doubled = {key for key, count in Counter(keys).items() if count > 1}
        if not doubled <= self._doubled:
            self._doubled = doubled if len(self._doubled) > _MAX_KEYS else self._doubled | doubled
            raise Dropped("ambiguous", "a key comes twice, so two lines may have run together")

    def _read_fields(
        self, line: ParsedLine, marks: LineMarks, at: float
    ) -> tuple[list[Target], bool]:
        """Give each field to its readers. Returns what they read, and whether all are steady."""
        history = self._history
        targets, readers, is_steady = [], [], True
        own_keys = {field.key for field in line.fields}
        for position, field in enumerate(line.fields):
            self._note_key(field.key)
            for reader in self._readers(field, own_keys):
                on_field = history.marks_since(reader.clock) | marks.of(position)
                sample = reader.take(field, line, on_field, at, self._is_joined)
                if sample:
                    reader.has_read = True
                    self._samples[reader.name].append(sample)
                    targets.append(Target(reader, position, sample.unit, on_field))
                readers.append(reader)
                is_steady &= reader.is_steady
        for reader in readers:
            reader.clock = history.clock
        if readers and all(reader.has_other_unit for reader in readers):
            raise Dropped("unit changed", readers[0].skipped)
        return targets, is_steady and len(set(readers)) == len(readers)

    def _note_key(self, key: str) -> None:
        """Noise makes up keys without end, so only so many are kept."""
        if key not in self.seen and (len(self.seen) < _MAX_KEYS or key in self._keys):
            self.seen[key] = None

    def _readers(self, field: LineField, taken: Collection[str] = ()) -> list[KeyReader]:
        """Those of the field's key, and of each alias that no other field has `taken`."""
        is_new = self._channels is None and field.key not in self._readers_of
        if is_new and len(self.readers) < _MAX_KEYS:
            self._add_reader(KeyReader(field.key, Calibration()))
        readers = self._readers_of.get(field.key, [])
        for alias in dict.fromkeys(field.aliases):
            if alias in self._keys and alias not in taken:
                self._note_key(alias)
                readers = readers + self._readers_of.get(alias, [])
        return readers

    def _add_reader(self, reader: KeyReader) -> None:
        self.readers[reader.name] = reader
        for key in {reader.key, reader.name}:  # a label may itself hold " @ "
            self._readers_of.setdefault(key, []).append(reader)

    @property
    def has_spoken(self) -> bool:
        """Whether the board has printed the key of any channel."""
        return any(key in self.seen for key in self._keys)

    def counts(self) -> dict[str, int]:
        dropped = sorted(dict(self.dropped).items())
        return {"lines read": self.read} | {f"dropped: {cause}": n for cause, n in dropped}

    @property
    def garbled(self) -> bool:
        """Whether nothing was understood and much of it is not text, as at a wrong baud rate."""
        return not self.seen and self._bytes >= _BAUD_EVIDENCE and self._noise > self._bytes / 5

    def why_stale(self, name: str) -> str:
        """Why a channel has had no newer reading, if the lines show it."""
        reader = self.readers.get(name)
        if reader and reader.skipped:
            return reader.skipped
        return self.last_drop and f"the last line was dropped: {self.last_drop}"

    def why_missing(self, baud: int, name: str = "") -> str:
        """Why a channel has had no reading, or "" if it has."""
        reader = self.readers.get(name)
        if reader and (reader.key in self.seen or name in self.seen):
            return "" if reader.has_read else reader.skipped
        keys = list(self.seen)
        if keys:
            shown = ", ".join(key[:40] for key in keys[:_KEYS_SHOWN])
            more = ", …" if len(keys) > _KEYS_SHOWN else ""
            cure = '. It has no header, so name its "columns"' if "1" in keys else ""
            return f"key never seen; the board prints: {shown}{more}{cure}"
        if self.garbled:
            return f"the bytes are not text: probably the wrong baud rate. Is it really {baud}?"
        if not self._bytes:
            return "the board has printed nothing. Check the port, and that its program is running"
        if self.last_drop and not self._first:
            return f"no line could be read; the last was dropped: {self.last_drop}"
        if self.read:  # each was taken for a header
            return "its lines hold no values that can be read. Print them as name=value"
        return "the board has not ended a line. Check the baud rate, and that it uses println"


def _text(line: bytes) -> str:
    text = _LATIN_DEGREE.sub("°".encode(), line).decode(errors="replace")
    if "\ufffd" in text or not text.replace("\t", " ").isprintable():
        raise Dropped("not text", "it holds bytes that are not text")
    if not text.strip():
        raise Dropped("no values")
    return text.strip(" ")
