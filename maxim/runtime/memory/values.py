"""The learner's values, by the names of tools and parts."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
from pydantic import Field

from maxim.agents.learner import Learner
from maxim.loop.records import Step
from maxim.memory.items import PROCEDURAL, MemoryItem
from maxim.runtime.memory.index import ItemData, MemoryIndex, Topic

_CHECKPOINT_CHANGE, _LAST_CHANGE = 0.01, 0.0001  # what is worth a new item


class ValueData(ItemData):
    value: Annotated[float, Field(ge=-10, le=10)] = 0.0
    integrity: float = 1.0  # of a part, when its value was written


TOOL_VALUES = Topic("tool-value", PROCEDURAL, "learned-value", ValueData)
PART_VALUES = Topic("part-value", PROCEDURAL, "learned-value", ValueData)


class ValueMemory:
    """Carries a learner's values from one run to the next.

    Attributes:
        recalled: How many values other than 0 there are to start from.
    """

    def __init__(self, index: MemoryIndex) -> None:
        self._index = index
        self._written = self._read(index.realm)
        self._start = self._written.copy()
        if not self._start:
            # A new realm starts from the other's wariness, but not from its confidence.
            for key, each in self._read(index.other_realm).items():
                self._start[key] = each.model_copy(update={"value": min(each.value, 0.0)})
        self.recalled = sum(bool(each.value) for each in self._start.values())
        integrity = [
            self._start.get((PART_VALUES, path), ValueData()).integrity for path in index.parts
        ]
        self._integrity = np.array(integrity).reshape(-1, 1)  # as last known
        self._not_yet_sensed = np.ones_like(self._integrity, dtype=np.bool_)

    def _read(self, realm: str) -> dict[tuple[Topic[ValueData], str], ValueData]:
        index = self._index
        return {
            (topic, item.subject): value
            for topic, names in ((TOOL_VALUES, index.model.by_tool), (PART_VALUES, index.parts))
            for item, value in index.read(topic, names, realm)
        }

    def restore(self, learner: Learner) -> None:
        """Set a new learner's values to the remembered ones."""
        for (topic, name), each in self._start.items():
            if topic is TOOL_VALUES:
                learner.tool_bias[self._index.model.by_tool[name].index] = each.value
            else:
                learner.part_bias[self._index.parts[name].index] = each.value

    def observe(self, step: Step, learner: Learner) -> None:
        """Follow integrity. A part repaired between runs brings relief when it is first sensed."""
        sensed = step.sensed
        known = True if sensed.unsensed is None else ~sensed.unsensed
        if self._not_yet_sensed.any():
            already_felt = 0.0 if step.pain.relief is None else step.pain.relief
            gain = np.maximum(sensed.integrity - self._integrity - already_felt, 0.0)
            learner.relieve(gain * (self._not_yet_sensed & known))
            self._not_yet_sensed &= np.logical_not(known)
        np.copyto(self._integrity, sensed.integrity, where=known)

    def changes(self, learner: Learner, *, last: bool) -> Iterator[MemoryItem]:
        """Yield the values that have moved. At the `last` checkpoint, a smaller move counts."""
        index = self._index
        min_change = _LAST_CHANGE if last else _CHECKPOINT_CHANGE
        tools = zip(index.model.by_tool, learner.tool_bias[:, 0].tolist(), strict=True)
        parts = zip(
            index.parts,
            learner.part_bias[:, 0].tolist(),
            self._integrity[:, 0].tolist(),
            strict=True,
        )
        rows = [(TOOL_VALUES, name, value, 1.0) for name, value in tools]
        rows += [(PART_VALUES, path, value, integrity) for path, value, integrity in parts]
        default = ValueData()
        for topic, name, value, integrity in rows:
            written = self._written.get((topic, name), default)
            if max(abs(value - written.value), abs(integrity - written.integrity)) > min_change:
                data = ValueData(value=value, integrity=integrity)
                self._written[topic, name] = data
                text = f"The learner's value of {name} is {value:.2f}."
                yield index.make_item(topic, name, text, data)
