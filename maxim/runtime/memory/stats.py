"""What a run recalled and wrote, for its terminal, its JSON and its report."""

from collections.abc import Iterable
from dataclasses import dataclass, field

_NAMES_LISTED = 6


@dataclass(frozen=True)
class Recalled:
    decisions: int = 0
    injuries: dict[str, str] = field(default_factory=dict)  # the band, by part
    rejected_paths: list[str] = field(default_factory=list)  # tools
    learned_values: int = 0  # for a learner to start from
    wear: dict[str, float] = field(default_factory=dict)  # by vital, in its own unit
    unless_measured: list[str] = field(default_factory=list)  # vitals, until the run is over
    unfit: list[str] = field(default_factory=list)  # what is kept but not used, and why


@dataclass(frozen=True)
class Written:
    """An item that was rewritten as the run went on counts once."""

    episodes: int = 0
    injuries: int = 0
    rejected_paths: int = 0
    skills: int = 0
    wear: int = 0


@dataclass(frozen=True)
class MemoryUse:
    file: str
    recalled: Recalled
    written: Written | None = None  # None until the run is over, and after an error
    compacted: int | None = None  # the episodes folded on exit, if the store asks for that
    error: str | None = None  # why something was not written

    def recalled_sentence(self) -> str:
        recalled = self.recalled
        injuries = [f"{part} {band}" for part, band in recalled.injuries.items()]
        said = [
            _counted(recalled.decisions, "decision"),
            injuries and f"injuries ({_listed(injuries)})",
            recalled.rejected_paths and f"avoiding {_listed(recalled.rejected_paths)}",
            _counted(recalled.learned_values, "learned value"),
            recalled.wear and f"wear of {_listed(recalled.wear)}",
            recalled.unless_measured
            and f"wear of {_listed(recalled.unless_measured)}, unless measured",
        ]
        return f"Recalled from {self.file}: {'; '.join(map(str, filter(None, said))) or 'nothing'}."

    def unfit_sentence(self) -> str:
        """Empty if all fits."""
        unfit = self.recalled.unfit
        return f"Kept in {self.file}, but not used: {_listed(unfit, '; ')}." if unfit else ""

    def written_sentence(self) -> str:
        if not (written := self.written):
            return f"Not all of this run is in {self.file}."
        said = [
            _counted(written.episodes, "episode"),
            _counted(written.injuries, "band change"),
            _counted(written.rejected_paths, "rejected path"),
            _counted(written.skills, "skill"),
            written.wear and f"the wear of {_counted(written.wear, 'vital')}",
        ]
        what = ", ".join(map(str, filter(None, said))) or "nothing"
        folded = f" Compacted {_counted(self.compacted, 'episode')}." if self.compacted else ""
        return f"Written to {self.file}: {what}.{folded}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count > 1)}" if count else ""


def _listed(names: Iterable[str], separator: str = ", ") -> str:
    names = list(names)
    more = len(names) - _NAMES_LISTED
    return separator.join(names[:_NAMES_LISTED]) + (f" and {more:,} more" if more > 0 else "")
