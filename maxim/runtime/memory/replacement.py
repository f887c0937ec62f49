"""An operator says that a part is new."""

from collections.abc import Iterator

from maxim.body.model import Part
from maxim.memory.items import MemoryItem
from maxim.runtime.memory.avoidance import AVOIDANCES, lifted
from maxim.runtime.memory.index import MemoryIndex
from maxim.runtime.memory.injuries import INJURIES, Injury
from maxim.runtime.memory.wear import WEAR, Worn


def replacement(shelf: MemoryIndex, part: Part) -> Iterator[MemoryItem]:
    """What supersedes its wear, its injury and the avoidance of the tools that need it.

    The learner's values are left, since it feels the difference as the run starts.
    """
    yield shelf.item(INJURIES, part.path, f"{part.path} was replaced.", Injury(band="healthy"))
    vitals = {vital.path for vital in part.vitals}
    for item, worn in shelf.read(WEAR, shelf.model.paths):
        if item.subject in vitals and worn.value is not None:
            new = Worn(value=None, unit=worn.unit)
            yield shelf.item(WEAR, item.subject, f"{item.subject} is as new.", new, of=worn.unit)
    for item, _ in shelf.read(AVOIDANCES, shelf.model.by_tool):
        if part.index in shelf.model.by_tool[item.subject].route:
            yield lifted(item)
