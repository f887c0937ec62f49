"""The watcher's life: one to a workspace, until a signal, its parent's death or mode `off`."""

import logging
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from maxim.errors import MaximError
from maxim.files.lock import locked
from maxim.guards import constants as c
from maxim.guards.settings import load_settings
from maxim.guards.watch.gryph import find_gryph
from maxim.guards.watch.parent import Process
from maxim.guards.watch.polling import poll

log = logging.getLogger(__name__)


def watch(folder: Path, parent: Process, interval: float, timeout: float) -> str:
    """Returns why it ended. Times are in seconds, and are raised to their minimum."""
    interval, timeout = max(c.MIN_POLL_INTERVAL, interval), max(c.MIN_QUERY_TIMEOUT, timeout)
    with ExitStack() as stack:
        signalled = stack.enter_context(_signals())
        try:
            # It waits a moment, since a hook that asks whether we run takes the lock too.
            stack.enter_context(locked(folder / c.WATCH_LOCK_FILE, c.WATCH_PARENT_EVERY))
        except TimeoutError:
            return "this workspace has a watcher already."
        due = time.monotonic()
        while not signalled():
            if not parent.is_alive():
                return "its parent has ended."
            if load_settings(folder).mode == c.OFF:
                return "the panic guard is off."
            if time.monotonic() >= due:
                _poll(folder, interval, timeout)
                due = time.monotonic() + interval  # from the end, so that polls never overlap
            time.sleep(c.WATCH_PARENT_EVERY)
    return "it was told to stop."


def _poll(folder: Path, interval: float, timeout: float) -> None:
    try:
        if (gryph := find_gryph()) and (why := poll(folder, gryph, time.time(), timeout, interval)):
            log.warning("%s: %s.", gryph, why)
    except MaximError as error:  # a full disk may clear
        log.warning("%s", error)


@contextmanager
def _signals() -> Iterator[Callable[[], bool]]:
    """A signal is only noted, so that a poll under way ends whole."""
    received: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    before = [signal.signal(each, lambda number, _: received.append(number)) for each in numbers]
    try:
        yield lambda: bool(received)
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)
