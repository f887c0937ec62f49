"""The lines that start with a slash. They never reach the model."""

import time
from collections.abc import Callable

from maxim.api.live import LiveBody
from maxim.cli.chat.transcript import Transcript
from maxim.cli.live.typed import split, typed_event
from maxim.errors import MaximError, suggest
from maxim.interop.chat import Chat, Moment
from maxim.tools.offer import signature

_HELP = {
    "/stop": "cancel all motion and hold, as Esc does",
    "/clear": "allow motion again after a stop",
    "/pause": "drop the task, and ask the model nothing",
    "/resume": "end the pause",
    "/tools": "list the tools that the model is offered now",
    "/damage PART AMOUNT [TYPE]": "lower a part's health",
    "/set PATH VALUE": "a part's health, or a vital in its own unit",
    "/repair PART": "undo damage and set",
    "/help": "list these commands",
    "/quit": "park, power off and leave",
}
_USAGE = {usage.split()[0]: usage for usage in _HELP}
_CLEARING_SECONDS = 15
_POLL_SECONDS = 0.005


class Commands:
    def __init__(
        self, body: LiveBody, chat: Chat, transcript: Transcript, quit: Callable[[], None]
    ) -> None:
        self._body, self._chat, self._transcript, self._quit = body, chat, transcript, quit
        self._clearing: int | None = None  # the count of stops that a /clear is to cover

    def obey(self, line: str, given: Moment) -> None:
        """It does not wait. A line that makes no sense raises a MaximError."""
        words, tell = split(line[1:]) or [""], self._transcript.tell
        if event := typed_event(words, self._body.runner.engine.table, self._transcript.warn):
            self._body.runner.inject(event)
            return
        match [words[0].lower(), *words[1:]]:
            case ["clear"] if not self._body.stopped:
                tell("The body is not stopped.")
            case ["clear"] if given.stops != self._body.stops:
                tell("Not cleared: another stop has come since.")
            case ["clear"]:
                self._clearing = given.stops
                self._body.clear()
            case ["pause", *_]:
                self._chat.paused = True
                tell("Paused. The model is asked nothing until /resume.")
            case ["resume"]:
                self._chat.paused = False
                tell("Resumed.")
            case ["tools"]:
                for tool in self._body.offer():
                    tell(f"{tool.name}({signature(tool)}): {' '.join(tool.description.split())}")
            case ["help" | "?"]:
                for usage, effect in _HELP.items():
                    tell(f"{usage:<28}{effect}")
            case ["quit" | "exit"]:
                self._quit()
            case [word, *_] if f"/{word}" in _USAGE:
                raise MaximError(f"it is used as: {_USAGE[f'/{word}']}")
            case _:
                word = f"/{words[0][:80]}"
                raise MaximError(f'no command "{word}". {suggest(word, list(_USAGE))}')

    def await_effects(self) -> None:
        """So that the next message meets the body as the commands before it have left it."""
        body, engine = self._body, self._body.runner.engine
        deadline = time.monotonic() + _CLEARING_SECONDS
        self._while(
            lambda: (
                bool(body.stopped) and body.stops == self._clearing and time.monotonic() < deadline
            )
        )
        self._clearing = None
        self._while(lambda: bool(body.runner.requests.backlog))
        # This tick may have begun before the change, and the next is published as it ends.
        shown = engine.tick + 2
        self._while(lambda: self._transcript.tick < shown)

    def _while(self, condition: Callable[[], bool]) -> None:
        while condition() and not self._body.ended.wait(_POLL_SECONDS):
            pass
