"""`maxim list`."""

from maxim.cli.commands.options import Json
from maxim.cli.streams import write_json


def list_library(as_json: Json = False) -> None:
    """List the bodies, scenarios, rigs and other files that ship with Maxim."""
    from maxim.cli.listing import library_contents
    from maxim.cli.views.library import show_library

    (write_json if as_json else show_library)(library_contents())
