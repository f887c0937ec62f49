"""A body while it is being compiled: the file's tree laid flat, and what is resolved so far."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from maxim.body.model import Part, Signal, join
from maxim.body.schema import BodySpec, EntitySpec, ModulatorSpec
from maxim.errors import suggest
from maxim.files.document import Document, Where
from maxim.files.spec import Spec


class EntityEntry(NamedTuple):
    spec: EntitySpec
    lineage: tuple[str, ...]  # entity names from the root down
    path: str
    where: Where


class ModulatorEntry(NamedTuple):
    spec: ModulatorSpec
    name: str
    entity: int
    path: str
    where: Where


class Draft:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.spec = document.parse(BodySpec)
        self.entities = list(_walk(self.spec.entity, (), ("entity",)))
        for entity in self.entities:
            self._check_names(entity)
        self.modulators = [
            ModulatorEntry(
                spec, name, index, join(entity.path, name), (*entity.where, "modulators", name)
            )
            for index, entity in enumerate(self.entities)
            for name, spec in entity.spec.modulators.items()
        ]
        self._part_index = {entry.path: index for index, entry in enumerate(self.modulators)}
        self.signals: dict[str, Signal] = {}
        self.parts: dict[str, Part] = {}
        self.metadata: dict[str, Any] = {}
        self.warnings: list[str] = []
        self.keep_inert(self.spec.component, ("component",))

    def keep_inert(self, spec: Spec, where: Where) -> None:
        for key, value in spec.inert().items():
            self.metadata[".".join(map(str, (*where, key)))] = value

    def part_named(self, name: str, entity: int, where: Where) -> int:
        """The index of one of this entity's parts, or else of the part with this full path."""
        known = self._part_index
        if (index := known.get(join(self.entities[entity].path, name), known.get(name))) is None:
            raise self.document.error(where, f'no part "{name}". {suggest(name, known)}')
        return index

    def parts_named(self, uses: tuple[str, ...], entity: int, where: Where) -> list[int]:
        return [self.part_named(name, entity, (*where, "uses", i)) for i, name in enumerate(uses)]

    def signal_near(self, key: str, *scopes: str) -> Signal | None:
        """The signal of this name in the first scope that has one."""
        paths = (join(scope, key) for scope in scopes)
        return next((self.signals[path] for path in paths if path in self.signals), None)

    def _check_names(self, entity: EntityEntry) -> None:
        spec = entity.spec
        taken = dict.fromkeys(spec.sensors, "sensor")
        if spec.health and "health" in taken:
            raise self.document.error(
                (*entity.where, "health"), "health is both derived and a sensor. Remove one."
            )
        others: list[tuple[str, str, Where]] = [
            *((name, "modulator", ("modulators", name)) for name in spec.modulators),
            *((c.name, "child", ("children", i, "name")) for i, c in enumerate(spec.children)),
        ]
        for name, kind, where in others:
            if name in taken:
                raise self.document.error(
                    (*entity.where, *where),
                    f'"{name}" already names a {taken[name]} of {spec.name}. Rename one of them.',
                )
            taken[name] = kind


def _walk(spec: EntitySpec, above: tuple[str, ...], where: Where) -> Iterator[EntityEntry]:
    lineage = (*above, spec.name)
    yield EntityEntry(spec, lineage, join(*lineage[1:]), where)
    for position, child in enumerate(spec.children):
        yield from _walk(child, lineage, (*where, "children", position))
