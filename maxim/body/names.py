"""Tool names: unique, stable, and valid for every model provider."""

import hashlib
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

TOOL_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")
WAIT, ORIENT, REPORT_BLOCKED = "wait", "orient", "report_blocked"


@dataclass(slots=True)
class NameRequest:
    """An affordance that needs a name or, with no modulator, an entity's `sense_*` tool."""

    lineage: tuple[str, ...]  # entity names from the root down
    modulator: str = ""
    affordance: str = ""
    ancestors_shown: int = 0
    modulator_shown: bool = False

    def name(self) -> str:
        entities = self.lineage[-1 - self.ancestors_shown :]
        if not self.modulator:
            return _legal("_".join(("sense", *entities)))
        modulator = (self.modulator,) if self.modulator_shown else ()
        return _legal("_".join((*entities, *modulator, self.affordance)))


def unique_names(requests: Sequence[NameRequest]) -> list[str]:
    """Lengthen every name in a collision, so that none silently keeps the short form."""
    names = [request.name() for request in requests]
    collisions = _collisions(names)
    while collisions:
        lengthened = [_lengthen([requests[i] for i in group]) for group in collisions]
        for group in collisions:
            for i in group:
                names[i] = requests[i].name()
        if not any(lengthened):
            for i in chain.from_iterable(collisions):
                request = requests[i]
                origin = (*request.lineage, request.modulator, request.affordance)
                names[i] = _with_digest(names[i], ".".join(origin))
            break
        collisions = _collisions(names)
    return names


def _collisions(names: Sequence[str]) -> list[list[int]]:
    holders = defaultdict(list)
    for i, name in enumerate(names):
        holders[name].append(i)
    return [group for name, group in holders.items() if len(group) > 1 or name == REPORT_BLOCKED]


def _lengthen(group: Sequence[NameRequest]) -> bool:
    per_entity = Counter(request.lineage for request in group)
    changed = False
    for request in group:
        if per_entity[request.lineage] > 1 and request.modulator and not request.modulator_shown:
            request.modulator_shown = changed = True
        if len(per_entity) > 1 and request.ancestors_shown < len(request.lineage) - 1:
            request.ancestors_shown += 1
            changed = True
    if not changed:
        for request in group:
            if request.modulator and not request.modulator_shown:
                request.modulator_shown = changed = True
    return changed


def _legal(name: str) -> str:
    if TOOL_NAME.fullmatch(name):
        return name
    letters = (c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    plain = re.sub(r"[^a-zA-Z0-9_-]", "_", "".join(letters))
    return plain if TOOL_NAME.fullmatch(plain) else _with_digest(plain, name)


def _with_digest(name: str, origin: str) -> str:
    return f"{name[:55]}_{hashlib.sha256(origin.encode()).hexdigest()[:8]}"
