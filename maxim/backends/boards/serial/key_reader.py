"""One channel's readings, out of all the fields that have its key."""

import math
from typing import NamedTuple

from maxim.backends.boards.serial.fields import LineField, ParsedLine, Quantity, fold
from maxim.backends.boards.serial.marks import (
    ALL_NAMES,
    HEADING,
    HINT,
    PICK,
    PLACE,
    Mark,
    Marks,
    plain,
    with_all_names,
)
from maxim.backends.boards.serial.sources import SourceTracker
from maxim.backends.boards.units import (
    UNJUDGED,
    Calibration,
    is_unit,
    same_dimension,
    unit_name,
)

_UNIT = "unit"
_MOST_SLOTS = 32
_CHOICES_SHOWN = 6
# A line with no title differs from one with a title, whereas one with no id says nothing.
_OPTIONAL_SLOTS = {
    f"{slot}{number}"
    for slot in ("tag", "title", "lead", "remark", "word", "note")
    for number in ("", " number")
} | {"level", "columns", "order", "neighbour"}


class BoardSample(NamedTuple):
    """One reading of a channel."""

    value: float | None  # None if the board printed something else
    at: float
    unit: str = ""
    cause: str = ""  # why it cannot be used
    is_doubt: bool = False  # the cause is no false reading, and holds for earlier readings too


def split_name(name: str) -> tuple[str, list[str]]:
    """A channel's key, and the phrases that pick its lines, as in "temp @ probe=1"."""
    key, *picks = fold(name).split(PICK)
    return key, picks


class KeyReader:
    """Picks a channel's lines, and withholds its value when the lines leave it in doubt.

    Attributes:
        skipped: Why the last field with its key gave no reading, or "".
        is_steady: A line like the last one would be read as it stands.
        has_read: It has given a reading, usable or not.
        variants: Names for what else has its key, such as the same value in another unit.
        has_other_unit: It skipped the last field for its unit.
        repeats: Readings that a template has since taken for it, ending in `last_value`.
        clock: When its key last came, by the `LineHistory`.
    """

    def __init__(self, name: str, calibration: Calibration) -> None:
        self.name = name
        self.key, self.picks = split_name(name)
        self.skipped = ""
        self.is_steady = False
        self.has_read = False
        self.variants: list[str] = []
        self._taken = 0
        self.clock = 0
        self.has_other_unit = False
        self._calibration = calibration
        self._trackers: dict[str, SourceTracker] = {}
        self._last_slots: list[str] = []
        self._readings = 0
        self._plain_readings = 0
        self._has_embedded = False
        self.last_value: float | None = None
        self.repeats = 0
        self._has_place = True
        self._best_fit = math.inf
        self._unit: str | None = None  # the one that it keeps to, by name
        self._unit_readings = 0
        self._other_unit: str | None = None  # that of the last reading, if it was another
        self._offered: dict[str, None] = {}  # phrases on the lines that it did not pick

    def preview(self, field: LineField, marks: Marks) -> None:
        """Learn from a line whose start may have been missed, and so gives no reading."""
        self._catch_up()
        if not self.picks:
            self._observe(marks, field.quantity.value)

    def take(
        self, field: LineField, line: ParsedLine, marks: Marks, at: float, is_joined: bool
    ) -> BoardSample | None:
        """The reading in a field, or None if the last one stands.

        Args:
            field: A field of `line` that has this reader's key.
            line: The whole line.
            marks: The marks on the field.
            at: When the line began.
            is_joined: The board was already printing when it was first heard.
        """
        self.is_steady = self.has_other_unit = False
        self._catch_up()
        quantity = self._pick(field, line, marks)
        if quantity is None or self._gives_way(field, marks):
            return None
        value, unit = quantity.value, quantity.unit
        if value is not None and not self._suits(unit):
            return self._unsuited(quantity, at)
        if value is not None:
            marks = marks | {_UNIT: Mark(HINT, unit_name(unit) or f"no {_UNIT}")}
        # A heading may have been missed, or the line in the unit that the scale is meant for.
        is_rescaled = bool(unit) and self._calibration.is_given
        may_lack_heading = is_joined and not self._readings and not self.picks
        is_early = may_lack_heading or (is_rescaled and not self._taken)
        self._taken += 1
        objectors = self._observe(marks, value)
        if objectors or is_early:
            return self._withhold(objectors, quantity, at)
        if value is None:
            return BoardSample(None, at, cause=f"the board sent {quantity.text[:40]!r}")
        if not self._keeps_unit(unit):
            self._skip_unit()
            return None
        self.skipped = ""
        self.is_steady = not self.picks and not field.other_scales and self._readings > 2
        return BoardSample(value, at, unit)

    def _catch_up(self) -> None:
        if not self.repeats:
            return
        for slot in self._last_slots:
            self._trackers[slot].repeat(self.repeats, self.last_value)
        self._readings += self.repeats
        self.repeats = 0

    def _pick(self, field: LineField, line: ParsedLine, marks: Marks) -> Quantity | None:
        """The field's quantity in the unit that suits best, if its line is one of those picked."""
        quantities = [field.quantity, *field.other_scales]
        for pick in self.picks if field.key != self.name else ():
            in_that_unit = [each for each in quantities if _names_unit(pick, each.unit)]
            if in_that_unit:
                quantities = in_that_unit
            elif not _has_phrase(pick, line, marks):
                self._note_offer(marks, field.quantity.unit)
                return None
        best = quantities[0]
        if len(quantities) > 1:
            self._add_variants([unit_name(each.unit) for each in quantities[1:]])
            best = min(quantities, key=lambda each: self._calibration.misfit(each.unit))
        if field.unit_is_guess and not same_dimension(best.unit, self._calibration.unit):
            return Quantity(best.text)
        return best

    def _add_variants(self, phrases: list[str]) -> None:
        for name in (f"{self.name}{PICK}{phrase}" for phrase in phrases):
            if name not in self.variants and len(self.variants) < _MOST_SLOTS:
                self.variants.append(name)

    def _note_offer(self, marks: Marks, unit: str) -> None:
        phrases = [mark.phrase for mark in marks.values() if mark.kind is not HINT]
        phrases = phrases or [unit_name(unit), *(mark.phrase for mark in marks.values())]
        if len(self._offered) < _CHOICES_SHOWN:
            self._offered |= dict.fromkeys(filter(None, phrases))
        offered = ", ".join(f'"{phrase}"' for phrase in self._offered)
        wanted = PICK.join(self.picks)
        self.skipped = f'no line of "{self.key}" has "{wanted}"; others have {offered or "nothing"}'

    def _gives_way(self, field: LineField, marks: Marks) -> bool:
        """A key that the board prints plainly means those lines, and no mention in a message."""
        if field.is_embedded and self._plain_readings > 1:
            self.skipped = f'"{self.key}" has only come inside other messages'
            self._add_variants(
                [marks[slot].phrase for slot in ("title", "tag") if slot in marks][:1]
            )
            return True
        self._has_embedded |= field.is_embedded
        if field.is_embedded or any(mark.kind is not HINT for mark in marks.values()):
            return False
        self._plain_readings += 1
        if self._plain_readings == 2 and self._has_embedded:
            self._trackers, self._last_slots = {}, []
            self._readings, self._unit = 0, None
        return False

    def understands(self, unit: str) -> bool:
        """Whether words after a number are a known unit, the vital's, or one that was picked."""
        named = [self._calibration.unit, *self.picks]
        return is_unit(unit) or unit_name(unit) in map(unit_name, named)

    def _suits(self, unit: str) -> bool:
        """Whether a unit is understood, and no other one that the key has had suits better."""
        if not unit:
            return True
        if not self.understands(unit):
            return False
        misfit = self._calibration.misfit(unit)
        if misfit == UNJUDGED:
            return True
        if misfit < self._best_fit < math.inf:
            self._trackers, self._last_slots, self._unit = {}, [], None
        self._best_fit = min(self._best_fit, misfit)
        return misfit == self._best_fit < math.inf

    def _unsuited(self, quantity: Quantity, at: float) -> BoardSample | None:
        text, unit = quantity
        if self._best_fit < math.inf or self._unit is not None:
            self._skip_unit()
            return None
        if is_unit(unit):
            cause = (
                f"the board sent {unit}, but the vital is in {self._calibration.unit}. Set a scale"
            )
        else:
            cure = f'If that is its unit, name the channel "{self.name}{PICK}{fold(unit[:40])}"'
            cause = f"the board sent {f'{text} {unit}'[:40]!r}. {cure}"
        return BoardSample(quantity.value, at, unit, cause)

    def _keeps_unit(self, unit: str) -> bool:
        """0.4 A is not 400 mA, and "2" may be "23.5 C" cut short."""
        name = unit_name(unit)
        was_a_one_off = self._unit_readings == 1 and name == self._other_unit
        if self._unit is None or was_a_one_off:
            self._unit, self._unit_readings = name, 0
        is_same = name == self._unit
        self._unit_readings += is_same
        self._other_unit = None if is_same else name
        return is_same

    def _skip_unit(self) -> None:
        self.has_other_unit = True
        self.skipped = f'the unit of "{self.key}" changed. Print one unit'

    def _observe(self, marks: Marks, value: float | None) -> list[SourceTracker]:
        """Show a reading to the tracker of each slot, and return those that object to it."""
        trackers = self._trackers
        marks = with_all_names(marks)
        self._has_place &= PLACE in marks
        for slot, mark in marks.items():
            if slot not in trackers and len(trackers) < _MOST_SLOTS:
                self._open_slot(slot, mark)
        objectors = []
        self._last_slots = []
        for slot, tracker in list(trackers.items()):
            found = marks.get(slot)
            has_lapsed = (slot == PLACE and not self._has_place) or (slot == HEADING and not found)
            if has_lapsed and not tracker.is_shared:
                del trackers[slot]
                continue
            may_use = not tracker.is_shared
            if found or slot in _OPTIONAL_SLOTS:
                may_use = tracker.observe(found.phrase if found else f"no {slot}", value)
                self._last_slots.append(slot)
            if not may_use:
                objectors.append(tracker)
        self._readings += 1
        self.last_value = value
        return objectors

    def _open_slot(self, slot: str, mark: Mark) -> None:
        tracker = self._trackers[slot] = SourceTracker(mark.kind)
        if self._readings and slot in _OPTIONAL_SLOTS:
            tracker.observe(f"no {slot}", self.last_value)
            if self._readings > 1:
                tracker.repeat(self._readings - 1, self.last_value)
        elif self._readings > 1:
            tracker.is_settled = True

    def _withhold(
        self, objectors: list[SourceTracker], quantity: Quantity, at: float
    ) -> BoardSample | None:
        self.skipped = self.doubt() or f'waiting to see if one sensor prints "{self.key}", or more'
        if objectors and all(each.is_settled and not each.is_shared for each in objectors):
            return None
        return BoardSample(quantity.value, at, quantity.unit, self.skipped, is_doubt=True)

    def choices(self, even_if_equal: bool = False) -> list[str]:
        """Channel names that tell apart the sensors that seem to share the key, if any do.

        Args:
            even_if_equal: Count sensors that their lines name, though their values agree so far.
        """

        def is_split(tracker: SourceTracker) -> bool:
            takes_turns = tracker.returns > 2 or not tracker.is_settled
            is_named = even_if_equal and tracker.kind.first_round > 0 and tracker.evidence == 0
            is_suspect = takes_turns and (is_named or tracker.evidence > 0)
            return len(tracker.phrases) > 1 and (tracker.is_shared or is_suspect)

        split = [(slot, tracker) for slot, tracker in self._trackers.items() if is_split(tracker)]
        if not split:
            return []
        _, best = max(split, key=_preference)
        return [f"{self.name}{PICK}{phrase}" for phrase in best.phrases]

    def doubt(self) -> str:
        """Why its value cannot be told from another sensor's, or ""."""
        choices = [f'"{choice}"' for choice in self.choices()]
        if not choices:
            return ""
        shown = ", ".join(choices[:_CHOICES_SHOWN]) + (", …" if choices[_CHOICES_SHOWN:] else "")
        return f'more than one sensor prints "{self.name}". Name the channel one of: {shown}'


def _preference(item: tuple[str, SourceTracker]) -> tuple[int, int, int]:
    """A line's place is the last resort, since a lost line shifts it."""
    slot, tracker = item
    return (
        tracker.kind.weight,
        tracker.kind.first_round,
        {_UNIT: 1, "order": -1, ALL_NAMES: -1, "neighbour": -1, PLACE: -2}.get(slot, 0),
    )


def _names_unit(pick: str, unit: str) -> bool:
    if not unit:
        return pick == f"no {_UNIT}"
    return unit_name(pick) == unit_name(unit)


def _has_phrase(pick: str, line: ParsedLine, marks: Marks) -> bool:
    wanted = plain(pick)
    if any(plain(mark.phrase) == wanted for mark in marks.values()):
        return True
    keys = [field.key for field in line.fields]
    for field in line.fields:
        if plain(f"{field.key} {field.quantity.text}") == wanted and keys.count(field.key) == 1:
            return True
    slot = pick.removeprefix("no ")
    return slot in _OPTIONAL_SLOTS and pick != slot and slot not in marks
