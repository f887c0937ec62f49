"""The rendering of `drive` and `sense`."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rich.text import Text

from maxim.cli.operator.input import InputReader
from maxim.cli.operator.output import Display, Feed
from maxim.cli.views.status import band_name, call_text, outcome_text, part_rows, stop_sentence
from maxim.cli.views.style import hanging, text
from maxim.loop.records import Step
from maxim.report.wording import event_sentence
from maxim.runtime.runner import Runner
from maxim.runtime.safety import default_watchdog
from maxim.runtime.status import BodyStatus

_READING_SECONDS = 10
_MOST_WARNINGS = 50
_USUAL_HISTORY_ROWS, _LEAST_HISTORY_ROWS = 4, 2
_ALTERNATE_SCREEN, _MAIN_SCREEN = "\x1b[?1049h", "\x1b[0m\x1b[?1049l"
_HOME, _CLEAR_ROW, _CLEAR_BELOW = "\x1b[H", "\x1b[K", "\x1b[J"
_ACTIVATED_BANNERS = {
    "activating": "ACTIVATING: powering the motors.",
    "running": "ACTIVE: the robot can move.",
    "parking": "PARKING: moving to rest, then powering off.",
    "over": "ENDED",
}


class _Message(NamedTuple):
    seconds: float  # since the first tick
    line: Text

    def rows(self, width: int) -> list[Text]:
        return hanging(text(f"{self.seconds:6.1f}s ", "dim"), self.line, width)


class Screen:
    """A terminal gets a live view of a rig. A pipe or a file gets a line for each change.

    Attributes:
        warnings: The first few different ones, as keys.
    """

    interval = 0.1

    def __init__(self, runner: Runner, display: Display, reader: InputReader) -> None:
        self.is_log = not display.is_terminal
        self.closing = ""
        self.warnings: dict[str, None] = {}
        self._runner, self._display, self._reader = runner, display, reader
        self._units = {signal.path: signal.unit for signal in runner.scenario.model.signals}
        self._feed: Feed[_Message] = Feed(runner)
        self._history: deque[_Message] = deque(maxlen=60)
        self._answers: deque[_Message] = deque(maxlen=12)
        # The last line that was logged of each part. The banner's is under "".
        self._logged = {
            part.path: f"{part.path} is healthy" for part in runner.scenario.model.parts
        }

    def tell(self, words: str, style: str = "") -> None:
        """Show a line to the operator, from any thread."""
        message = _Message(self._runner.clock.elapsed(), text(words, style))
        self._feed.add(message)
        self._answers.append(message)

    def warn(self, message: str) -> None:
        if len(self.warnings) < _MOST_WARNINGS:
            self.warnings[message] = None
        self.tell(f"warning: {message}", "yellow")

    def observe(self, step: Step) -> None:
        self._feed.add_step(step, [_Message(step.elapsed, line) for line in self._lines_of(step)])

    def _lines_of(self, step: Step) -> Iterator[Text]:
        for event in step.applied_events:
            yield text(event_sentence(event.details(0), self._units), "bold")
        for ended in step.ended:
            for position, tool in enumerate(ended.tools.tolist()):
                result = ended.result(position)
                if tool != step.percepts.table.wait or not result.ok:
                    yield call_text(result.tool, result.args) + " " + outcome_text(result)

    def draw(self, last: bool) -> str:
        if self.is_log:
            self._tell_changes()
            return "".join(f"{at:7.2f}s  {line.plain}\n" for at, line in self._feed.take())
        if last:
            return ""
        opening = "" if self.closing else _ALTERNATE_SCREEN
        self.closing = _MAIN_SCREEN
        rows = self._display.render(self._frame()).removesuffix("\n")
        return opening + _HOME + rows.replace("\n", f"{_CLEAR_ROW}\r\n") + _CLEAR_BELOW

    def _tell_changes(self) -> None:
        lines = {}
        causes = {}  # apart, since their wording may change with every tick
        if self._runner.supervisor.phase not in ("connecting", "over"):
            lines[""], _ = self._banner()
        status = self._runner.status()
        if status:
            for part in status.step.sensed.model.parts:
                line = f"{part.path} is {band_name(status.step.sensed, part)}"
                trouble = status.trouble(part)
                lines[part.path] = f"{line}: {trouble}" if trouble else line
                whys = (status.vital(vital).why for vital in part.vitals)
                causes[part.path] = next(filter(None, whys), "").rstrip(".")
        for key, line in lines.items():
            if self._logged.get(key) != line:
                self.tell(f"{line} ({causes[key]})" if causes.get(key) else line)
        self._logged |= lines

    def _banner(self) -> tuple[str, str]:
        """Its words and style. It reads the latch itself, so that it is true if the loop hangs."""
        safety, supervisor = self._runner.safety, self._runner.supervisor
        stop = self._runner.engine.latch.snapshot()
        if stop.reason and not safety.sensing:
            advice = "" if supervisor.signal else "Type clear to allow motion again."
            return stop_sentence(stop, advice), "bold white on red"
        if supervisor.phase == "connecting":
            return "CONNECTING", "bold reverse"
        if safety.sensing:
            return "SENSING: it only reads.", "bold white on blue"
        if not safety.activated:
            return "INACTIVE: nothing is powered or moved without --activate.", "bold white on blue"
        return _ACTIVATED_BANNERS[supervisor.phase], "bold black on yellow"

    def _frame(self) -> list[Text]:
        """From the top: the header, the parts, the latest messages and the prompt."""
        columns, height = self._display.size()
        width = max(columns, 10)
        self._history += self._feed.take()
        status = self._runner.status()
        header = self._header(status, width)
        prompt = []
        if self._reader.has_keyboard and not self._runner.safety.sensing:
            prompt = [text(f"> {self._reader.typed[-(width - 3) :]}")]
        room = max(height - len(header) - len(prompt) - 1, 1)
        reserved = max(min(self._rows_of_answers(width), room // 2), _LEAST_HISTORY_ROWS)
        parts = _fit_parts(status, width, room, reserved) if status else []
        history = [row for message in list(self._history)[-height:] for row in message.rows(width)]
        scrolled_off = max(len(history) + len(parts) - room, 0)
        rows = [*header, *parts, Text(), *history[scrolled_off:], *prompt][:height]
        for row in rows:
            row.truncate(width, overflow="ellipsis")
        return rows

    def _header(self, status: BodyStatus | None, width: int) -> list[Text]:
        runner = self._runner
        words, style = self._banner()
        rows = hanging(Text(" "), text(words), width)[:3]
        for row in rows:
            row.truncate(width, pad=True)
            row.stylize(style)
        facts = f"{runner.scenario.name}, {runner.clock.elapsed():.1f} s."
        rows.append(text(f"{facts} {self._hint()} [tool] is not on offer.", "dim"))
        age = runner.clock.now() - status.step.percepts.time if status else 0
        if age > (runner.safety.watchdog or default_watchdog(runner.scenario.spec.dt)):
            rows.append(text(f"What follows is {age:.1f} s old.", "bold yellow"))
        return rows

    def _hint(self) -> str:
        if self._runner.safety.sensing:
            return "Ctrl-C ends it."
        if self._reader.has_keyboard:
            return "Esc stops. Type help for commands."
        return "Ctrl-C stops."

    def _rows_of_answers(self, width: int) -> int:
        """An answer to the operator, such as the help, borrows room for long enough to be read."""
        since = self._runner.clock.elapsed() - _READING_SECONDS
        return sum(len(each.rows(width)) for each in list(self._answers) if each.seconds > since)


def _fit_parts(status: BodyStatus, width: int, room: int, reserved: int) -> list[Text]:
    """The fullest account of the parts that leaves `reserved` rows. Detail goes before a part."""
    most = max(room - reserved, 1)
    accounts: list[tuple[Iterable[tuple[Text, Text]], int]] = [
        (part_rows(status), min(room - _USUAL_HISTORY_ROWS, most)),
        (part_rows(status, each_age=False), most),
        (part_rows(status, "unusual", each_age=False), most),
    ]
    for account, limit in accounts:
        rows = [row for margin, line in account for row in hanging(margin, line, width)]
        if len(rows) <= limit:
            return rows
    rows = [margin + line for margin, line in part_rows(status, "none", each_age=False)]
    if len(rows) > most:
        rows[most - 1 :] = [text(f"{len(rows) - most + 1} more lines do not fit.", "dim")]
    return rows
