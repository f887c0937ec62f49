"""The backend: one PyBullet simulation for each world."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from maxim.arrays import Floats, Indices
from maxim.backends.bullet.client import Client
from maxim.backends.bullet.incidents import check_incident
from maxim.backends.bullet.mechanism import Mechanism
from maxim.backends.bullet.ratings import rate_joints
from maxim.backends.bullet.scene import Scene
from maxim.backends.bullet.state import state_fields, state_values
from maxim.backends.bullet.vitals import check_sources, is_symptom, weakens
from maxim.backends.bullet.window import BulletWindow
from maxim.backends.bullet.world import World
from maxim.backends.physical import PhysicalFault, SceneObject
from maxim.backends.protocol import Binding, Commands, Ending, Endings, Measurement, Reading
from maxim.backends.viewing import Camera, Window
from maxim.body.assessor import Assessor
from maxim.body.model import Affordance
from maxim.errors import MaximError
from maxim.files.document import Document

MAX_WORLDS = 128
MAX_DT = 10.0


class BulletBackend:
    """Every outcome comes from the simulation; none is drawn at random."""

    def __init__(self) -> None:
        self.worlds: list[World] = []
        self._clients: list[Client] = []
        self._mechanism: Mechanism | None = None
        self._scene = Scene()
        self._active = False
        self._halted = False

    def bind(self, binding: Binding) -> Collection[str]:
        if binding.worlds > MAX_WORLDS:
            raise MaximError(
                f"PyBullet runs at most {MAX_WORLDS} worlds at a time, not {binding.worlds:,}. "
                "Run them in batches with --first-world, or use the array backend."
            )
        if binding.dt > MAX_DT:
            raise MaximError(f"PyBullet takes a dt of at most {MAX_DT:g} s, not {binding.dt:g}.")
        model = binding.model
        self._binding = binding
        self._mechanism = Mechanism(model)
        self._state_fields = state_fields(self._mechanism, self._scene)
        check_sources(model)
        self._symptoms = [vital for vital in model.signals if is_symptom(vital)]
        self._harmless = [vital for vital in model.signals if not weakens(vital)]
        self._causes = Assessor(model, binding.worlds, binding.state.thresholds)
        # A part's motors depend on the part itself and on what powers it, not on other limbs.
        self._supplies = [
            [part.index, *(used for used in part.route if not model.parts[used].linkage.joints)]
            for part in model.parts
        ]
        return [vital.path for vital in self._symptoms]

    @property
    def mechanism(self) -> Mechanism:
        if self._mechanism is None:
            raise MaximError("the PyBullet backend is not bound to a body.")
        return self._mechanism

    def set_scene(self, scene: Sequence[SceneObject], document: Document) -> None:
        self._scene = Scene(scene, document)

    def check(self, fault: PhysicalFault) -> None:
        check_incident(self.mechanism, fault)

    def carried(self) -> Mapping[int, Sequence[int]]:
        mechanism = self.mechanism
        carried = defaultdict(set)
        for link, part in mechanism.part_of_link.items():
            for joint in mechanism.skeleton.chain(link):
                if carrier := mechanism.part_of_joint.get(joint):
                    carried[carrier.index].add(part.index)
        return {carrier: sorted(parts) for carrier, parts in carried.items()}

    def inject(self, world: int, fault: PhysicalFault) -> None:
        self.worlds[world].incidents.inject(fault)

    def camera(self, world: int) -> Camera:
        from maxim.backends.bullet.camera import BulletCamera  # only a filmed run needs Pillow

        return BulletCamera(lambda: self.worlds[world], self.mechanism, self._scene)

    def window(self, world: int) -> Window:
        return BulletWindow(lambda: self.worlds[world], self.mechanism, self._scene)

    def connect(self) -> None:
        self._ratings = rate_joints(self.mechanism)
        while len(self._clients) < self._binding.worlds:
            self._clients.append(Client())
        self.reset()

    def reset(self) -> None:
        # Restoring a saved state would keep changed masses and motors, so all is built anew.
        self.worlds = []
        for index, client in enumerate(self._clients):
            client.resetSimulation()
            world = World(self._binding, index, self.mechanism, self._ratings, self._scene, client)
            world.settle()
            self.worlds.append(world)
        self._derated_at: Floats = np.ones((len(self._supplies), len(self.worlds)))

    def activate(self) -> None:
        self._active = True

    def read(self, now: float) -> Reading:
        values: dict[str, list[float]] = {vital.path: [] for vital in self._symptoms}
        for world in self.worlds:
            for gauge in world.symptoms:
                values[gauge.vital.path].append(gauge.measure())
        return Reading({path: Measurement(np.array(each), now) for path, each in values.items()})

    def state_fields(self) -> Sequence[str]:
        return self._state_fields

    def read_state(self, worlds: Indices) -> Mapping[str, Floats]:
        followed = [self.worlds[index] for index in worlds.tolist()]
        values = [state_values(world.robot, self._scene, world.objects) for world in followed]
        return dict(zip(self._state_fields, np.array(values).T, strict=True))

    def write(self, now: float, commands: Commands) -> Endings | None:
        if self._halted:
            self._halted = False
            for world in self.worlds:
                world.stop_all()
        endings = []
        for command in commands:
            if not self._active:
                endings.append(Ending(command, "refused", "inactive"))
            elif ending := self.worlds[command.world].start(command):
                endings.append(ending)
        self._derate()
        for world in self.worlds:
            endings += world.advance()
        self._binding.state.changed()
        return Endings.of(endings) if endings else None

    def _derate(self) -> None:
        integrity = self._integrity_without_symptoms()
        if (changed := integrity != self._derated_at).any():
            for index in changed.any(axis=0).nonzero()[0].tolist():
                column, robot = integrity[:, index].tolist(), self.worlds[index].robot
                for limb, supplies in zip(self.mechanism.limbs, self._supplies, strict=True):
                    for drive in robot.of(limb.joints):
                        drive.health = min(column[part] for part in supplies)
                        drive.derate()
            self._derated_at = integrity

    def _integrity_without_symptoms(self) -> Floats:
        """If lag weakened a motor, the weakness would cause more lag, and it would never end."""
        state = self._binding.state
        integrity = state.assess().integrity
        if not self._harmless or integrity.min() == 1.0:
            return integrity
        values = state.values.copy()
        for vital in self._harmless:
            values[vital.row] = vital.initial
        return self._causes.assess(values, state.caps).integrity

    def cancel(self, world: int, affordance: Affordance) -> None:
        self.worlds[world].stop(affordance)

    def halt(self) -> None:
        # Only flags, so that any thread may call it. Nothing moves before the next write.
        self._active, self._halted = False, True

    def close(self) -> None:
        self.halt()
        self.worlds = []
        while self._clients:
            self._clients.pop().close()
        if self._mechanism:
            self._mechanism.close()
