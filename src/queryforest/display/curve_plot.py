"""Pictures of learning curves. They are drawn without pyplot, so they need no display and leave no global state."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any, NamedTuple

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator, StrMethodFormatter

from queryforest.wording import rounded

_COLOURS = ("#0072B2", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#7F3C8D", "#8C6D31")
_REFERENCE_COLOUR = "#D55E00"


class Curve(NamedTuple):
    caption: str
    band: Any  # the means, their lower ends and their upper ends
    is_reference: bool
    needed: float | None  # the labels, or the cost, with which it reaches the reference's last score


def draw_curves(
    labels: Sequence[float],
    curves: Sequence[Curve],
    bounds: tuple[Any, Any, Any] | None,
    *,
    title: str,
    note: str,
    measure: str,
    corner: Any,
    axis: str = "Labels",
) -> Figure:
    """A search has `bounds`: some numbers of labels, with the finds of chance and of the ideal at each."""
    figure = Figure(figsize=(8, 4.8), layout="constrained")
    axes = figure.add_subplot()
    colours, lines, captions = cycle(_COLOURS), [], []
    goal = next(curve.band[0][-1] for curve in curves if curve.is_reference)
    for caption, (mean, low, high), is_reference, needed in curves:
        colour, style = (_REFERENCE_COLOUR, "--") if is_reference else (next(colours), "-")
        axes.fill_between(labels, low, high, color=colour, alpha=0.14, linewidth=0)
        marker = "o" if len(mean) <= 40 else ""
        lines += axes.plot(labels, mean, color=colour, linestyle=style, marker=marker, markersize=4)
        captions.append(f"{caption}: {'not reached' if needed is None else f'reached at {rounded(needed)}'}")
        if needed is not None:
            axes.scatter(needed, goal, s=90, facecolor="white", edgecolor=colour, linewidth=2, zorder=3)
    axes.hlines(goal, labels[0], labels[-1], color=_REFERENCE_COLOUR, linewidth=0.7, zorder=1)
    if bounds:
        corners, chance, ideal = bounds
        lines += axes.plot(corners, ideal, color="0.55", linewidth=1, zorder=1)
        lines += axes.plot(corners, chance, color="0.3", linewidth=1, linestyle=":", zorder=1)
        captions += ["ideal", "chance"]
        for each in (axes.xaxis, axes.yaxis):
            each.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    else:
        axes.set_xscale("log", base=2)
        axes.xaxis.set_minor_locator(NullLocator())
    for text in axes.legend(lines, captions, loc=corner, edgecolor="0.9").get_texts():
        text.set_parse_math(False)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    axes.set_xlabel(axis, parse_math=False)
    axes.set(ylabel=measure, axisbelow=True)
    axes.margins(x=0.02)
    axes.grid(color="0.92")
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_title(title, loc="left", fontweight="bold", pad=22, parse_math=False)
    axes.text(0, 1.025, note, transform=axes.transAxes, color="0.4", fontsize=9, parse_math=False)
    return figure
