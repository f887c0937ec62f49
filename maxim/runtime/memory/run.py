"""One run's memory: recalled before anything connects, and written as the run goes."""

import logging
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Self

from maxim.agents.base import Agent
from maxim.agents.learner import Learner
from maxim.body.bands import EDGE_TOLERANCE
from maxim.errors import MaximError
from maxim.loop.engine import Engine
from maxim.loop.records import Step
from maxim.memory.items import EPISODIC, INJURY, PROCEDURAL, REJECTED_PATH, SEMANTIC, MemoryItem
from maxim.memory.store import MemoryStore
from maxim.memory.writer import MemoryWriter
from maxim.runtime.memory.avoidance import Avoidances
from maxim.runtime.memory.episodes import WorkedCalls, episode
from maxim.runtime.memory.index import ROBOT, SIMULATION, MemoryIndex
from maxim.runtime.memory.injuries import Injuries
from maxim.runtime.memory.replacement import replacement
from maxim.runtime.memory.stats import MemoryUse, Recalled, Written
from maxim.runtime.memory.summary import RECENT_CALLS, summarise
from maxim.runtime.memory.values import LearnedValues
from maxim.runtime.memory.wear import WEAR, WearMemory

CHECKPOINT_SECONDS = 1.0

log = logging.getLogger(__name__)


class RunMemory:
    """Connects a run to a store. Making one reads it, and puts remembered wear on the body."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        engine: Engine,
        *,
        hardware: bool,
        replaced: Sequence[str] = (),
    ) -> None:
        worlds = engine.draws.worlds
        if worlds != 1:
            raise MaximError(
                f"--memory is for one world, and this run has {worlds:,}. Add --worlds 1."
            )
        self._path, self._engine = Path(path).absolute(), engine
        self.is_of_hardware = hardware
        model, realm = engine.model, ROBOT if hardware else SIMULATION
        new_parts = [model.part(name) for name in dict.fromkeys(replaced)]
        with MemoryStore.open(Path(path)) as store:
            if new_parts:
                before = MemoryIndex(store.active(load_bearing=True), model, realm)
                store.add(item for part in new_parts for item in replacement(before, part))
            kept, totals = store.active(load_bearing=True), store.totals()
            recent = store.active(EPISODIC, load_bearing=False, limit=RECENT_CALLS)
        self._shelf = shelf = MemoryIndex(kept, model, realm)
        self._wear = WearMemory(shelf, engine)
        self._injuries = Injuries(shelf, engine.state.thresholds.disable - EDGE_TOLERANCE)
        self._worked = WorkedCalls(shelf, engine.table)
        self._values = LearnedValues(shelf)
        self._avoidances = Avoidances(shelf)
        self.summary = summarise(shelf, self._worked.recalled, totals, recent)
        self.use = MemoryUse(os.fspath(path), self._recalled())
        unfit = self.use.unfit_sentence()
        if unfit:
            log.warning("%s", unfit)
        self._learner: Learner | None = None
        self._latest: dict[str, MemoryItem] = {}  # by key
        self._episodes = self._band_changes = 0
        self._fault: str | None = None

    def _recalled(self) -> Recalled:
        return Recalled(
            decisions=sum(item.kind == SEMANTIC for item in self._shelf.items),
            injuries=self._injuries.recalled,
            rejected_paths=self._avoidances.recalled,
            learned_values=self._values.recalled,
            wear=dict(self._wear.recalled),
            unless_measured=list(self._wear.unless_measured),
            unfit=[f"{name} ({cause})" for name, cause in sorted(self._shelf.unfit.items())],
        )

    @contextmanager
    def keeping(
        self, agent: Agent | None, *, moving: bool = True, clean: Callable[[], bool] = lambda: True
    ) -> Iterator[Self]:
        """Around the run, as its observer. A failure to write is left in `use`, never raised.

        Unless the body is `moving` every call is refused, so what a learner concludes is not kept.
        """
        if agent:
            agent.remind(self.summary)
        learner = agent.learner() if agent else None
        if learner:
            self._values.teach(learner)
            self._learner = learner if moving else None
        self._writer = MemoryWriter(self._path)
        self._due = time.monotonic() + CHECKPOINT_SECONDS
        try:
            yield self
        except BaseException:
            self._close()
            if self.use.error:  # there will be no result to say so
                log.warning("%s", self.use.error)
            raise
        self._close()
        if clean() and not self.use.error:
            self._compact_if_asked()

    def observe(self, step: Step) -> None:
        self._put(self._news(step))

    def _news(self, step: Step) -> Iterator[MemoryItem]:
        table = step.percepts.table
        for ended in step.ended:
            for position, tool in enumerate(ended.tools.tolist()):
                if tool != table.wait:
                    result = ended.result(position)
                    self._worked.take(result)
                    self._avoidances.take(result)
                    yield episode(result, int(ended.made_at[position]), table, self._shelf.realm)
        yield from self._injuries.observe(step)
        if self._learner:
            self._values.observe(step, self._learner)
        # A checkpoint holds all that changed since the last, so putting one off loses nothing.
        now = time.monotonic()
        if now >= self._due and not self._writer.is_behind:
            self._due = now + CHECKPOINT_SECONDS
            yield from self._checkpoint(last=False)

    def _checkpoint(self, *, last: bool) -> Iterator[MemoryItem]:
        yield from self._wear.changes(last=last)
        if self._learner:
            yield from self._values.changes(self._learner, last=last)
        yield from self._avoidances.changes(self._learner)
        yield from self._worked.changes()

    def _put(self, items: Iterable[MemoryItem]) -> None:
        try:
            for item in items:
                self._writer.put(item)
                self._episodes += item.outcome is not None
                self._band_changes += INJURY in item.tags
                if item.key:
                    self._latest[item.key] = item
        except Exception as error:  # remembering is never worth stopping a robot for
            self._fault = f"{self.use.file}: something was not remembered: {error!r}"

    def _close(self) -> None:
        if self._engine.tick:
            self._put(self._injuries.finish())
            self._put(self._checkpoint(last=True))
        error = self._writer.close().problem or self._fault
        latest = self._latest.values()
        wear = sum(map(WEAR.holds, latest))
        written = Written(
            episodes=self._episodes,
            injuries=self._band_changes,
            rejected_paths=sum(REJECTED_PATH in item.tags for item in latest),
            skills=sum(item.kind == PROCEDURAL for item in latest) - wear,
            wear=wear,
        )
        self._wear.settle()
        self.use = MemoryUse(
            self.use.file, self._recalled(), None if error else written, error=error
        )

    def _compact_if_asked(self) -> None:
        try:
            with MemoryStore.open(self._path, create=False) as store:
                if store.compacts_on_exit:
                    self.use = replace(self.use, compacted=store.compact().folded)
        except MaximError as error:
            log.warning("the memory was written, but not compacted: %s", error)
