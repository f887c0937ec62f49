"""One MCP client's stay from start to end, and its exit status."""

import sys

from maxim.cli.ending import device_errors, failure_status, recorded, warn_of
from maxim.cli.recalling import tell_written
from maxim.cli.streams import say
from maxim.interop.mcp.serving import serve
from maxim.interop.mcp.wire import GONE
from maxim.loop.latch import stopping_on_signals
from maxim.loop.records import Observer
from maxim.rigs.live import LiveBody
from maxim.scenarios.result import RunResult


def serve_client(
    body: LiveBody, incoming: int, outgoing: int, *, parent: int, out: str | None, overwrite: bool
) -> int:
    session = body.session
    warn_of(session.scenario.warnings)
    if not session.activated:
        say("note", "nothing will move. To power the motors, add --activate.")
    if sys.stdin.isatty():
        say("note", "this command is for an MCP client to start; see docs/mcp.md. Ctrl-C ends it.")

    def run(observers: list[Observer]) -> RunResult:
        try:
            return serve(body, incoming, outgoing, observers, parent=parent)
        finally:
            warn_of(session.notes)  # whatever went wrong, an arm may still be powered

    # Around the report too: clients send SIGTERM soon after they hang up.
    with stopping_on_signals(session.interrupt):
        recorded(session, run, out, overwrite)
    unwritten = tell_written(session)
    for error in device_errors(session):
        say("error", error)
    return failure_status(session, GONE) or unwritten
