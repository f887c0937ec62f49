"""One world's lines from the guards, folded into what fits a page."""

from typing import NamedTuple

from maxim.recording.log_file import Line

MOST_NOTES = 40
MOST_TEXTS = 4
STALENESS = ("fresh", "degraded", "stale, depth 1", "stale, depth 2", "stale, depth 3")


class Note(NamedTuple):
    tick: int
    guard: str
    what: str
    why: str


def staleness_of(line: Line) -> int:
    """A FRESHNESS line's place in STALENESS."""
    depth = int(line["depth"])
    return STALENESS.index(f"stale, depth {depth}" if depth else line["freshness"])


class GuardNotes:
    """Changes of freshness and of level, and the start of each paralysis."""

    def __init__(self) -> None:
        self.notes: list[Note] = []
        self.count = 0
        self.advice: dict[str, int] = {}  # the first few texts, with the tick each was first given
        self._staleness = self._level = self._reads = 0
        self._noted_at = -1

    def take(self, tick: int, line: Line) -> None:
        match line["event"]:
            case "FRESHNESS" if (staleness := staleness_of(line)) != self._staleness:
                self._staleness = staleness
                why = (
                    f"load {int(line['load'])}, density {float(line['density']):.2f}, "
                    f"{float(line['age']):,.0f} s without an orient"
                )
                self._note(tick, "freshness", STALENESS[staleness], why if staleness else "orient")
            case "PANIC" if (level := int(line["level"])) != self._level:
                self._level = level
                causes = [f"{each['name']} {each['delta']:+g}" for each in line["triggers"]]
                why = f"score {float(line['score']):.0f}: {', '.join(causes) or 'no new signal'}"
                self._note(tick, "panic", f"level {level}", why.replace("_", " "))
            case "PARALYSIS":
                before, self._reads = self._reads, int(line["reads"])
                if self._reads != before + 1 or not before:
                    calls = ", ".join(dict.fromkeys(map(str, line["calls"])))
                    self._note(tick, "paralysis", f"{self._reads} reads in a row", calls)
            case "ADVICE":
                if self._noted_at == tick and len(self.advice) < MOST_TEXTS:
                    self.advice.setdefault(str(line["text"]), tick)

    def _note(self, tick: int, guard: str, what: str, why: str) -> None:
        self.count, self._noted_at = self.count + 1, tick
        if self.count <= MOST_NOTES:
            self.notes.append(Note(tick, guard, what, why))
