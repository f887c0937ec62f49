"""What every figure is made with."""

import io
import warnings
from collections.abc import Callable

import matplotlib.style
from matplotlib.figure import Figure

from maxim.report import style


def render_svg(name: str, draw: Callable[[], Figure]) -> str:
    """`name` keeps apart the ids of figures that share a page."""
    settings = style.MATPLOTLIB | {"svg.hashsalt": name}
    with matplotlib.style.context(["default", settings]), warnings.catch_warnings():
        # Matplotlib's fonts only measure the text, so a glyph that they lack does no harm.
        warnings.filterwarnings("ignore", message="Glyph .* missing|Matplotlib currently does not")
        text = io.StringIO()
        unsigned = dict.fromkeys(("Date", "Creator", "Format", "Type"))
        draw().savefig(text, format="svg", dpi=130, metadata=unsigned)
    svg = text.getvalue()
    return svg[svg.index("<svg") :]
