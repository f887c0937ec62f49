"""From a body file to a model: every name resolved, every reference checked."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import Any

from maxim.body.compile.affordances import compile_affordances
from maxim.body.compile.draft import Draft
from maxim.body.compile.entities import compile_failure_modes, compile_nodes
from maxim.body.compile.parts import add_parts
from maxim.body.extends import with_ancestors
from maxim.body.model import BodyModel
from maxim.body.names import NameRequest, unique_names
from maxim.files.document import Document, collector_paused, read_source

BodySource = str | os.PathLike[str] | Mapping[str, Any]


@collector_paused()
def load_model(source: BodySource, *, allow_code: bool = False) -> BodyModel:
    """Compile a library name, a path or a mapping."""
    return compile_body(read_source(source, "bodies"), allow_code=allow_code)


@collector_paused()
def compile_body(document: Document, *, allow_code: bool = False) -> BodyModel:
    if "body" in document.data and "entity" not in document.data:
        raise document.error((), "this is a scenario, not a body. Name the body that it uses.")
    draft = Draft(with_ancestors(document))
    spec, path = draft.spec, document.path
    add_parts(draft, allow_code)
    tool_names = _tool_names(draft)
    nodes = compile_nodes(draft, tool_names)
    affordances = compile_affordances(draft, tool_names)
    model = BodyModel(
        name=spec.component.name or (path.stem if path else spec.entity.name),
        thresholds=spec.thresholds,
        pain=spec.pain,
        physics=spec.physics,
        nodes=nodes,
        parts=tuple(draft.parts.values()),
        signals=tuple(sorted(draft.signals.values(), key=lambda signal: signal.row)),
        affordances=affordances,
        failure_modes=(),
        metadata=MappingProxyType(draft.metadata),
        warnings=tuple(draft.warnings),
        document=draft.document,
    )
    return replace(model, failure_modes=tuple(compile_failure_modes(draft, model)))


def _tool_names(draft: Draft) -> Iterator[str]:
    """The name of each entity's sensing tool, then of each affordance."""
    requests = [NameRequest(entity.lineage) for entity in draft.entities]
    requests += (
        NameRequest(draft.entities[modulator.entity].lineage, modulator.name, affordance)
        for modulator in draft.modulators
        for affordance in modulator.spec.affordances
    )
    return iter(unique_names(requests))
