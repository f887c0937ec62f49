"""`maxim sense`."""

import typer

from maxim.cli.commands.options import AllowCode, Json, Out, Overwrite, RigName, Seconds


def sense(
    rig: RigName,
    seconds: Seconds = None,
    out: Out = None,
    overwrite: Overwrite = False,
    allow_code: AllowCode = False,
    as_json: Json = False,
) -> None:
    """Watch a rig's readings. It powers and moves nothing."""
    from maxim.cli.driving import operate
    from maxim.cli.views.rig import conclude
    from maxim.rigs.loading import load_rig
    from maxim.runtime.factory import rig_runner

    loaded = load_rig(rig, allow_code=allow_code, with_agent=False)
    ending = operate(rig_runner(loaded, sensing=True), seconds, out, overwrite)
    raise typer.Exit(conclude(ending, as_json))
