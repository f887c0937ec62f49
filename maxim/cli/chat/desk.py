"""Taking the operator's lines: messages wait their turn, and a stop never does."""

import re
import threading
from collections import deque
from typing import NamedTuple

from maxim.api.live import LiveBody
from maxim.cli.chat.commands import Commands
from maxim.cli.chat.transcript import Transcript
from maxim.cli.live.lines import LONGEST_LINE, LineReader
from maxim.errors import MaximError
from maxim.interop.chat import Chat, Moment

# Someone in a hurry leaves out the slash, and must not be kept waiting for a model.
_STOP = re.compile(r"/\s*stop\b.*|stop[\s.!]*", re.IGNORECASE | re.DOTALL)
_PAUSE = re.compile(r"/\s*pause\b", re.IGNORECASE)
_POLL_SECONDS = 0.01


class _Line(NamedTuple):
    text: str  # empty for a command that has been obeyed, and has yet to take effect
    number: int
    given: Moment


class ChatDesk(LineReader):
    """A typed command acts at once, even during a task. A piped one takes its turn."""

    def __init__(self, body: LiveBody, chat: Chat, transcript: Transcript) -> None:
        super().__init__(body.runner)
        self._body, self._chat, self._transcript = body, chat, transcript
        self._commands = Commands(body, chat, transcript, self._quit)
        self._waiting: deque[_Line] = deque()  # the first stays until it has been dealt with
        self._behind = False  # lines from before the present read are still waiting
        self._exhausted = False
        self._quitting = threading.Event()

    def prompt(self) -> tuple[str, str]:
        """What the chat is doing, and the line so far."""
        runner = self._runner
        if runner.supervisor.phase != "running":
            return runner.supervisor.phase, self.typed
        halted = "stopped" if self._body.stopped else "paused" if self._chat.paused else ""
        return halted or self._chat.activity, self.typed

    def serve(self, body: LiveBody) -> None:
        """The body's client: it deals with the lines in order."""
        while not (self._quitting.is_set() or body.ended.is_set()):
            exhausted = self._exhausted
            if self._waiting:
                self._deal_with(self._waiting[0])
                self._waiting.popleft()
            elif exhausted:
                return
            else:
                self._quitting.wait(_POLL_SECONDS)

    def _deal_with(self, line: _Line) -> None:
        if line.text and not self.has_keyboard:
            self._transcript.heard(line.text[:LONGEST_LINE])
        if _is_message(line.text):
            self._chat.answer(line.text, line.given)
            return
        if line.text and not _STOP.fullmatch(line.text):
            self._obey(line)
        self._commands.await_effects()

    def _obey(self, line: _Line) -> None:
        try:
            if len(line.text) > LONGEST_LINE:
                raise MaximError(f"the line is too long. The limit is {LONGEST_LINE:,} characters.")
            self._commands.obey(line.text, line.given)
        except MaximError as error:
            if self.has_keyboard:
                self._transcript.notice(str(error))
            else:
                # What follows was written on the belief that this line had been carried out.
                self.bad_line = f"standard input:{line.number}: {error}"
                self._quit()

    def _on_keys(self, together: str) -> None:
        self._behind = bool(self._waiting)
        super()._on_keys(together)

    def _on_line(self, line: str) -> None:
        text = line if len(line) > LONGEST_LINE else line.strip()
        if stop := _STOP.fullmatch(text):
            self._body.stop()
        elif _PAUSE.match(text) and (self.has_keyboard or self._behind):
            self._chat.interrupt()
        if not text:
            return
        taken = _Line(text, self._lines, self._chat.now())
        if self.has_keyboard:
            self._transcript.heard(text[:LONGEST_LINE])
            if not _is_message(text):
                if not stop:
                    self._obey(taken)
                taken = taken._replace(text="")
        self._waiting.append(taken)

    def _on_end_of_pipe(self) -> None:
        self._exhausted = True

    def _backlog(self) -> int:
        return len(self._waiting)

    def _quit(self) -> None:
        self._quitting.set()
        self._chat.interrupt()
        self._runner.finish()


def _is_message(text: str) -> bool:
    return 0 < len(text) <= LONGEST_LINE and not (text.startswith("/") or _STOP.fullmatch(text))
