"""The one core behind every channel: our own agents, MCP, hooks and the watcher.

    guards = Guards.in_folder()
    call = Call(tool, guards.settings.kind_of(tool, is_affordance), module, ok, summary)
    for text in guards.record(call, session_id, channel="mcp").advice: ...

No method of `Guards` raises. On any trouble it answers as if all were calm, and sets `problem`.
"""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from maxim.guards import advice
from maxim.guards import constants as c
from maxim.guards.panic import Update
from maxim.guards.records import Call, Event, Status, Trigger, Verdict, one_line
from maxim.guards.settings import Settings, load_settings
from maxim.guards.state import State
from maxim.guards.stores import FolderStore, InProcessStore
from maxim.home import guard_folder

Clock = Callable[[], float]
T = TypeVar("T")


class Guards:
    """Make one with `in_memory` or `in_folder`. A channel is "agent", "mcp", "hook" or the like."""

    def __init__(self, settings: Settings | None, clock: Clock, folder: Path | None) -> None:
        self.folder = folder
        self.problem: str | None = None  # why the guards last failed open
        self._settings, self._clock = settings, clock
        self._memory = InProcessStore(self._safely(clock, 0.0))
        self._store = FolderStore(folder) if folder else self._memory

    @classmethod
    def in_memory(cls, settings: Settings, clock: Clock) -> "Guards":
        """For one simulated world on one thread. No files; the events are only returned.

        `copy.deepcopy` works, and copies the clock too unless that is a plain function.
        """
        return cls(settings, clock, None)

    @classmethod
    def in_folder(
        cls, folder: Path | None = None, clock: Clock = time.time, settings: Settings | None = None
    ) -> "Guards":
        """Shared by the processes that use this `.maxim` folder, by default `guard_folder()`.

        Unless `settings` are given, every call reads them anew, so that a new mode reaches a
        running server. In mode `off`, freshness is kept in this process alone. A call can wait
        `LOCK_TIMEOUT` for each of its two locks, so keep it off a real-time thread.
        """
        return cls(settings, clock, folder or guard_folder())

    @property
    def settings(self) -> Settings:
        return self._settings or load_settings(self.folder)

    def record(
        self,
        call: Call,
        session_id: str = "",
        *,
        channel: str,
        score: bool = True,
        paralysis: bool = True,
        told: bool = False,
    ) -> Verdict:
        """Counts a call that has ended. One of kind "orient" is an `orient()`.

        `score` feeds freshness and panic, and `paralysis` the session's count: turn off what
        another channel counts already. With `told`, another has given the checklist for this call.
        Panic advice comes from level 2, but never for the channel "hook", which has `check`.
        """
        reads = panic = Verdict()
        if paralysis:
            reads = self._safely(lambda: self._count(call, session_id, channel, told), Verdict())
        if score:
            panic = self._update(lambda update: update.call(_tidy(call), channel))
        return Verdict(reads.advice + panic.advice, reads.events + panic.events, panic.level)

    def check(self, tool: str, *, blockable: bool = True) -> Verdict:
        """Before a call: advice if the level and its cooldown allow, and perhaps a block.

        It never adds to the score. `orient` gets no advice; it, `wait`, `report_blocked` and
        stopping tools are never blocked. Pass `blockable=False` for what the name does not
        show, such as a shell command that runs `maxim panic orient`.
        """
        return self._update(lambda update: update.check(tool, blockable))

    def orient(self, channel: str = "cli") -> Verdict:
        """Resets freshness and lowers the score."""
        return self._update(lambda update: update.orient(channel))

    def signal(self, name: str, delta: float, evidence: str) -> Verdict:
        """Adds an outside signal, such as `guards.signal(*signals.retry_burst(...))`."""
        if self.settings.mode == c.OFF:
            return Verdict()
        return self._update(lambda update: update.signal(Trigger(name, delta, one_line(evidence))))

    def note(self, event: str, **details: Any) -> None:
        """Writes a line of telemetry, such as the watcher's "poll", unless the mode is `off`."""
        self._safely(lambda: self._log({"event": event, "time": self._clock(), **details}), None)

    def status(self) -> Status:
        """Freshness, score and level as of now, with decay. It writes nothing."""

        def read() -> Status:
            settings = self.settings
            state = self._home(settings).read(self._clock())
            return Update(state, settings, self._clock()).status()

        return self._safely(read, Status(self.settings.mode))

    def _count(self, call: Call, session_id: str, channel: str, told: bool) -> Verdict:
        settings = self.settings
        if not settings.paralysis or call.kind not in ("read", "action"):
            return Verdict()
        streak = self._store.count(session_id, call)
        if told or streak.reads < settings.paralysis_after:
            return Verdict()
        details = {"channel": channel, "reads": streak.reads, "calls": list(streak.calls)}
        self._log(event := {"event": "paralysis", "time": self._clock(), **details})
        return Verdict((advice.paralysis(streak),), (event,))

    def _update(self, act: Callable[[Update], Verdict]) -> Verdict:
        settings = self.settings

        def change(state: State) -> tuple[Verdict, bool]:
            # The clock is read after the state, or another writer would seem to be in the future.
            update = Update(state, settings, self._clock())
            return act(update), update.worth_keeping

        return self._safely(lambda: self._home(settings).update(change, self._clock()), Verdict())

    def _home(self, settings: Settings) -> InProcessStore | FolderStore:
        return self._memory if settings.mode == c.OFF else self._store

    def _log(self, event: Event) -> None:
        self._home(self.settings).log([event])

    def _safely(self, work: Callable[[], T], calm: T) -> T:
        try:
            return work()
        except Exception as error:  # a guard must never be what stops the agent
            self.problem = str(error) or type(error).__name__
            return calm


def _tidy(call: Call) -> Call:
    """Keeps the state small, and of the types that it is read back as."""
    module = None if call.module is None else one_line(call.module)
    return Call(one_line(call.tool), call.kind, module, bool(call.ok))
