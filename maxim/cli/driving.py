"""Running a rig for an operator, and saying how it ended."""

import sys
from contextlib import nullcontext
from dataclasses import replace
from typing import Any, NamedTuple

from maxim.cli.ending import device_errors, failure_status, recorded, warn_of
from maxim.cli.live.desk import Desk
from maxim.cli.live.screen import Screen
from maxim.errors import DeviceError, MaximError
from maxim.loop.records import Observer
from maxim.rigs.monitor import Monitor, Snapshot
from maxim.rigs.realtime import BY_OPERATOR
from maxim.rigs.session import Session
from maxim.scenarios.result import RunResult


class Ending(NamedTuple):
    result: RunResult
    last: Snapshot
    notes: list[str]
    errors: list[str]
    status: int
    summary: dict[str, Any]  # what --json prints


def operate(
    session: Session, seconds: float | None, out: str | None = None, overwrite: bool = False
) -> Ending:
    warn_of(session.scenario.warnings)
    monitor = Monitor(session)
    screen = Screen(session, monitor, sys.stdout)
    desk = Desk(session, screen.tell, timed=seconds is not None)

    def run(observers: list[Observer]) -> RunResult:
        listens = session.moving or desk.has_keyboard
        with screen.showing(desk), desk.listening() if listens else nullcontext():
            return replace(session.run([monitor, *observers], seconds=seconds), out=out)

    try:
        result = recorded(session, run, out, overwrite)
    except BaseException:
        warn_of(session.notes)  # whatever went wrong, an arm may still be powered
        raise
    assert monitor.latest  # a run that returns has had a tick
    return _ending(session, result, monitor.latest, desk.bad_line)


def _ending(session: Session, result: RunResult, last: Snapshot, bad_line: str) -> Ending:
    errors, stopped = device_errors(session), session.engine.latch.reason
    status = DeviceError.exit_status if errors else 0
    summary = last.summary() | {"seconds": round(last.step.percepts.time - session.pacer.first, 3)}
    if session.moving:
        told = {"activated": session.activated, "stopped": stopped or None, "notes": session.notes}
        summary = result.to_dict() | summary | told
        summary["faults"] = dict(session.engine.reading.faults)  # also those from parking
        status = failure_status(session, BY_OPERATOR)
        status = status or (MaximError.exit_status if bad_line else result.exit_status)
    errors += filter(None, [bad_line, result.memory.error if result.memory else None])
    return Ending(result, last, session.notes, errors, status, summary | {"errors": errors})
