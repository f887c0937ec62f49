"""What every page is made with."""

import base64
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from maxim.report import style, wording


def render_page(template: str, **values: Any) -> bytes:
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
