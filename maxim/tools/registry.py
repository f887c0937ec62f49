"""The gate for an agent loop of your own: register tools, offer them, and call them."""

import inspect
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, overload

from maxim.body.bands import Status
from maxim.body.model import Affordance
from maxim.body.names import ORIENT, REPORT_BLOCKED, TOOL_NAME, WAIT
from maxim.body.views import Embodiment, Entity
from maxim.errors import MaximError, suggest
from maxim.tools import refusals
from maxim.tools.arguments import ArgumentError, Arguments, arguments_of_function
from maxim.tools.offer import Offer, Tool, as_felt
from maxim.tools.result import ToolResult
from maxim.tools.table import ToolTable

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])
_HIDDEN = (Status.DISABLED, Status.WITHHELD)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Entry:
    tool: Tool
    arguments: Arguments
    recovery: bool = False
    function: Callable[..., Any] | None = None  # None for a tool generated from a body


class ToolRegistry:
    """Tools by name. Damage never changes the registry, only what `offer` and `call` make of it."""

    def __init__(self) -> None:
        self._entries: dict[str, _Entry] = {}
        self._table: ToolTable | None = None

    def __len__(self) -> int:
        return len(self._entries)

    def __iter__(self) -> Iterator[Tool]:
        return (entry.tool for entry in self._entries.values())

    def __contains__(self, name: object) -> bool:
        return name in self._entries

    def __getitem__(self, name: str) -> Tool:
        if name not in self._entries:
            raise MaximError(f'no tool "{name}". {suggest(str(name), self._entries)}')
        return self._entries[name].tool

    @overload
    def register(
        self,
        function: FunctionT,
        *,
        through: str | Sequence[str] = ...,
        name: str | None = ...,
        description: str | None = ...,
        recovery: bool = ...,
    ) -> FunctionT: ...
    @overload
    def register(
        self,
        *,
        through: str | Sequence[str] = ...,
        name: str | None = ...,
        description: str | None = ...,
        recovery: bool = ...,
    ) -> Callable[[FunctionT], FunctionT]: ...
    def register(
        self,
        function: Callable[..., Any] | None = None,
        *,
        through: str | Sequence[str] = (),
        name: str | None = None,
        description: str | None = None,
        recovery: bool = False,
    ) -> Any:
        """Add a plain function as a tool, and return it. It also works as a decorator.

        Args:
            function: Its annotations give the tool's JSON Schema.
            through: The paths of the modulators that it needs. It is refused if one is disabled.
            name: By default the function's own.
            description: By default its docstring.
            recovery: Whether it stays on offer while those modulators are disabled.

        Raises:
            MaximError: The name is taken or not valid, or the function is async or a generator.
        """

        def add(function: Callable[..., Any]) -> Callable[..., Any]:
            if not callable(function) or _is_lazy(function):
                raise MaximError(f"register takes a plain function, not {function!r}.")
            tool_name = name or getattr(function, "__name__", "")
            if not isinstance(tool_name, str) or not TOOL_NAME.fullmatch(tool_name):
                raise MaximError(
                    f'"{tool_name}" cannot name a tool. Pass name= with 1 to 64 letters, digits, '
                    "underscores or hyphens."
                )
            arguments = arguments_of_function(function, tool_name)
            text = description or inspect.getdoc(function) or tool_name.replace("_", " ")
            tool = Tool(tool_name, text, arguments.schema(), _paths(through))
            self._add([_Entry(tool, arguments, recovery, function)])
            return function

        return add if function is None else add(function)

    def _add(self, entries: Sequence[_Entry]) -> None:
        for entry in entries:
            old = self._entries.get(entry.tool.name)
            if old and (old.function or entry.function or old.tool != entry.tool):
                raise MaximError(f'a tool "{entry.tool.name}" is already registered. Rename one.')
        self._entries.update((entry.tool.name, entry) for entry in entries)

    def offer(self, body: Embodiment | None = None) -> Offer:
        """The tools that the body allows now, each saying how it feels. With no body, all."""
        if body is None:
            return Offer(self)
        rated = ((entry.tool, _status(entry, body)) for entry in self._entries.values())
        return Offer(as_felt(tool, status) for tool, status in rated if status not in _HIDDEN)

    def call(self, name: str, args: object = None, *, body: Embodiment | None) -> ToolResult:
        """Run a tool if the body allows it now.

        Args:
            name: The tool.
            args: A mapping or JSON text.
            body: The body whose state gates the call. With None, nothing does.

        Returns:
            The result to show the agent, also for a refusal or an exception in the function.
        """
        name = str(name)
        entry = self._entries.get(name)
        if entry is None:
            message = refusals.unknown_tool(name, self.offer(body).names)
            return ToolResult(name, "refused", refusals.UNKNOWN_TOOL, message)
        refusal = None if body is None else _refusal(entry, body)
        if refusal:
            return ToolResult(name, "refused", *refusal)
        try:
            checked = entry.arguments.check(args)
        except ArgumentError as error:
            message = refusals.bad_arguments(name, error)
            return ToolResult(name, "refused", refusals.BAD_ARGUMENTS, message)
        if entry.function is None:
            return ToolResult(name, "done", args=checked, value=self._perform(name, body))
        try:
            return ToolResult(name, "done", args=checked, value=entry.function(**checked))
        except Exception as error:
            log.warning("the tool %s raised", name, exc_info=True)
            return ToolResult(name, "failed", "error", f"{type(error).__name__}: {error}", checked)

    def _perform(self, name: str, body: Embodiment | None) -> Any:
        if body is None:
            raise MaximError(f"{name} is a body's own tool. Call it with body= that body.")
        table = self._table_of(body)
        index = table.find(name)
        if index < table.affordances:
            for signal, change in body._model.affordances[index].effects:
                body._state.add(signal, change, body._worlds)
            return None
        return table.answer(index, body._state.assess(), body._world)

    def _table_of(self, body: Embodiment) -> ToolTable:
        if self._table is None or self._table.model is not body._model:
            self._table = ToolTable(body._model)
        return self._table


def _is_lazy(function: Callable[..., Any]) -> bool:
    """Whether its work would be done after the call returns, and so outside the gate."""
    tests = (inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction)
    return any(test(each) for each in (function, type(function).__call__) for test in tests)


def _paths(through: object) -> tuple[str, ...]:
    single = isinstance(through, str) or not isinstance(through, Iterable)
    paths: tuple[Any, ...] = (through,) if single else tuple(through)  # type: ignore[arg-type]
    if not all(isinstance(path, str) for path in paths):
        raise MaximError(f'through takes paths of modulators, as in "left_arm", not {through!r}.')
    return paths


def _affordance(entry: _Entry, body: Embodiment) -> Affordance | None:
    generated = entry.function is None and entry.tool.through
    return body._model.affordance(entry.tool.name) if generated else None


def _route(entry: _Entry, body: Embodiment) -> Sequence[int]:
    affordance = _affordance(entry, body)
    if affordance:
        return affordance.route
    try:
        parts = [body._model.part(path) for path in entry.tool.through]
    except MaximError as error:
        raise MaximError(f"the tool {entry.tool.name} cannot be routed: {error}") from error
    return list(dict.fromkeys(index for part in parts for index in part.route))


def _status(entry: _Entry, body: Embodiment) -> Status:
    if not isinstance(body, Embodiment):
        raise MaximError(f"a body comes from maxim.load_body, but this is {body!r}.")
    assessment = body._state.assess()
    affordance = _affordance(entry, body)
    if affordance:
        return Status(assessment.status[affordance.index, body._world])
    return assessment.status_through(_route(entry, body), entry.recovery, body._world)


def _refusal(entry: _Entry, body: Embodiment) -> tuple[str, str] | None:
    hidden = _status(entry, body) in _HIDDEN
    assessment = body._state.assess()
    if hidden:
        return refusals.unavailable(entry.tool.name, _route(entry, body), assessment, body._world)
    affordance = _affordance(entry, body)
    message = refusals.unmet(affordance, assessment, body._world) if affordance else ""
    return (refusals.REQUIRES, message) if message else None


def generate_tools_for_entity(entity: Entity, registry: ToolRegistry) -> list[Tool]:
    """Register the tools of an entity and its descendants, and those always on offer.

    Returns:
        Those tools, with no felt phrases.

    Raises:
        MaximError: Another tool in the registry has one of their names.
    """
    if not isinstance(entity, Entity):
        raise MaximError(f"expected an entity such as body.root, not {entity!r}.")
    if not isinstance(registry, ToolRegistry):
        raise MaximError(f"expected a maxim.ToolRegistry(), not {registry!r}.")
    model = entity._body._model
    table = registry._table_of(entity._body)
    nodes = model.nodes_under(entity._node)
    parts = {part for node in nodes for part in node.parts}
    always = [*(node.sense_tool for node in nodes), ORIENT, WAIT, REPORT_BLOCKED]
    indices = [a.index for a in model.affordances if a.part in parts]
    indices += [table.index[name] for name in always]
    entries = [_Entry(table.tool(index), table.arguments(index)) for index in indices]
    registry._add(entries)
    return [entry.tool for entry in entries]
