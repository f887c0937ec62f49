"""What drive, sense, chat and mcp share: recording the run, and saying how it ended."""

import signal
from collections.abc import Callable, Iterable
from pathlib import Path

from maxim.cli.streams import say
from maxim.errors import DeviceError
from maxim.loop.records import Observer
from maxim.rigs.realtime import RealTime
from maxim.rigs.session import Session
from maxim.scenarios.result import RunResult


def recorded(
    session: RealTime, run: Callable[[list[Observer]], RunResult], out: str | None, overwrite: bool
) -> RunResult:
    """Call `run` with the observers that fill `out`, if there is one."""
    if out is None:
        return run([])
    from maxim.report.recording import record

    with record(session, Path(out), overwrite=overwrite) as recorder:
        recorder.finish(result := run([recorder]))
    return result


def warn_of(messages: Iterable[str]) -> None:
    for message in messages:
        say("warning", message)


def device_errors(session: RealTime) -> list[str]:
    """Sentences on what was never seen, and on the faults with which a driven rig ended."""
    if not isinstance(session, Session):
        return []
    errors = session.backend.never_seen()
    if session.moving:
        faults = session.engine.reading.faults
        errors += [f"{part} has a fault: {words}" for part, words in faults.items()]
    return errors


def failure_status(session: RealTime, harmless: str) -> int:
    """0, unless a signal, a device, or a stop for another reason than `harmless` ended it.

    A rig that ends with a fault, or with a limb that could not be parked, has failed too.
    """
    if session.signal:
        return 128 + signal.Signals[session.signal]
    latch = session.engine.latch
    failed = device_errors(session) or latch.trouble or set(latch.causes) - {harmless}
    unparked = isinstance(session, Session) and session.unparked
    return DeviceError.exit_status if failed or unparked else 0
