"""One MCP client's stay from start to end, and its exit status."""

import sys
from collections.abc import Sequence

from maxim.api.live import LiveBody
from maxim.cli.ending import recorded, warn_of
from maxim.cli.recalling import tell_written
from maxim.cli.streams import say
from maxim.interop.mcp.serving import serve
from maxim.interop.mcp.wire import GONE
from maxim.loop.records import Observer
from maxim.runtime.result import RunResult
from maxim.runtime.signals import stopping_on_signals


def serve_client(
    body: LiveBody, incoming: int, outgoing: int, *, parent: int, out: str | None, overwrite: bool
) -> int:
    runner = body.runner
    warn_of(runner.scenario.warnings)
    if not runner.safety.activated:
        say("note", "nothing will move. To power the motors, add --activate.")
    if sys.stdin.isatty():
        say("note", "this command is for an MCP client to start; see docs/mcp.md. Ctrl-C ends it.")

    def run(recorders: Sequence[Observer]) -> RunResult:
        try:
            return serve(body, incoming, outgoing, recorders, parent=parent)
        finally:
            warn_of(runner.supervisor.notes)  # whatever went wrong, an arm may still be powered

    # Around the report too: clients send SIGTERM soon after they hang up.
    with stopping_on_signals(runner.supervisor.interrupt):
        recorded(runner, run, out, overwrite)
    unwritten = tell_written(runner)
    for error in runner.supervisor.device_errors():
        say("error", error)
    return runner.supervisor.exit_status(GONE) or unwritten
