"""What the telemetry adds up to."""

import json
import os
from collections import Counter
from math import isfinite
from pathlib import Path
from typing import NamedTuple

from maxim.files.jsonl import read_lines
from maxim.guards import constants as c
from maxim.guards.records import GuardEvent, one_line
from maxim.guards.state import keep_newer
from maxim.guards.stores import telemetry_files
from maxim.home import guard_folder


class Stats(NamedTuple):
    """What the telemetry adds up to. `_asdict()` is plain JSON. A mean of nothing is None."""

    episodes: int  # each from leaving level 0 until the return to it
    recovered: int
    still_open: int  # 1 if the last has not ended
    mean_recovery_time: float | None  # seconds, over the episodes that recovered
    failed_recovery_rate: float | None  # among the episodes that have ended
    peak_level: int
    interventions: dict[str, int]  # hook advice and injections, by channel
    blocks: int
    orient_follow_rate: float | None  # the share of advice that an orient followed in time
    orients: int
    orient_spam: int  # those that came third or later in a chain, and so gave nothing
    triggers: dict[str, int]
    paralysis: int
    polls: int
    skipped_lines: int


def stats(folder: Path | None = None) -> Stats:
    """Add up `panic.jsonl` and its rotated files. Torn lines are skipped and counted.

    Raises:
        MaximError: They cannot be read, or come from a newer Maxim.
    """
    folder, tally = folder or guard_folder(), _Tally()
    for path in filter(os.path.isfile, telemetry_files(folder)):
        for _, line in read_lines(path):
            try:
                event = json.loads(line)
                keep_newer(event, path)
                tally.add(event)
            except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError):
                tally.counts["skipped"] += 1
    return tally.total()


class _Tally:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self._channels: Counter[str] = Counter()
        self._triggers: Counter[str] = Counter()
        self._recoveries: list[float] = []
        self._began: float | None = None
        self._peak = 0

    def add(self, event: GuardEvent) -> None:
        counts = self.counts
        match event["event"]:
            case "level":
                self._level(int(event["before"]), int(event["after"]), event)
            case "score":
                self._triggers.update([one_line(each["name"]) for each in event["triggers"]])
            case "intervention" | "injection":
                self._channels[one_line(event["channel"])] += 1
                counts["blocks"] += bool(event.get("block"))
            case "orient":
                counts["spam"] += event["chain"] >= len(c.ORIENT_DELTAS)
                counts["orient"] += 1
            case "follow_up":
                counts["followed"] += bool(event["oriented"])
                counts["follow_up"] += 1
            case "paralysis" | "poll" as name:
                counts[name] += 1

    def _level(self, before: int, after: int, event: GuardEvent) -> None:
        time = event["time"]
        if not isfinite(time):
            raise ValueError(time)
        self._peak = max(self._peak, after)
        if not before:
            self._began = time
            self.counts["episodes"] += 1
        elif not after and self._began is not None:
            if event["cause"] != "expired":
                self._recoveries.append(max(0.0, time - self._began))
            self._began = None

    def total(self) -> Stats:
        counts, recovered = self.counts, len(self._recoveries)
        still_open = int(self._began is not None)
        ended = counts["episodes"] - still_open
        return Stats(
            episodes=counts["episodes"],
            recovered=recovered,
            still_open=still_open,
            mean_recovery_time=_ratio(sum(self._recoveries), recovered),
            failed_recovery_rate=_ratio(ended - recovered, ended),
            peak_level=self._peak,
            interventions=dict(self._channels.most_common()),
            blocks=counts["blocks"],
            orient_follow_rate=_ratio(counts["followed"], counts["follow_up"]),
            orients=counts["orient"],
            orient_spam=counts["spam"],
            triggers=dict(self._triggers.most_common()),
            paralysis=counts["paralysis"],
            polls=counts["poll"],
            skipped_lines=counts["skipped"],
        )


def _ratio(part: float, whole: int) -> float | None:
    return part / whole if whole else None
