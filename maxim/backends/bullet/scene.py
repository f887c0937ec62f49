"""The floor, and the furniture and objects that a scenario puts on it."""

from collections.abc import Sequence
from pathlib import Path

from maxim.backends.bullet.client import Client, pybullet
from maxim.backends.bullet.geometry import Pose
from maxim.backends.bullet.urdf import Urdf, find_urdf
from maxim.backends.physical import Box, Model, SceneObject, Table
from maxim.files.document import Document

MAX_PROPS = 500
_TOP, _LEG = 0.03, 0.04  # a table's thicknesses
_WOOD = (0.72, 0.6, 0.45)
_FLOOR = (0.93, 0.93, 0.92)


class Scene:
    """Checked once, then built in each world."""

    def __init__(self, props: Sequence[SceneObject] = (), document: Document | None = None) -> None:
        self._props: dict[str, SceneObject] = {}
        self._urdfs: dict[str, Urdf] = {}
        document = document or Document({})
        if len(props) > MAX_PROPS:
            raise document.error(("scene",), f"more than the limit of {MAX_PROPS} things.")
        for position, prop in enumerate(props):
            name = prop.name
            if isinstance(prop, Model):
                name = name or Path(prop.urdf).stem
                with document.at("scene", position, "urdf"):
                    self._urdfs[name] = Urdf(find_urdf(prop.urdf, document.folder), {})
            if name in self._props:
                cause = f'two things are called "{name}". Give each a name of its own.'
                raise document.error(("scene", position, "name"), cause)
            self._props[name] = prop
        self.positions: dict[str, Sequence[float]] = {
            name: prop.position for name, prop in self._props.items()
        }  # at the start

    def build(self, client: Client) -> dict[str, int]:
        """The ids of the things that can be moved, by name."""
        api = pybullet()
        look = client.createVisualShape(
            api.GEOM_BOX,
            halfExtents=(20, 20, 0.01),
            visualFramePosition=(0, 0, -0.01),
            rgbaColor=(*_FLOOR, 1),
        )
        client.createMultiBody(0, client.createCollisionShape(api.GEOM_PLANE), look)
        movable = {}
        for name, prop in self._props.items():
            if isinstance(prop, Table):
                _table(client, prop)
                continue
            pose = Pose.of(prop.position, prop.rpy)
            if isinstance(prop, Box):
                body = _box(client, pose, prop.size, prop.color, prop.mass)
                # Without spinning friction, a box pinched between two points swings freely.
                client.changeDynamics(
                    body, -1, lateralFriction=prop.friction, spinningFriction=0.002
                )
            else:
                body = self._urdfs[name].load(
                    client,
                    basePosition=pose.position,
                    baseOrientation=pose.orientation,
                    useFixedBase=prop.fixed,
                    globalScaling=prop.scale,
                )
            if client.getDynamicsInfo(body, -1)[0] > 0 and not getattr(prop, "fixed", False):
                movable[name] = body
        return movable


def _box(
    client: Client, pose: Pose, size: Sequence[float], color: Sequence[float], mass: float = 0.0
) -> int:
    box, halves = pybullet().GEOM_BOX, [length / 2 for length in size]
    shape = client.createCollisionShape(box, halfExtents=halves)
    look = client.createVisualShape(box, halfExtents=halves, rgbaColor=(*color, 1))
    return int(client.createMultiBody(mass, shape, look, *pose))


def _table(client: Client, table: Table) -> None:
    (x, y, height), (depth, width) = table.position, table.size
    _box(client, Pose((x, y, height - _TOP / 2)), (depth, width, _TOP), _WOOD)
    if (leg := height - _TOP) > 0:
        for ahead, aside in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
            foot = (x + ahead * (depth - _LEG) / 2, y + aside * (width - _LEG) / 2, leg / 2)
            _box(client, Pose(foot), (_LEG, _LEG, leg), _WOOD)
