"""Lists Maxim's public names, parameters and flags. Run it to rewrite `public_surface.txt`."""

import dataclasses
import inspect
from importlib import import_module
from pathlib import Path

import typer

from maxim.cli.app import app

PINNED = Path(__file__).with_suffix(".txt")
MODULES = [
    "maxim",
    "maxim.backends",
    "maxim.interop.gym",
    "maxim.memory",
    "maxim.reasoning",
    "maxim.report",
    "maxim.testing",
    "maxim.twin",
]


def surface():
    lines = []
    for module in map(import_module, MODULES):
        for name in sorted(module.__all__):
            lines += _python(f"{module.__name__}.{name}", getattr(module, name))
    return [*lines, *_command("maxim", typer.main.get_command(app))]


def _python(name, value):
    yield name
    if inspect.isfunction(value):
        yield from _parameters(name, value)
    elif inspect.isclass(value):
        ours = [each for each in value.__mro__ if each.__module__.startswith("maxim")]
        members = {key: member for each in reversed(ours) for key, member in vars(each).items()}
        if dataclasses.is_dataclass(value):
            members |= {field.name: None for field in dataclasses.fields(value)}
        if inspect.isfunction(members.get("__init__")):
            yield from _parameters(name, members["__init__"])
        for key in sorted(members):
            if not key.startswith("_"):
                yield from _python(f"{name}.{key}", inspect.unwrap(members[key]))


def _parameters(name, function):
    """A line each, so that adding one leaves the others' lines as they were."""
    given = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for position, each in enumerate(given):
        if not each.name.startswith("_"):
            place = "" if each.kind is each.KEYWORD_ONLY else f"{position}: "
            optional = "" if each.default is each.empty else "=…"
            yield f"{name}({place}{each.name}{optional})"


def _command(name, command):
    yield name
    for parameter in command.params:
        for spelling in [*parameter.opts, *parameter.secondary_opts]:
            yield f"{name} {spelling if spelling.startswith('-') else f'<{spelling}>'}"
    for key, child in sorted(getattr(command, "commands", {}).items()):
        yield from _command(f"{name} {key}", child)


if __name__ == "__main__":
    PINNED.write_text("".join(f"{line}\n" for line in surface()), encoding="utf-8")
