"""The tables of `maxim tools`."""

from rich.table import Table

from maxim.body.bands import Status
from maxim.body.views import Embodiment
from maxim.cli.views.style import COLOURS, Terminal, integrity_text, prose, table, text
from maxim.tools.offer import Offer, signature


def show_tools(body: Embodiment, offer: Offer) -> None:
    terminal = Terminal()
    terminal.print(text(body.name, "bold"))
    if body.modulators:
        terminal.print(_parts(body))
    terminal.heading("On offer")
    terminal.print(_offered(offer))
    if (hidden := _hidden(body)).row_count:
        terminal.heading("Not offered")
        terminal.print(hidden)


def _parts(body: Embodiment) -> Table:
    assessment = body._state.assess()
    parts = table("part", "integrity", "band", "vitals", right=[1])
    for part in body._model.parts:
        band = Status(assessment.bands[part.index, 0]).name.lower()
        readings = (
            f"{vital.name} {'unknown' if value is None else f'{value:g} {vital.unit}'}".rstrip()
            for vital in part.vitals
            for value in [assessment.reading(vital, 0)]
        )
        parts.add_row(
            text(part.path),
            integrity_text(assessment.integrity[part.index, 0]),
            text(band, COLOURS[band]),
            text(", ".join(readings)),
        )
    return parts


def _offered(offer: Offer) -> Table:
    colours = {status.phrase: COLOURS[status.name.lower()] for status in Status}
    offered = table("", "")
    for tool in offer:
        description = prose(tool.description)
        if tool.feels:
            description.stylize(colours[tool.feels], -len(f"({tool.feels})"))
        if parameters := signature(tool):
            description.append("\n").append(text(parameters, "dim"))
        offered.add_row(text(tool.name, "cyan"), description)
    return offered


def _hidden(body: Embodiment) -> Table:
    assessment, model = body._state.assess(), body._model
    hidden = table("", "")
    for affordance in model.affordances:
        if not assessment.allowed[affordance.index, 0]:
            causes = (
                f"{model.parts[part].path} "
                + (
                    "has an unknown reading"
                    if assessment.is_unobservable(part, 0)
                    else "is disabled"
                )
                for part in affordance.route
                if assessment.bands[part, 0] == Status.DISABLED
            )
            hidden.add_row(text(affordance.tool, "red"), text(", ".join(causes)))
    return hidden
