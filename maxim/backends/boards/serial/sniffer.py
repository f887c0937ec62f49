"""Listening to an unknown board, and proposing its part of a rig file."""

import json
import math
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from typing import Any

from maxim.backends.boards.ports import LINK_ERRORS, check_port, open_port
from maxim.backends.boards.serial.board import READ_BYTES, READ_SECONDS
from maxim.backends.boards.serial.decoder import Decoder
from maxim.backends.boards.serial.fields import fold
from maxim.backends.boards.serial.key_reader import BoardSample, split_name
from maxim.backends.boards.serial.log_prefix import strip_escapes
from maxim.backends.boards.serial.marks import PICK
from maxim.backends.boards.units import Calibration
from maxim.errors import MaximError

_LINES_SHOWN = 8
_SAMPLE_BYTES = 2048
_REPLAYED_BYTES = 200_000
_MOST_PICKS = 3  # in one name
_MOST_UNITS = 8  # of one key
_MOST_CHANNELS = 256
_LOST_PROBE = (-127, -250, -251, -252, -253, -254)  # what DS18B20 libraries print


class _Survey:
    """What one channel would have read."""

    def __init__(self) -> None:
        self.numbers = 0
        self.low, self.high, self.unit = math.inf, -math.inf, ""
        self.units: dict[str, None] = {}  # all that came
        self.sentinels: set[int] = set()
        self.longest_gap, self._at = 0.0, math.inf
        self._is_provisional = True  # it has had only readings that were held back

    def add(self, sample: BoardSample) -> None:
        self.longest_gap, self._at = max(self.longest_gap, sample.at - self._at), sample.at
        value = sample.value
        if value is None or not math.isfinite(value):
            return
        if self._is_provisional and not sample.is_doubt:
            self.low, self.high, self._is_provisional = math.inf, -math.inf, False
        self.numbers += 1
        if len(self.units) < _MOST_UNITS:
            self.units[sample.unit] = None
        if self._is_provisional or not sample.is_doubt:
            self.low, self.high = min(self.low, value), max(self.high, value)
            self.unit = sample.unit
        if value in _LOST_PROBE:
            self.sentinels.add(int(value))


class _Listener:
    """A decoder, and a survey of each of its channels."""

    def __init__(self, names: Iterable[str] | None = None, columns: Sequence[str] = ()) -> None:
        channels = None if names is None else {fold(name): Calibration() for name in names}
        self.decoder = Decoder(channels, columns)
        self.surveys: defaultdict[str, _Survey] = defaultdict(_Survey)

    def feed(self, data: bytes, at: float) -> None:
        for name, samples in self.decoder.feed(data, at).items():
            for sample in samples:
                self.surveys[name].add(sample)


def sniff(port: str, baud: int, seconds: float) -> dict[str, Any]:
    """Listen to a port, and return what `maxim sniff --json` prints. Nothing is sent.

    Raises:
        MaximError: If the port is not valid, or cannot be opened.
    """
    try:
        check_port(port)
    except ValueError as refusal:
        raise MaximError(str(refusal)) from None
    listener, error = _Listener(), None
    reads: list[tuple[bytes, float]] = []
    kept = 0
    with closing(open_port(port, baud, timeout=READ_SECONDS)) as opened:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            try:
                data = opened.read(READ_BYTES)
            except LINK_ERRORS as lost:
                error = f"{port}: the link was lost ({lost}). Check the cable."
                break
            at = time.monotonic()
            listener.feed(data, at)
            if data and kept < _REPLAYED_BYTES:
                reads.append((data, at))
                kept += len(data)
    return _findings(port, baud, listener, reads, error)


def _findings(
    port: str, baud: int, listener: _Listener, reads: list[tuple[bytes, float]], error: str | None
) -> dict[str, Any]:
    decoder = listener.decoder
    header = decoder.columns.header
    # A header is missed if the board is not reset, so the proposal repeats it.
    has_columns = header is not None and _recurring(listener.surveys).keys() <= set(header.cells)
    columns = header.cells if header and has_columns else []
    surveys, shared = _separate(listener, reads, columns)
    channels = _recurring(surveys)
    if not channels and not error:
        why = "it printed no numbers" if listener.surveys else decoder.why_missing(baud)
        error = f"{port}: {why}" + ("" if why.endswith("?") else ".")
    start = b"".join(data for data, _ in reads)[:_SAMPLE_BYTES]
    lines = [line for line in start.splitlines() if line][:_LINES_SHOWN]
    return {
        "lines": [_shown(line[:200]) for line in lines],
        "counts": decoder.counts(),
        "dropped": {
            cause: {"count": decoder.dropped[cause], "why": why, "example": _shown(line)}
            for cause, (why, line) in decoder.examples.items()
        },
        "channels": {
            name: {"count": each.numbers, "min": each.low, "max": each.high, "unit": each.unit}
            for name, each in channels.items()
        },
        "shared": {
            key: [name for name in channels if split_name(name)[0] == key] for key in shared
        },
        "proposal": _proposal(port, baud, decoder.checked, columns, channels) if channels else None,
        "error": error,
    }


def _recurring(surveys: Mapping[str, _Survey]) -> dict[str, _Survey]:
    """Boot messages hold keys too, but only once."""
    least = 2 if any(survey.numbers > 2 for survey in surveys.values()) else 1
    return {name: survey for name, survey in surveys.items() if survey.numbers >= least}


def _separate(
    listener: _Listener, reads: list[tuple[bytes, float]], columns: Sequence[str]
) -> tuple[dict[str, _Survey], list[str]]:
    """Give each sensor a name of its own, and try each name on what the board printed.

    Returns:
        The surveys by name, and the keys that had to be split.
    """
    surveys: dict[str, _Survey] = {}
    shared: list[str] = []
    for picks in range(_MOST_PICKS + 1):
        names: list[str] = []
        for name, reader in listener.decoder.readers.items():
            choices = reader.choices(even_if_equal=True)
            survey = listener.surveys.get(name)
            if choices:
                names += choices
                shared += [] if picks else [name]
            elif survey and survey.unit and not reader.understands(survey.unit):
                units = [unit for unit in survey.units if 0 < len(unit.split()) <= 2]  # no prose
                names += [f"{name}{PICK}{fold(unit)}" for unit in units]
            elif survey:
                surveys[name] = survey
                names += reader.variants
        if not names:
            break
        listener = _Listener(names[:_MOST_CHANNELS], columns)
        for data, at in reads:
            listener.feed(data, at)
    # A number that picks a line is no measurement.
    phrases = [phrase for name in surveys for phrase in split_name(name)[1]]
    picking = {phrase.partition("=")[0] for phrase in phrases if "=" in phrase}
    surveys = {name: each for name, each in surveys.items() if split_name(name)[0] not in picking}
    return surveys, [key for key in shared if key not in picking]


def _shown(line: bytes) -> str:
    return strip_escapes(line).decode(errors="backslashreplace")


def _yaml(text: str) -> str:
    bare = re.fullmatch(r"(?!(?:null|true|false|yes|no|on|off)$)[A-Za-z_/][\w/.-]*", text)
    return text if bare else json.dumps(text, ensure_ascii=False)


def _proposal(
    port: str, baud: int, checked: bool, columns: Sequence[str], channels: dict[str, _Survey]
) -> str:
    lines = ["devices:", "  - kind: serial", f"    port: {_yaml(port)}", f"    baud: {baud}"]
    if checked:
        lines.append("    checksum: true")
    if columns:
        lines.append(f"    columns: [{', '.join(map(_yaml, columns))}]")
    lines.append("    channels:")
    for name, key in channels.items():
        settings = ["vital: PART.VITAL"]
        if key.longest_gap > 0.4:  # so that one lost line is borne
            settings.append(f"max_age: {math.ceil(2.5 * key.longest_gap)}")
        if key.sentinels:
            settings.append(f"invalid: {sorted(key.sentinels)}")
        lines.append(f"      {_yaml(name)}: {{{', '.join(settings)}}}")
    return "\n".join(lines)
