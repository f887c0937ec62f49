"""Backends and devices by name: ours, and those that packages register under `maxim.backends`."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from maxim.backends.protocol import METHODS, Backend
from maxim.errors import MaximError, suggest
from maxim.files.spec import Spec

GROUP = "maxim.backends"
_BACKENDS = {
    "array": "maxim.backends.array:ArrayBackend",
    "bullet": "maxim.backends.bullet.backend:BulletBackend",
    "reachy": "maxim.backends.reachy.twinned:TwinnedReachy",
    "replay": "maxim.backends.replay.backend:ReplayBackend",
}
# A device's factory is the schema of its keys. That of a registered backend takes any.
_PLUGIN = "maxim.backends.plugin:PluginSpec"
_DEVICES = {
    "array": _PLUGIN,
    "bullet": "maxim.backends.bullet.spec:BulletSpec",
    "modbus": "maxim.backends.boards.modbus.spec:ModbusSpec",
    "reachy": "maxim.backends.reachy.spec:ReachySpec",
    "serial": "maxim.backends.boards.serial.spec:SerialSpec",
}


def _registered() -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group=GROUP) if point.name not in _BACKENDS}


class DeviceKinds(Mapping[str, type[Spec]]):
    """The schema of each `kind` that a rig's device can have. No package's code is imported."""

    def __getitem__(self, kind: str) -> type[Spec]:
        if kind not in _DEVICES and kind not in _registered():
            raise KeyError(kind)
        spec: type[Spec] = EntryPoint(kind, _DEVICES.get(kind, _PLUGIN), GROUP).load()
        return spec

    def __iter__(self) -> Iterator[str]:
        return iter({**_DEVICES, **_registered()})

    def __len__(self) -> int:
        return len(list(iter(self)))


def backend_entry(name: str) -> EntryPoint:
    """Where a backend's factory is. Nothing is imported yet."""
    if name in _BACKENDS:
        return EntryPoint(name, _BACKENDS[name], GROUP)
    theirs = _registered()
    if name not in theirs:
        raise MaximError(f'no backend "{name}". {suggest(name, [*_BACKENDS, *theirs])}')
    return theirs[name]


def make_backend(
    name: str, options: Mapping[str, Any], advice: str = "Check backend_options."
) -> Backend:
    """Call a backend's factory with `options` as keywords. `advice` follows a refusal."""
    entry = backend_entry(name)
    try:
        factory: Callable[..., Backend] = entry.load()
        signature = inspect.signature(factory)
    except MaximError:
        raise
    except Exception as error:
        raise MaximError(
            f'the backend "{name}" cannot be loaded: {type(error).__name__}: {error}'
        ) from error
    try:
        signature.bind(**options)
        backend = factory(**options)
    except (TypeError, ValueError) as error:
        unknown = [key for key in options if key not in signature.parameters and key in str(error)]
        hint = suggest(unknown[0], signature.parameters) if unknown else advice
        raise MaximError(f'the backend "{name}" cannot be made: {error}. {hint}') from error
    missing = [method for method in METHODS if not callable(getattr(backend, method, None))]
    if missing:
        raise MaximError(
            f'the backend "{name}" has no {", ".join(missing)}. '
            "Check it with maxim.testing.check_backend."
        )
    return backend
