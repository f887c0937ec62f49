"""The heat maps as one page that needs no other file."""

from maxim.report import html
from maxim.sweeps.heat import RAMP, HeatMap
from maxim.sweeps.result import MEASURES, SweepResult, own_events_note


def render_page(result: SweepResult) -> bytes:
    return html.render_page(
        "sweep.html",
        scenario=result.scenario,
        grid=result.grid,
        note=own_events_note(result.scenario, result.kept_events),
        maps=[(name, meaning, HeatMap(result, name)) for name, meaning in MEASURES.items()],
        ramp=", ".join(f"rgb{colour}" for colour in RAMP),
    )
