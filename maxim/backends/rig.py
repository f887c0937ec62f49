"""A backend made of devices. Each vital and each affordance has one owner."""

import logging
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from maxim.arrays import Floats, Indices
from maxim.backends.device import Device, Twinnable
from maxim.backends.estimating import Estimating
from maxim.backends.ownership import NOBODY, Ownership, some
from maxim.backends.protocol import (
    Binding,
    Command,
    Commands,
    Ending,
    Endings,
    Measurement,
    Reading,
)
from maxim.backends.state import StateSource
from maxim.body.model import Affordance
from maxim.errors import DeviceError, MaximError

_INACTIVE = "The robot has not been activated, so nothing moves."
_NOT_DRIVEN = "No device carries this out, so nothing happened."

log = logging.getLogger(__name__)


class Rig(Device):
    """Several devices as one. A device that raises loses its own vitals and calls, and no more.

    Args:
        sensing: It only reads, so an affordance needs no owner, and a device may be absent.
    """

    label = "rig"

    def __init__(self, devices: Sequence[Device], ownership: Ownership, *, sensing: bool) -> None:
        self.devices = devices
        self._ownership = ownership
        self._sensing = sensing
        self._active = False
        self.absent: dict[int, str] = {}  # by device: why it did not connect. Only when sensing
        self._halts = 0
        self._seen: set[str] = set()
        self._unwritable: dict[int, str] = {}
        self._stateless: set[int] = set()  # the devices whose state has failed to be read
        self._faults: dict[int, Mapping[str, str]] = {}
        self._emergency = ""
        self._causes: Mapping[str, str] = {}  # the last before closing
        self._closed = False

    def bind(self, binding: Binding) -> Collection[str]:
        model, ownership = binding.model, self._ownership
        ownership.settle(self.devices, binding, sensing=self._sensing)
        self._feeder, self._driver = ownership.feeder, ownership.driver
        self.undriven = ownership.undriven
        self._optional = frozenset(
            path for path, by in self._feeder.items() if path in self.devices[by].optional()
        )
        unowned = (a for a in model.affordances if self._driver[a.index] == NOBODY)
        self.idle_tools = [each.tool for each in unowned if not (each.motion or each.effects)]
        sources = enumerate(self.devices)
        self._state_sources = {at: each for at, each in sources if isinstance(each, StateSource)}
        self._state_owner: dict[str, int] = {}  # by field: the first device that reports it
        for position, source in self._state_sources.items():
            for field in source.state_fields():
                self._state_owner.setdefault(field, position)
        self.measured = frozenset(self._feeder)
        self._estimating = {
            at: device for at, device in enumerate(self.devices) if isinstance(device, Estimating)
        }
        return list(self._feeder)

    def optional(self) -> Collection[str]:
        return self._optional

    @property
    def is_rehearsal(self) -> bool:
        """Whether a device only stands in for a robot, so that its wear is not the robot's."""
        return any(device.simulated for device in self.devices)

    def refuse_twins(self) -> None:
        """After `connect`, in a run whose wear will be remembered as the real robot's."""
        for position, device in enumerate(self.devices):
            if isinstance(device, Twinnable) and device.is_twin:
                raise self._ownership.error(
                    position,
                    "this is the twin, and --memory would take its wear for the robot's. "
                    'Add "twin: true" to the device.',
                )

    def estimates(self) -> Mapping[str, float]:
        return {
            path: value
            for position, device in self._estimating.items()
            for path, value in device.estimates().items()
            if self._feeder.get(path) == position
        }

    def resume(self, path: str, value: float, age: float) -> bool:
        device = self._estimating.get(self._feeder.get(path, NOBODY))
        return device is not None and device.resume(path, value, age)

    def connect(self) -> None:
        for position, device in enumerate(self.devices):
            try:
                with blaming(device, "connect"):
                    device.connect()
            except DeviceError as error:
                if not self._sensing:
                    raise
                self.absent[position] = str(error)

    @property
    def is_absent(self) -> bool:
        """Whether no device at all connected."""
        return len(self.absent) == len(self.devices)

    def paths_of(self, position: int) -> list[str]:
        """What the device at that place in the file measures for the rig."""
        return [path for path, by in self._feeder.items() if by == position]

    def absent_paths(self) -> set[str]:
        """What the devices that did not connect would have measured."""
        return {path for path, by in self._feeder.items() if by in self.absent}

    def never_seen(self) -> list[str]:
        """Sentences on the devices, and the required channels, that gave not one reading."""
        heard = {self._feeder[path] for path in self._seen}
        sentences = []
        for position, device in enumerate(self.devices):
            if position in self.absent:
                sentences.append(self.absent[position])
                continue
            by_cause: dict[str, list[str]] = {}
            for path, by in self._feeder.items():
                excused = path in self._seen or (path in self._optional and position in heard)
                if by == position and not excused:
                    by_cause.setdefault(self._causes.get(path, ""), []).append(path)
            for cause, paths in by_cause.items():
                which = f" of {some(paths)}" if position in heard or len(by_cause) > 1 else ""
                sentences.append(f"{device.label} sent no reading{which}{_as_ending(cause)}")
        return sentences

    def activate(self) -> None:
        """A `halt` meanwhile leaves the remaining devices unpowered."""
        if self._sensing:
            raise MaximError("this rig was opened only to be read.")
        if self.idle_tools and not self._halts:
            log.warning(
                "no device carries out %s. With no self_effect either, a call does nothing.",
                some(self.idle_tools),
            )
        halts = self._halts
        try:
            for device in self.devices:
                if self._halts == halts:
                    with blaming(device, "activate"):
                        device.activate()
        except BaseException:
            self._each("halt", lambda device: device.halt(), quiet=True)
            raise
        self._active = self._halts == halts

    def read(self, now: float) -> Reading:
        measurements: dict[str, Measurement] = {}
        causes: dict[str, str] = {}
        counts: dict[str, Counter[str]] = {}
        endings, emergency, self._emergency = [], self._emergency, ""
        for position, device in enumerate(self.devices):
            trouble = self.absent.get(position) or self._unwritable.get(position)
            try:
                reading = Reading() if position in self.absent else device.read(now)
            except Exception as error:
                reading = Reading(faults=self._faults.get(position, {}))
                trouble = f"{device.label} failed: {error}"
            self._faults[position] = reading.faults
            endings.append(reading.endings)
            emergency = emergency or reading.emergency
            for label, counted in reading.counts.items():
                counts.setdefault(label, Counter()).update(counted)
            if trouble:
                # Its vitals become unknown, which stops whatever depends on them.
                causes |= {path: trouble for path, by in self._feeder.items() if by == position}
                continue
            causes |= {p: c for p, c in reading.causes.items() if self._feeder.get(p) == position}
            for path, measurement in reading.measurements.items():
                if self._feeder.get(path) == position:
                    measurements[path] = measurement
                    if path not in self._seen and np.isfinite(measurement.value).all():
                        self._seen.add(path)
        faults = {part: why for each in self._faults.values() for part, why in each.items()}
        self._causes = self._causes if self._closed else causes
        return Reading(measurements, Endings.joined(endings), faults, causes, emergency, counts)

    def state_fields(self) -> Sequence[str]:
        return list(self._state_owner)

    def read_state(self, worlds: Indices) -> Mapping[str, float | Floats]:
        state: dict[str, float | Floats] = {}
        for position, source in self._state_sources.items():
            if position in self.absent:
                continue
            try:
                reported = source.read_state(worlds).items()
                state |= {f: value for f, value in reported if self._state_owner.get(f) == position}
            except Exception as error:  # its fields are unknown
                if position not in self._stateless:
                    self._stateless.add(position)
                    log.warning("%s gave no state: %s", self.devices[position].label, error)
        return state

    def write(self, now: float, commands: Commands) -> Endings | None:
        # While inactive no device is handed a command, so none is trusted to refuse it.
        active = self._active
        drivers = self._driver[commands.affordances] if active else np.full(len(commands), NOBODY)

        def share(position: int) -> Commands:
            own = drivers == position
            return replace(
                commands, worlds=commands.worlds[own], affordances=commands.affordances[own]
            )

        present = (at for at in range(len(self.devices)) if at not in self.absent)
        endings = [self._write_to(at, now, share(at)) for at in present]
        if len(commands):
            endings.append(Endings.of(_unowned(call, active) for call in share(NOBODY)))
        return Endings.joined(endings)

    def _write_to(self, position: int, now: float, commands: Commands) -> Endings | None:
        device = self.devices[position]
        self._unwritable.pop(position, None)
        try:
            return device.write(now, commands)
        except Exception as error:
            trouble = self._unwritable[position] = f"{device.label} failed: {error}"
        for command in commands:  # it may have started before the error
            try:
                self.cancel(command.world, command.affordance)
            except DeviceError as error:
                self._emergency = f"{command.affordance.tool} was not cancelled: {error}"
        return Endings.of(Ending(call, "failed", "device_error", trouble) for call in commands)

    def cancel(self, world: int, affordance: Affordance) -> None:
        position = self._driver[affordance.index]
        if position != NOBODY:
            device = self.devices[position]
            try:
                device.cancel(world, affordance)
            except Exception as error:
                raise DeviceError(f"{device.label}: {error}") from error

    def halt(self) -> None:
        self._halts += 1
        self._active = False
        if not self._sensing:  # a reader must not cancel what another program is doing
            self._each("halt", lambda device: device.halt())

    def park(self, unfit: Collection[str]) -> Sequence[str]:
        """A `halt` meanwhile leaves the remaining devices as they are."""
        notes: list[str] = []

        def park(device: Device) -> None:
            if self._active:
                notes.extend(device.park(unfit))

        try:
            self._each("park", park)
        except DeviceError as error:
            raise DeviceError(" ".join([str(error), *notes])) from error
        return notes

    def holding(self) -> list[str]:
        parts: list[str] = []
        self._each("say what is powered", lambda one: parts.extend(one.holding()), quiet=True)
        return parts

    def close(self) -> None:
        self._active, self._closed = False, True
        self._each("close", lambda device: device.close())

    def _each(self, verb: str, action: Callable[[Device], None], quiet: bool = False) -> None:
        """Reach every device, even if one raises."""
        troubles = []
        for device in self.devices:
            try:
                action(device)
            except Exception as error:
                troubles.append(f"{device.label} failed to {verb}: {error}")
        if troubles and not quiet:
            raise DeviceError("; ".join(troubles))
        for trouble in troubles:
            log.warning("%s", trouble)


def _unowned(call: Command, active: bool) -> Ending:
    """An affordance that moves nothing has only its self_effect, which the engine applies."""
    if not active:
        return Ending(call, "refused", "inactive", _INACTIVE)
    return Ending(call, "done", message="" if call.affordance.effects else _NOT_DRIVEN)


def _as_ending(cause: str) -> str:
    """The end of a sentence that gives this cause, if there is one."""
    if not cause:
        return "."
    return f": {cause.rstrip('.?')}{'?' if cause.endswith('?') else '.'}"


@contextmanager
def blaming(device: Device, verb: str) -> Iterator[None]:
    """A plug-in's own errors, such as a refused connection, are its device's failure."""
    try:
        yield
    except MaximError:
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise DeviceError(f"{device.label} failed to {verb}: {cause}") from error
