"""The lines of a rig's view."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

from rich.text import Text

from maxim.body.bands import Status
from maxim.body.model import Affordance, Signal
from maxim.cli.views.style import COLOURS, integrity_text, text
from maxim.runtime.runner import Runner
from maxim.runtime.status import BodyStatus
from maxim.tools.result import ToolResult

_MAX_DETAIL = 400
_SHORT_CAUSE = 20


def state_of(runner: Runner) -> tuple[str, str]:
    """The banner's words and style. It reads the latch itself, so it is true if the loop hangs."""
    latch = runner.engine.latch
    if not runner.safety.sensing and latch.reason:
        after = latch.trouble or "Type clear to allow motion again."
        after = "" if runner.supervisor.signal and not latch.trouble else after
        causes = "; ".join(cause.rstrip(".") for cause in latch.causes)
        return f"STOPPED: {causes}. {after}".rstrip(), "bold white on red"
    if runner.supervisor.phase == "connecting":
        return "CONNECTING", "bold reverse"
    if runner.safety.sensing:
        return "SENSING: it only reads.", "bold white on blue"
    if not runner.safety.activated:
        return "INACTIVE: nothing is powered or moved without --activate.", "bold white on blue"
    words = {
        "activating": "ACTIVATING: powering the motors.",
        "running": "ACTIVE: the robot can move.",
        "parking": "PARKING: moving to rest, then powering off.",
        "over": "ENDED",
    }
    return words[runner.supervisor.phase], "bold black on yellow"


def part_rows(
    snapshot: BodyStatus, tools: Literal["all", "unusual", "none"] = "all", each_age: bool = True
) -> Iterator[tuple[Text, Text]]:
    """Each row as a margin, and what wraps beside it. Without `each_age`, a part has its oldest."""
    sensed, model = snapshot.step.sensed, snapshot.step.sensed.model
    width = min(max((len(part.path) for part in model.parts), default=0), 24)
    indent = Text(" " * 2)
    said = [""]  # the last cause: a lost device gives every part the same long one
    for part in model.parts:
        band = Status(sensed.bands[part.index, 0]).name.lower()
        margin = text(f"{part.path:<{width}} ", "bold")
        margin += text(f"{integrity_text(sensed.integrity[part.index, 0])} ")
        margin += text(f"{band:<8} ", COLOURS[band])
        yield margin, _vitals(snapshot, part.vitals, said, each_age)
        if (trouble := snapshot.trouble(part)) and not trouble.startswith("unknown"):
            yield indent, text(trouble, "bold red")
        own = [(a.name, _tool(snapshot, a)) for a in model.affordances if a.part == part.index]
        shown = [tool for name, tool in own if tools == "all" or tool.plain != name]
        if shown and tools != "none":
            yield indent, Text("  ").join(shown)
    for node in model.nodes:
        if node.sensors:
            margin = text(f"{node.name:<{width}} ", "bold")
            yield margin, _vitals(snapshot, node.sensors, said, each_age)
    for label, counted in snapshot.reading.counts.items():
        if counts := [f"{what} {number:,}" for what, number in counted.items() if number]:
            yield Text(), text(f"{label}: ", "bold") + text("; ".join(counts))


def _vitals(
    snapshot: BodyStatus, signals: Sequence[Signal], said: list[str], each_age: bool
) -> Text:
    shown, ages, unknown = [], dict[int, float](), dict[str, list[str]]()
    for signal in signals:
        value, age, why = snapshot.vital(signal)
        if value is None:
            since = "" if age is None else f", last read {age:.0f} s ago"
            unknown.setdefault(why.rstrip(".") + since, []).append(signal.name)
            continue
        unit = f" {signal.unit}".rstrip()
        shown.append(text(f"{signal.name} ", "dim") + text(f"{round(value, 3) + 0:.4g}{unit}"))
        if age is None:
            shown[-1] += text(" (modelled)", "dim")
        else:
            ages[len(shown) - 1] = round(age, 2)
    # An age that they all share is said once, after the last.
    if ages and not (each_age and len(set(ages.values())) > 1):
        ages = {max(ages): max(ages.values())}
    for at, age in ages.items():
        shown[at] += text(f" ({age:.2f} s old)", "dim")
    line = Text(", ").join(shown)
    lost = []
    for why, names in unknown.items():
        which = "all" if len(names) == len(signals) > 1 else ", ".join(names)
        repeated = why == said[-1] and len(why) > _SHORT_CAUSE
        lost.append(text(f"{which} unknown: {'as above' if repeated else why}", "red"))
        said.append(why)
    return Text("; ").join([line, *lost] if shown else lost)


def _tool(snapshot: BodyStatus, affordance: Affordance) -> Text:
    """Marked as well as coloured, for terminals and eyes without colour."""
    percepts, name = snapshot.step.percepts, affordance.name
    if affordance.tool in snapshot.running:
        return text(f">{name}", "bold reverse")
    if not percepts.offered[affordance.index, 0]:
        return text(f"[{name}]", "red strike")
    status = Status(percepts.felt[affordance.index, 0]).name.lower()
    return text(name + ("" if status == "healthy" else f"({status})"), COLOURS[status])


def call_line(result: ToolResult) -> Text:
    return call_text(result.tool, result.args) + Text(" ") + outcome_text(result)


def call_text(tool: str, args: Mapping[str, Any]) -> Text:
    pairs = "".join(
        f" {key}={value:.4g}" if isinstance(value, float) else f" {key}={value}"
        for key, value in args.items()
    )
    return text(tool[:80]) + text(pairs[:_MAX_DETAIL], "dim")


def outcome_text(result: ToolResult) -> Text:
    line = text(result.outcome, COLOURS[result.outcome])
    if result.reason:
        line += text(f" ({result.reason})", COLOURS[result.outcome])
    detail = str(result) if result.value is not None else result.message
    return line + text(f": {detail[:_MAX_DETAIL]}" if detail else "")
