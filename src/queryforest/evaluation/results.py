"""What a simulation measured."""

import csv
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from queryforest.atomic import atomic_write
from queryforest.evaluation.curves import alc, mean_interval
from queryforest.figures import save_figure

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure

_CURVE_COLUMNS = ("strategy", "repeat", "labels", "metric", "score")


@dataclass(frozen=True, eq=False)
class Simulation:
    """Learning curves of several strategies. Within a repeat they share the pool, the test rows and the first row."""

    labels: tuple[int, ...]  # The number of labels at each point.
    scores: Mapping[str, NDArray[np.float64]] = field(repr=False)  # For each strategy, (repeats, points).
    metric: str
    classes: Mapping[Any, int]  # The rows of each class.
    positive: Any
    pool_rows: int
    test_rows: int
    random_state: int  # Repeats this simulation, also if it was given no seed.

    @property
    def repeats(self) -> int:
        return len(self.scores[self.reference])

    @property
    def reference(self) -> str:
        """The strategy that the others are compared with: `random` if it ran, else the first."""
        return "random" if "random" in self.scores else next(iter(self.scores))

    @property
    def alc(self) -> dict[str, NDArray[np.float64]]:
        """For each strategy, the ALC of each repeat."""
        return {name: np.array([alc(self.labels, curve) for curve in curves]) for name, curves in self.scores.items()}

    def summary(self) -> "pl.DataFrame":
        """A row a strategy: mean ALC and its paired difference from `reference`, with 95% intervals."""
        import polars as pl

        areas = self.alc
        rows = [
            (
                name,
                *mean_interval(area),
                *([np.nan] * 3 if name == self.reference else mean_interval(area - areas[self.reference])),
                float(self.scores[name][:, -1].mean()),
            )
            for name, area in areas.items()
        ]
        names = ["strategy", "alc", "alc_low", "alc_high", "difference", "difference_low", "difference_high", "final"]
        return pl.DataFrame(rows, schema=names, orient="row").fill_nan(None)

    def curves(self) -> "pl.DataFrame":
        """A row for each point of each curve."""
        import polars as pl

        return pl.DataFrame(list(self._points()), schema=_CURVE_COLUMNS, orient="row")

    def to_csv(self, path: str | PathLike[str]) -> None:
        """Write the table that `curves` returns."""
        with atomic_write(path) as temporary, temporary.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, lineterminator="\n").writerows([_CURVE_COLUMNS, *self._points()])

    def plot(self, path: str | PathLike[str] | None = None, *, title: str = "Learning curves") -> "Figure":
        """Draw the mean curves with their 95% bands and, given a path, save them as PNG, SVG or PDF."""
        from queryforest.evaluation.plots import draw_curves

        figure = draw_curves(self, title)
        if path is not None:
            save_figure(figure, path)
        return figure

    def _points(self) -> Iterator[tuple[str, int, int, str, float]]:
        for name, curves in self.scores.items():
            for (repeat, point), score in np.ndenumerate(curves):
                yield name, repeat + 1, self.labels[point], self.metric, float(score)
