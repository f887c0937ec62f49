"""The index of a store's load-bearing items: by topic, and matched to a body by name.

A run's own items have the key `topic/realm/name`. A realm is "robot" or "simulation". The two are
kept apart so that a repair in simulation never supersedes a real robot's injury.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ValidationError

from maxim.body.model import BodyModel
from maxim.memory.items import Kind, MemoryItem

ROBOT, SIMULATION = "robot", "simulation"


class ItemData(BaseModel, allow_inf_nan=False):
    """The base of the schemas of an item's `data`."""


DataT = TypeVar("DataT", bound=ItemData)


@dataclass(frozen=True)
class Topic(Generic[DataT]):
    """One kind of thing that runs remember, such as injuries or wear.

    Attributes:
        name: The first step of its items' keys.
        schema: What their `data` holds.
    """

    name: str
    kind: Kind
    tag: str
    schema: type[DataT]

    def holds(self, item: MemoryItem) -> bool:
        return (item.key or "").startswith(f"{self.name}/")


def realm_of(item: MemoryItem) -> str:
    """The realm in an item's key. Empty for an item that no run has keyed."""
    realm = (item.key or "").partition("/")[2].partition("/")[0]
    return realm if realm in (ROBOT, SIMULATION) else ""


class MemoryIndex:
    """The items that a run starts from, and the maker of those that supersede them.

    Attributes:
        items: Newest first.
        realm: This run's.
        unfit: By name, why something that is remembered is not used.
        parts: The body's, by path.
    """

    def __init__(self, items: Iterable[MemoryItem], model: BodyModel, realm: str) -> None:
        self.items = list(items)
        self.model = model
        self.realm = realm
        self.other_realm = SIMULATION if realm == ROBOT else ROBOT
        self.unfit: dict[str, str] = {}
        self.parts = {part.path: part for part in model.parts}

    def read(
        self, topic: Topic[DataT], names: Mapping[str, object], realm: str = ""
    ) -> Iterator[tuple[MemoryItem, DataT]]:
        """Yield a topic's items with their parsed data. Those that do not fit go to `unfit`.

        Args:
            names: The subjects that this body has.
            realm: By default, this run's.
        """
        for item in self.items:
            if not topic.holds(item) or realm_of(item) != (realm or self.realm):
                continue
            if item.subject not in names:
                self.unfit[item.subject] = f"not in body {self.model.name}"
                continue
            try:
                yield item, topic.schema.model_validate(item.data)
            except ValidationError:
                self.unfit[item.subject] = f"item {item.id} cannot be read"

    def make_item(
        self, topic: Topic[Any], name: str, text: str, data: ItemData, unit: str = ""
    ) -> MemoryItem:
        """A new item, which supersedes the last of this topic, realm, name and unit."""
        key = f"{topic.name}/{self.realm}/{name} {unit}".rstrip()
        tags = (topic.tag,)
        return MemoryItem(
            topic.kind, text, tags, self.model.name, name, key=key, data=data.model_dump()
        )
