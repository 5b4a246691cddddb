"""Plain values as escaped HTML of bounded size. Colours are inherited or translucent, so any theme suits them."""

import io
from base64 import b64encode
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_BARS, _MOST_PIXELS = 12, 2400
_LONGEST_TEXT, _ROOM = 200, 40_000  # In characters. Longer cells of a grid share the room, if that gives them more.
_RULE = "1px solid rgba(128,128,128,.35)"
# Styles are inline, since an untrusted notebook loses its <style> elements. The classes keep MathJax off "$5 or $6".
_CARD = Markup(
    '<div class="tex2jax_ignore mathjax_ignore" style="display:inline-block;box-sizing:border-box;max-width:100%;'
    f'padding:.7em 1em;border:{_RULE};border-radius:6px;line-height:1.4">'
    '<div style="font-weight:600;font-size:1.1em">{}</div>{}</div>'
)


def card(title: str, *parts: Markup) -> str:
    return str(_CARD.format(_text(title), Markup().join(parts)))


def note(text: str) -> Markup:
    return Markup('<div style="opacity:.75;margin-top:.3em;max-width:50em">{}</div>').format(_text(text, 400))


def counts(values: Mapping[str, int]) -> Markup:
    """Large numbers side by side, each over its name."""
    one = Markup(
        '<div style="display:inline-block;margin:.5em 1.8em 0 0"><div style="font-size:1.4em">{:,}</div>'
        '<div style="opacity:.75">{}</div></div>'
    )
    return Markup("<div>{}</div>").format(Markup().join(one.format(value, name) for name, value in values.items()))


def bars(heading: str, values: Mapping[str, int]) -> Markup:
    """The largest values, or nothing if there are none."""
    if not values:
        return Markup()
    largest = sorted(values.items(), key=lambda item: -item[1])[:_MOST_BARS]
    bar = Markup(
        '<div style="width:10em"><div style="width:{:.0%};height:.8em;margin-top:.3em;background:#3b8fd0"></div></div>'
    )
    lines = [(name, f"{value:,}", bar.format(value / max(largest[0][1], 1))) for name, value in largest]
    more = len(values) - len(largest)
    return grid([heading, "Labels", ""], lines, [False, True, False]) + (note(f"and {more:,} more") if more else "")


def grid(header: Sequence[str], lines: Sequence[Sequence[str]], numeric: Sequence[bool]) -> Markup:
    long = sum(len(cell) > _LONGEST_TEXT for cells in lines for cell in cells)
    longest = max(_LONGEST_TEXT, _ROOM // max(long, 20))

    def line(tag: str, cells: Sequence[Any]) -> Markup:
        one = Markup('<{0} style="padding:.25em .7em;text-align:{1};{2}">{3}</{0}>')
        shown = (
            one.format(tag, "right" if right else "left", _wrapping(cell), _text(cell, longest))
            for cell, right in zip(cells, numeric, strict=True)
        )
        return Markup('<tr style="background:none;border-bottom:{}">{}</tr>').format(_RULE, Markup().join(shown))

    return Markup(
        '<div style="overflow-x:auto;margin-top:.5em"><table style="border-collapse:collapse;margin:0;color:inherit;'
        'table-layout:auto"><thead>{}</thead><tbody>{}</tbody></table></div>'
    ).format(line("th", header), Markup().join(line("td", each) for each in lines))


def picture(figure: "Figure", description: str) -> Markup:
    """A PNG, which keeps its white ground in a dark theme. A viewer may refuse SVG."""
    figure.savefig(png := io.BytesIO(), format="png", dpi=min(150, _MOST_PIXELS / max(figure.get_size_inches())))
    return Markup(
        '<img src="data:image/png;base64,{}" alt="{}" width="{:.0f}" '
        'style="display:block;max-width:100%;height:auto;margin-top:.6em;border-radius:4px">'
    ).format(b64encode(png.getvalue()).decode(), description, 85 * figure.get_figwidth())


def _wrapping(cell: str) -> str:
    if isinstance(cell, Markup) or len(cell) <= 45:
        return "white-space:nowrap"
    return "min-width:30em;white-space:pre-line;overflow-wrap:anywhere"


def _text(value: Any, longest: int = _LONGEST_TEXT) -> Markup:
    if isinstance(value, Markup):
        return value
    text = str(value)
    text = text if len(text) <= longest else f"{text[:longest]}…"
    # Some viewers typeset what stands between two dollar signs of one text node, whatever the class.
    return Markup.escape(text).replace("$", Markup("<span>$</span>"))
