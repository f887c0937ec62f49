"""Any registered backend as a rig's device."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from pydantic import ConfigDict, model_validator

from maxim.arrays import Floats, Indices
from maxim.backends.catalog import make_backend
from maxim.backends.device import Device, DeviceSpec, device_hooks
from maxim.backends.protocol import Binding, Commands, Endings, Reading, Simulator
from maxim.backends.state import StateSource
from maxim.body.model import Affordance, BodyModel
from maxim.errors import MaximError, suggest
from maxim.files.document import Document, Where
from maxim.files.spec import Names


class PluginSpec(DeviceSpec):
    """A device whose `kind` is a registered backend. Its other keys go to that factory."""

    model_config = ConfigDict(extra="allow")

    drives: Names | None = None  # tools or parts, in place of those that the backend claims

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, data: Any) -> Any:
        return {key: value for key, value in data.items() if value is not None}


class PluginDevice(Device):
    """Gives a backend the defaults of `Device` that it lacks, and its rig file's choices."""

    def __init__(self, spec: PluginSpec, document: Document, where: Where) -> None:
        options = Document.of(spec.model_extra or {}).data
        with document.at(*where):
            backend = make_backend(spec.kind, options, "Check the device's keys.")
        self.backend = backend
        self._spec, self._document, self._where = spec, document, where
        self._device = device_hooks(backend)
        self.label = self._device.label or spec.kind
        self.simulated = self._device.simulated or isinstance(backend, Simulator)
        self._closed = False
        self._faults: Mapping[str, str] = {}
        self._state = backend if isinstance(backend, StateSource) else None

    def bind(self, binding: Binding) -> Collection[str]:
        self._model = binding.model
        with self._document.at(*self._where):
            try:
                paths = list(self.backend.bind(binding))
            except MaximError:
                raise
            except Exception as error:
                cause = f"{type(error).__name__}: {error}"
                raise MaximError(f"{self._spec.kind} does not fit this body: {cause}") from error
            for path in paths:
                binding.model.signal(path)
        self.startup_seconds = self._device.startup_seconds
        return paths

    def drives(self) -> Collection[int] | None:
        if self._spec.drives is None:
            return self._device.drives()
        driven: set[int] = set()
        for position, name in enumerate(self._spec.drives):
            with self._document.at(*self._where, "drives", position):
                driven.update(each.index for each in _affordances_named(self._model, name))
        return driven

    def optional(self) -> Collection[str]:
        return self._device.optional()

    def state_fields(self) -> Sequence[str]:
        return self._state.state_fields() if self._state else ()

    def read_state(self, worlds: Indices) -> Mapping[str, float | Floats]:
        return self._state.read_state(worlds) if self._state else {}

    def connect(self) -> None:
        self.backend.connect()

    def activate(self) -> None:
        self.backend.activate()

    def read(self, now: float) -> Reading:
        if self._closed and self._device is not self.backend:
            return Reading(faults=self._faults)  # the protocol promises that `close` comes last
        reading = self.backend.read(now)
        if not isinstance(reading, Reading):
            raise TypeError(f"read returned {type(reading).__name__}, not a Reading")
        self._faults = reading.faults
        return reading

    def write(self, now: float, commands: Commands) -> Endings | None:
        endings = self.backend.write(now, commands)
        if not isinstance(endings, Endings | None):
            raise TypeError(f"write returned {type(endings).__name__}, not Endings or None")
        return endings

    def cancel(self, world: int, affordance: Affordance) -> None:
        self.backend.cancel(world, affordance)

    def halt(self) -> None:
        self.backend.halt()

    def park(self, unfit: Collection[str]) -> Sequence[str]:
        return self._device.park(unfit)

    def holding(self) -> Sequence[str]:
        return self._device.holding()

    def clear_faults(self) -> Sequence[str]:
        return self._device.clear_faults()

    def close(self) -> None:
        self._closed = True
        self.backend.close()


def _affordances_named(model: BodyModel, name: str) -> list[Affordance]:
    """A tool, or all the tools of a part."""
    if name in model.by_tool:
        return [model.by_tool[name]]
    parts = {part.path: part.index for part in model.parts}
    if name not in parts:
        raise MaximError(f'no tool or part "{name}". {suggest(name, [*model.by_tool, *parts])}')
    return [each for each in model.affordances if each.part == parts[name]]
