"""`maxim hook`. The two hooks are declared here for `--help`; `cli/hooking.py` runs them."""

from pathlib import Path
from typing import Annotated

import typer

from maxim.cli import hooking
from maxim.cli.commands.options import show_help
from maxim.cli.streams import printable

Format = Annotated[
    str, typer.Option("--format", metavar="FORM", help="claude, codex, kilo or json.")
]

hook = typer.Typer(
    help="Run the guards as hooks of Claude Code, Codex or Kilo.", invoke_without_command=True
)
hook.callback()(show_help)


@hook.command()
def install(
    host: Annotated[str, typer.Argument(metavar="HOST", help="claude, codex or kilo.")],
) -> None:
    """Add the hooks to the host's settings in this folder."""
    from maxim.guards.constants import OFF
    from maxim.guards.hooks import installation as hosts
    from maxim.guards.settings import load_settings
    from maxim.home import guard_folder

    hooks, folder = hosts.hooks_for(host), guard_folder()
    if file := hosts.SETTINGS_FILES.get(host):
        changed = hosts.install(host, Path())
        # With this in place, an agent that moves into a subfolder stays in the same workspace.
        folder.mkdir(parents=True, exist_ok=True)
        typer.echo(f"{file}: {'installed the hooks' if changed else 'has the hooks already'}.")
    else:
        typer.echo("Have Kilo run these commands, with the call as JSON on standard input:")
        for each in hooks:
            typer.echo(printable(f"  {each.event:<18}{each.command}"))
    if host == "codex":
        typer.echo("Codex runs them once you have trusted them: see /hooks in Codex.")
    if load_settings(folder).mode == OFF:
        typer.echo("The panic guard is off. Turn it on with: maxim panic mode advisory")


@hook.command()
def paralysis(form: Format = "claude") -> None:
    """After a tool call: advise an agent that only reads."""
    hooking.run(["hook", "paralysis", "--format", form])


@hook.command()
def panic(form: Format = "claude") -> None:
    """Before a tool call: advise an agent that is thrashing."""
    hooking.run(["hook", "panic", "--format", form])
