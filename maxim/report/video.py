"""Observers that show one world: as an animation, or in a window."""

import io
import math
from itertools import pairwise
from pathlib import Path

from PIL import Image, ImageColor

from maxim.backends.viewing import Camera, Colour, Window
from maxim.body.bands import Status
from maxim.files.atomic import write_atomically
from maxim.loop.records import Step
from maxim.report.caption import Caption
from maxim.report.history import standing_of
from maxim.report.style import STANDING_COLOURS
from maxim.runtime.observers import RunInfo

# Each takes about a tenth of a second to render, and a megabyte until the video is saved.
_EVEN_FRAMES, _EXTRA_FRAMES = 100, 30
_TICKS_OF_AN_EVENT = 6
_PICTURE = (560, 360)
_SHORTEST_FRAME, _LONGEST_FRAME, _LAST_FRAME = 0.05, 0.2, 1.5  # seconds


def _tint(band: Status) -> Colour:
    red, green, blue = ImageColor.getrgb(STANDING_COLOURS[standing_of(band.name.lower())])[:3]
    return red / 255, green / 255, blue / 255


_TINTS = [_tint(band) for band in Status]


def _tints(step: Step, world: int) -> list[Colour]:
    return [_TINTS[band] for band in step.sensed.bands[:, world].tolist()]


class WindowView:
    """Shows each step in a window, in real time."""

    def __init__(self, window: Window, world: int, dt: float) -> None:
        self._window, self._world, self._dt = window, world, dt

    def observe(self, step: Step) -> None:
        self._window.show(_tints(step, self._world), self._dt)


class Film:
    """Evenly spaced frames, and a few more just after an event or a change of band."""

    def __init__(self, camera: Camera, info: RunInfo, world: int) -> None:
        spec = info.scenario.spec
        ticks = info.ticks or _EVEN_FRAMES
        self._camera, self._world, self._last_tick = camera, world, info.ticks and info.ticks - 1
        self._stride = max(
            math.ceil(ticks / _EVEN_FRAMES), math.ceil(_SHORTEST_FRAME / spec.dt - 1e-9)
        )
        speed = max(1, math.ceil(self._stride * spec.dt / _LONGEST_FRAME - 1e-9))
        self._tick_seconds = spec.dt / speed
        self._caption = Caption(info, world, speed)
        self._frames: list[tuple[int, Image.Image]] = []
        self._filmed: list[Colour] = []
        self._spare = _EXTRA_FRAMES
        self._eventful_until = 0

    def observe(self, step: Step) -> None:
        self._caption.observe(step)
        tints = _tints(step, self._world)
        if any(self._world in applied.worlds for applied in step.applied_events):
            self._eventful_until = step.tick + _TICKS_OF_AN_EVENT
        if step.tick % self._stride and step.tick != self._last_tick:
            if not self._spare or (tints == self._filmed and step.tick >= self._eventful_until):
                return
            self._spare -= 1
        self._filmed = tints
        picture = Image.frombytes("RGB", _PICTURE, self._camera.render(tints, _PICTURE))
        if len(self._frames) > _EVEN_FRAMES + _EXTRA_FRAMES:  # only in a run of no set length
            self._frames, self._stride = self._frames[::2], 2 * self._stride
        self._frames.append((step.tick, self._caption.around(picture, step)))

    def save(self, path: Path) -> None:
        """Whatever has been filmed so far."""
        if not self._frames:
            return
        ticks, (first, *rest) = zip(*self._frames, strict=True)
        seconds = [
            max((later - tick) * self._tick_seconds, _SHORTEST_FRAME)
            for tick, later in pairwise(ticks)
        ]
        data = io.BytesIO()
        first.save(
            data,
            "WEBP",
            save_all=True,
            append_images=rest,
            duration=[round(1000 * each) for each in (*seconds, _LAST_FRAME)],
            quality=85,
            method=1,
        )
        write_atomically(path, data.getvalue())
