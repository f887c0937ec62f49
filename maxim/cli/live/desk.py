"""Listening to the operator of a rig."""

from collections.abc import Callable

from maxim.cli.live import keys
from maxim.cli.live.lines import LONGEST_LINE, LineReader
from maxim.cli.live.typed import Interpreter, is_stop
from maxim.errors import MaximError
from maxim.runtime.runner import Runner


class Desk(LineReader):
    _runner: Runner

    def __init__(self, runner: Runner, tell: Callable[[str], None], timed: bool) -> None:
        """A run that is `timed`, and was piped nothing at all, lasts its time."""
        super().__init__(runner)
        self._tell = tell
        self._timed = timed
        self._interpreter = Interpreter(runner, tell, piped=not self.has_keyboard)

    def _on_key(self, key: str) -> None:
        if not self._runner.safety.sensing:
            super()._on_key(key)
        elif key in (keys.ESCAPE, "q", "\x04"):
            self._runner.finish()

    def _on_line(self, line: str) -> None:
        try:
            if len(line) > LONGEST_LINE:
                raise MaximError("the line is too long.")
            if not self.bad_line or is_stop(line):
                self._interpreter.obey(line)
        except MaximError as error:
            if self.has_keyboard:
                self._tell(str(error))
            elif not self.bad_line:
                # What follows was written on the belief that this line had been carried out.
                self.bad_line = f"standard input:{self._lines}: {error}"
                self._runner.finish(patient=True)

    def _on_end_of_pipe(self) -> None:
        runner = self._runner
        runner.unattended = True
        driven = runner.scenario.has_agent or runner.ticks is not None
        if not (driven or (self._timed and not self._lines)):
            runner.finish(patient=True)
