"""Running a rig for an operator, and saying how it ended."""

import signal
import sys
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from maxim.cli.live.desk import Desk
from maxim.cli.live.screen import Screen
from maxim.cli.streams import say
from maxim.errors import DeviceError, MaximError
from maxim.loop.records import Observer
from maxim.report.recording import record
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
    for warning in session.scenario.warnings:
        say("warning", warning)
    monitor = Monitor(session)
    screen = Screen(session, monitor, sys.stdout)
    desk = Desk(session, screen.tell, timed=seconds is not None)
    observers: list[Observer] = [monitor]
    try:
        with ExitStack() as recording:
            recorder = None
            if out is not None:
                recorder = recording.enter_context(record(session, Path(out), overwrite=overwrite))
                observers.append(recorder)
            with screen.showing(desk), ExitStack() as listening:
                if session.moving or desk.has_keyboard:
                    listening.enter_context(desk.listening())
                result = replace(session.run(observers, seconds=seconds), out=out)
            if recorder:
                recorder.finish(result)
    except BaseException:
        for note in session.notes:  # whatever went wrong, an arm may still be powered
            say("warning", note)
        raise
    assert monitor.latest  # a run that returns has had a tick
    return _ending(session, result, monitor.latest, desk.bad_line)


def _ending(session: Session, result: RunResult, last: Snapshot, bad_line: str) -> Ending:
    errors, stopped = session.backend.never_seen(), session.engine.latch.reason
    status = DeviceError.exit_status if errors else 0
    summary = last.summary() | {"seconds": round(last.step.percepts.time - session.pacer.first, 3)}
    if session.moving:
        told = {"activated": session.activated, "stopped": stopped or None, "notes": session.notes}
        summary = result.to_dict() | summary | told
        if session.signal:
            status = 128 + signal.Signals[session.signal]
        elif set(session.engine.latch.causes) - {BY_OPERATOR}:
            status = DeviceError.exit_status
        status = status or (MaximError.exit_status if bad_line else result.exit_status)
    errors += filter(None, [bad_line, result.memory.error if result.memory else None])
    return Ending(result, last, session.notes, errors, status, summary | {"errors": errors})
