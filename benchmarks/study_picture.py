"""What each strategy picks, on a table of two columns: one large positive region and one small one far from it."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.patches import Circle
from study_trials import Method, Rows, Trial

from queryforest.evaluation.schedules import fixed_schedule

STRATEGIES = ("random", "auto", "sqbf", "density", "uncertainty", "qbc", "rare")
DISCS = (((0.33, 0.36), 0.2), ((0.8, 0.8), 0.08))  # centre and radius
ROWS, BATCH, LABELS = 3_000, 10, 121
POSITIVE, NEGATIVE, REGION = "#D55E00", "#0072B2", "#FBE5D3"


def draw_picks(seed: int) -> Figure:
    points = np.random.default_rng(seed).random((ROWS, 2))
    inside = np.array([np.linalg.norm(points - centre, axis=1) < radius for centre, radius in DISCS])
    truth = inside.any(axis=0).astype(np.int64)
    trial = Trial(pd.DataFrame(points, columns=["x", "y"]), truth, truth, ROWS, seed)
    figure = Figure(figsize=(10, 5.7), layout=ConstrainedLayoutEngine(w_pad=0.08, h_pad=0.1))
    key, *panels = figure.subplots(2, 4).flat
    for axes, name in zip(panels, STRATEGIES, strict=True):
        _draw_panel(axes, name, trial, trial.pick(Method(name, fixed_schedule(BATCH, LABELS))))
    key.axis("off")
    key.text(0, 1, "What each\nstrategy picks", size=15, weight="bold", va="top")
    key.text(0, 0.72, f"{LABELS - 1} of {ROWS:,} rows,\nin batches of {BATCH}. One seed.", color="0.35", va="top")
    key.legend(*panels[0].get_legend_handles_labels(), loc="lower left", frameon=False, borderpad=0, borderaxespad=0)
    return figure


def _draw_panel(axes: Axes, name: str, trial: Trial, order: Rows) -> None:
    points, picked = trial.pool.to_numpy(), order[1:]
    positive = trial.answers[picked] == 1
    for place, (centre, radius) in enumerate(DISCS):
        axes.add_patch(Circle(centre, radius, color=REGION, zorder=0, label=None if place else "positive region"))
    axes.scatter(*points.T, s=1.5, color="0.78", linewidths=0, label="not picked")
    edge = {"edgecolors": "white", "linewidths": 0.4}
    axes.scatter(*points[picked[~positive]].T, s=22, color=NEGATIVE, label="picked, negative", **edge)
    axes.scatter(*points[picked[positive]].T, s=30, color=POSITIVE, marker="^", label="picked, positive", **edge)
    axes.scatter(*points[order[0]], s=130, color="black", marker="*", label="the given first row", **edge)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xticks=[], yticks=[], aspect="equal")
    axes.spines[:].set_color("0.8")
    axes.set_title(name, loc="left", weight="bold", size=12)
    axes.set_title(f"{positive.sum()} positive", loc="right", color="0.35", size=9)
