"""What a simulation measured."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from queryforest.display.pictures import save_figure
from queryforest.evaluation.curves import alc, mean_interval, mean_r_squared, search_area, search_bounds

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure

_CURVE_COLUMNS = ("strategy", "repeat", "labels", "metric", "score")
_EMPTY_CORNERS = {"RMSE": "upper right", "found": "upper left"}


@dataclass(frozen=True, eq=False)
class Simulation:
    """Learning curves of several strategies. Within a repeat they share the pool, the test rows and the first row."""

    labels: tuple[int, ...]  # The number of labels at each point.
    scores: Mapping[str, NDArray[np.float64]] = field(repr=False)  # For each strategy, (repeats, points).
    metric: str  # "AUC", "macro AUC", "RMSE" or "found"
    classes: Mapping[Any, int]  # The rows of each class. Regression has none.
    positive: Any
    pool_rows: int
    test_rows: int
    random_state: int  # Repeats this simulation, also if it was given no seed.
    _spreads: tuple[float, ...] = field(default=(), repr=False)  # For RMSE, each repeat's test standard deviation.

    @property
    def repeats(self) -> int:
        return len(self.scores[self.reference])

    @property
    def reference(self) -> str:
        """The strategy that the others are compared with: `random` if it ran, else the first."""
        return "random" if "random" in self.scores else next(iter(self.scores))

    @property
    def alc(self) -> dict[str, NDArray[np.float64]]:
        """For each strategy, the ALC of each repeat. With every metric, 0 is no skill and 1 is perfect."""
        return {
            name: np.array([self._area(repeat, curve) for repeat, curve in enumerate(curves)])
            for name, curves in self.scores.items()
        }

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
        """Write the table that `curves` returns. A name that ends in .xlsx or .parquet gives that format."""
        from queryforest.table.writing import write_table

        write_table(self.curves(), path)

    def plot(self, path: str | PathLike[str] | None = None, *, title: str | None = None) -> "Figure":
        """Draw the mean curves with their 95% bands and, given a path, save them as PNG, SVG or PDF."""
        from queryforest.display.curve_plot import draw_curves

        curves = [
            (f"{name} (ALC {areas.mean():.3f})", self._band(name), name == self.reference)
            for name, areas in self.alc.items()
        ]
        usual, measure, bounds = "Learning curves", f"{self.metric} on {self.test_rows:,} test rows", None
        if self.metric == "found":
            positives, end = self.classes[self.positive], self.labels[-1]
            usual, measure = "Positives found", f"Found, of {positives:,} in {self.pool_rows:,} rows"
            corners = [1, min(positives, end), end]
            bounds = corners, *search_bounds(corners, positives, self.pool_rows)
        note = f"Mean of {self.repeats} repeats, with 95% bands" if self.repeats > 1 else "One repeat"
        title, corner = usual if title is None else title, _EMPTY_CORNERS.get(self.metric, "lower right")
        figure = draw_curves(self.labels, curves, bounds, title=title, note=note, measure=measure, corner=corner)
        if path is not None:
            save_figure(figure, path)
        return figure

    def _repr_html_(self) -> str:
        from queryforest.display.summaries import simulation_card

        title = f"Simulation of {self.labels[-1]:,} labels from {self.pool_rows:,} rows"
        return simulation_card(title, self.summary().rows(), self.reference, self.metric, self.plot())

    def _band(self, name: str) -> NDArray[np.float64]:
        band = np.transpose([mean_interval(point) for point in self.scores[name].T])
        return band.clip(0, 1 if "AUC" in self.metric else np.inf)

    def _area(self, repeat: int, curve: NDArray[np.float64]) -> float:
        if self.metric == "found":
            return search_area(self.labels, curve, self.classes[self.positive], self.pool_rows)
        if self.metric == "RMSE":
            return mean_r_squared(self.labels, curve, self._spreads[repeat])
        return alc(self.labels, curve)

    def _points(self) -> Iterator[tuple[str, int, int, str, float]]:
        for name, curves in self.scores.items():
            for (repeat, point), score in np.ndenumerate(curves):
                yield name, repeat + 1, self.labels[point], self.metric, float(score)
