"""A pool of local processes that run a sweep's cells, and never outlive it."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing, suppress
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, wait
from typing import Any, cast

from maxim.errors import DeviceError, MaximError
from maxim.sweeps.job import SweepJob
from maxim.sweeps.worker import FinishedCell, Worker

# So that an agent which walks a set of names does so in the same order in every worker.
SAME_HASHES = {"PYTHONHASHSEED": "0"}
_POLL_SECONDS = 0.5  # seconds


class ChildProcess:
    """Runs `serve(pipe)` in a process group of its own, which ends when this process does."""

    def __init__(self, serve: Callable[[Connection], None]) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self._process = context.Process(target=_child_main, args=(serve, theirs))
        added = SAME_HASHES.keys() - os.environ.keys()
        os.environ.update({name: SAME_HASHES[name] for name in added})
        # Until it has a group of its own, Ctrl-C would reach it in the middle of its imports.
        resource_tracker.ensure_running()  # which would otherwise unblock the signal again
        before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            self._process.start()
        finally:
            theirs.close()
            for name in added:
                del os.environ[name]
            signal.pthread_sigmask(signal.SIG_SETMASK, before)

    def send(self, message: object) -> None:
        with suppress(OSError):  # `receive` reports its death
            self.pipe.send(message)

    def is_ready(self, seconds: float = 0) -> bool:
        """Whether, within `seconds`, `receive` would return or raise at once."""
        # A process that it forked may hold the pipe open after its death.
        return self.pipe.poll(seconds) or not self._process.is_alive()

    def receive(self, who: str) -> Any:
        """Wait for the child's next message.

        Raises:
            MaximError: If that is the message.
            DeviceError: If the child died. The message calls it `who`.
        """
        while not self.is_ready(_POLL_SECONDS):
            pass
        with suppress(EOFError, OSError):
            if self.pipe.poll():
                message = self.pipe.recv()
                if isinstance(message, MaximError):
                    raise message
                return message
        self._process.join(1)
        code = self._process.exitcode or 0
        how = f"signal {-code}, {signal.strsignal(-code)}" if code < 0 else f"exit status {code}"
        raise DeviceError(f"{who} died ({how}). Run the same command again to resume.")

    def close(self, grace: float = 0) -> None:
        """Hang up, and after `grace` seconds at most kill the child and all that it started."""
        self.pipe.close()
        self._process.join(grace)
        with suppress(OSError):
            os.killpg(cast(int, self._process.pid), signal.SIGKILL)
        self._process.kill()
        self._process.join()


def _child_main(serve: Callable[[Connection], None], pipe: Connection) -> None:
    os.setsid()
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)  # drops one that is waiting
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    signal.signal(signal.SIGINT, handler)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    with suppress(EOFError, ConnectionError):
        serve(pipe)


def _die_with_parent() -> None:
    parent = multiprocessing.parent_process()
    if parent:
        parent.join()
        os.killpg(os.getpid(), signal.SIGKILL)


def _serve(pipe: Connection) -> None:
    worker = Worker(pipe.recv())
    while True:
        pipe.send(worker.run(pipe.recv()))


def run_on_processes(
    job: SweepJob, cells: Sequence[int], jobs: int | None
) -> Generator[FinishedCell, None, None]:
    """Run cells on local processes, and yield each as it ends. Closing kills the workers.

    Args:
        cells: Positions in the job's grid.
        jobs: How many run at once. By default, one a CPU.
    """
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    count = min(jobs or usable or 1, len(cells))
    waiting = iter(cells)
    with ExitStack() as stack:
        children = [stack.enter_context(closing(ChildProcess(_serve))) for _ in range(count)]
        busy = {child: next(waiting) for child in children}
        for child, cell in busy.items():
            child.send(job)
            child.send(cell)
        while busy:
            wait([child.pipe for child in busy], _POLL_SECONDS)
            for child in [child for child in busy if child.is_ready()]:
                cell = busy.pop(child)
                yield child.receive(f"the worker for {job.grid.cells[cell]}")
                following = next(waiting, None)
                if following is not None:
                    busy[child] = following
                    child.send(following)
