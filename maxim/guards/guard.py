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
from maxim.guards.panic import PanicUpdate
from maxim.guards.records import Call, GuardEvent, GuardStatus, GuardVerdict, Trigger, one_line
from maxim.guards.settings import Settings, load_settings
from maxim.guards.state import PanicState
from maxim.guards.stores import FolderStore, InProcessStore
from maxim.home import guard_folder

Clock = Callable[[], float]
T = TypeVar("T")


class Guards:
    """The paralysis and panic guards of one agent or one workspace.

    Make one with `in_process` or `in_folder`. A channel is "agent", "mcp", "hook" or the like.

    Attributes:
        folder: The workspace's `.maxim` folder, or None if nothing is shared.
        problem: Why the guards last failed open, or None.
    """

    def __init__(self, settings: Settings | None, clock: Clock, folder: Path | None) -> None:
        self.folder = folder
        self.problem: str | None = None  # why the guards last failed open
        self._settings, self._clock = settings, clock
        self._in_process = InProcessStore(self._safely(clock, 0.0))
        self._store = FolderStore(folder) if folder else self._in_process

    @classmethod
    def in_process(cls, settings: Settings, clock: Clock) -> "Guards":
        """Guards for one simulated world on one thread. They write no file, and only return events.

        `clock` gives seconds. `copy.deepcopy` works, and copies the clock too unless that is a
        plain function.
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
    ) -> GuardVerdict:
        """Count a call that has ended. One of kind "orient" is an `orient()`.

        Args:
            call: The call.
            session_id: Whose run of read-only calls it belongs to.
            channel: Where it was made.
            score: Whether it feeds freshness and panic. False if another channel counts it.
            paralysis: Whether it feeds the session's count. False if another channel counts it.
            told: Another channel has given the checklist for this call.

        Returns:
            Any advice. That of panic comes from level 2, but never for the channel "hook", which
            has `check`.
        """
        reads = panic = GuardVerdict()
        if paralysis:
            reads = self._safely(
                lambda: self._count(call, session_id, channel, told), GuardVerdict()
            )
        if score:
            panic = self._update(lambda update: update.call(_normalised(call), channel))
        return GuardVerdict(reads.advice + panic.advice, reads.events + panic.events, panic.level)

    def check(self, tool: str, *, blockable: bool = True) -> GuardVerdict:
        """Judge a call before it is made. It never adds to the score.

        Args:
            tool: Its name. `orient` gets no advice; it, `wait`, `report_blocked` and stopping
                tools are never blocked.
            blockable: False for what the name does not show, such as a shell command that runs
                `maxim panic orient`.

        Returns:
            Advice if the level and its cooldown allow, and perhaps a block.
        """
        return self._update(lambda update: update.check(tool, blockable))

    def orient(self, channel: str = "cli") -> GuardVerdict:
        """Resets freshness and lowers the score."""
        return self._update(lambda update: update.orient(channel))

    def signal(self, name: str, delta: float, evidence: str) -> GuardVerdict:
        """Adds an outside signal, such as `guards.signal(*signals.retry_burst(...))`."""
        if self.settings.mode == c.OFF:
            return GuardVerdict()
        return self._update(lambda update: update.signal(Trigger(name, delta, one_line(evidence))))

    def note(self, event: str, **details: Any) -> None:
        """Writes a line of telemetry, such as the watcher's "poll", unless the mode is `off`."""
        self._safely(lambda: self._log({"event": event, "time": self._clock(), **details}), None)

    def status(self) -> GuardStatus:
        """Freshness, score and level as of now, with decay. It writes nothing."""

        def read() -> GuardStatus:
            settings = self.settings
            state = self._store_for(settings).read(self._clock())
            return PanicUpdate(state, settings, self._clock()).status()

        return self._safely(read, GuardStatus(self.settings.mode))

    def _count(self, call: Call, session_id: str, channel: str, told: bool) -> GuardVerdict:
        settings = self.settings
        if not settings.paralysis or call.kind not in ("read", "action"):
            return GuardVerdict()
        streak = self._store.count(session_id, call)
        if told or streak.reads < settings.paralysis_after:
            return GuardVerdict()
        details = {"channel": channel, "reads": streak.reads, "calls": list(streak.calls)}
        event = {"event": "paralysis", "time": self._clock(), **details}
        self._log(event)
        return GuardVerdict((advice.paralysis(streak),), (event,))

    def _update(self, act: Callable[[PanicUpdate], GuardVerdict]) -> GuardVerdict:
        settings = self.settings

        def change(state: PanicState) -> tuple[GuardVerdict, bool]:
            # The clock is read after the state, or another writer would seem to be in the future.
            update = PanicUpdate(state, settings, self._clock())
            return act(update), update.worth_keeping

        return self._safely(
            lambda: self._store_for(settings).update(change, self._clock()), GuardVerdict()
        )

    def _store_for(self, settings: Settings) -> InProcessStore | FolderStore:
        return self._in_process if settings.mode == c.OFF else self._store

    def _log(self, event: GuardEvent) -> None:
        self._store_for(self.settings).log([event])

    def _safely(self, work: Callable[[], T], calm: T) -> T:
        try:
            return work()
        except Exception as error:  # a guard must never be what stops the agent
            self.problem = str(error) or type(error).__name__
            return calm


def _normalised(call: Call) -> Call:
    """Keeps the state small, and of the types that it is read back as."""
    module = None if call.module is None else one_line(call.module)
    return Call(one_line(call.tool), call.kind, module, bool(call.ok))
