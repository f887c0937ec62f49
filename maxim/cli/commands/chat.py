"""`maxim chat`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from maxim.cli.commands.options import (
    Activate,
    AllowCode,
    LiveName,
    Memory,
    Out,
    Overwrite,
    Replaced,
)


def chat(
    source: LiveName,
    config: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Which model to ask: a path or a library name."),
    ] = None,
    activate: Activate = False,
    log: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The conversation log. By default, one for each body."),
    ] = None,
    thread: Annotated[
        str | None, typer.Option(metavar="NAME", help="A separate conversation in the same log.")
    ] = None,
    max_calls: Annotated[
        int, typer.Option(metavar="N", min=0, help="The most tool calls for one message.")
    ] = 20,
    memory: Memory = None,
    replaced: Replaced = None,
    out: Out = None,
    overwrite: Overwrite = False,
    allow_code: AllowCode = False,
) -> None:
    """Talk to a body and give it tasks, through a language model. Esc stops it."""
    from maxim.api.live import open_live
    from maxim.cli.operator.chat import ChatConsole
    from maxim.cli.operator.session import Session
    from maxim.interop.chat import default_log
    from maxim.reasoning.metered import make_engine
    from maxim.reasoning.settings import load_settings

    body = open_live(source, activate=activate, allow_code=allow_code)
    with closing(make_engine(load_settings(config))) as engine:
        session = Session(
            body.runner, out=out, overwrite=overwrite, memory=memory, replaced=replaced, spare=[log]
        )
        log = log or default_log(body.name)
        console = ChatConsole(session, body, engine, log, thread=thread, most_calls=max_calls)
        raise typer.Exit(console.run())
