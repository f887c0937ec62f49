"""Small files that several processes share."""

import errno
import os
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from maxim.errors import MaximError
from maxim.guards import constants as c

if sys.platform == "win32":
    import msvcrt

    def _take(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)

    def _release(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_UNLCK, 1)

else:

    def _take(descriptor: int) -> None:
        import fcntl  # not at start-up, which every command shares

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)

    def _release(descriptor: int) -> None:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_UN)


@contextmanager
def locked(path: Path, timeout: float | None = None) -> Iterator[None]:
    """Shuts out other processes and threads, or raises `TimeoutError`. A timeout of 0 tries once.

    The system holds the lock, so a process that is killed leaves none behind.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    deadline = time.monotonic() + (c.LOCK_TIMEOUT if timeout is None else timeout)
    try:
        while not _taken(descriptor):
            if time.monotonic() >= deadline:
                raise TimeoutError(f"{path}: another process holds this lock")
            time.sleep(c.LOCK_POLL)
        try:
            yield
        finally:
            _release(descriptor)
    finally:
        os.close(descriptor)


def _taken(descriptor: int) -> bool:
    try:
        _take(descriptor)
    except (BlockingIOError, PermissionError):
        return False
    return True


def refuse_newer(written: Any, what: object) -> None:
    """Corrupt state is written over, but a newer Maxim's must be kept."""
    if written["version"] > c.FORMAT_VERSION:
        raise MaximError(f"{what} was written by a newer Maxim. Upgrade, or delete it.")


def read_small(path: Path) -> bytes | None:
    """None if it is missing. A pipe or a huge file would hold up the agent, and is an `OSError`."""
    try:
        found = path.stat()
        if not stat.S_ISREG(found.st_mode):
            raise OSError(errno.EINVAL, "it is not a plain file", str(path))
        if found.st_size > c.MAX_FILE_BYTES:
            raise OSError(errno.EFBIG, f"it is over {c.MAX_FILE_BYTES:,} bytes", str(path))
        return path.read_bytes()
    except FileNotFoundError:
        return None
