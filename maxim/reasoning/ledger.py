"""Each month's spend, in a file that all of a user's processes share."""

import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from fractions import Fraction
from pathlib import Path

from maxim.errors import MaximError
from maxim.files.version import refuse_newer
from maxim.home import state_folder
from maxim.reasoning.ladder import NORMAL, rung_at
from maxim.reasoning.settings import ReasoningSettings

VERSION = 1
LOCK_WAIT = 10.0


class LedgerError(MaximError):
    """The spend cannot be known or kept, so no paid call may be made."""


@dataclass(frozen=True)
class Spending:
    """`spent` and `budget` are in dollars."""

    month: str
    spent: float
    budget: float
    rung: str


class Ledger:
    """SQLite does the locking. Dollars are stored as fractions, so sums never round.

    A `read_only` one changes nothing, not even to undo what a killed process left half done.
    """

    def __init__(
        self,
        path: Path | None = None,
        clock: Callable[[], datetime] = lambda: datetime.now(UTC),
        *,
        read_only: bool = False,
    ) -> None:
        self.path = (path or state_folder() / "spend.sqlite").absolute()
        self._clock = clock
        self._read_only = read_only

    def month(self) -> str:
        return f"{self._clock().astimezone(UTC):%Y-%m}"

    def spent(self) -> Fraction:
        """Dollars this month. It creates nothing."""
        with self._faults():
            try:
                self.path.stat()
            except FileNotFoundError:
                return Fraction()
            with self._open("rw") as db:
                db.execute("BEGIN")
                return _spent(db, self.month()) if _has_table(db) else Fraction()

    def spending(self, settings: ReasoningSettings) -> Spending:
        spent = self.spent()
        rung = NORMAL if settings.free else rung_at(spent, settings.monthly_budget)
        return Spending(self.month(), float(spent), settings.monthly_budget, rung)

    def add(self, dollars: Fraction) -> Fraction:
        """Return the month's new total. Adding nothing still proves that it can be written."""
        month = self.month()
        with self._faults():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self._open("rwc") as db:
                db.execute("BEGIN IMMEDIATE")
                if not _has_table(db):
                    db.execute("CREATE TABLE spend (month TEXT PRIMARY KEY, dollars TEXT NOT NULL)")
                db.execute(f"PRAGMA user_version = {VERSION}")
                total = _spent(db, month) + dollars
                db.execute("REPLACE INTO spend VALUES (?, ?)", (month, str(total)))
                db.execute("COMMIT")
                return total

    def _open(self, mode: str) -> closing[sqlite3.Connection]:
        address = f"{self.path.as_uri()}?mode={'ro' if self._read_only else mode}"
        return closing(sqlite3.connect(address, timeout=LOCK_WAIT, isolation_level=None, uri=True))

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error, ValueError, MaximError) as error:
            cause = getattr(error, "strerror", None) or str(error).removesuffix(".")
            raise LedgerError(
                f"{self.path}: cannot use the spend ledger: {cause}. No paid call is made until "
                "it is put right. Moving it away starts the month again from zero."
            ) from error


def _has_table(db: sqlite3.Connection) -> bool:
    (version,) = db.execute("PRAGMA user_version").fetchone()
    refuse_newer(version, VERSION)
    return bool(version)


def _spent(db: sqlite3.Connection, month: str) -> Fraction:
    (dollars,) = db.execute("SELECT dollars FROM spend WHERE month = ?", (month,)).fetchone() or "0"
    if not re.fullmatch(r"\d+(\.\d+|/[1-9]\d*)?", str(dollars)):
        raise ValueError(f"the entry for {month} is not an amount")
    return Fraction(dollars)


def read_spending(settings: ReasoningSettings) -> Spending:
    """Where the month stands. It needs no credential and creates no file."""
    return Ledger().spending(settings)
