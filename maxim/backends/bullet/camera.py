"""Pictures of a world from PyBullet's software renderer, which needs no screen."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from PIL import Image, ImageDraw

from maxim.arrays import Floats
from maxim.backends.bullet.client import Client, pybullet
from maxim.backends.bullet.framing import FIELD_OF_VIEW, YAW, Framing, Shot
from maxim.backends.bullet.mechanism import Mechanism
from maxim.backends.bullet.replica import Replica, postures
from maxim.backends.bullet.scene import Scene
from maxim.backends.bullet.world import World
from maxim.backends.viewing import Colour

# A middle grey, against which both the palest and the darkest band stand out.
_GROUND, _GRID = np.array([139, 150, 164]), np.array([176, 185, 196])
_OVERSAMPLING = 1.5  # the renderer does not smooth edges
_GRID_REACH = 0.8  # of the camera's distance; under 1, so that no line passes behind it


class BulletCamera:
    def __init__(self, world: Callable[[], World], mechanism: Mechanism, scene: Scene) -> None:
        self._world = world
        self._client = Client()
        self._replica = Replica(self._client, mechanism, scene)
        self._framing = Framing()
        self._tile = 0.0

    def render(self, tints: Sequence[Colour], size: tuple[int, int]) -> bytes:
        api, world, aspect = pybullet(), self._world(), size[0] / size[1]
        self._replica.paint(tints)
        self._replica.arrange(world, postures(world))
        shot = self._framing.shot(world, aspect)
        view = api.computeViewMatrixFromYawPitchRoll(
            shot.target, shot.distance, YAW, shot.pitch, 0, 2
        )
        lens = api.computeProjectionMatrixFOV(
            FIELD_OF_VIEW, aspect, shot.distance / 20, shot.distance * 20
        )
        width, height = (round(_OVERSAMPLING * length) for length in size)
        _, _, colours, _, bodies = self._client.getCameraImage(
            width,
            height,
            view,
            lens,
            lightDirection=(2, -1.5, 3),
            lightAmbientCoeff=0.6,
            lightDiffuseCoeff=0.42,
            lightSpecularCoeff=0.0,
            renderer=api.ER_TINY_RENDERER,
        )
        picture = self._floor(
            shot, np.reshape(view, (4, 4)) @ np.reshape(lens, (4, 4)), width, height
        )
        picture.paste(
            Image.fromarray(np.asarray(colours, dtype=np.uint8).reshape(height, width, 4)),
            mask=Image.fromarray(np.reshape(bodies, (height, width)) >= 0),
        )
        return picture.resize(size, Image.Resampling.HAMMING).tobytes()

    def _floor(self, shot: Shot, projection: Floats, width: int, height: int) -> Image.Image:
        """A grid, by which travel shows. Rendering a floor would take longer than the robot."""
        picture = Image.new("RGB", (width, height), tuple(_GROUND.tolist()))
        pen, reach = ImageDraw.Draw(picture), _GRID_REACH * shot.distance
        tile = self._tile = self._tile or 2.0 ** round(math.log2(shot.distance / 12))
        tile *= 2 ** max(0, math.ceil(math.log2(reach / tile / 24)))  # if the shot has widened
        steps = np.arange(-math.ceil(reach / tile), math.ceil(reach / tile) + 1)
        x, y = np.meshgrid(*((round(at / tile) + steps) * tile for at in shot.target[:2]))
        strength = 1 - np.hypot(x - shot.target[0], y - shot.target[1]) / reach
        seen = np.stack([x, y, np.zeros_like(x), np.ones_like(x)], axis=-1) @ projection
        pixels = (seen[..., :2] / seen[..., 3:].clip(1e-6) * (1, -1) + 1) * (width / 2, height / 2)
        for row, column in np.argwhere(strength[:-1, :-1] > 0).tolist():
            colour = _GROUND + (_GRID - _GROUND) * strength[row, column]
            corner = pixels[[row + 1, row, row], [column, column, column + 1]]
            pen.line(corner.ravel().tolist(), tuple(colour.astype(int).tolist()), width=2)
        return picture

    def close(self) -> None:
        self._client.close()
