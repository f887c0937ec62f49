"""Lists Maxim's public names, parameters and flags. Run it to rewrite `public_surface.txt`."""

import inspect
import re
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
# Maxim makes these and hands them over, so how they are made is no promise. See docs/api.md.
RECEIVED = {
    *("maxim.Embodiment", "maxim.Entity", "maxim.Modulator", "maxim.Offer", "maxim.Percept"),
    *("maxim.RunResult", "maxim.ExperimentResult"),
    *(f"maxim.backends.{name}" for name in ("Binding", "Command", "Commands", "Endings")),
}
# For the engine, or for Gymnasium.
INTERNAL = {
    "maxim.backends.Binding.state",
    *(f"maxim.backends.Commands.{name}" for name in ("args_of", "model")),
    *(f"maxim.backends.Endings.{name}" for name in ("joined", "worlds", "affordances")),
    *(f"maxim.backends.Endings.{name}" for name in ("outcomes", "reasons", "messages")),
    "maxim.interop.gym.MaximVectorEnv.close_extras",
}


def surface():
    lines = []
    for module in map(import_module, MODULES):
        for name in sorted(module.__all__):
            lines += _python(f"{module.__name__}.{name}", getattr(module, name))
    return [*lines, *_command("maxim", typer.main.get_command(app))]


def _python(name, value):
    yield name
    value = getattr(value, "__func__", value)
    if inspect.isfunction(value):
        yield from _parameters(name, value)
    elif inspect.isclass(value):
        members = _members(value)
        if name not in RECEIVED and not getattr(value, "_is_protocol", False):
            if hasattr(value, "_fields"):
                yield from _parameters(name, value)
            elif inspect.isfunction(members.get("__init__")):
                yield from _parameters(name, members["__init__"])
        for key in sorted(members):
            if not key.startswith("_") and f"{name}.{key}" not in INTERNAL:
                yield from _python(f"{name}.{key}", members[key])


def _members(kind):
    members = {}
    for each in reversed(kind.__mro__):
        if each.__module__.startswith("maxim"):
            assigned = re.findall(r"\bself\.(\w+)(?:: [^=\n]+)? = ", inspect.getsource(each))
            members |= dict.fromkeys([*assigned, *inspect.get_annotations(each)]) | vars(each)
    return members


def _parameters(name, function):
    """A line each, so that adding one leaves the others' lines as they were."""
    given = inspect.signature(function).parameters.values()
    for position, each in enumerate(p for p in given if p.name not in ("self", "cls")):
        if each.kind is each.VAR_KEYWORD:
            yield f"{name}(**{each.name})"
        else:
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
