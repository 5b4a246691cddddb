"""Pictures of learning curves. They are drawn without pyplot, so they need no display and leave no global state."""

from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullLocator, StrMethodFormatter

from queryforest.evaluation.curves import mean_interval, search_bounds

if TYPE_CHECKING:
    from queryforest.evaluation.results import Simulation

_COLOURS = ("#0072B2", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#7F3C8D", "#8C6D31")
_REFERENCE_COLOUR = "#D55E00"
_EMPTY_CORNERS: dict[str, Any] = {"RMSE": "upper right", "found": "upper left"}


def draw_curves(simulation: "Simulation", title: str) -> Figure:
    figure = Figure(figsize=(8, 4.8), layout="constrained")
    axes = figure.add_subplot()
    colours, lines, captions = cycle(_COLOURS), [], []
    highest = 1 if "AUC" in simulation.metric else np.inf
    for name, areas in simulation.alc.items():
        mean, low, high = np.transpose([mean_interval(point) for point in simulation.scores[name].T])
        colour, style = (_REFERENCE_COLOUR, "--") if name == simulation.reference else (next(colours), "-")
        band = low.clip(0, highest), high.clip(0, highest)
        axes.fill_between(simulation.labels, *band, color=colour, alpha=0.14, linewidth=0)
        marker = "o" if len(mean) <= 40 else ""
        lines += axes.plot(simulation.labels, mean, color=colour, linestyle=style, marker=marker, markersize=4)
        captions.append(f"{name} (ALC {areas.mean():.3f})")
    if simulation.metric == "found":
        lines += _draw_search(axes, simulation)
        captions += ["ideal", "chance"]
    else:
        _scale_learning(axes, simulation)
    corner = _EMPTY_CORNERS.get(simulation.metric, "lower right")
    for caption in axes.legend(lines, captions, loc=corner, edgecolor="0.9").get_texts():
        caption.set_parse_math(False)
    _label_axes(axes, simulation, title)
    return figure


def _draw_search(axes: Axes, simulation: "Simulation") -> list[Line2D]:
    """Linear axes, with the lines of the ideal and of chance."""
    positives, end = simulation.classes[simulation.positive], simulation.labels[-1]
    corners = [1, min(positives, end), end]
    chance, ideal = search_bounds(corners, positives, simulation.pool_rows)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    axes.set_ylabel(f"Found, of {positives:,} in {simulation.pool_rows:,} rows")
    return [
        *axes.plot(corners, ideal, color="0.55", linewidth=1, zorder=1),
        *axes.plot(corners, chance, color="0.3", linewidth=1, linestyle=":", zorder=1),
    ]


def _scale_learning(axes: Axes, simulation: "Simulation") -> None:
    axes.set_xscale("log", base=2)
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_ylabel(f"{simulation.metric} on {simulation.test_rows:,} test rows")


def _label_axes(axes: Axes, simulation: "Simulation", title: str) -> None:
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.set_xlabel("Labels")
    axes.margins(x=0.02)
    axes.grid(color="0.92")
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_title(title, loc="left", fontweight="bold", pad=22, parse_math=False)
    note = f"Mean of {simulation.repeats} repeats, with 95% bands" if simulation.repeats > 1 else "One repeat"
    axes.text(0, 1.025, note, transform=axes.transAxes, color="0.4", fontsize=9)
