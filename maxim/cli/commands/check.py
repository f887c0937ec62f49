"""`maxim check`."""

from typing import Annotated

import typer

from maxim.cli.commands.options import AllowCode, Json
from maxim.cli.streams import say, write_json


def check(
    files: Annotated[list[str], typer.Argument(metavar="FILE", help="Paths or library names.")],
    allow_code: AllowCode = False,
    as_json: Json = False,
) -> None:
    """Check bodies, scenarios, rigs, profiles, board scripts and configs without running them."""
    from maxim.cli.checking import check_file
    from maxim.cli.views.check import show_checked, show_total

    results = []
    for file in files:
        results.append(checked := check_file(file, allow_code=allow_code))
        if not as_json:
            show_checked(checked)
        for warning in checked.warnings:
            say("warning", warning)
        if checked.error:
            say("error", checked.error)
    status = max(checked.exit_status for checked in results)
    if as_json:
        write_json({"passed": not status, "files": [checked.to_dict() for checked in results]})
    elif len(results) > 1:
        show_total(results)
    raise typer.Exit(status)
