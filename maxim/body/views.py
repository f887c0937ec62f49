"""`Embodiment`, `Entity` and `Modulator`: named views of one world of a body's state."""

import logging
import math
import numbers
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any

import numpy as np

from maxim.arrays import Mask
from maxim.body.bands import (
    DEFAULT_THRESHOLDS,
    DISABLED,
    EDGE_TOLERANCE,
    STRAINED,
    WEAKENED,
    Status,
    Thresholds,
)
from maxim.body.compiler import BodySource, load_model
from maxim.body.model import Field, Node, Part, Signal
from maxim.body.state import BodyState, damage_type_warning
from maxim.errors import MaximError
from maxim.files.document import Document

log = logging.getLogger(__name__)


def load_body(
    source: BodySource,
    *,
    thresholds: Mapping[str, float] | None = None,
    allow_code: bool = False,
) -> "Embodiment":
    """Load a body.

    Args:
        source: A library name, a path or a mapping.
        thresholds: Replaces the file's `disable`, `weaken`, `degrade` and `margin`, each 0 to 1.
        allow_code: Whether the file may import a `module:function`.

    Raises:
        MaximError: It is not found, or is not valid.
    """
    model = load_model(source, allow_code=allow_code)
    for warning in model.warnings:
        log.warning("%s", warning)
    edges = None if thresholds is None else Document.of(thresholds).parse(Thresholds)
    return Embodiment(BodyState(model, thresholds=edges))


def _number(value: object, what: str) -> float:
    if type(value) is float:
        return value
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise MaximError(f"{what} must be a number, not {value!r}.")
    try:
        return float(value)
    except OverflowError:
        raise MaximError(f"{what} is too large a number.") from None


def _fraction(value: object, what: str) -> float:
    number = _number(value, what)
    if not 0 <= number <= 1:
        raise MaximError(f"{what} must be from 0 to 1, not {value}.")
    return number


class Embodiment:
    """A body that can be hurt. Get one from `load_body`.

    A path is dotted, as in `left_arm.temperature`. A wrong path or value raises `MaximError`.
    """

    def __init__(self, state: BodyState, world: int = 0) -> None:
        self._state = state
        self._model = state.model
        self._world = world
        self._worlds = slice(world, world + 1)
        # The margin and stale_health depend on the states passed through, read or not.
        self._has_history = (
            bool(state.thresholds.margin)
            or any(signal.stale_health for signal in state.model.signals)
            or any(callable(part.aggregate) for part in state.model.parts)
        )

    def __deepcopy__(self, memo: object) -> "Embodiment":
        return Embodiment(self._state.copy(), self._world)

    def __repr__(self) -> str:
        return f"<Embodiment {self.name}>"

    @property
    def name(self) -> str:
        """The name in the body's file."""
        return self._model.name

    @property
    def root(self) -> "Entity":
        """The entity at the top of the tree."""
        return Entity(self, self._model.nodes[0])

    @property
    def modulators(self) -> Mapping[str, "Modulator"]:
        """Every modulator of every entity, by path."""
        return MappingProxyType({part.path: Modulator(self, part) for part in self._model.parts})

    def modulator(self, path: str) -> "Modulator":
        """The modulator with this path."""
        return Modulator(self, self._model.part(path))

    def set(self, path: str, value: float | None) -> None:
        """Set a vital or sensor, or the health of all a modulator's vitals.

        Args:
            path: The vital, sensor or modulator.
            value: In the vital's or sensor's own unit, where None, NaN or a value outside its
                range makes it unknown. For a modulator, a health from 0 to 1.
        """
        target = self._model.find(path)
        if not isinstance(target, Signal):
            value = _fraction(value, f"the health of {path}")
        else:
            value = math.nan if value is None else _number(value, path)
        self._keep_history()
        self._state.set(target, value, self._worlds)

    def damage(self, path: str, amount: float, type: str | None = None) -> None:
        """Take health from a modulator's vitals, or from one vital.

        Args:
            path: The modulator or vital.
            amount: The health to take. 1 is all of one vital's; a modulator's vitals share it.
            type: The kind of damage, whose `damage_affinities` decide the shares.
        """
        target = self._model.find(path)
        amount = _number(amount, "damage")
        if not 0 <= amount < math.inf:
            raise MaximError(f"damage must be 0 or more, not {amount}. To heal, use repair or set.")
        if not isinstance(type, str | None):
            raise MaximError(f"a damage type is text, not {type!r}.")
        warning = damage_type_warning(target, type)
        if warning:
            log.warning("%s", warning)
        self._keep_history()
        self._state.damage(target, amount, type, self._worlds)

    def repair(self, path: str = "") -> None:
        """Restore the initial values at and below a path; by default, of the whole body."""
        target = self._model.find(path)
        self._keep_history()
        self._state.repair(target, self._worlds)

    def _keep_history(self) -> None:
        if self._has_history:
            self._state.assess()

    def get_disabled_affordances(self, *, threshold: float | None = None) -> "_Names":
        """The names of the tools that are not on offer. A recovery tool is never among them.

        Args:
            threshold: An integrity from 0 to 1 to judge each tool's weakest part by, in place of
                the body's own.
        """
        assessment = self._state.assess()
        if threshold is None:
            chosen = assessment.status[:, self._world] == DISABLED
        else:
            chosen = self._below(_fraction(threshold, "threshold"))
        return {*assessment.layout.tools[chosen].tolist()}

    def get_degraded_affordances(
        self, disable_threshold: float | None = None, degrade_threshold: float | None = None
    ) -> dict[str, float]:
        """The tools that are on offer but carry a felt phrase, each with its integrity.

        Args:
            disable_threshold: The least integrity to include, in place of the body's own.
            degrade_threshold: The integrity to stay below, in place of the body's own.
        """
        assessment = self._state.assess()
        status = assessment.status[:, self._world]
        if degrade_threshold is None:
            chosen = status <= STRAINED
        else:
            chosen = self._below(_fraction(degrade_threshold, "degrade_threshold"))
        if disable_threshold is None:
            chosen &= status >= WEAKENED
        else:
            chosen &= ~self._below(_fraction(disable_threshold, "disable_threshold"))
        integrity = assessment.tool_integrity[:, self._world][chosen]
        return dict(zip(assessment.layout.tools[chosen].tolist(), integrity.tolist(), strict=True))

    def _below(self, threshold: float) -> Mask:
        assessment = self._state.assess()
        below: Mask = assessment.tool_integrity[:, self._world] < threshold - EDGE_TOLERANCE
        below[assessment.layout.recovery] = False
        return below

    @staticmethod
    def integrity_to_felt_phrase(integrity: float) -> str:
        """How an integrity feels under the default thresholds: "" if healthy or disabled."""
        band = DEFAULT_THRESHOLDS.bands(np.array([_number(integrity, "integrity")]))[0]
        return Status(band).phrase

    def _readings(self, signals: Iterable[Signal]) -> Mapping[str, float | None]:
        assessment = self._state.assess()
        return MappingProxyType({s.name: assessment.reading(s, self._world) for s in signals})


_Names = set[str]  # inside Embodiment, `set` is the method


class Entity:
    """A node of the body's tree."""

    def __init__(self, body: Embodiment, node: Node) -> None:
        self._body = body
        self._node = node
        self.name = node.name
        self.path = node.path

    def __repr__(self) -> str:
        return f"<Entity {self.path or self.name}>"

    @property
    def children(self) -> tuple["Entity", ...]:
        """The entities nested directly in this one."""
        nodes = self._body._model.nodes
        return tuple(Entity(self._body, nodes[child]) for child in self._node.children)

    @property
    def modulators(self) -> Mapping[str, "Modulator"]:
        """This entity's own modulators, by name."""
        parts = (self._body._model.parts[index] for index in self._node.parts)
        return MappingProxyType({part.name: Modulator(self._body, part) for part in parts})

    @property
    def sensors(self) -> Mapping[str, float | None]:
        """The sensors' values at this moment; None where unknown."""
        return self._body._readings(self._node.sensors)

    @property
    def health(self) -> float | None:
        """The weighted mean of the modulators' integrities, if the file says `health: derived`."""
        if self._node.health_weights is None:
            return None
        health = self._body._state.assess().read(Field("health", self._node.index))
        return float(health[self._body._world])

    @property
    def metadata(self) -> Mapping[str, Any]:
        """The entity's keys that have no effect."""
        return self._node.metadata


class Modulator:
    """A part of the body: vitals, an integrity, and the tools that are routed through it."""

    def __init__(self, body: Embodiment, part: Part) -> None:
        self._body = body
        self._part = part
        self.name = part.name
        self.path = part.path

    def __repr__(self) -> str:
        return f"<Modulator {self.path}>"

    @property
    def vital_metrics(self) -> Mapping[str, float | None]:
        """The vitals' values at this moment, in their own units; None where unknown."""
        return self._body._readings(self._part.vitals)

    def compute_integrity(self) -> float:
        """The integrity at this moment, from 0 (failed) to 1 (healthy)."""
        return float(self._body._state.assess().integrity[self._part.index, self._body._world])
