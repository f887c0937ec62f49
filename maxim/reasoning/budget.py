"""The budget: what a call costs, each month's spend, and the rung that it has reached.

The arithmetic is exact, and the spend is in a file that all of a user's processes share.
"""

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
from maxim.reasoning.settings import Price, ReasoningSettings

NORMAL, HARD_STOP = "normal", "hard_stop_100"
RUNGS = {NORMAL: 0, "warn_75": 75, "downshift_90": 90, HARD_STOP: 100}  # per cent of the budget

_CACHE_WRITE_MARKUP = Fraction(5, 4)

VERSION = 1
LOCK_WAIT = 10.0


@dataclass(frozen=True)
class Usage:
    """The tokens of one call. `input` leaves out those written to the cache or read from it."""

    input: int = 0
    output: int = 0
    cache_write: int = 0
    cache_read: int = 0


def cost(usage: Usage, price: Price) -> Fraction:
    """A call's cost in dollars. A missing cache price is taken high, never to understate."""
    plain = _as_written(price.input)
    write = plain * _CACHE_WRITE_MARKUP
    if price.cache_write is not None:
        write = _as_written(price.cache_write)
    read = plain if price.cache_read is None else _as_written(price.cache_read)
    inputs = usage.input * plain + usage.cache_write * write + usage.cache_read * read
    return (inputs + usage.output * _as_written(price.output)) / 1_000_000


def rung_at(spent: Fraction, budget: float) -> str:
    """The rung of `RUNGS` that a spend has reached. Both amounts are in dollars."""
    reached = [rung for rung, edge in RUNGS.items() if 100 * spent >= edge * _as_written(budget)]
    return reached[-1]


def _as_written(number: float) -> Fraction:
    return Fraction(str(number))


class LedgerError(MaximError):
    """The spend cannot be known or kept, so no paid call may be made."""


@dataclass(frozen=True)
class Spending:
    """One month's spend. `month` is YYYY-MM in UTC, and `spent` and `budget` are in dollars."""

    month: str
    spent: float
    budget: float
    rung: str


class SpendLedger:
    """Each month's spend, in SQLite. Dollars are stored as fractions, so sums never round.

    Reading or adding raises `LedgerError` if the file cannot be used.

    Args:
        path: By default `spend.sqlite` in the state folder.
        clock: Gives the time, which decides the month.
        read_only: Change nothing, not even to undo what a killed process left half done.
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
        """The current month in UTC, as YYYY-MM."""
        return f"{self._clock().astimezone(UTC):%Y-%m}"

    def spent(self) -> Fraction:
        """Dollars this month. It creates nothing."""
        with self._as_ledger_error():
            try:
                self.path.stat()
            except FileNotFoundError:
                return Fraction()
            with self._open("rw") as db:
                db.execute("BEGIN")
                return _spent(db, self.month()) if _has_table(db) else Fraction()

    def spending(self, settings: ReasoningSettings) -> Spending:
        """The month's spend against the budget of these settings."""
        spent = self.spent()
        rung = NORMAL if settings.free else rung_at(spent, settings.monthly_budget)
        return Spending(self.month(), float(spent), settings.monthly_budget, rung)

    def add(self, dollars: Fraction) -> Fraction:
        """Add to the month, and return its total. Adding nothing proves that it can be written."""
        month = self.month()
        with self._as_ledger_error():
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
    def _as_ledger_error(self) -> Iterator[None]:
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
    row = db.execute("SELECT dollars FROM spend WHERE month = ?", (month,)).fetchone()
    dollars = row[0] if row else "0"
    if not re.fullmatch(r"\d+(\.\d+|/[1-9]\d*)?", str(dollars)):
        raise ValueError(f"the entry for {month} is not an amount")
    return Fraction(dollars)


def read_spending(settings: ReasoningSettings) -> Spending:
    """The month's spend and its rung. It needs no credential and creates no file.

    Raises:
        MaximError: The ledger cannot be read.
    """
    return SpendLedger().spending(settings)
