"""What an experiment leaves in its folder: `experiment.json` and `report.html`."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from maxim.agents.llm.recording import CALLS_NAME
from maxim.experiments.baseline import FALSE_ALARMS
from maxim.experiments.result import MEASURES, ExperimentResult
from maxim.files.atomic import write_atomically
from maxim.recording.folders import clear_folder
from maxim.recording.log_file import EXPERIMENT_NAME, REPORT_NAME
from maxim.report.html import render_page, render_svg
from maxim.report.style import ARM_LINES, MUTED, RULE
from maxim.report.wording import ARM_LABELS, MEASURE_LABELS, shorten
from maxim.scenarios.schema import DAMAGED, ScenarioSpec

FORMAT = "maxim-experiment"
VERSION = 1


def write_experiment(folder: Path, result: ExperimentResult, spec: ScenarioSpec) -> None:
    """Write both files, in place of whatever an earlier run or experiment left in the folder."""
    document = {"format": FORMAT, "version": VERSION, **result.to_dict()}
    del document["out"]
    document["series"] = {arm: _series(result, arm) for arm in result.arms}
    highs = [each.interval[1] if each.interval else each.mean for each in result.probe.values()]
    page = render_page(
        "experiment.html",
        result=result,
        spec=spec,
        llm=result.llm,
        svg=render_svg("arms", lambda: _figure(result, spec)),
        alike=_alike(result),
        false_alarms=FALSE_ALARMS,
        probe_scale=max([0.01, *filter(None, highs)]),
    )
    clear_folder(folder, keep=CALLS_NAME if result.llm else "")
    text = json.dumps(document, indent=2, allow_nan=False)
    write_atomically(folder / EXPERIMENT_NAME, f"{text}\n".encode())
    write_atomically(folder / REPORT_NAME, page)


def _series(result: ExperimentResult, arm: str) -> dict[str, list[Any]]:
    series = result._runs[arm].series
    columns: dict[str, list[Any]] = {"tick": series.tick.tolist()}
    for name in MEASURES:
        values = getattr(series.measures, name).tolist()
        columns[name] = [None if math.isnan(value) else round(value, 6) for value in values]
    return columns


def _alike(result: ExperimentResult) -> list[list[str]]:
    """The groups of arms whose lines of share hide each other."""
    groups: dict[bytes, list[str]] = {}
    for arm, run in result._runs.items():
        groups.setdefault(run.series.measures.share.tobytes(), []).append(arm)
    return [arms for arms in groups.values() if len(arms) > 1]


def _figure(result: ExperimentResult, spec: ScenarioSpec) -> Figure:
    figure = Figure(figsize=(12, 7.8), layout="constrained")
    layout: Any = [["share"] * 3, ["attempt_rate", "success", "pain"]]
    panels = figure.subplot_mosaic(layout, height_ratios=(1.55, 1), gridspec_kw={"hspace": 0.06})
    for name, axes in panels.items():
        highest = 0.0
        for arm, run in result._runs.items():
            starts, values = run.series.tick, getattr(run.series.measures, name)
            middles = (starts + np.append(starts[1:], spec.ticks)) / 2
            line: dict[str, Any] = ARM_LINES[arm] | {"label": f"{arm}: {ARM_LABELS[arm]}"}
            if name != "share":
                line["linewidth"] *= 0.72
            axes.plot(middles, values, **line)
            # A value between two gaps makes no line.
            known = np.pad(~np.isnan(values), 1)
            alone = known[1:-1] & ~known[:-2] & ~known[2:]
            axes.plot(middles[alone], values[alone], ".", color=line["color"], markersize=4)
            highest = max(highest, np.nan_to_num(values).max())
        top = 1.12 * (highest or 1)
        axes.set(xlim=(0, spec.ticks), ylim=(-0.02 * top, top), xlabel=f"tick ({spec.dt:g} s each)")
        title = MEASURE_LABELS[name]
        if name == "share":
            title += f" of attempts through {shorten(result.part, 60)}"
        axes.set_title(title, loc="left", weight="bold", size=11)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        axes.tick_params(color=RULE, labelcolor=MUTED)
        axes.grid(axis="y", color=RULE, linewidth=0.5, alpha=0.6)
        axes.spines[["top", "right"]].set_visible(False)
        _shade(axes, result.phases, spec.ticks, letters=150 if name == "share" else 45)
    handles, labels = panels["share"].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper center", ncols=6, frameon=False, fontsize=9)
    return figure


def _shade(axes: Axes, phases: dict[str, list[int]], ticks: int, letters: int) -> None:
    """Name the phases for which there is room, across axes that are `letters` wide."""
    taken: list[tuple[float, float]] = []
    for name in sorted(phases, key=lambda name: name != DAMAGED):
        first, last = phases[name]
        colour = "#fdf0ea" if name == DAMAGED else "#f3f5f8"
        layer = 0.1 if name == DAMAGED else 0
        axes.axvspan(first, last + 1, facecolor=colour, edgecolor="white", lw=1.5, zorder=layer)
        label, middle = shorten(name, 24), (first + last + 1) / 2
        half = len(label) / letters * ticks / 2
        if all(abs(middle - other) > half + reach for other, reach in taken):
            taken.append((middle, half))
            where = axes.get_xaxis_transform()
            axes.text(middle, 0.985, label, transform=where, ha="center", va="top", color=MUTED)
