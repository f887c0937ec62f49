"""Affordances: the parts that they need, their requirements and their effects."""

from collections.abc import Iterator
from types import MappingProxyType

from maxim.body.compile.draft import Draft
from maxim.body.model import Affordance, Effect, Part, Requirement
from maxim.body.schema import AffordanceSpec
from maxim.errors import closest, suggest
from maxim.files.document import Where

# Finding a near name reads every path, which is too slow to do for thousands of warnings.
_WARNINGS_WITH_HINTS = 20


def compile_affordances(draft: Draft, tool_names: Iterator[str]) -> tuple[Affordance, ...]:
    parts = list(draft.parts.values())
    affordances: list[Affordance] = []
    for part, modulator in zip(parts, draft.modulators, strict=True):
        for name, spec in modulator.spec.affordances.items():
            where = (*part.where, "affordances", name)
            draft.keep_inert(spec, where)
            moved = spec.motion.also_moves() if spec.motion else ()
            claims = [part.index]
            claims += (draft.part_named(other, part.entity, (*where, "motion")) for other in moved)
            used = [*claims, *draft.parts_named(spec.uses, part.entity, where)]
            affordance = Affordance(
                index=len(affordances),
                tool=next(tool_names),
                name=name,
                description=spec.description.strip() or name.replace("_", " ").capitalize(),
                params=MappingProxyType(spec.params),
                route=tuple(dict.fromkeys(i for index in used for i in parts[index].route)),
                claims=tuple(dict.fromkeys(claims)),
                requires=tuple(_requirements(draft, part, spec, where)),
                effects=tuple(_effects(draft, part, spec, where)),
                recovery=spec.recovery,
                timeout=spec.timeout,
                motion=spec.motion,
                where=where,
            )
            affordances.append(affordance)
    return tuple(affordances)


def _requirements(
    draft: Draft, part: Part, spec: AffordanceSpec, where: Where
) -> Iterator[Requirement]:
    for key, minimum in spec.requires.items():
        if key == "integrity":
            yield Requirement(None, minimum)
        elif signal := draft.signal_near(key, part.path, draft.entities[part.entity].path, ""):
            yield Requirement(signal, minimum)
        else:
            names = ["integrity", *(vital.name for vital in part.vitals), *draft.signals]
            raise draft.document.error(
                (*where, "requires", key), f'no vital or sensor "{key}". {suggest(key, names)}'
            )


def _effects(draft: Draft, part: Part, spec: AffordanceSpec, where: Where) -> Iterator[Effect]:
    for key, change in spec.self_effect.items():
        if signal := draft.signal_near(key, draft.entities[part.entity].path, "", part.path):
            yield Effect(signal, change)
        else:
            # pymaxim's item files name the sensors of whoever holds the item.
            hinted = len(draft.warnings) < _WARNINGS_WITH_HINTS
            near = closest(key, draft.signals) if hinted else None
            hint = f' Did you mean "{near}"?' if near else ""
            cause = f'this body has no "{key}", so the effect is skipped.{hint}'
            draft.warnings.append(draft.document.describe((*where, "self_effect", key), cause))
