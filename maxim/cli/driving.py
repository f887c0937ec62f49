"""Running a rig for an operator, and saying how it ended."""

import sys
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

from maxim.cli.ending import recorded, warn_of
from maxim.cli.live.desk import Desk
from maxim.cli.live.screen import Screen
from maxim.errors import DeviceError, MaximError
from maxim.loop.records import Observer
from maxim.runtime.result import RunResult
from maxim.runtime.runner import Runner
from maxim.runtime.status import BodyStatus


class Ending(NamedTuple):
    result: RunResult
    last: BodyStatus
    notes: list[str]
    errors: list[str]
    status: int
    summary: dict[str, Any]  # what --json prints


def operate(
    runner: Runner, seconds: float | None, out: str | None = None, overwrite: bool = False
) -> Ending:
    warn_of(runner.scenario.warnings)
    screen = Screen(runner, sys.stdout)
    desk = Desk(runner, screen.tell, timed=seconds is not None)

    def run(recorders: Sequence[Observer]) -> RunResult:
        listens = not runner.safety.sensing or desk.has_keyboard
        with screen.showing(desk), desk.listening() if listens else nullcontext():
            return runner.run([screen], recorders=recorders, seconds=seconds)

    try:
        result = recorded(runner, run, out, overwrite)
    except BaseException:
        warn_of(runner.supervisor.notes)  # whatever went wrong, an arm may still be powered
        raise
    last = runner.status()
    assert last  # a run that returns has had a tick
    return _ending(runner, result, last, desk.bad_line)


def _ending(runner: Runner, result: RunResult, last: BodyStatus, bad_line: str) -> Ending:
    errors, stopped = runner.supervisor.device_errors(), runner.engine.latch.reason
    status = DeviceError.exit_status if errors else 0
    summary = last.summary() | {"seconds": round(last.step.elapsed, 3)}
    if not runner.safety.sensing:
        told = {
            "activated": runner.safety.activated,
            "stopped": stopped or None,
            "notes": runner.supervisor.notes,
        }
        summary = result.to_dict() | summary | told
        summary["faults"] = runner.supervisor.faults  # also those from parking
        status = runner.supervisor.exit_status()
        status = status or (MaximError.exit_status if bad_line else result.exit_status)
    errors += filter(None, [bad_line, result.memory.error if result.memory else None])
    return Ending(
        result, last, runner.supervisor.notes, errors, status, summary | {"errors": errors}
    )
