"""Child processes that never outlive the sweep, and running cells on them."""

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
from maxim.sweeps.job import Job
from maxim.sweeps.worker import Finished, Worker

# So that an agent which walks a set of names does so in the same order in every worker.
SAME_HASHES = {"PYTHONHASHSEED": "0"}
_LOOK_EVERY = 0.5  # seconds


class Child:
    """Runs `serve(pipe)` in a process group of its own, which ends when this process does."""

    def __init__(self, serve: Callable[[Connection], None]) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self._process = context.Process(target=_live, args=(serve, theirs))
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

    def has_news(self, seconds: float = 0) -> bool:
        # A process that it forked may hold the pipe open after its death.
        return self.pipe.poll(seconds) or not self._process.is_alive()

    def receive(self, who: str) -> Any:
        while not self.has_news(_LOOK_EVERY):
            pass
        with suppress(EOFError, OSError):
            if self.pipe.poll():
                if isinstance(message := self.pipe.recv(), MaximError):
                    raise message
                return message
        self._process.join(1)
        code = self._process.exitcode or 0
        how = f"signal {-code}, {signal.strsignal(-code)}" if code < 0 else f"exit status {code}"
        raise DeviceError(f"{who} died ({how}). Run the same command again to resume.")

    def close(self, grace: float = 0) -> None:
        self.pipe.close()
        self._process.join(grace)
        with suppress(OSError):
            os.killpg(cast(int, self._process.pid), signal.SIGKILL)
        self._process.kill()
        self._process.join()


def _live(serve: Callable[[Connection], None], pipe: Connection) -> None:
    os.setsid()
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)  # drops one that is waiting
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    signal.signal(signal.SIGINT, handler)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    with suppress(EOFError, ConnectionError):
        serve(pipe)


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.killpg(os.getpid(), signal.SIGKILL)


def _serve(pipe: Connection) -> None:
    worker = Worker(pipe.recv())
    while True:
        pipe.send(worker.run(pipe.recv()))


def on_processes(
    job: Job, cells: Sequence[int], jobs: int | None
) -> Generator[Finished, None, None]:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    count = min(jobs or usable or 1, len(cells))
    waiting = iter(cells)
    with ExitStack() as stack:
        busy = {stack.enter_context(closing(Child(_serve))): next(waiting) for _ in range(count)}
        for child, cell in busy.items():
            child.send(job)
            child.send(cell)
        while busy:
            wait([child.pipe for child in busy], _LOOK_EVERY)
            for child in [child for child in busy if child.has_news()]:
                yield child.receive(f"the worker for {job.grid.cells[busy.pop(child)]}")
                if (following := next(waiting, None)) is not None:
                    busy[child] = following
                    child.send(following)
