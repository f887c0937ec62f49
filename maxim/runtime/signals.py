"""What signals do to a run."""

import queue
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

# Ctrl-Z and Ctrl-\ are among them: a suspended or dead process would leave the robot moving.
_STOPPING = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGTSTP", "SIGBREAK")
_TERMINATING = ("SIGTERM", "SIGHUP")
_PATIENCE_SECONDS = 3.0


class Terminated(KeyboardInterrupt):
    """A signal ended the run. Its one argument is the number of the signal."""


def _numbers(names: tuple[str, ...]) -> list[int]:
    """Of the signals that this platform has. Only the main thread may catch any."""
    if threading.current_thread() is not threading.main_thread():
        return []
    return [getattr(signal, name) for name in names if hasattr(signal, name)]


@contextmanager
def termination_as_interrupt() -> Iterator[None]:
    """SIGTERM and SIGHUP act as Ctrl-C. One that is ignored, as under nohup, stays ignored."""

    def terminate(number: int, frame: FrameType | None) -> None:
        raise Terminated(number)

    taken = [each for each in _numbers(_TERMINATING) if signal.getsignal(each) is signal.SIG_DFL]
    for number in taken:
        signal.signal(number, terminate)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)


@contextmanager
def stopping_on_signals(stop: Callable[[str], None]) -> Iterator[None]:
    """Call `stop` with the name of any signal that would end or suspend us.

    Another, seconds later, raises KeyboardInterrupt: the way out of a loop that hangs.
    """
    # Through a thread, because the interrupted code may hold a lock that halting needs.
    caught: queue.SimpleQueue[str] = queue.SimpleQueue()
    first: float | None = None

    def handle(number: int, frame: FrameType | None) -> None:
        nonlocal first
        caught.put(signal.Signals(number).name)
        first = first or time.monotonic()
        if time.monotonic() - first > _PATIENCE_SECONDS:
            raise KeyboardInterrupt

    def relay() -> None:
        for name in iter(caught.get, ""):
            stop(name)

    thread = threading.Thread(target=relay, name="maxim signals", daemon=True)
    thread.start()
    before = {number: signal.signal(number, handle) for number in _numbers(_STOPPING)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
        caught.put("")
        thread.join(_PATIENCE_SECONDS)
