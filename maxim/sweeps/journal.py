"""The finished cells, one a line after a header, from which a sweep resumes."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from maxim.errors import MaximError
from maxim.files.atomic import write_atomically
from maxim.files.jsonl import JsonlWriter, read_header, read_lines
from maxim.files.lock import locked
from maxim.sweeps.cell import Reading
from maxim.sweeps.grid import Grid
from maxim.sweeps.job import Job

NAME = "journal.jsonl"
FORMAT = "maxim-sweep"
VERSION = 1
_AFRESH = "Use another --out, or --overwrite to start afresh."
_RESUME = "Make room, and run the same command again to resume."


class Journal:
    """Making one writes the file anew, so that no line is added to a torn or re-encoded one."""

    def __init__(self, path: Path, digests: dict[str, str], readings: dict[int, Reading]) -> None:
        self._path, self.readings = path, readings
        header = {"format": FORMAT, "version": VERSION, "digests": digests}
        records = [header, *map(_record, readings, readings.values())]
        write_atomically(path, "".join(f"{json.dumps(each)}\n" for each in records).encode())

    def add(self, cell: int, reading: Reading) -> None:
        # As a resumed sweep would read it: a bound of 1 comes back as 1.0.
        self.readings[cell] = Reading.model_validate(reading.model_dump(mode="json"))
        with JsonlWriter(self._path, append=True, encode=json.dumps, advice=_RESUME) as writer:
            writer.write([_record(cell, reading)])


@contextmanager
def open_journal(folder: Path, job: Job, overwrite: bool) -> Iterator[Journal]:
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(folder / ".lock", 0))
        except TimeoutError:
            raise MaximError(f"{folder}: another sweep is running in this folder.") from None
        path, digests = folder / NAME, job.digests()
        afresh = overwrite or not path.exists()
        yield Journal(path, digests, {} if afresh else read_journal(path, job.grid, digests))


def read_journal(path: Path, grid: Grid, digests: dict[str, str]) -> dict[int, Reading]:
    """The finished cells by position. They must be of the sweep that has these digests."""
    readings = {}
    with closing(read_lines(path)) as lines:
        if (first := next(lines, None)) is None:
            return {}
        changed = _changes(first[1], f"{path}:{first[0]}", digests)
        for number, line in lines:
            if changed:  # only now, since without a cell there is nothing to lose
                raise MaximError(f"{path}: the {changed} changed since this sweep began. {_AFRESH}")
            if finished := _finished(line, grid):
                readings[finished[0]] = finished[1]
            elif line.endswith("\n"):  # or else it was torn by a kill or a full disk
                raise MaximError(
                    f"{path}:{number}: this line is damaged. Delete it, and its cell is run again."
                )
    return readings


def _record(cell: int, reading: Reading) -> dict[str, object]:
    return {"cell": cell, "reading": reading.model_dump(mode="json")}


def _changes(line: str, place: str, ours: dict[str, str]) -> str:
    try:
        theirs = read_header(line, place, FORMAT, VERSION, "the journal of a sweep").get("digests")
    except MaximError as error:
        raise MaximError(f"{error} {_AFRESH}") from None
    if not isinstance(theirs, dict):
        raise MaximError(f"{place}: this line is damaged. {_AFRESH}")
    return " and the ".join(name for name, digest in ours.items() if theirs.get(name) != digest)


def _finished(line: str, grid: Grid) -> tuple[int, Reading] | None:
    try:
        record = json.loads(line)
        reading = Reading.model_validate(record["reading"])
        cell = range(len(grid.cells)).index(record["cell"])
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
    shares = 0 if grid.cells[cell].parts else len(grid.targets)
    return (cell, reading) if len(reading.usual_shares) == shares else None
