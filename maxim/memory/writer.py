"""Writing to the store from a thread of its own, so that a tick never waits for a disk."""

import logging
import threading
from collections import deque
from pathlib import Path
from typing import NamedTuple

from maxim.errors import MaximError
from maxim.memory.database import StoreBusy, StoreError
from maxim.memory.items import MemoryItem, is_load_bearing_memory
from maxim.memory.rows import to_row
from maxim.memory.store import MemoryStore

CAPACITY = 50_000
INTERVAL = 0.5  # seconds between batches, and so about the most that a crash can cost
_BATCH = 5_000
_LOCK_TIMEOUT = 1.0

_log = logging.getLogger(__name__)


class WriteReport(NamedTuple):
    """How many items were saved. `problem` is a sentence for the user, or None if all were."""

    written: int
    unwritten: int
    problem: str | None


class MemoryWriter:
    """Stores items in order, in batches, on a thread of its own. One thread at a time may `put`.

    While the store cannot be written they wait, and it keeps trying.

    Args:
        path: The store. Open it once beforehand, so that a wrong file is refused at the start.
        capacity: How many prunable items may wait, and as many load-bearing ones, so that episodes
            never crowd out an injury.
        interval: Seconds between batches.
    """

    def __init__(
        self, path: Path | str, *, capacity: int = CAPACITY, interval: float = INTERVAL
    ) -> None:
        self._path, self._capacity, self._interval = Path(path).absolute(), capacity, interval
        self._waiting: deque[MemoryItem] = deque()
        # By whether they are load-bearing. Each count has one writing thread, so needs no lock.
        self._taken, self._settled = [0, 0], [0, 0]
        self._offered = self._written = 0
        self._failure: str | None = None  # why the store cannot be written now
        self._loss: str | None = None  # why an item was given up
        self._closing, self._given_up = threading.Event(), threading.Event()
        self._wake = threading.Event()
        self._thread = threading.Thread(target=self._work, name="maxim-memory", daemon=True)
        self._thread.start()

    @property
    def is_behind(self) -> bool:
        """Whether load-bearing items are piling up, so that those which can wait should."""
        return self._taken[True] - self._settled[True] > self._capacity // 10

    def put(self, item: MemoryItem) -> None:
        """Queue an item, whose data must not change afterwards. It never blocks or raises."""
        self._offered += 1
        try:
            bearing = is_load_bearing_memory(item)
        except Exception as error:
            self._loss = f"an item was malformed: {error}."
            return
        if self._taken[bearing] - self._settled[bearing] >= self._capacity:
            self._loss = self._failure or "they came faster than the disk took them."
            return
        self._taken[bearing] += 1
        self._waiting.append(item)
        if len(self._waiting) == _BATCH:
            self._wake.set()

    def close(self, timeout: float = 15.0) -> WriteReport:
        """Write what waits, for at most `timeout` seconds. It never raises.

        It waits for another process's lock, but tries a full disk only once more.
        """
        self._closing.set()
        self._wake.set()
        self._thread.join(timeout)
        self._given_up.set()
        written = self._written
        unwritten = self._offered - written
        if not unwritten:
            return WriteReport(written, 0, None)
        cause = self._failure or self._loss or f"{self._path}: the disk did not answer in time."
        amount = f"{unwritten:,} memory item{' was' if unwritten == 1 else 's were'}"
        return WriteReport(written, unwritten, f"{amount} not saved: {cause}")

    def _work(self) -> None:
        batch: list[MemoryItem] = []
        while not self._given_up.is_set():
            if not self._closing.is_set():
                self._wake.wait(self._interval)
                self._wake.clear()
            last_try = self._closing.is_set()
            try:
                self._drain(batch)
            except StoreBusy as error:
                self._failure = str(error)
                continue
            except StoreError as error:
                if self._failure != str(error) and not last_try:
                    _log.warning("%s Memory is held back until it can be written.", error)
                self._failure = str(error)
            if last_try:
                return

    def _drain(self, batch: list[MemoryItem]) -> None:
        """After a failure, `batch` holds what is to be tried again."""
        if not batch and not self._waiting:
            return
        # Opened anew each time, so that a file that was moved or restored is never written blind.
        with MemoryStore.open(self._path, timeout=_LOCK_TIMEOUT) as store:
            while not self._given_up.is_set():
                while self._waiting and len(batch) < _BATCH:
                    batch.append(self._waiting.popleft())
                self._written += self._add(store, batch)
                self._failure = None
                for item in batch:
                    self._settled[is_load_bearing_memory(item)] += 1
                was_full = len(batch) == _BATCH
                batch.clear()
                if not (was_full and self._waiting):
                    return

    def _add(self, store: MemoryStore, batch: list[MemoryItem]) -> int:
        try:
            return len(store.add(batch))
        except StoreError:
            raise
        except MaximError:
            return len(store.add(filter(self._is_storable, batch)))

    def _is_storable(self, item: MemoryItem) -> bool:
        try:
            to_row(item)
        except MaximError as error:
            self._loss = str(error)
            return False
        return True
