"""One thread-safe face on a body that runs in real time, whether simulated or a rig."""

import logging
import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any

from maxim.body.names import ORIENT
from maxim.errors import MaximError, closest
from maxim.files.document import Document
from maxim.library import find_file, library_files
from maxim.loop.guarding.live import Advice
from maxim.loop.records import Observer, Request, Step
from maxim.rigs.loading import load_rig
from maxim.rigs.realtime import BY_OPERATOR
from maxim.rigs.session import Session
from maxim.rigs.staged import StagedSession, uneventful, without_agent
from maxim.scenarios.result import RunResult
from maxim.scenarios.schema import ScenarioSpec
from maxim.tools.offer import Offer
from maxim.tools.result import ToolResult
from maxim.tools.table import feeling

# A name such as reachy2 means the rig, as it does to `maxim drive`; bodies/reachy2 is the body.
_SHELVES = ("sims", "hardware/rigs", "bodies")
_FINE = "feels fine"
_FAREWELL_SECONDS = 1.0

log = logging.getLogger(__name__)


def open_live(source: str, *, activate: bool = False, allow_code: bool = False) -> "LiveBody":
    """A scenario, a body or a rig, by path or library name. Nothing is connected before `run`."""
    document = Document.read(_find(source))
    keys = document.data
    foreign = [str(key) for key in keys if key not in ScenarioSpec.model_fields]
    if "devices" in keys or ("ticks" not in keys and closest("devices", foreign)):
        rig = load_rig(document, allow_code=allow_code, with_agent=False)
        return LiveBody(Session(rig, moving=activate, activate=activate))
    is_body = "body" not in keys and ("entity" in keys or "component" in keys)
    scenario = (uneventful if is_body else without_agent)(document, allow_code)
    return LiveBody(StagedSession(scenario, activate=activate))


def _find(source: str) -> Path:
    for shelf in _SHELVES:
        with suppress(MaximError):
            return find_file(source, shelf, [Path()])
    if os.path.isdir(source):  # noqa: PTH112 (never raises)
        raise MaximError(f'"{source}" is a folder. Name a scenario, body or rig file.')
    near = closest(source, [name for shelf in _SHELVES for name in library_files(shelf)])
    hint = f'Did you mean "{near}"?' if near else "See: maxim list"
    raise MaximError(f'no scenario, body or rig "{source}", as a file or in the library. {hint}')


class LiveBody:
    """All but `run` is for any thread and returns at once. The first tick must be done."""

    def __init__(self, session: Session | StagedSession) -> None:
        self.session = session
        session.has_client = True
        self.name = session.scenario.model.name
        self.ended = threading.Event()  # set when the run is over, for whatever reason
        self._step: Step | None = None
        self._standing: object = None
        self._callbacks: list[Callable[[], None]] = []
        self._changed = threading.Event()
        self._client: threading.Thread | None = None

    def offer(self) -> Offer:
        return self._latest().percepts.offer(0)

    def call(
        self, tool: str, args: object = None, *, stops: int | None = None
    ) -> Future[ToolResult]:
        """It is gated in the loop, and resolves when the motion ends, or the run does.

        A caller that takes time to decide passes `stops` as it was before deciding: a stop since
        then refuses the call, even once cleared. Cancelling the future cancels the motion. Its
        done-callbacks run in the loop, so they must not block.
        """
        return self.session.submit(Request(tool, args), self.stops if stops is None else stops)

    def advise(self, result: ToolResult, channel: str) -> Advice:
        """Tell the guards how a model's call ended, once. Wait for their advice only briefly."""
        return self.session.guards.record(result, channel)

    @property
    def memories(self) -> str:
        """What a model is told of earlier runs. It is known before the first tick."""
        return self.session.memory.summary if self.session.memory else ""

    def feelings(self) -> str:
        """In phrases, with no number."""
        sensed = self._latest().sensed
        felt = {part.path: feeling(part, sensed, 0) for part in sensed.model.parts}
        phrases = [f"{path} {phrase}" for path, phrase in felt.items() if phrase != _FINE]
        if len(phrases) < len(felt) or not felt:
            phrases.append(f"the rest {_FINE}" if phrases else f"The body {_FINE}")
        return "; ".join(phrases) + "."

    def state(self) -> dict[str, Any]:
        """What `orient` gives."""
        table = self.session.engine.table
        return table.answer(table.index[ORIENT], self._latest().sensed, 0) or {}

    @property
    def stopped(self) -> str:
        """Why, or empty if it is not."""
        return self.session.engine.latch.reason

    @property
    def stops(self) -> int:
        """How many there have been, cleared or not."""
        return self.session.engine.latch.trips

    def stop(self, reason: str = BY_OPERATOR) -> None:
        self.session.stop(reason)

    def clear(self) -> None:
        """For an operator only. It takes effect within a few ticks, and no motion resumes."""
        self.session.clear()

    def on_change(self, callback: Callable[[], None]) -> None:
        """Call it when the offer, the feelings or the stop change, and when the run ends.

        It runs on a thread of its own, so it may block; changes meanwhile count as one.
        """
        self._callbacks.append(callback)

    def run(
        self, client: Callable[["LiveBody"], None], observers: Iterable[Observer] = ()
    ) -> RunResult:
        """Run the loop here, and `client` on another thread from the first tick on.

        When it returns, a rig parks. If it raises, the body is stopped and this raises the same.
        If the run ends first, as on a signal, `ended` is set and the client is left behind.
        """
        errors: list[BaseException] = []

        def serve() -> None:
            try:
                client(self)
            except BaseException as error:
                errors.append(error)
                self.stop(f"its client failed with {type(error).__name__}")
            finally:
                self.session.finish()

        self._client = threading.Thread(target=serve, name="maxim client", daemon=True)
        threading.Thread(target=self._notify, name="maxim changes", daemon=True).start()
        try:
            result = self.session.run([*observers, self])
        finally:
            self.ended.set()
            self._changed.set()
            if self._client.is_alive():
                self._client.join(_FAREWELL_SECONDS)
        if errors:
            raise errors[0]
        return result

    def observe(self, step: Step) -> None:
        first, self._step = self._step is None, step
        percepts, sensed = step.percepts, step.sensed
        felt = [feeling(part, sensed, 0) for part in sensed.model.parts]
        standing = percepts.offered.tobytes(), percepts.felt.tobytes(), felt, self.stopped
        if standing != self._standing and not first:
            self._changed.set()
        self._standing = standing
        if first and self._client:
            self._client.start()

    def _latest(self) -> Step:
        if self._step is None:
            raise MaximError("the body has not been sensed yet. Ask from the client that is run.")
        return self._step

    def _notify(self) -> None:
        last = False
        while not last:
            self._changed.wait()
            self._changed.clear()
            last = self.ended.is_set()
            for callback in list(self._callbacks):
                try:
                    callback()
                except Exception:
                    log.warning("a listener for changes failed", exc_info=True)
