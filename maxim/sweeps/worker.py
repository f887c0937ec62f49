"""The worker that runs cells, whether in a local process or in one of Ray's."""

import logging
import os
import socket
import sys
from contextlib import suppress
from typing import NamedTuple

from maxim import __version__
from maxim.errors import DeviceError, MaximError
from maxim.scenarios.scenario import Scenario, compile_scenario
from maxim.sweeps.cell import CellResult, run_cell
from maxim.sweeps.job import SweepJob
from maxim.sweeps.sources import SentModules


class FinishedCell(NamedTuple):
    """A worker's answer. `cell` is a position in the grid."""

    cell: int
    result: CellResult
    warnings: list[str]


class Worker(logging.Handler):
    """Runs the cells of one job.

    Failures and warnings are returned, for the sweep's own process to report. So making one takes
    over this process's `maxim` log.
    """

    def __init__(self, job: SweepJob) -> None:
        super().__init__(logging.WARNING)
        self._job = job
        self._scenario: Scenario | None = None
        self._warnings: dict[str, None] = {}
        logging.getLogger("maxim").addHandler(self)
        logging.getLogger("maxim").propagate = False

    def emit(self, record: logging.LogRecord) -> None:
        if len(self._warnings) < 20:
            self._warnings[record.getMessage()] = None

    def run(self, position: int) -> FinishedCell | MaximError:
        """Run the cell at this position in the grid. The first run also loads the scenario."""
        cell = self._job.grid.cells[position]
        doing = f"a worker on {socket.gethostname()} cannot load the scenario"
        try:
            self._scenario = self._scenario or self._load()
            self._warnings = {}
            doing = str(cell)
            result = run_cell(self._scenario, self._job.grid, cell)
        except MaximError as error:
            kind = DeviceError if isinstance(error, DeviceError) else MaximError
            return kind(f"{doing}: {error}")
        except Exception as error:
            return DeviceError(f"{doing}: {type(error).__name__}: {error}")
        return FinishedCell(position, result, list(self._warnings))

    def _load(self) -> Scenario:
        job = self._job
        if job.version != __version__:
            raise MaximError(f"it has Maxim {__version__}. Install {job.version} there.")
        with suppress(OSError):  # another machine may have no such folder
            os.chdir(job.folder)
        for urdf, digest in job.urdfs:
            advice = "URDFs and meshes are not sent: give every worker them at the same path."
            try:
                same = urdf.digest() == digest
            except MaximError as error:
                raise MaximError(f"{error} {advice}") from error
            if not same:
                raise MaximError(f'its "{urdf.reference}" or a mesh of it differs. {advice}')
        sys.meta_path.insert(0, SentModules(job.modules))
        return compile_scenario(job.document, allow_code=job.allow_code)
