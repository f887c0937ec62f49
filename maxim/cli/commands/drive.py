"""`maxim drive`."""

from pathlib import Path
from typing import Annotated

import typer

from maxim.cli.commands.options import (
    Activate,
    AllowCode,
    Json,
    Memory,
    Out,
    Overwrite,
    Replaced,
    RigName,
    Seconds,
)


def drive(
    rig: RigName,
    activate: Activate = False,
    scenario: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Lay its events over the readings, and use its agent."),
    ] = None,
    seconds: Seconds = None,
    memory: Memory = None,
    replaced: Replaced = None,
    out: Out = None,
    overwrite: Overwrite = False,
    allow_code: AllowCode = False,
    as_json: Json = False,
) -> None:
    """Drive a robot, with an agent or by typed commands. Esc stops it."""
    from maxim.cli.driving import operate
    from maxim.cli.recalling import recall
    from maxim.cli.views.rig import conclude
    from maxim.files.document import Document
    from maxim.library import find_file
    from maxim.rigs.loading import load_rig
    from maxim.runtime.factory import rig_runner

    overlay = None if scenario is None else Document.read(find_file(scenario, "sims", [Path()]))
    runner = rig_runner(load_rig(rig, overlay=overlay, allow_code=allow_code), activate=activate)
    recall(runner, memory, replaced or (), out)
    raise typer.Exit(conclude(operate(runner, seconds, out, overwrite), as_json))
