"""The SQLite file: its format, its transactions, and its failures in plain words.

It uses a rollback journal, not WAL, because reading a WAL database creates files beside it.
"""

import json
import os
import sqlite3
import stat
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from maxim.errors import MaximError
from maxim.files.version import refuse_newer

FORMAT_VERSION = 1
LOCK_TIMEOUT = 10.0  # seconds
_APPLICATION_ID = int.from_bytes(b"MAXM")

# `census` and `totals` change with `items`, in the same transaction, so that nothing is recounted.
_SCHEMA = f"""
CREATE TABLE items (
    id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, tags TEXT NOT NULL,
    text TEXT NOT NULL, body TEXT NOT NULL, subject TEXT NOT NULL, outcome TEXT, key TEXT,
    data TEXT NOT NULL, time REAL NOT NULL, superseded INTEGER NOT NULL DEFAULT 0);
CREATE INDEX items_by_group ON items (kind, tags, superseded);
CREATE INDEX items_by_key ON items (key) WHERE key IS NOT NULL;
CREATE TABLE census (kind TEXT, tags TEXT, superseded INTEGER, count INTEGER NOT NULL,
    PRIMARY KEY (kind, tags, superseded)) WITHOUT ROWID;
CREATE TABLE totals (body TEXT, tool TEXT, outcome TEXT, count INTEGER NOT NULL,
    PRIMARY KEY (body, tool, outcome)) WITHOUT ROWID;
CREATE TABLE settings (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION}
"""


class StoreError(MaximError):
    """The store cannot be used. The message names the file, the cause and what to do."""


class StoreAbsent(StoreError):
    """There is no such file."""


class StoreBusy(StoreError):
    """Another process has held it for too long. It says nothing of the store's health."""


class StoreDamaged(StoreError):
    """It is ours, and corrupt."""


def damaged(path: Path, cause: object) -> StoreDamaged:
    """The error for a store that is ours, and corrupt."""
    return StoreDamaged(
        f"{path}: the memory store is damaged ({cause}). "
        "Restore it from a copy, or move it away to start afresh."
    )


def _foreign(path: Path) -> StoreError:
    return StoreError(
        f"{path}: this is not a Maxim memory store, or its header is damaged. "
        "It was left as it is; name another file."
    )


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn what SQLite and the system raise into a StoreError."""
    try:
        yield
    except sqlite3.Error as error:
        raise _explain(path, error) from error
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise damaged(path, "an item cannot be read") from error
    except OSError as error:
        raise StoreError(
            f"{path}: cannot use the memory store: {error.strerror or error}."
        ) from error


def _explain(path: Path, error: sqlite3.Error) -> StoreError:
    match getattr(error, "sqlite_errorcode", 0) & 0xFF:
        case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED:
            return StoreBusy(f"{path}: another process is holding the memory store. Try again.")
        case sqlite3.SQLITE_NOTADB:
            return _foreign(path)
        case sqlite3.SQLITE_FULL:
            cause = "the disk is full. What was stored is safe; free some space"
        case sqlite3.SQLITE_IOERR:
            cause = "the disk is full or failing. What was stored is kept; check the free space"
        case sqlite3.SQLITE_READONLY | sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_PERM:
            cause = f"{error}. Check the permissions of the file and its folder, and the free space"
        case _:
            return damaged(path, error)
    return StoreError(f"{path}: cannot use the memory store: {cause}.")


def connect(path: Path, options: str, timeout: float = LOCK_TIMEOUT) -> sqlite3.Connection:
    """Connect with these URI options, such as `mode=ro`. `timeout` is in seconds."""
    uri = f"{Path(os.path.realpath(path)).as_uri()}?{options}"
    return sqlite3.connect(
        uri, timeout=timeout, isolation_level=None, check_same_thread=False, uri=True
    )


@contextmanager
def transaction(db: sqlite3.Connection, *, write: bool = False) -> Iterator[None]:
    """Commit if the block ends well, and else roll back."""
    try:
        db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        yield
        db.execute("COMMIT")
    finally:
        with suppress(sqlite3.Error):  # if even this fails, the next reader finishes the undoing
            db.rollback()


def scalar(db: sqlite3.Connection, query: str) -> int:
    """The one whole number that a query gives."""
    return int(db.execute(query).fetchone()[0])


def is_set_up(db: sqlite3.Connection, path: Path) -> bool:
    """False for a store that is empty or half made. Raises for what is not ours, or newer."""
    pages, vacuums = scalar(db, "PRAGMA page_count"), scalar(db, "PRAGMA auto_vacuum")
    owner = scalar(db, "PRAGMA application_id")
    if owner != _APPLICATION_ID:
        if not owner and (pages == 0 or (pages == 1 and vacuums)):
            return False
        raise _foreign(path)
    version = scalar(db, "PRAGMA user_version")
    try:
        refuse_newer(version, FORMAT_VERSION, path, "The memory store was left as it is.")
    except MaximError as error:
        raise StoreError(str(error)) from None
    return True


def refuse_foreign(path: Path) -> None:
    """Refuse what is not ours before it is opened normally, which could recover its journal."""
    try:
        found = path.stat()
    except FileNotFoundError:
        raise StoreAbsent(f"{path}: there is no memory store here.") from None
    # SQLite takes a file of one byte for an empty one, and would overwrite it.
    if not stat.S_ISREG(found.st_mode) or found.st_size == 1:
        raise _foreign(path)
    # Through SQLite, since closing a plain handle would drop this process's locks on the file.
    with closing(connect(path, "mode=ro&immutable=1")) as db:
        try:
            is_set_up(db, path)
        except sqlite3.DatabaseError as error:
            # Read without a lock, a write in progress looks like damage.
            if error.sqlite_errorcode != sqlite3.SQLITE_CORRUPT:
                raise


def open_for_writing(path: Path, *, create: bool, timeout: float) -> sqlite3.Connection:
    """Connect to a store, and set it up if it is new."""
    try:
        refuse_foreign(path)
    except StoreAbsent:
        if not create:
            raise
        path.parent.mkdir(parents=True, exist_ok=True)
    db = connect(path, "mode=rwc", timeout)
    try:
        with transaction(db):
            ready = is_set_up(db, path)
        if not ready:
            _set_up(db, path)
    except BaseException:
        db.close()
        raise
    return db


def _set_up(db: sqlite3.Connection, path: Path) -> None:
    db.execute("PRAGMA auto_vacuum = FULL")  # each commit gives its free pages back
    with transaction(db, write=True):
        if not is_set_up(db, path):  # another process may have been first
            for statement in _SCHEMA.split(";"):
                db.execute(statement)
