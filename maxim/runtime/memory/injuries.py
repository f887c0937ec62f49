"""An episode when a part changes band.

A change for the worse is written at once. One for the better must last first, and twice as long
each time, so that a band that flickers leaves a handful of items however long the run is.
"""

from collections.abc import Iterator
from typing import Literal

from maxim.body.bands import DISABLED, HEALTHY, Status
from maxim.loop.records import Step
from maxim.memory.items import EPISODIC, INJURY, MemoryItem
from maxim.runtime.memory.index import Facts, MemoryIndex, Topic

_FIRST_HOLD, _LONGEST_HOLD = 0.1, 600.0  # seconds


class Injury(Facts):
    band: Literal["disabled", "weakened", "strained", "healthy"]
    integrity: float | None = None
    tick: int | None = None


INJURIES = Topic("injury", EPISODIC, INJURY, Injury)
_WORDS = {
    "disabled": "did not respond",
    "weakened": "felt weakened, prone to failing",
    "strained": "felt strained",
    "healthy": "felt fine again",
}


def _band(injury: Injury) -> int:
    return int(Status[injury.band.upper()])


class Injuries:
    def __init__(self, shelf: MemoryIndex, disable_below: float) -> None:
        self._shelf = shelf
        self._disable_below = disable_below
        self._written = [HEALTHY] * len(shelf.parts)
        self._holds = [_FIRST_HOLD] * len(shelf.parts)
        self._better: dict[int, tuple[Injury, float]] = {}  # by part, and since when
        self._seen: object = None
        self.recalled: dict[str, str] = {}
        for item, injury in shelf.read(INJURIES, shelf.parts):
            self._written[shelf.parts[item.subject].index] = _band(injury)
            if injury.band != "healthy":
                self.recalled[item.subject] = injury.band

    def observe(self, step: Step) -> Iterator[MemoryItem]:
        now, sensed = step.percepts.time, step.sensed
        masks = (sensed.bands, sensed.unsensed, sensed.faulted)
        if (seen := [mask is not None and mask.tobytes() for mask in masks]) != self._seen:
            self._seen = seen
            for part, written in enumerate(self._written):
                injury = self._felt(step, part)
                if injury is None or _band(injury) == written:
                    self._better.pop(part, None)
                elif _band(injury) < written:
                    yield self._write(part, injury)
                elif part not in self._better or self._better[part][0].band != injury.band:
                    self._better[part] = injury, now
        for part, (injury, since) in list(self._better.items()):
            if now - since >= self._holds[part]:
                self._holds[part] = min(2 * self._holds[part], _LONGEST_HOLD)
                yield self._write(part, injury)

    def finish(self) -> Iterator[MemoryItem]:
        for part, (injury, _) in list(self._better.items()):
            yield self._write(part, injury)

    def _felt(self, step: Step, part: int) -> Injury | None:
        """None while it is not known: a lost reading is no injury."""
        sensed = step.sensed
        band, integrity = int(sensed.bands[part, 0]), float(sensed.integrity[part, 0])
        if not sensed.is_faulted(part, 0):
            if sensed.unsensed is not None and sensed.unsensed[part, 0]:
                return None
            if band == DISABLED != self._written[part] and integrity >= self._disable_below:
                return None  # only the margin holds it there, since a reading was lost
        facts = {"band": Status(band).name.lower(), "integrity": integrity, "tick": step.tick}
        return Injury.model_validate(facts)

    def _write(self, part: int, injury: Injury) -> MemoryItem:
        self._written[part] = _band(injury)
        self._better.pop(part, None)
        path = self._shelf.model.parts[part].path
        return self._shelf.item(INJURIES, path, f"{path} {_WORDS[injury.band]}.", injury)
