"""Entities: their tree, sensors, derived health and failure modes."""

from collections.abc import Iterator, Mapping
from types import MappingProxyType

from maxim.body.compile.draft import Draft, EntityEntry
from maxim.body.compile.signals import add_sensor
from maxim.body.model import BodyModel, FailureMode, Node, Part, join
from maxim.errors import suggest


def compile_nodes(draft: Draft, tool_names: Iterator[str]) -> tuple[Node, ...]:
    index_of = {entity.lineage: index for index, entity in enumerate(draft.entities)}
    nodes = []
    for index, entity in enumerate(draft.entities):
        spec = entity.spec
        draft.keep_inert(spec, entity.where)
        parts = {name: draft.parts[join(entity.path, name)] for name in spec.modulators}
        node = Node(
            index=index,
            path=entity.path,
            name=spec.name,
            sense_tool=next(tool_names),
            children=tuple(index_of[(*entity.lineage, child.name)] for child in spec.children),
            parts=tuple(part.index for part in parts.values()),
            sensors=tuple(add_sensor(draft, entity, name) for name in spec.sensors),
            health_weights=_health_weights(draft, entity, parts),
            metadata=MappingProxyType(spec.inert()),
        )
        nodes.append(node)
    return tuple(nodes)


def _health_weights(
    draft: Draft, entity: EntityEntry, parts: dict[str, Part]
) -> Mapping[int, float] | None:
    weights = entity.spec.health_weights
    for name in weights:
        if name not in parts:
            raise draft.document.error(
                (*entity.where, "health_weights", name),
                f'no modulator "{name}" in {entity.spec.name}. {suggest(name, parts)}',
            )
    if not entity.spec.health:
        return None
    return MappingProxyType(
        {part.index: weights.get(name, 1.0) for name, part in parts.items() if part.vitals}
    )


def compile_failure_modes(draft: Draft, model: BodyModel) -> Iterator[FailureMode]:
    for entity in draft.entities:
        for position, mode in enumerate(entity.spec.failure_modes):
            trigger = mode.trigger
            with draft.document.at(*entity.where, "failure_modes", position, "trigger", "field"):
                own = model.fields.get(join(entity.path, trigger.field))
                field = own or model.field(trigger.field)
            yield FailureMode(mode.name, field, trigger.op, trigger.value, trigger.pain)
