"""`maxim schema`."""

from pathlib import Path
from typing import Annotated

import typer

from maxim.cli.commands.options import named_folder
from maxim.cli.streams import printable, write_json
from maxim.errors import MaximError


def schema(
    kind: Annotated[
        str | None,
        typer.Argument(metavar="[KIND]", help="body, scenario, rig, profile, board or config."),
    ] = None,
    out: Annotated[
        str | None,
        typer.Option(
            metavar="DIR",
            callback=named_folder,
            help="Write KIND.schema.json here. With no KIND, write all.",
        ),
    ] = None,
) -> None:
    """Print the JSON Schema of a kind of file, for an editor."""
    from maxim.cli.schemas import KINDS, json_schema, write_schemas

    kinds = [] if kind is None else [kind.lower()]
    if out is not None:
        for path in write_schemas(Path(out), *kinds).values():
            typer.echo(printable(str(path)))
    elif kinds:
        write_json(json_schema(*kinds))
    else:
        raise MaximError(f"name a kind of file ({', '.join(KINDS)}), or give --out DIR for all.")
