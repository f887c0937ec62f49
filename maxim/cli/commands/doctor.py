"""`maxim doctor`."""

from pathlib import Path
from typing import Annotated

import typer

from maxim.cli.commands.options import AllowCode, Json, Store
from maxim.cli.streams import write_json


def doctor(
    memory: Store = None,
    rig: Annotated[
        str | None,
        typer.Option("--rig", metavar="RIG", help="Also open this rig's ports, and listen."),
    ] = None,
    config: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="The model's settings: a path or a library name."),
    ] = None,
    allow_code: AllowCode = False,
    as_json: Json = False,
) -> None:
    """Check the installation, memory and a rig. It changes nothing."""
    from maxim.doctor.examination import examine

    checks = examine(None if memory is None else Path(memory), rig, config, allow_code)
    passed = all(check.status != "fail" for check in checks.values())
    if as_json:
        write_json({"passed": passed, "checks": {n: each._asdict() for n, each in checks.items()}})
    else:
        from maxim.cli.views.doctor import show_checks

        show_checks(checks)
    raise typer.Exit(0 if passed else 1)
