"""`maxim mcp`."""

import os

import typer

from maxim.cli.commands.options import Activate, AllowCode, LiveName, Memory, Out, Overwrite
from maxim.cli.streams import reserve_stdout
from maxim.extras import import_extra


def mcp(
    source: LiveName,
    activate: Activate = False,
    memory: Memory = None,
    out: Out = None,
    overwrite: Overwrite = False,
    allow_code: AllowCode = False,
) -> None:
    """Serve a body to an MCP client, on standard input and output."""
    incoming, outgoing = os.dup(0), os.dup(1)
    parent = os.getppid()  # now, since it may die during the seconds that loading takes
    reserve_stdout()
    from maxim.api.live import open_live
    from maxim.cli.recalling import recall

    body = open_live(source, activate=activate, allow_code=allow_code)
    import_extra("mcp.server.subscriptions", "mcp")
    from maxim.cli.serving import serve_client

    # No --replaced: a client repeats its command line, so wear would be wiped at every start.
    recall(body.runner, memory, (), out)
    status = serve_client(body, incoming, outgoing, parent=parent, out=out, overwrite=overwrite)
    raise typer.Exit(status)
