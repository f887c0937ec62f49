"""A store's load-bearing items, sorted by what they are about and matched to a body by name.

A run's own items have the key `topic/realm/name`. The realms are kept apart so that a repair in
simulation never supersedes a real robot's injury.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ValidationError

from maxim.body.model import BodyModel
from maxim.memory.items import Kind, MemoryItem

ROBOT, SIMULATION = "robot", "simulation"


class Facts(BaseModel, allow_inf_nan=False):
    """An item's `data`."""


FactsT = TypeVar("FactsT", bound=Facts)


@dataclass(frozen=True)
class Topic(Generic[FactsT]):
    name: str
    kind: Kind
    tag: str
    facts: type[FactsT]

    def holds(self, item: MemoryItem) -> bool:
        return (item.key or "").startswith(f"{self.name}/")


def realm_of(item: MemoryItem) -> str:
    """Empty for an item that no run has keyed."""
    realm = (item.key or "").partition("/")[2].partition("/")[0]
    return realm if realm in (ROBOT, SIMULATION) else ""


class MemoryIndex:
    def __init__(self, items: Iterable[MemoryItem], model: BodyModel, realm: str) -> None:
        self.items = list(items)  # newest first
        self.model = model
        self.realm = realm
        self.other_realm = SIMULATION if realm == ROBOT else ROBOT
        self.unfit: dict[str, str] = {}  # why, by name
        self.parts = {part.path: part for part in model.parts}

    def read(
        self, topic: Topic[FactsT], names: Mapping[str, object], realm: str = ""
    ) -> Iterator[tuple[MemoryItem, FactsT]]:
        """The items whose subject is among `names`, by default of this run's realm."""
        for item in self.items:
            if not topic.holds(item) or realm_of(item) != (realm or self.realm):
                continue
            if item.subject not in names:
                self.unfit[item.subject] = f"not in body {self.model.name}"
                continue
            try:
                yield item, topic.facts.model_validate(item.data)
            except ValidationError:
                self.unfit[item.subject] = f"item {item.id} cannot be read"

    def item(
        self, topic: Topic[Any], name: str, text: str, facts: Facts, of: str = ""
    ) -> MemoryItem:
        """One that supersedes the last about this name, and `of` the same."""
        key = f"{topic.name}/{self.realm}/{name} {of}".rstrip()
        data = facts.model_dump()
        return MemoryItem(topic.kind, text, (topic.tag,), self.model.name, name, key=key, data=data)
