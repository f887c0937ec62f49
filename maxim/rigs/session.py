"""One run of a rig: its devices, first readings and parking, around the real-time loop."""

from maxim.backends.device import Twinnable
from maxim.backends.ownership import Ownership
from maxim.backends.rig import Rig
from maxim.draws import Draws
from maxim.loop.engine import Engine
from maxim.loop.pacing import Pacer
from maxim.loop.records import Agent, Step
from maxim.rigs.loading import LoadedRig
from maxim.rigs.realtime import RealTime
from maxim.rigs.reflexes import unfit
from maxim.scenarios.script import EventScript

_FIRST_READINGS_SECONDS = 3.0


class Session(RealTime):
    """Making one checks the rig."""

    backend_name = "rig"

    def __init__(self, rig: LoadedRig, *, moving: bool = True, activate: bool = False) -> None:
        """Nothing is powered or moved without `activate`. With `moving` false it only senses."""
        scenario = rig.scenario
        draws, pacer = Draws(scenario.spec.seed), Pacer(scenario.spec.dt)
        self.rig = rig
        self.moving = moving
        self.unparked: list[str] = []  # the parts that parking had to leave powered
        ownership = Ownership(rig.spec.devices, rig.spec.modelled, rig.document)
        self.backend = Rig(rig.make_devices(), ownership, moving=moving)
        engine = Engine(
            scenario.model,
            self.backend,
            draws,
            dt=scenario.spec.dt,
            thresholds=scenario.spec.thresholds,
            script=EventScript(scenario.events, scenario.table, draws),
            clock=pacer.now,
        )
        super().__init__(
            scenario,
            engine,
            pacer,
            activated=activate and moving,
            watchdog=rig.watchdog,
            reflexes=rig.reflexes,
            ticks=None if rig.endless else scenario.spec.ticks,
        )

    @property
    def _is_the_robot(self) -> bool:
        return not any(device.simulated for device in self.rig.spec.devices)

    def _check_devices(self) -> None:
        if not (self.memory and self._is_the_robot):
            return
        for position, device in enumerate(self.backend.devices):
            if isinstance(device, Twinnable) and device.is_twin:
                raise self.rig.document.error(
                    ("devices", position),
                    "this is the twin, and --memory would take its wear for the robot's. "
                    'Add "twin: true" to the device.',
                )

    def _own_agent(self) -> Agent | None:
        if not (self.rig.has_agent and self.moving):
            return None
        if llm := self.scenario.llm:
            llm.start()  # a loaded rig may have had a session before
        return self.scenario.make_agent(self.draws)

    def _await_readings(self) -> None:
        """So that a run does not open with every part unknown. A silent device delays it once."""
        backend, deadline = self.backend, self.pacer.now() + _FIRST_READINGS_SECONDS
        if backend.is_absent:
            self.finish()
        while self.pacer.now() < deadline:
            if emergency := backend.read(self.pacer.now()).emergency:
                self.stop(emergency)
            if emergency or not backend.awaited() or self._finishing.wait(0.02):
                return

    def _park(self, last: Step) -> None:
        if not self.activated or self.engine.latch.reason:
            return
        # The last tick cancelled whatever was moving, which may have failed.
        if emergency := self.backend.read(self.pacer.now()).emergency:
            self.stop(emergency)
        else:
            self.phase = "parking"
            self.backend.park(unfit(last.sensed), self.notes.append)
            if not self.engine.latch.reason:  # a stop that cuts parking short is judged as a stop
                self.unparked = self.backend.holding()

    def _note_stop(self) -> None:
        latch = self.engine.latch
        if self.activated and self.engine.tick:
            # Only once a device has closed is it known whether its last stop got through,
            # and which faults came while it parked.
            self.engine.reading = reading = self.backend.read(self.pacer.now())
            latch.reasons += [reading.emergency] if reading.emergency else []
        if not (latch.reason and self.moving):
            return
        super()._note_stop()
        if holding := self.backend.holding():
            self.notes.append(
                f"Left powered and holding: {', '.join(holding)}. "
                "Support the arms before you turn the robot off."
            )
