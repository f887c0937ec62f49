"""What a tool writes to a device, and what a halt writes in its place."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import AfterValidator, model_validator

from maxim.backends.boards.modbus.exchange import Request
from maxim.backends.boards.modbus.registers import Location
from maxim.body.model import Affordance, BodyModel
from maxim.errors import MaximError, suggest
from maxim.files.document import Document, Where
from maxim.files.spec import Number, key_error

KEEP = "keep"


def _number_or_word(value: Any) -> float | str | None:
    if not isinstance(value, int | float | str):
        raise ValueError("expected a number or a word.")
    try:
        return float(value)
    except OverflowError:
        return math.inf
    except ValueError:
        return str(value)


class ActionSpec(Location):
    scale: Number = 1.0
    offset: Number = 0.0
    value: Annotated[Any, AfterValidator(_number_or_word)]  # or a parameter's name
    safe: Annotated[Any, AfterValidator(_number_or_word)] = None

    @model_validator(mode="after")
    def _can_be_written(self) -> Self:
        if self.table not in ("coil", "holding"):
            raise key_error("table", "an action needs table: coil or table: holding.")
        self.check_complete()
        if self.scale == 0:
            raise key_error("scale", "a scale cannot be 0.")
        if self.safe is None or (isinstance(self.safe, str) and self.safe != KEEP):
            cause = f"give the number that a halt writes, or safe: {KEEP} if none is needed."
            raise key_error("safe", f'"safe" is required: {cause}')
        for key in ("value", "safe"):
            if isinstance(number := getattr(self, key), float):
                try:
                    self.check_exact(number)
                except ValueError as error:
                    raise key_error(key, f"{error}. Check the type and the scale.") from None
        return self

    def check_exact(self, value: float) -> None:
        raw = self._raw(value)
        self.encode(raw)
        if "float" not in (self.type or "") and not math.isclose(raw, round(raw), abs_tol=1e-9):
            raise ValueError(f"{value:g} is {raw:g} on the wire, which is not a whole number")

    def request(self, value: float) -> Request:
        words = tuple(self.encode(self._raw(value)))
        return Request(str(self.table), self.start, self.count, words)

    def _raw(self, value: float) -> float:
        return (value - self.offset) / self.scale


class Actions:
    def __init__(
        self, specs: Mapping[str, ActionSpec], model: BodyModel, document: Document, where: Where
    ) -> None:
        self.by_affordance: dict[int, ActionSpec] = {}
        self.safe_value_of: dict[int, Request] = {}  # by affordance
        self.safe_values: list[Request] = []
        safe_words: dict[tuple[str, int], tuple[int, str]] = {}
        for tool, spec in specs.items():
            with document.at(*where, tool):
                affordance = model.affordance(tool)
            if isinstance(spec.value, str):
                with document.at(*where, tool, "value"):
                    _check_parameter(spec, affordance)
            self.by_affordance[affordance.index] = spec
            if spec.safe == KEEP:
                continue
            request = self.safe_value_of[affordance.index] = spec.request(spec.safe)
            for address, word in enumerate(request.words, request.start):
                agreed, other = safe_words.setdefault((request.table, address), (word, tool))
                if agreed != word:
                    cause = f"{other} gives {request} another safe value. Make them agree."
                    raise document.error((*where, tool, "safe"), cause)
            self.safe_values += [] if request in self.safe_values else [request]

    def replaced_by(self, affordance: Affordance, write: Request) -> list[int]:
        """The other affordances whose values this write has replaced."""
        return [
            index
            for index, safe in self.safe_value_of.items()
            if index != affordance.index and safe._replace(words=write.words) == write
        ]

    def request(self, affordance: Affordance, args: Mapping[str, Any]) -> Request:
        spec = self.by_affordance[affordance.index]
        return spec.request(args[spec.value] if isinstance(spec.value, str) else spec.value)


def _check_parameter(spec: ActionSpec, affordance: Affordance) -> None:
    name, params = spec.value, affordance.params
    if name not in params:
        raise MaximError(f'{affordance.tool} has no parameter "{name}". {suggest(name, params)}')
    param = params[name]
    if param.type == "str":
        raise MaximError(f'"{name}" is text, and a Modbus device takes only numbers.')
    try:
        for extreme in param.enum or (param.min, param.max):
            if extreme is not None:
                spec.request(extreme)
    except ValueError as error:
        raise MaximError(f'"{name}" can be {extreme:g}, but {error}. Narrow its range.') from None
