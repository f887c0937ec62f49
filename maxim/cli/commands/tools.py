"""`maxim tools`."""

from typing import Annotated, Literal

import typer

from maxim.cli.commands.options import AllowCode, BodyName, Json
from maxim.cli.streams import printable, reserve_stdout, write_document, write_json


def tools(
    body: BodyName,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="PATH=VALUE",
            help="Set a vital in its own unit, or a part's health from 0 to 1. Repeatable.",
        ),
    ] = None,
    form: Annotated[
        Literal["anthropic", "openai", "prompt"] | None,
        typer.Option("--format", help="Print the offer as a model is given it."),
    ] = None,
    allow_code: AllowCode = False,
    as_json: Json = False,
) -> None:
    """Show the tools that a body offers in a given state."""
    from maxim.cli.offering import body_with, offer_of, rendered, summary
    from maxim.cli.views.tools import show_tools

    if form:
        reserve_stdout()
    loaded = body_with(body, settings or [], allow_code=allow_code)
    offer = offer_of(loaded)
    if as_json:
        write_json(summary(loaded, offer) | ({"rendered": rendered(offer, form)} if form else {}))
    elif form == "prompt":
        write_document("\n".join(map(printable, offer.to_prompt().split("\n"))))
    elif form:
        write_json(rendered(offer, form))
    else:
        show_tools(loaded, offer)
