"""`maxim clear`."""

import typer

from maxim.cli.commands.options import Json, RigName
from maxim.cli.streams import printable, say, write_json


def clear(rig: RigName, as_json: Json = False) -> None:
    """Forget a rig's latched faults, once their cause is put right. Nothing moves."""
    from maxim.rigs.loading import clear_faults

    cleared, errors = clear_faults(rig)
    if as_json:
        write_json({"cleared": cleared, "errors": [str(error) for error in errors]})
    else:
        for label, faults in cleared.items():
            for fault in faults:
                typer.echo(printable(f"{label}: cleared {fault}"))
            if not faults:
                typer.echo(printable(f"{label}: no fault was latched."))
    for error in errors:
        say("error", str(error))
    raise typer.Exit(max((error.exit_status for error in errors), default=0))
