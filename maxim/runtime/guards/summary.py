"""What the guards saw in a run."""

from dataclasses import dataclass

from maxim.guards.constants import OFF


@dataclass(frozen=True)
class GuardSummary:
    """Over the worlds that were guarded."""

    mode: str
    worlds: int
    freshness: dict[str, int]  # how many worlds ended fresh, degraded and stale
    paralysis: int | None  # checklists; None if that guard is turned off
    advised: int  # calls after which the agent was given advice, by either guard
    peak_level: int | None  # this and the rest are None in mode `off`
    peak_score: float | None
    worlds_by_level: list[int] | None  # how many had 0, 1, 2, 3 and 4 as their highest

    def sentence(self) -> str:
        ends = [
            f"{name} in {count:,}" if self.worlds > 1 else name
            for name, count in self.freshness.items()
            if count
        ]
        among = f" of {self.worlds:,} guarded worlds" if self.worlds > 1 else ""
        said = [f"the agent's picture ended {', '.join(ends)}{among}"]
        if self.paralysis:
            said.append(f"paralysis at {self.paralysis:,} call{'s' * (self.paralysis > 1)}")
        elif self.paralysis is not None:
            said.append("no paralysis")
        if self.peak_level:
            said.append(f"panic reached level {self.peak_level}")
        elif self.mode != OFF:
            said.append("no panic")
        return "; ".join(said) + "."
