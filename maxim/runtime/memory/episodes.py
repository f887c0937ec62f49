"""Each finished call as an episode, and the last few that worked as skills."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any

from maxim.memory.items import EPISODIC, PROCEDURAL, MemoryItem
from maxim.runtime.memory.index import Facts, MemoryIndex, Topic
from maxim.tools.arguments import ArgumentError
from maxim.tools.result import ToolResult
from maxim.tools.table import ToolTable

UNKNOWN_TOOL = "(unknown)"  # so that invented names do not pile up in the totals
_WORKED_KEPT = 3  # for each tool
_MOST_ARGUMENTS, _LONGEST_VALUE, _LONGEST_SHOWN = 32, 200, 300


class Worked(Facts):
    calls: list[dict[str, Any]]  # the arguments of each, newest first


WORKED = Topic("worked", PROCEDURAL, "worked", Worked)


def episode(result: ToolResult, made_at: int, table: ToolTable, realm: str) -> MemoryItem:
    tool = result.tool if result.tool in table.index else UNKNOWN_TOOL
    args = _bounded(result.args)
    call = f"{tool} {_shown(args)}" if args else tool
    text = f"{call}: {result.outcome}" + (f" ({result.reason})" if result.reason else "")
    data = {"args": args, "reason": result.reason, "tick": made_at, "realm": realm}
    data |= {"pain": round(result.pain, 4)} if result.pain else {}
    return MemoryItem(EPISODIC, text, (), table.model.name, tool, result.outcome, data=data)


def _bounded(args: Mapping[str, Any]) -> dict[str, Any]:
    """A refused call's arguments may be anything, of any size."""

    def cut(value: object) -> Any:
        if isinstance(value, str):
            return value[:_LONGEST_VALUE]
        small = isinstance(value, int) and value.bit_length() <= 64
        return value if small or isinstance(value, float | None) else f"<{type(value).__name__}>"

    return {str(cut(name)): cut(value) for name, value in islice(args.items(), _MOST_ARGUMENTS)}


def _shown(args: Mapping[str, Any]) -> str:
    text = json.dumps(args, ensure_ascii=False)
    return text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}…"


class WorkedCalls:
    def __init__(self, shelf: MemoryIndex, table: ToolTable) -> None:
        self._shelf = shelf
        self._calls: dict[str, list[dict[str, Any]]] = {}
        self._changed: dict[str, None] = {}
        self.recalled: list[str] = []  # in words, those that this body would still accept
        for item, worked in shelf.read(WORKED, shelf.model.by_tool):
            self._calls[item.subject], valid = worked.calls, []
            for args in worked.calls:
                with suppress(ArgumentError):
                    table.arguments(table.index[item.subject]).check(args)
                    valid.append(args)
            if valid:
                self.recalled.append(_in_words(item.subject, valid))
            else:
                shelf.unfit[item.subject] = "its arguments have changed"

    def take(self, result: ToolResult) -> None:
        if result.ok and result.tool in self._shelf.model.by_tool:
            args, calls = _bounded(result.args), self._calls.get(result.tool, [])
            if args not in calls and args == result.args:
                self._calls[result.tool] = [args, *calls][:_WORKED_KEPT]
                self._changed[result.tool] = None

    def changes(self) -> Iterator[MemoryItem]:
        changed, self._changed = self._changed, {}
        for tool in changed:
            calls = self._calls[tool]
            yield self._shelf.item(WORKED, tool, _in_words(tool, calls), Worked(calls=calls))


def _in_words(tool: str, calls: list[dict[str, Any]]) -> str:
    shown = " and ".join(_shown(args) for args in calls if args)
    return f"{tool} worked with {shown}." if shown else f"{tool} worked."
