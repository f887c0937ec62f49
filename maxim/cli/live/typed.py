"""The commands that an operator types or pipes in."""

import json
import re
import shlex
from collections.abc import Callable, Mapping
from typing import Any

from maxim.body.params import Param
from maxim.errors import MaximError, suggest
from maxim.files.document import Document
from maxim.runtime.runner import Runner
from maxim.scenarios.event_schema import Damage, Repair, Set
from maxim.scenarios.events import CompiledEvent, compile_event
from maxim.tools.offer import signature
from maxim.tools.table import ToolTable

_WORDS = ("stop", "clear", "damage", "set", "repair", "help", "quit")
_HELP = (
    "TOOL NAME=VALUE ...        call a tool (see: help TOOL)",
    "stop, clear                cancel all motion and hold; undo that",
    "damage PART AMOUNT [TYPE]  lower its health, until: repair PART",
    "set PATH VALUE             a part's health, or a vital in its own unit",
    "quit                       park, power off and leave",
)


class Interpreter:
    """Piped lines arrive all at once, so there each call waits for the one before to end."""

    def __init__(self, runner: Runner, tell: Callable[[str], None], piped: bool) -> None:
        self._runner = runner
        self._table = runner.scenario.table
        self._tell = tell
        self._piped = piped

    def obey(self, line: str) -> None:
        """A line that makes no sense raises a MaximError."""
        if is_stop(line):
            self._runner.supervisor.stop()
            return
        words = split(line)
        if event := typed_event(words, self._table, self._tell):
            self._runner.inject(event)
            return
        match [word.lower() for word in words[:1]] + words[1:]:
            case []:
                pass
            case ["clear"]:
                self._runner.clear()
            case ["quit" | "exit"]:
                self._runner.finish(patient=self._piped)
            case ["help" | "?"]:
                for row in _HELP:
                    self._tell(row)
                self._tell(f"tools: {', '.join(a.name for a in self._table.model.affordances)}")
            case ["help", name]:
                tool = self._table.tool(self._table.index[self._tool(name)])
                self._tell(f"{tool.name}: {tool.description}. {signature(tool)}")
            case [word, *_] if word in _WORDS:
                raise MaximError(f'that is not how "{word}" is used. Type help.')
            case _:
                self._call(self._tool(words[0]), words[1:])

    def _tool(self, word: str) -> str:
        """A full name or an affordance's own. Never a guess, since it moves a robot."""
        if word in self._table.index:
            return word
        affordances = self._table.model.affordances
        match [each.tool for each in affordances if each.name == word]:
            case [tool]:
                return tool
            case []:
                names = [*_WORDS, *(each.name for each in affordances), *self._table.names]
                raise MaximError(f'no tool or command "{word[:80]}". {suggest(word, names)}')
            case several:
                raise MaximError(f'"{word}" could be {" or ".join(several)}. Type the full name.')

    def _call(self, tool: str, pairs: list[str]) -> None:
        params, args = self._table.params(self._table.index[tool]), {}
        for pair in pairs:
            name, equals, value = pair.partition("=")
            if not (name and equals) or name in args:
                raise MaximError(f'"{pair[:80]}": give each argument once, as NAME=VALUE.')
            args[name] = _value(value, name, params)
        if not self._piped and self._runner.supervisor.phase != "running":
            raise MaximError(f"{tool} was not run: the rig is {self._runner.supervisor.phase}.")
        self._runner.requests.call(tool, args, patient=self._piped)


def is_stop(line: str) -> bool:
    """Whatever else is on the line, as in "STOP!". A tool may still be called stop_fan."""
    return bool(re.match(r"\s*stop(?![\w-])", line, re.IGNORECASE))


def split(line: str) -> list[str]:
    try:
        return shlex.split(line, comments=True)
    except ValueError as error:
        raise MaximError(f"{str(error).lower()}.") from None


def typed_event(
    words: list[str], table: ToolTable, warn: Callable[[str], None]
) -> CompiledEvent | None:
    """The damage, set or repair that the words ask for, if they have the form of one."""
    verb: type[Damage | Set | Repair]
    match [word.lower() for word in words[:1]] + words[1:]:
        case ["damage", path, amount, *kind] if len(kind) < 2:
            verb, keys = Damage, {"damage": path, "amount": amount, "type": next(iter(kind), None)}
        case ["set", path, value]:
            verb, keys = Set, {"set": path, "value": value}
        case ["repair", path]:
            verb, keys = Repair, {"repair": path}
        case _:
            return None
    document, warnings = Document.of({"at": 0, **keys}), list[str]()
    spec: Damage | Set | Repair = document.parse(verb)
    event = compile_event(spec, table, document, (), warnings)
    for warning in warnings:
        warn(warning)
    return event


def _value(text: str, name: str, params: Mapping[str, Param]) -> Any:
    """What does not fit stays text, for the gate to refuse in its own words."""
    if name in params and params[name].type == "str":
        return text
    for parse in (int, float, json.loads):
        try:
            return parse(text.lower())
        except (ValueError, RecursionError):
            continue
    return text
