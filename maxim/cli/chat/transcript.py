"""Showing a chat, on a thread of its own: the only one that ever waits for the terminal."""

import io
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TextIO

from rich.cells import cell_len
from rich.text import Text

from maxim.api.live import LiveBody, feelings_of
from maxim.cli.live.frame import call_text, outcome_text
from maxim.cli.live.outlet import Outlet
from maxim.cli.streams import warnings_to
from maxim.cli.views.style import text
from maxim.loop.records import Step
from maxim.reasoning.engine import ResponseResult, ToolUse
from maxim.report.wording import event_sentence
from maxim.tools.result import ToolResult

Prompt = Callable[[], tuple[str, str]]  # what the chat is doing, and the line so far

_FRAME_SECONDS = 0.02
_KEPT = 10_000
_MARGIN = 7
_SPEAKERS = {"you": "bold", "model": "bold cyan", "call": "dim", "body": "bold", "maxim": "dim"}
_WIPE = "\r\x1b[K"


class Transcript:
    """Only Maxim writes in the margin, so a model cannot pass for the body or the operator.

    It hears the chat and observes the loop. Nothing here but `showing` waits.
    """

    def __init__(self, body: LiveBody, stream: TextIO) -> None:
        self._body, self._outlet = body, Outlet(stream)
        self._units = {signal.path: signal.unit for signal in body.runner.scenario.model.signals}
        self._news: deque[tuple[str, list[Text]]] = deque(maxlen=_KEPT)
        self._over = threading.Event()
        self._warning = ""
        self.tick = -1  # the last that it has observed
        self._feelings, self._stop = "", ""

    def heard(self, line: str) -> None:
        self._add("you", text(line))

    def replied(self, result: ResponseResult) -> None:
        if result.text:
            self._add("model", *map(text, result.text.expandtabs(4).splitlines()))

    def calling(self, call: ToolUse) -> None:
        self._add("call", call_text(call.tool, call.args))

    def ended(self, result: ToolResult) -> None:
        if isinstance(result.value, dict) and "readings" in result.value:
            result = replace(result, value=_readings(result.value["readings"]))
        self._add("body", outcome_text(result))

    def notice(self, words: str) -> None:
        self._add("maxim", text(words, "yellow"))

    def tell(self, words: str) -> None:
        self._add("maxim", text(words))

    def warn(self, message: str) -> None:
        if message != self._warning:  # a fault may recur at every tick
            self._warning = message
            self.notice(f"warning: {message}")

    def observe(self, step: Step) -> None:
        feelings = feelings_of(step)
        if feelings != self._feelings:
            self._feelings = feelings
            self._add("body", text(feelings))
        for applied in step.applied_events:
            self._add("body", text(event_sentence(applied.details(0), self._units), "bold"))
        latch = step.stop
        if (stop := "; ".join(cause.rstrip(".") for cause in latch.causes)) != self._stop:
            self._stop = stop
            if not stop:
                self.tell("The stop is cleared.")
            elif not self._body.runner.supervisor.signal:
                after = latch.trouble or "Type /clear to allow motion again."
                self._add("maxim", text(f"STOPPED: {stop}. {after}", "bold white on red"))
        self.tick = step.tick

    def _add(self, speaker: str, *lines: Text) -> None:
        self._news.append((speaker, list(lines)))

    @contextmanager
    def showing(self, prompt: Prompt | None) -> Iterator[None]:
        self._outlet.open()
        thread = threading.Thread(target=self._show, args=[prompt], name="maxim view", daemon=True)
        try:
            with warnings_to(self.warn):
                thread.start()
                yield
        finally:
            self._over.set()
            # A slow reader gets every line, unless there is something more urgent to say.
            if thread.is_alive():
                thread.join(2 if self._body.runner.supervisor.notes else None)

    def _show(self, prompt: Prompt | None) -> None:
        shown, last = "", False
        try:
            while not last:
                last = self._over.wait(_FRAME_SECONDS)
                width = max(self._outlet.size()[0], 20) if self._outlet.live else 0
                news = self._rendered(width)
                wanted = _prompt(*prompt(), width) if prompt and width and not last else ""
                if news or wanted != shown:
                    self._outlet.write(_WIPE * bool(shown) + news + wanted)
                    shown = wanted
        except Exception as error:
            # An operator who cannot see must not be left with a robot that moves.
            self._body.stop(f"the view failed: {type(error).__name__}: {error}")
            self._body.runner.finish()
        finally:
            self._outlet.close()

    def _rendered(self, width: int) -> str:
        """At a width of 0, lines are not wrapped."""
        if not self._news:
            return ""
        console = self._outlet.console(drawn := io.StringIO())
        for speaker, lines in [self._news.popleft() for _ in range(len(self._news))]:
            margin = text(speaker.ljust(_MARGIN), _SPEAKERS[speaker])
            for line in lines:
                rows = line.wrap(console, width - _MARGIN, overflow="fold") if width else [line]
                for row in rows:
                    console.print(margin + row, soft_wrap=True)
                    margin = Text(" " * _MARGIN)
        return drawn.getvalue()


def _readings(readings: dict[str, dict[str, Any]]) -> str:
    return ", ".join(
        f"{path} unknown" if read["stale"] else f"{path} {read['value']:g} {read['unit']}".rstrip()
        for path, read in readings.items()
    )


def _prompt(doing: str, typed: str, width: int) -> str:
    """One row, with the end of what is typed, so that it can always be wiped."""
    start, typed = f"({doing}) > " if doing else "> ", typed[-width:]
    while cell_len(start + typed) > width:
        typed = typed[1:]
    return start + typed
