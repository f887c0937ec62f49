"""The events of a scenario file."""

from collections.abc import Mapping
from typing import Annotated, Any, Self, TypeAlias

from pydantic import BeforeValidator, Field, model_validator

from maxim.errors import suggest
from maxim.files.spec import PositiveCount, Spec, key_error, keys_of
from maxim.loop.sensor_faults import SensorFaultKind
from maxim.scenarios.physical_events import (
    AuditEvent,
    DropEvent,
    JointEvent,
    LinkEvent,
    PayloadEvent,
    PushEvent,
)
from maxim.scenarios.timing import Span, Timed


class Damage(Timed):
    damage: str
    amount: Span
    type: str | None = None
    over: PositiveCount = 1

    @model_validator(mode="after")
    def _not_negative(self) -> Self:
        if self.amount.min < 0:
            raise key_error("amount", 'damage cannot be negative. To heal, use "repair" or "set".')
        return self


class Set(Timed):
    set: str
    value: Span


class Repair(Timed):
    repair: str


class SensorFault(Timed):
    sensor: str
    fault: SensorFaultKind
    amount: Span | None = None
    duration: PositiveCount | None = Field(None, alias="for")

    @model_validator(mode="after")
    def _amount_fits(self) -> Self:
        if self.fault in ("noise", "offset") and self.amount is None:
            raise key_error("fault", f'{self.fault} needs an "amount", in the sensor\'s unit.')
        if self.fault == "dropout" and self.amount is not None:
            raise key_error("amount", "a dropout has no amount. Remove it.")
        if self.fault == "noise" and self.amount and self.amount.min < 0:
            raise key_error("amount", "noise is a standard deviation, so it cannot be negative.")
        return self


VERBS: dict[str, type[Timed]] = {
    "damage": Damage,
    "set": Set,
    "repair": Repair,
    "sensor": SensorFault,
    "joint": JointEvent,
    "drop": DropEvent,
    "push": PushEvent,
    "payload": PayloadEvent,
    "link": LinkEvent,
    "audit": AuditEvent,
}


def by_verb(data: Any) -> Spec:
    """Validate as the one event that its verb names, so that errors are that event's."""
    return data if isinstance(data, Spec) else _spec_of(data).model_validate(data)


def _spec_of(data: Any) -> type[Spec]:
    verbs = ", ".join(VERBS)
    if not isinstance(data, Mapping):
        raise ValueError("expected an event such as {at: 5, damage: left_arm, amount: 0.4}.")
    found = [key for key in data if key in VERBS]
    if len(found) > 1:
        raise key_error(found[1], f"one event cannot both {found[0]} and {found[1]}. Split it.")
    if found:
        return VERBS[found[0]]
    known = {key for spec in VERBS.values() for key in keys_of(spec)}
    for key in data:
        if key not in known:
            raise key_error(key, f'unknown key "{key}". {suggest(key, VERBS)}')
    raise ValueError(f"the event does nothing. Add one of: {verbs}.")


Event: TypeAlias = Annotated[
    Damage
    | Set
    | Repair
    | SensorFault
    | JointEvent
    | DropEvent
    | PushEvent
    | PayloadEvent
    | LinkEvent
    | AuditEvent,
    BeforeValidator(by_verb),
]
