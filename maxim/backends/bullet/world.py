"""One simulation: the robot, its motions, and the gauges that feed its vitals."""

import math
from collections.abc import Mapping
from typing import Any

from maxim.backends.bullet.client import Client, pybullet
from maxim.backends.bullet.drive import Drive
from maxim.backends.bullet.incidents import Incidents
from maxim.backends.bullet.mechanism import Mechanism
from maxim.backends.bullet.motions import MOTIONS
from maxim.backends.bullet.moves import Failure, Job, Steps
from maxim.backends.bullet.planner import GRAVITY
from maxim.backends.bullet.ratings import Rating
from maxim.backends.bullet.robot import BulletRobot
from maxim.backends.bullet.scene import Scene
from maxim.backends.bullet.vitals import GAUGES, SYMPTOM_GAUGES, Gauge, ImpactGauge
from maxim.backends.protocol import Binding, Command, Ending
from maxim.body.model import Affordance
from maxim.body.physics import Battery

_SUBSTEP = 1 / 240
_SERVO_PERIOD = 1 / 30
_SETTLING_SECONDS = 1.0
_ANY_BODY, _ANY_LINK = -1, -2


class World:
    def __init__(
        self,
        binding: Binding,
        index: int,
        mechanism: Mechanism,
        ratings: Mapping[int, Rating],
        scene: Scene,
        client: Client,
    ) -> None:
        self.client = client
        self._periods = math.ceil(binding.dt / _SERVO_PERIOD - 1e-9)
        self._period = binding.dt / self._periods
        self._substeps = math.ceil(self._period / _SUBSTEP - 1e-9)
        self.substep = self._period / self._substeps
        client.setGravity(0, 0, -GRAVITY)
        client.setPhysicsEngineParameter(
            fixedTimeStep=self.substep, deterministicOverlappingPairs=1
        )
        self.objects = scene.build(client)
        self.robot = BulletRobot(client, mechanism, ratings)
        self._running: dict[int, tuple[Command, Steps]] = {}  # by affordance
        self.gauges: list[Gauge[Any]] = []
        for limb in mechanism.limbs:
            for vital in limb.part.vitals:
                if source := vital.source:
                    drives = self.robot.of(limb.joints)
                    if isinstance(source, Battery):
                        drives = list(self.robot.drives.values())
                    make = GAUGES[type(source)]
                    self.gauges.append(
                        make(source, vital, drives, binding.state, index, self.substep)
                    )
        self.incidents = Incidents(self.robot, self.gauges)
        self._impact_gauges = [gauge for gauge in self.gauges if isinstance(gauge, ImpactGauge)]
        self.symptoms = [g for g in self.gauges if isinstance(g, SYMPTOM_GAUGES)]
        self._part_of_link = {link: part.index for link, part in mechanism.part_of_link.items()}

    def settle(self) -> None:
        """Let a free robot find its feet before the first tick, unharmed by the landing."""
        if not self.robot.mechanism.spec.fixed_base:
            for _ in range(round(_SETTLING_SECONDS / self._period)):
                self._servo({}, 0)
            self.robot.rate_standing()

    def start(self, command: Command) -> Ending | None:
        affordance = command.affordance
        if (motion := affordance.motion) is None:
            return Ending(command, "done")
        job = Job(self.robot, affordance, command.args, self._period, motion.speed, self.objects)
        for drive in self._drives_of(affordance):
            drive.active = True
        self._running[affordance.index] = (command, MOTIONS[type(motion)](job, motion))
        return None

    def stop(self, affordance: Affordance) -> None:
        if self._running.pop(affordance.index, None):
            for drive in self._drives_of(affordance):
                drive.rest()

    def stop_all(self) -> None:
        for command, _ in list(self._running.values()):
            self.stop(command.affordance)

    def _drives_of(self, affordance: Affordance) -> list[Drive]:
        limbs = self.robot.mechanism.limbs
        return self.robot.of(joint for part in affordance.claims for joint in limbs[part].joints)

    def advance(self) -> list[Ending]:
        """One tick."""
        endings: list[Ending] = []
        substeps = self._periods * self._substeps
        forces = {gauge.vital.part: [0.0] * substeps for gauge in self._impact_gauges}
        sampling = [g.sample for g in self.gauges if type(g).sample is not Gauge.sample]
        for period in range(self._periods):
            for command, steps in list(self._running.values()):
                if ending := _resume(command, steps):
                    endings.append(ending)
                    self.stop(command.affordance)
            self._servo(forces, period * self._substeps)
            for sample in sampling:
                sample(self._period)
        self.incidents.pushes.clear()
        for hit in self._impact_gauges:
            hit.feel(forces[hit.vital.part])
        for gauge in self.gauges:
            gauge.settle()
        return endings

    def _servo(self, forces: Mapping[int | None, list[float]], first: int) -> None:
        """One servo period. A blow lasts a single substep, so contacts are read after each."""
        api, client, body = pybullet(), self.client.id, self.robot.body
        step, contacts, part_of_link = api.stepSimulation, api.getContactPoints, self._part_of_link
        pushed = bool(self.incidents.pushes)
        self.robot.command(self._period)
        for substep in range(first, first + self._substeps):
            if pushed:
                self.incidents.push()
            step(client)
            for contact in (
                contacts(body, _ANY_BODY, _ANY_LINK, _ANY_LINK, client) if forces else ()
            ):
                if (series := forces.get(part_of_link.get(contact[3]))) is not None:
                    series[substep] += contact[9]
        self.robot.sense()


def _resume(command: Command, steps: Steps) -> Ending | None:
    try:
        next(steps)
    except StopIteration:
        return Ending(command, "done")
    except Failure as failure:
        return Ending(command, "failed", failure.reason, str(failure))
    return None
