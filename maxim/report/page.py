"""The page `report.html`. Each of its sections is a template under `templates/`."""

import base64
import io
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from maxim.errors import MaximError
from maxim.files.atomic import write_atomically
from maxim.outcomes import OUTCOMES
from maxim.recording.log_file import EXPERIMENT_NAME, LOG_NAME, REPORT_NAME, VIDEO_NAME
from maxim.report.history import History, OfferChange
from maxim.report.html import render_page
from maxim.report.log_reader import RunLog, read_log
from maxim.report.timeline import timeline_svg
from maxim.tools.offer import Offer, Tool

MAX_PARTS = 12
MAX_TOOLS = 40
MAX_VITALS = 8
MAX_ROWS = 200


class OfferView(NamedTuple):
    """One change of the tools on offer, with how many there were then and their prompt."""

    tick: int
    changes: list[OfferChange]
    offered: int
    prompt: str


@dataclass(frozen=True)
class WorldView:
    """What the templates show of one world. `notes` say what its timeline leaves out."""

    number: int
    history: History
    svg: str
    notes: list[str]
    offers: list[OfferView]
    units: dict[str, str]


class WrittenReport(NamedTuple):
    """What `maxim report --json` prints."""

    report: str
    video: str | None
    status: str  # finished, interrupted, error or cut_short
    ticks: int  # that the log covers
    passed: bool | None


def write_page(place: Path) -> WrittenReport:
    """Build `report.html` beside a log, from the log and any video alone.

    Args:
        place: A run's folder, or the log in it.

    Raises:
        MaximError: If the log is missing or damaged, or the page cannot be written.
    """
    folder = place.parent if place.name == LOG_NAME and place.is_file() else place
    run = read_log(_log_in(folder))
    worlds = [_world_view(run, number) for number in run.histories] if run.axis.ticks else []
    video = _video(folder / VIDEO_NAME)
    html = render_page(
        "report.html",
        run=run,
        video=video,
        llm=run.result.llm if run.result else None,
        header=run.header,
        worlds=worlds,
        totals=_totals(run),
        outcomes=OUTCOMES,
        max_rows=MAX_ROWS,
        max_tools=MAX_TOOLS,
    )
    write_atomically(folder / REPORT_NAME, html)
    return WrittenReport(
        report=str(folder / REPORT_NAME),
        video=str(folder / VIDEO_NAME) if video else None,
        status=run.status,
        ticks=run.axis.ticks,
        passed=run.result.passed if run.result else None,
    )


def _log_in(folder: Path) -> Path:
    log = folder / LOG_NAME
    if log.exists():
        return log
    if (folder / EXPERIMENT_NAME).exists():
        raise MaximError(
            f"{folder} holds an experiment, which has no log. "
            "To rebuild its report, run maxim experiment again with --out and --overwrite."
        )
    raise MaximError(f"{log}: cannot be read: no such file. Give a folder that --out has filled.")


def _video(path: Path) -> str | None:
    """The video in base 64. None if there is no such file, and "" if it is no video."""
    try:
        data = path.read_bytes()
        Image.open(io.BytesIO(data), formats=["WEBP"]).close()
    except FileNotFoundError:
        return None
    except (OSError, Image.DecompressionBombError):
        return ""
    return base64.b64encode(data).decode()


def _world_view(run: RunLog, number: int) -> WorldView:
    history = run.histories[number]
    all_parts = [part.path for part in run.header.parts if part.path in history.integrity]
    parts = _lowest_ranked(
        all_parts, MAX_PARTS, lambda p: min(history.integrity[p].lowest, history.actual[p].lowest)
    )
    # A tool that needs no part is always on offer, so its row says nothing unless it was called.
    # Waiting shows as the gaps between other calls.
    called = history.calls.keys() - {"wait"}
    all_tools = [
        tool.name
        for tool in run.header.tools
        if tool.name in history.status and (tool.route or tool.name in called)
    ]
    tools = _lowest_ranked(
        all_tools,
        MAX_TOOLS,
        lambda tool: history.status[tool].lowest - 0.5 * (tool in history.calls),
    )
    lowest_integrity = {
        vital: history.integrity[part.path].lowest
        for part in run.header.parts
        if part.path in history.integrity
        for vital in part.vitals
    }
    all_vitals = [path for path, each in history.readings.items() if each.highest > each.lowest]
    vitals = _lowest_ranked(all_vitals, MAX_VITALS, lambda path: lowest_integrity.get(path, 1.0))
    notes = []
    if run.axis.width > 1:
        notes.append(
            f"Each column covers {run.axis.width:,} ticks and shows the worst of them; grey "
            "shading reaches the best. One mark may stand for many calls."
        )
    if len(parts) < len(all_parts):
        notes.append(f"Showing the {len(parts)} most damaged of {len(all_parts):,} parts.")
    if len(tools) < len(all_tools):
        notes.append(f"Showing the {len(tools)} most affected of {len(all_tools):,} tools.")
    if len(vitals) < len(all_vitals):
        notes.append(
            f"Showing {len(vitals)} of {len(all_vitals):,} vitals that changed, "
            "from the most damaged parts."
        )
    if "(unknown)" in history.calls:
        tools.append("(unknown)")
    svg = timeline_svg(run, number, parts, tools, vitals)
    units = {path: run.header.units.get(path, "") for path in history.signals}
    return WorldView(number, history, svg, notes, list(_offers(run, history)), units)


def _lowest_ranked(names: Sequence[str], most: int, rank: Callable[[str], float]) -> list[str]:
    """Those of lowest rank, in their given order."""
    kept = set(sorted(names, key=rank)[:most])
    return [name for name in names if name in kept]


def _offers(run: RunLog, history: History) -> Iterator[OfferView]:
    shown: dict[str, str | None] = {}
    for tick, changes in history.offers:
        shown |= {change.tool: change.description for change in changes}
        offered = [tool for tool in run.header.tools if shown.get(tool.name) is not None]
        listed = (Tool(t.name, shown[t.name] or "", t.input_schema) for t in offered[:MAX_TOOLS])
        news = changes if tick else [each for each in changes if each.status != "offered"]
        yield OfferView(tick, news, len(offered), Offer(listed).to_prompt())


def _totals(run: RunLog) -> list[tuple[str, Mapping[str, int], int]]:
    """Calls by tool, the most used first and waiting last: of all worlds, else of those shown."""
    calls: dict[str, Counter[str]] = {}
    sources = [run.result.calls] if run.result else [h.totals for h in run.histories.values()]
    for source in sources:
        for tool, counts in source.items():
            calls.setdefault(tool, Counter()).update(counts)
    rows = [(tool, counts, counts.total()) for tool, counts in calls.items() if counts.total()]
    return sorted(rows, key=lambda row: (row[0] == "wait", -row[2]))
