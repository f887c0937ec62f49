"""Showing a rig, on a thread of its own: the only one that ever waits for the terminal."""

import io
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from rich.text import Text

from maxim.body.bands import Status
from maxim.cli.live.desk import Desk
from maxim.cli.live.frame import call_line, part_rows, state_of
from maxim.cli.live.outlet import Outlet
from maxim.cli.streams import say, warnings_to
from maxim.cli.views.style import text
from maxim.loop.records import Step
from maxim.report.wording import event_sentence
from maxim.runtime.runner import Runner
from maxim.runtime.safety import default_watchdog
from maxim.runtime.status import BodyStatus

_FRAME_SECONDS = 0.1
_READING_SECONDS = 10
_KEPT = 1000
_MOST_WARNINGS = 50
_USUAL_RECENT_ROWS, _LEAST_RECENT_ROWS = 4, 2
_ENTER, _LEAVE = "\x1b[?1049h", "\x1b[0m\x1b[?1049l"


class Screen:
    """A terminal gets a live view. A pipe or a file gets a line for each thing that happens."""

    def __init__(self, runner: Runner, stream: TextIO) -> None:
        self._runner = runner
        self._outlet = Outlet(stream)
        self._units = {signal.path: signal.unit for signal in runner.scenario.model.signals}
        self._news: deque[tuple[float, Text]] = deque(maxlen=_KEPT)
        self._recent: deque[tuple[float, Text]] = deque(maxlen=60)
        self._told: deque[tuple[float, Text]] = deque(maxlen=12)
        self._warnings: dict[str, None] = {}
        self._said: dict[str, str] = {}
        self._over = threading.Event()

    def tell(self, message: str, style: str = "") -> None:
        """From any thread, without waiting."""
        news = self._runner.clock.elapsed(), text(message, style)
        self._news.append(news)
        self._told.append(news)

    def _warn(self, message: str) -> None:
        if message not in self._warnings and len(self._warnings) < _MOST_WARNINGS:
            self._warnings[message] = None
        self.tell(f"warning: {message}", "yellow")

    @contextmanager
    def showing(self, desk: Desk) -> Iterator[None]:
        self._outlet.open()
        thread = threading.Thread(target=self._show, args=[desk], name="maxim view", daemon=True)
        try:
            with warnings_to(self._warn):
                thread.start()
                yield
        finally:
            self._over.set()
            if thread.is_alive():  # Ctrl-C may come as it starts
                thread.join(2)
            if self._outlet.live:  # the view, and with it the warnings, are gone from the terminal
                for warning in list(self._warnings):
                    say("warning", warning)

    def _show(self, desk: Desk) -> None:
        write, live = self._outlet.write, self._outlet.live
        try:
            write(_ENTER * live)
            while not self._over.wait(_FRAME_SECONDS):
                write(self._frame(desk) if live else self._lines())
            write("" if live else self._lines())
        except Exception as error:
            # An operator who cannot see must not be left with a robot that moves.
            if live or not isinstance(error, OSError):
                self._runner.supervisor.stop(f"the view failed: {type(error).__name__}: {error}")
            self._runner.finish()
        finally:
            with suppress(OSError):
                write(_LEAVE * live)
            self._outlet.close()

    def observe(self, step: Step) -> None:
        for event in step.applied_events:
            sentence = event_sentence(event.details(0), self._units)
            self._news.append((step.elapsed, text(sentence, "bold")))
        for ended in step.ended:
            for position, tool in enumerate(ended.tools.tolist()):
                result = ended.result(position)
                if tool != step.percepts.table.wait or not result.ok:
                    self._news.append((step.elapsed, call_line(result)))

    def _take_news(self) -> list[tuple[float, Text]]:
        news = [self._news.popleft() for _ in range(len(self._news))]
        return sorted(news, key=lambda each: each[0])

    def _lines(self) -> str:
        runner, states = self._runner, {}
        if runner.supervisor.phase not in ("connecting", "over"):
            states[""] = state_of(runner)[0]
        if snapshot := self._runner.status():
            for part in snapshot.step.sensed.model.parts:
                band = Status(snapshot.step.sensed.bands[part.index, 0]).name.lower()
                why = snapshot.trouble(part)
                states[part.path] = f"{part.path} is {band}" + (f": {why}" if why else "")
                self._said.setdefault(part.path, f"{part.path} is healthy")
        for key, state in states.items():
            if self._said.get(key) != state:
                self.tell(state)
        self._said |= states
        return "".join(f"{at:7.2f}s  {line.plain}\n" for at, line in self._take_news())

    def _frame(self, desk: Desk) -> str:
        columns, height = self._outlet.size()
        width = max(columns, 10)
        console = self._outlet.console(drawn := io.StringIO(), width)

        def wrapped(margin: Text, line: Text) -> Iterator[Text]:
            for row in line.wrap(console, max(width - margin.cell_len, 10), overflow="fold"):
                yield margin + row
                margin = Text(" " * margin.cell_len)

        runner, snapshot = self._runner, self._runner.status()
        words, style = state_of(runner)
        top = list(wrapped(Text(" "), text(words)))[:3]
        for row in top:
            row.truncate(width, pad=True)
            row.stylize(style)
        facts = f"{runner.scenario.name}, {runner.clock.elapsed():.1f} s. {self._hint(desk)}"
        top.append(text(facts, "dim"))
        behind = runner.clock.now() - snapshot.step.percepts.time if snapshot else 0
        if behind > (runner.safety.watchdog or default_watchdog(runner.scenario.spec.dt)):
            top.append(text(f"What follows is {behind:.1f} s old.", "bold yellow"))
        self._recent += self._take_news()
        recent = [
            row
            for at, line in list(self._recent)[-height:]
            for row in wrapped(text(f"{at:6.1f}s ", "dim"), line)
        ]
        prompt = []
        if desk.has_keyboard and not runner.safety.sensing:
            prompt = [text(f"> {desk.typed[-(width - 3) :]}")]
        room = max(height - len(top) - len(prompt) - 1, 1)
        # An answer to the operator, such as the help, borrows room for long enough to be read.
        since = runner.clock.elapsed() - _READING_SECONDS
        told = [line for at, line in list(self._told) if at > since]
        needed = sum(1 for line in told for _ in wrapped(Text(" " * 8), line))
        least = max(min(needed, room // 2), _LEAST_RECENT_ROWS)
        parts = _fitted(snapshot, wrapped, room, least) if snapshot else []
        recent = recent[max(len(recent) - (room - len(parts)), 0) :]
        for row in [*top, *parts, Text(), *recent, *prompt][:height]:
            row.truncate(width, overflow="ellipsis")
            console.print(row, soft_wrap=True)
        return "\x1b[H" + "\x1b[K\r\n".join(drawn.getvalue()[:-1].split("\n")) + "\x1b[J"

    def _hint(self, desk: Desk) -> str:
        if self._runner.safety.sensing:
            return "Ctrl-C ends it. [tool] is not on offer."
        if desk.has_keyboard:
            return "Esc stops. Type help for commands. [tool] is not on offer."
        return "Ctrl-C stops. [tool] is not on offer."


def _fitted(
    snapshot: BodyStatus, wrapped: Callable[[Text, Text], Iterator[Text]], room: int, news: int
) -> list[Text]:
    """The fullest telling of the parts that leaves room for news. Detail goes before a part."""
    most = max(room - news, 1)
    for pairs, limit in (
        (part_rows(snapshot), min(room - _USUAL_RECENT_ROWS, most)),
        (part_rows(snapshot, each_age=False), most),
        (part_rows(snapshot, "unusual", each_age=False), most),
    ):
        if len(rows := [row for pair in pairs for row in wrapped(*pair)]) <= limit:
            return rows
    rows = [margin + line for margin, line in part_rows(snapshot, "none", each_age=False)]
    if len(rows) > most:
        rows[most - 1 :] = [text(f"{len(rows) - most + 1} more lines do not fit.", "dim")]
    return rows
