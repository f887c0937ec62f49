"""Listening to the operator of a rig."""

from collections.abc import Callable

from maxim.cli.live import keys
from maxim.cli.live.lines import LONGEST_LINE, LineReader
from maxim.cli.live.typed import Interpreter, is_stop
from maxim.errors import MaximError
from maxim.rigs.session import Session


class Desk(LineReader):
    _session: Session

    def __init__(self, session: Session, tell: Callable[[str], None], timed: bool) -> None:
        """A run that is `timed`, and was piped nothing at all, lasts its time."""
        super().__init__(session)
        self._tell = tell
        self._timed = timed
        self._interpreter = Interpreter(session, tell, piped=not self.has_keyboard)

    def _on_key(self, key: str) -> None:
        if self._session.moving:
            super()._on_key(key)
        elif key in (keys.ESCAPE, "q", "\x04"):
            self._session.finish()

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
                self._session.finish(patient=True)

    def _on_end_of_pipe(self) -> None:
        session = self._session
        session.unattended = True
        driven = session.rig.has_agent or not session.rig.endless
        if not (driven or (self._timed and not self._lines)):
            session.finish(patient=True)
