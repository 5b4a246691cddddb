"""The sections of an overview as a fragment, and the page that holds them."""

import base64
import hashlib
import re
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from queryforest.display import charts
from queryforest.display.quantities import moment, percent, quantity
from queryforest.wording import counted, shell_quoted

# Control characters, and those that would turn the rest of a sentence around.
_UNSEEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def page(overview: Mapping[str, Any]) -> str:
    """A whole document, whose policy allows nothing but its own style sheet."""
    style = _text("page.css") + stylesheet()
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    template = _templates().get_template("page.html")
    return template.render(overview, sections=sections(overview), style=Markup(style), style_digest=digest)


def sections(overview: Mapping[str, Any], *, served: bool = False) -> Markup:
    """One element of the class `qf-report`, with no script and no inline style. It needs `stylesheet()`.

    `served` is for the labelling page, which needs no commands, and lists the doubts and disputes itself.
    """
    return Markup(_templates().get_template("sections.html").render(overview, served=served))


def stylesheet() -> str:
    """Every rule is under `.qf-report`, where the colours are variables named `--qf-…`."""
    return _text("sections.css")


def _text(name: str) -> str:
    return (files("queryforest.display") / "templates" / name).read_text("utf-8")


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("queryforest.display"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_spelt_out,
    )
    spellings: dict[str, Any] = {"percent": percent, "quantity": quantity, "score": "{:.3f}".format}
    templates.filters.update(
        spellings,
        whole="{:,}".format,
        counted=counted,
        moment=moment,
        along=charts.along,
        shell_quoted=shell_quoted,
        shell_word=lambda name: shell_quoted(f"./{name}" if name.startswith("-") else name),
    )
    templates.globals.update(
        spellings,
        curve_chart=charts.curve_chart,
        timeline_chart=charts.timeline_chart,
        tradeoff_chart=charts.tradeoff_chart,
        round_above=charts.round_above,
    )
    return templates


def _spelt_out(value: Any) -> Any:
    return _UNSEEN.sub(lambda match: ascii(match[0])[1:-1], value) if type(value) is str else value
