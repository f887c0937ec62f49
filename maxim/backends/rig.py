"""A backend made of devices. Each vital and each affordance has one owner."""

import logging
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from maxim.backends.device import Device
from maxim.backends.estimating import Estimating
from maxim.backends.ownership import NOBODY, Ownership, some
from maxim.backends.protocol import Binding, Commands, Ending, Endings, Measurement, Reading
from maxim.body.bands import Thresholds
from maxim.body.model import Affordance
from maxim.errors import DeviceError, MaximError

_MARGIN = 0.05
_INACTIVE = "The robot has not been activated, so nothing moves."

log = logging.getLogger(__name__)


def with_margin(chosen: Thresholds) -> Thresholds:
    """Real readings are noisy, so unless a file says otherwise there is a margin."""
    if "margin" in chosen.model_fields_set:
        return chosen
    return chosen.model_copy(update={"margin": min(_MARGIN, 1 - chosen.disable)})


class Rig:
    """With `moving` false it only reads, so an affordance needs no owner.

    A device that raises loses its own vitals and calls, and the others carry on.
    """

    def __init__(self, devices: Sequence[Device], ownership: Ownership, *, moving: bool) -> None:
        self.devices = devices
        self._ownership = ownership
        self._moving = moving
        self._active = False
        self.absent: dict[int, str] = {}  # by device: why it did not connect. Only when reading
        self._halts = 0
        self._seen: set[str] = set()
        self._unwritable: dict[int, str] = {}
        self._faults: dict[int, Mapping[str, str]] = {}
        self._emergency = ""
        self._causes: Mapping[str, str] = {}  # the last before closing
        self._closed = False

    def bind(self, binding: Binding) -> Collection[str]:
        model, ownership = binding.model, self._ownership
        ownership.settle(self.devices, binding, moving=self._moving)
        self._feeder, self._driver = ownership.feeder, ownership.driver
        self.undriven = ownership.undriven
        self.optional = frozenset(
            path for path, by in self._feeder.items() if path in self.devices[by].optional()
        )
        binding.state.fail_closed(model.signal(p) for p in self._feeder if p not in self.optional)
        self.measured = frozenset(self._feeder)
        self._estimating = {
            at: device for at, device in enumerate(self.devices) if isinstance(device, Estimating)
        }
        return list(self._feeder)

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
                device.connect()
            except DeviceError as error:
                if self._moving:
                    raise
                self.absent[position] = str(error)

    @property
    def is_absent(self) -> bool:
        """Whether no device at all connected."""
        return len(self.absent) == len(self.devices)

    def awaited(self) -> bool:
        """Whether a connected device has yet to give the first reading of some path."""
        return any(p not in self._seen and by not in self.absent for p, by in self._feeder.items())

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
                excused = path in self._seen or (path in self.optional and position in heard)
                if by == position and not excused:
                    by_cause.setdefault(self._causes.get(path, ""), []).append(path)
            for cause, paths in by_cause.items():
                which = f" of {some(paths)}" if position in heard or len(by_cause) > 1 else ""
                why = f": {cause.rstrip('.?')}{'?' if cause[-1] == '?' else '.'}" if cause else "."
                sentences.append(f"{device.label} sent no reading{which}{why}")
        return sentences

    def activate(self) -> None:
        """A `halt` meanwhile leaves the remaining devices unpowered."""
        if not self._moving:
            raise MaximError("this rig was opened only to be read.")
        halts = self._halts
        try:
            for device in self.devices:
                if self._halts == halts:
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
            # An affordance that moves nothing has only its self_effect, which the engine applies.
            unowned = (
                Ending(call, "done") if active else Ending(call, "refused", "inactive", _INACTIVE)
                for call in share(NOBODY)
            )
            endings.append(Endings.of(unowned))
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
        if (position := self._driver[affordance.index]) != NOBODY:
            device = self.devices[position]
            try:
                device.cancel(world, affordance)
            except Exception as error:
                raise DeviceError(f"{device.label}: {error}") from error

    def halt(self) -> None:
        self._halts += 1
        self._active = False
        if self._moving:  # a reader must not cancel what another program is doing
            self._each("halt", lambda device: device.halt())

    def park(self, unfit: Collection[str], tell: Callable[[str], None]) -> None:
        """`tell` is given what the operator must know. A `halt` meanwhile ends the parking."""

        def park(device: Device) -> None:
            for note in device.park(unfit) if self._active else ():
                tell(note)

        self._each("park", park)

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
