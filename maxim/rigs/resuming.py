"""Clearing a stop while the loop goes on."""

import logging
import threading
from collections.abc import Callable

from maxim.loop.latch import StopLatch

log = logging.getLogger(__name__)


class Resumer:
    """It works on a thread, since powering up takes longer than the watchdog allows a tick."""

    def __init__(self, latch: StopLatch, activate: Callable[[], None] | None) -> None:
        """`activate` is None in a run that was never activated."""
        self._latch = latch
        self._activate = activate or (lambda: None)
        self._thread: threading.Thread | None = None

    @property
    def busy(self) -> bool:
        return self._thread is not None and self._thread.is_alive()

    def start(self, trips: int) -> None:
        """Clear the first `trips` stops, unless another has come since."""
        self._thread = threading.Thread(target=self._clear, args=[trips], name="maxim clear")
        self._thread.start()

    def wait(self) -> None:
        if self._thread:
            self._thread.join()

    def _clear(self, trips: int) -> None:
        try:
            self._latch.clear(self._activate, trips)
        except Exception as error:
            log.warning("the stop was not cleared: %s", error)
