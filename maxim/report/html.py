"""Rendering: a page from its template, and a figure as SVG to put in a page."""

import base64
import io
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from maxim.report import style, wording

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def render_page(template: str, **values: Any) -> bytes:
    """Fill in a template of `templates/`, which is also given `style` and `wording`. In UTF-8."""
    templates = Environment(
        loader=PackageLoader("maxim.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["base64"] = lambda text: base64.b64encode(text.encode()).decode()
    templates.filters["number"] = "{:,}".format
    html = templates.get_template(template).render(style=style, wording=wording, **values)
    return wording.printable(html).encode()


def render_svg(name: str, draw: Callable[[], "Figure"]) -> str:
    """Draw a figure in the report's style, and return its `<svg>` element.

    Args:
        name: Keeps apart the ids of figures that share a page.
    """
    import matplotlib.style  # slow to load, and a sweep's page has no figure

    settings = style.MATPLOTLIB | {"svg.hashsalt": name}
    with matplotlib.style.context(["default", settings]), warnings.catch_warnings():
        # Matplotlib's fonts only measure the text, so a glyph that they lack does no harm.
        warnings.filterwarnings("ignore", message="Glyph .* missing|Matplotlib currently does not")
        text = io.StringIO()
        no_metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
        draw().savefig(text, format="svg", dpi=130, metadata=no_metadata)
    svg = text.getvalue()
    return svg[svg.index("<svg") :]
