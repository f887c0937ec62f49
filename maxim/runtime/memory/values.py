"""The learner's values, by the names of tools and parts."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
from pydantic import Field

from maxim.agents.learner import Learner
from maxim.loop.records import Step
from maxim.memory.items import PROCEDURAL, MemoryItem
from maxim.runtime.memory.index import Facts, MemoryIndex, Topic

_CHECKPOINT_CHANGE, _LAST_CHANGE = 0.01, 0.0001  # what is worth a new item


class Value(Facts):
    value: Annotated[float, Field(ge=-10, le=10)] = 0.0
    integrity: float = 1.0  # of a part, when its value was written


TOOL_VALUES = Topic("tool-value", PROCEDURAL, "learned-value", Value)
PART_VALUES = Topic("part-value", PROCEDURAL, "learned-value", Value)


class LearnedValues:
    def __init__(self, shelf: MemoryIndex) -> None:
        self._shelf = shelf
        self._written = self._read(shelf.realm)
        # A new realm starts from the other's wariness, but not from its confidence.
        self._start = self._written.copy() or {
            at: each.model_copy(update={"value": min(each.value, 0.0)})
            for at, each in self._read(shelf.other_realm).items()
        }
        self.recalled = sum(bool(each.value) for each in self._start.values())
        integrity = [
            self._start.get((PART_VALUES, path), Value()).integrity for path in shelf.parts
        ]
        self._integrity = np.array(integrity).reshape(-1, 1)  # as last known
        self._unfelt = np.ones_like(self._integrity, dtype=np.bool_)

    def _read(self, realm: str) -> dict[tuple[Topic[Value], str], Value]:
        shelf = self._shelf
        return {
            (topic, item.subject): value
            for topic, names in ((TOOL_VALUES, shelf.model.by_tool), (PART_VALUES, shelf.parts))
            for item, value in shelf.read(topic, names, realm)
        }

    def teach(self, learner: Learner) -> None:
        for (topic, name), each in self._start.items():
            if topic is TOOL_VALUES:
                learner.tool_bias[self._shelf.model.by_tool[name].index] = each.value
            else:
                learner.part_bias[self._shelf.parts[name].index] = each.value

    def observe(self, step: Step, learner: Learner) -> None:
        """A part that was mended between runs brings relief when it is first felt."""
        sensed = step.sensed
        known = True if sensed.unsensed is None else ~sensed.unsensed
        if self._unfelt.any():
            felt_anyway = 0.0 if step.pain.relief is None else step.pain.relief
            gain = np.maximum(sensed.integrity - self._integrity - felt_anyway, 0.0)
            learner.relieve(gain * (self._unfelt & known))
            self._unfelt &= np.logical_not(known)
        np.copyto(self._integrity, sensed.integrity, where=known)

    def changes(self, learner: Learner, *, last: bool) -> Iterator[MemoryItem]:
        shelf, least = self._shelf, _LAST_CHANGE if last else _CHECKPOINT_CHANGE
        tools = zip(shelf.model.by_tool, learner.tool_bias[:, 0].tolist(), strict=True)
        columns = learner.part_bias[:, 0].tolist(), self._integrity[:, 0].tolist()
        rows = [(TOOL_VALUES, name, value, 1.0) for name, value in tools]
        rows += [(PART_VALUES, *row) for row in zip(shelf.parts, *columns, strict=True)]
        new = Value()
        for topic, name, value, integrity in rows:
            was = self._written.get((topic, name), new)
            if max(abs(value - was.value), abs(integrity - was.integrity)) > least:
                now = self._written[topic, name] = Value(value=value, integrity=integrity)
                yield shelf.item(topic, name, f"The learner's value of {name} is {value:.2f}.", now)
