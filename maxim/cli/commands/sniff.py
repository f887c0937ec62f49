"""`maxim sniff`."""

from typing import Annotated

import typer

from maxim.cli.commands.options import Json, Seconds
from maxim.cli.streams import say, write_json
from maxim.errors import DeviceError


def sniff(
    port: Annotated[str, typer.Argument(metavar="PORT", help="A path or a pyserial URL.")],
    baud: Annotated[
        int, typer.Option(min=50, max=20_000_000, metavar="N", help="As in Serial.begin.")
    ] = 115200,
    seconds: Seconds = 5.0,
    as_json: Json = False,
) -> None:
    """Show what a serial board prints, and propose its channels. Nothing is sent."""
    from maxim.backends.boards.serial import sniffer
    from maxim.cli.views.serial import show_sniffed

    found = sniffer.sniff(port, baud, seconds or 0.0)
    (write_json if as_json else show_sniffed)(found)
    if found["error"]:
        say("error", found["error"])
        raise typer.Exit(DeviceError.exit_status)
