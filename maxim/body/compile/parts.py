"""Modulators: their vitals, aggregates, damage affinities and routes."""

from collections.abc import Mapping
from types import MappingProxyType

from maxim.body.compile.draft import Draft, ModulatorEntry
from maxim.body.compile.signals import add_vital
from maxim.body.layout import assign_rows
from maxim.body.model import CustomIntegrity, Part
from maxim.body.schema import AGGREGATES
from maxim.errors import suggest
from maxim.files.code import import_callable


def add_parts(draft: Draft, allow_code: bool) -> None:
    modulators = draft.modulators
    rows = assign_rows([(list(m.spec.sensors.values()), m.spec.integrity) for m in modulators])
    needs = [draft.parts_named(m.spec.uses, m.entity, m.where) for m in modulators]
    for index, modulator in enumerate(modulators):
        spec = modulator.spec
        draft.keep_inert(spec, modulator.where)
        draft.parts[modulator.path] = Part(
            index=index,
            path=modulator.path,
            name=modulator.name,
            entity=modulator.entity,
            vitals=tuple(
                add_vital(draft, modulator, index, name, row)
                for name, row in zip(spec.sensors, rows[index], strict=True)
            ),
            aggregate=_aggregate(draft, modulator, allow_code),
            affinities=_affinities(draft, modulator),
            linkage=spec,
            where=modulator.where,
            route=_route(index, needs),
        )


def _aggregate(draft: Draft, modulator: ModulatorEntry, allow_code: bool) -> str | CustomIntegrity:
    aggregate: str | CustomIntegrity = modulator.spec.integrity
    if not isinstance(aggregate, str) or aggregate in AGGREGATES:
        return aggregate
    where = (*modulator.where, "integrity")
    with draft.document.at(*where):
        return import_callable(aggregate, draft.document.folder_of(where), allow_code)


def _affinities(draft: Draft, modulator: ModulatorEntry) -> Mapping[str, Mapping[str, float]]:
    affinities, vitals = modulator.spec.damage_affinities, modulator.spec.sensors
    for kind, shares in affinities.items():
        for vital in shares:
            if vital not in vitals:
                raise draft.document.error(
                    (*modulator.where, "damage_affinities", kind, vital),
                    f'no vital "{vital}" in {modulator.path}. {suggest(vital, vitals)}',
                )
    return MappingProxyType({kind: MappingProxyType(shares) for kind, shares in affinities.items()})


def _route(start: int, needs: list[list[int]]) -> tuple[int, ...]:
    route, seen = [start], {start}
    for part in route:
        for needed in needs[part]:
            if needed not in seen:
                seen.add(needed)
                route.append(needed)
    return tuple(route)
