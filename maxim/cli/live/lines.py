"""Lines from a keyboard or a pipe, read on a thread that waits for nothing else."""

import codecs
import re
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from maxim.cli.live import keys
from maxim.files.text import unicode_encoding
from maxim.runtime.runner import Runner

LONGEST_LINE = 10_000  # a longer one is handed on with one character more, to be refused
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")  # in piped text; its Esc is no stop
_LONGEST_BACKLOG = 10_000  # an endless pipe is read only this far ahead


class LineReader(ABC):
    """Esc, or losing the keyboard, stops the body."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._deaf = keys.is_keyboard() and keys.in_background()
        self.has_keyboard = keys.is_keyboard() and not self._deaf
        self._over = threading.Event()
        self._lines = 0
        self._last_key = ""
        self.typed = ""  # the line so far
        self.bad_line = ""  # why a piped line was not understood

    @abstractmethod
    def _on_line(self, line: str) -> None: ...

    @abstractmethod
    def _on_end_of_pipe(self) -> None: ...

    def _backlog(self) -> int:
        return self._runner.requests.backlog

    def _quit(self) -> None:
        self._runner.finish()

    @contextmanager
    def listening(self) -> Iterator[None]:
        with ExitStack() as stack:
            source: keys.Source = keys.read_input
            if self.has_keyboard:
                source = stack.enter_context(keys.single_keys())
            elif self._deaf:
                source = lambda: None  # noqa: E731
            thread = threading.Thread(target=self._listen, args=[source], name="maxim keys")
            thread.daemon = True  # on Windows it may wait in a pipe for good
            thread.start()
            stack.callback(thread.join, 0.5)
            stack.callback(self._over.set)
            yield

    def _listen(self, source: keys.Source) -> None:
        decode = None
        try:
            while not self._over.is_set():
                if self._backlog() > _LONGEST_BACKLOG and not self.has_keyboard:
                    self._over.wait(0.05)
                    continue
                if (data := source()) is None:
                    return self._on_end()
                if data:
                    decode = decode or self._decoder(data)
                    self._on_keys(decode(data))
        except Exception as error:
            self._runner.supervisor.stop(f"the keyboard failed: {error}")
            self._runner.finish()

    def _decoder(self, first: bytes) -> Callable[[bytes], str]:
        """A pipe may carry a file, saved in any way."""
        encoding = "utf-8" if self.has_keyboard else unicode_encoding(first)
        return codecs.getincrementaldecoder(encoding)("replace").decode

    def _on_keys(self, together: str) -> None:
        for key in _COLOUR.sub("", together):
            self._on_key(key)

    def _on_key(self, key: str) -> None:
        before, self._last_key = self._last_key, key
        if key == keys.ESCAPE:
            self._runner.supervisor.stop()
            self.typed = ""
        elif key in "\r\n":
            if before + key != "\r\n":
                self._enter()
        elif not self.has_keyboard or key.isprintable():
            self.typed += key if len(self.typed) <= LONGEST_LINE else ""
        elif key in "\x7f\b":
            self.typed = self.typed[:-1]
        elif key == "\x15":  # Ctrl-U
            self.typed = ""
        elif key == "\x04" and not self.typed:  # Ctrl-D
            self._quit()

    def _enter(self) -> None:
        line, self.typed = self.typed, ""
        self._lines += 1
        self._on_line(line)

    def _on_end(self) -> None:
        if self.has_keyboard:
            self._runner.supervisor.stop("the terminal was lost")
            self._runner.finish()
            return
        if self.typed.strip():
            self._enter()
        self._on_end_of_pipe()
