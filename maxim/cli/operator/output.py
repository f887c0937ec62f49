"""The console's output, on a thread of its own: the only one that ever waits for the terminal."""

import io
import os
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Generic, NamedTuple, Protocol, TextIO, TypeVar

from rich.console import Console
from rich.text import Text

from maxim.cli.streams import warnings_to
from maxim.loop.records import Step
from maxim.runtime.runner import Runner

_Item = TypeVar("_Item")

_KEPT = 10_000  # items that wait for a blocked reader
_CATCH_UP_SECONDS = 0.5
_LAST_WRITE_SECONDS = 2.0


class Display:
    """A terminal, pipe or file that one thread may block on without holding up the others.

    Attributes:
        is_terminal: It can be redrawn.
    """

    def __init__(self, stream: TextIO) -> None:
        probe = Console(file=stream)
        self.is_terminal = stream.isatty() and not (probe.is_dumb_terminal or probe.legacy_windows)
        self._stream = stream
        self._colours = probe.color_system

    def open(self) -> None:
        self._stream.flush()
        # Our own, since PyBullet's prints are silenced by diverting the stream's for a moment.
        self._descriptor = os.dup(self._stream.fileno())

    def close(self) -> None:
        with suppress(OSError):
            os.close(self._descriptor)

    def size(self) -> tuple[int, int]:
        """A terminal's columns and rows. The last column stays empty: terminals differ there."""
        columns, rows = os.get_terminal_size(self._descriptor)
        return (columns or 80) - 1, rows or 24

    def render(self, rows: Iterable[Text]) -> str:
        """The rows in this display's colours, each with a newline."""
        rendered = io.StringIO()
        console = Console(
            file=rendered,
            force_terminal=self.is_terminal,
            color_system=self._colours,  # type: ignore[arg-type]
        )
        for row in rows:
            console.print(row, soft_wrap=True)
        return rendered.getvalue()

    def write(self, content: str) -> None:
        # Past the stream's buffer, whose lock a blocked write would hold against everyone.
        data = content.encode(self._stream.encoding or "utf-8", "replace")
        while data:
            data = data[os.write(self._descriptor, data) :]


class _Entry(NamedTuple, Generic[_Item]):
    tick: int
    after_step: bool
    item: _Item


class Feed(Generic[_Item]):
    """What has yet to be shown, in the order in which it happened. Adding never blocks.

    Steps reach a view late, through a queue. Without this, a call's outcome could be shown before
    the stop or the damage that caused it.
    """

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._entries: deque[_Entry[_Item]] = deque(maxlen=_KEPT)
        self._changed = threading.Condition()
        self._observed = -1  # the tick of the last step that was added

    def add(self, item: _Item) -> None:
        """From any thread. It comes after the items of every step so far."""
        with self._changed:
            self._entries.append(_Entry(self._runner_tick(), True, item))

    def add_step(self, step: Step, items: Iterable[_Item]) -> None:
        """For every step that a view is shown, even one with no items."""
        entries = [_Entry(step.tick, False, item) for item in items]
        with self._changed:
            self._entries += entries
            self._observed = step.tick
            self._changed.notify_all()

    def take(self) -> list[_Item]:
        """All up to the runner's latest step. It waits briefly for that step to be added."""
        with self._changed:
            now = self._runner_tick()
            self._changed.wait_for(lambda: self._observed >= now, _CATCH_UP_SECONDS)
            entries = sorted(self._entries, key=lambda entry: (entry.tick, entry.after_step))
            self._entries = deque((entry for entry in entries if entry.tick > now), _KEPT)
        return [entry.item for entry in entries if entry.tick <= now]

    def _runner_tick(self) -> int:
        latest = self._runner.latest
        return -1 if latest is None else latest.tick


class Rendering(Protocol):
    """Turns a run into text for a `Display`. No method may block.

    Attributes:
        interval: Seconds between draws.
        closing: Written last, however the output ends.
        is_log: Nobody is taken to be watching, so losing the reader is a clean shutdown, no stop.
    """

    interval: float
    closing: str
    is_log: bool

    def observe(self, step: Step) -> None: ...

    def warn(self, message: str) -> None:
        """Take in a warning that was logged, on any thread."""

    def draw(self, last: bool) -> str:
        """What to write now, if anything."""


class OutputThread:
    """The view that writes a rendering. If that fails, the body is stopped and the run ends."""

    def __init__(self, runner: Runner, display: Display, rendering: Rendering) -> None:
        self._supervisor = runner.supervisor
        self._display = display
        self._rendering = rendering
        self._over = threading.Event()

    def observe(self, step: Step) -> None:
        try:
            self._rendering.observe(step)
        except Exception as error:
            self._fail(error)
            raise

    @contextmanager
    def showing(self, *, patient: bool = True) -> Iterator[None]:
        """Write until the block ends. Logged warnings go to the rendering meanwhile.

        Args:
            patient: At the end, wait for a slow reader to take every line, unless the supervisor
                has notes, which are more urgent.
        """
        self._display.open()
        thread = threading.Thread(target=self._write, name="maxim output", daemon=True)
        try:
            with warnings_to(self._rendering.warn):
                thread.start()
                yield
        finally:
            self._over.set()
            waits = patient and not self._supervisor.notes
            if thread.is_alive():  # Ctrl-C may come as it starts
                thread.join(None if waits else _LAST_WRITE_SECONDS)

    def _write(self) -> None:
        display, rendering = self._display, self._rendering
        last = False
        try:
            while not last:
                last = self._over.wait(rendering.interval)
                display.write(rendering.draw(last))
        except Exception as error:
            self._fail(error)
        finally:
            with suppress(OSError):
                display.write(rendering.closing)
            display.close()

    def _fail(self, error: Exception) -> None:
        # An operator who cannot see must not be left with a robot that moves.
        if not (self._rendering.is_log and isinstance(error, OSError)):
            self._supervisor.stop(f"the view failed: {type(error).__name__}: {error}")
        self._supervisor.finish()
