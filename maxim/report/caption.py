"""The words on a frame of the video: the tick, the last event and call, and the tools."""

from pathlib import Path

import matplotlib
from PIL import Image, ImageDraw, ImageFont

from maxim.body.bands import Status
from maxim.loop.records import Step
from maxim.report.history import STANDINGS, standing_of
from maxim.report.style import INK, MUTED, STANDING_COLOURS
from maxim.report.wording import STANDING_LABELS, event_sentence, shorten
from maxim.runtime.observers import RunInfo

_MARGIN, _LINE, _PADDING = 10, 22, 6
_ABOVE = _LINE + _MARGIN
_BELOW = 3 * _LINE + _MARGIN
_EVENT_SECONDS = 3.0  # of the video, for which an event stays on it
_LONGEST = 200


class Caption:
    def __init__(self, info: RunInfo, world: int, speed: int) -> None:
        scenario, draws = info.scenario, info.draws
        self._world, self._table = world, scenario.table
        self._units = {signal.path: signal.unit for signal in scenario.model.signals}
        self._event_seconds = _EVENT_SECONDS * speed
        self._suffix = f" · {speed}× speed" if speed > 1 else ""
        if draws.worlds > 1 or draws.first_world:
            self._suffix += f" · world {draws.first_world + world}"
        self._event, self._event_at, self._call = "", 0.0, ""
        font = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
        self._font = ImageFont.truetype(font, 12)

    def observe(self, step: Step) -> None:
        """Every tick, filmed or not."""
        world = self._world
        for applied in step.applied_events:
            if world in applied.worlds:
                self._event = event_sentence(applied.details(world), self._units)
                self._event_at = step.percepts.time
        for ended in step.ended:
            for position in (ended.worlds == world).nonzero()[0].tolist():
                if ended.tools[position] != self._table.wait:
                    result = ended.result(position)
                    why = result.reason.replace("_", " ")
                    self._call = f"{result.tool}: {result.outcome.replace('_', ' ')}"
                    self._call += f" ({why})" if why else ""
        if world in step.under_way:
            self._call = f"{self._table.names[step.calls.tools[world]]}: under way"

    def around(self, picture: Image.Image, step: Step) -> Image.Image:
        width, now = picture.width, step.percepts.time
        frame = Image.new("RGB", (width, _ABOVE + picture.height + _BELOW), "white")
        frame.paste(picture, (0, _ABOVE))
        pen = ImageDraw.Draw(frame)
        clock = f"tick {step.tick} · {now:.1f} s{self._suffix}"
        pen.text((_MARGIN, _ABOVE / 2), clock, INK, self._font, "lm")
        call = self._fit(self._call, width - 4 * _MARGIN - self._font.getlength(clock))
        pen.text((width - _MARGIN, _ABOVE / 2), call, MUTED, self._font, "rm")
        if self._event and now - self._event_at <= self._event_seconds:
            event = self._fit(self._event, width - 4 * _MARGIN)
            self._chip(pen, _MARGIN, _ABOVE + _MARGIN, event, INK, "white")
        self._tools(pen, step, width, _ABOVE + picture.height + _PADDING)
        return frame

    def _tools(self, pen: ImageDraw.ImageDraw, step: Step, width: int, top: int) -> None:
        """A row for each standing that any tool has, the worst first."""
        groups: dict[str, list[str]] = {standing: [] for standing in STANDINGS}
        for row, status in enumerate(step.sensed.status[:, self._world].tolist()):
            groups[standing_of(Status(status).name.lower())].append(self._table.names[row])
        rows = [(standing, names) for standing, names in groups.items() if names]
        for line, (standing, names) in enumerate(rows[: _BELOW // _LINE]):
            y, ink = top + line * _LINE, "white" if standing == "hidden" else INK
            label = f"{len(names)} {STANDING_LABELS[standing]}"
            x = self._chip(pen, _MARGIN, y, label, STANDING_COLOURS[standing], ink) + _PADDING
            listed = self._fit(", ".join(names), width - _MARGIN - x)
            pen.text((x, y + _LINE / 2 - 1), listed, INK, self._font, "lm")

    def _chip(
        self, pen: ImageDraw.ImageDraw, x: float, y: float, text: str, fill: str, ink: str
    ) -> float:
        """Returns where it ends."""
        end = x + self._font.getlength(text) + 2 * _PADDING
        pen.rounded_rectangle((x, y, end, y + _LINE - 3), 5, fill)
        pen.text((x + _PADDING, y + _LINE / 2 - 1), text, ink, self._font, "lm")
        return end

    def _fit(self, text: str, room: float) -> str:
        text = shorten(text[:_LONGEST], _LONGEST)
        while len(text) > 1 and (length := self._font.getlength(text)) > room:
            text = text[: max(0, min(len(text) - 2, int(len(text) * room / length)))] + "…"
        return text
