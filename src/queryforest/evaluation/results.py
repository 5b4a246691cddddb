"""What a simulation measured."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from queryforest.display.pictures import save_figure
from queryforest.evaluation.curves import alc, labels_to_reach, mean_interval, mean_skill, search_area, search_bounds
from queryforest.wording import amount

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure

    from queryforest.evaluation.pricing import Pricing

_CURVE_COLUMNS = ("strategy", "repeat", "labels", "metric", "score")
_AREA_COLUMNS = ("alc", "alc_low", "alc_high", "difference", "difference_low", "difference_high")
_EMPTY_CORNERS = {"RMSE": "upper right", "found": "upper left"}


@dataclass(frozen=True, eq=False)
class Simulation:
    """Learning curves of several strategies. Within a repeat they share the pool, the test rows and the first row."""

    labels: tuple[int, ...]  # The number of labels at each point. With costs, of labels at the average cost.
    scores: Mapping[str, NDArray[np.float64]] = field(repr=False)  # For each strategy, (repeats, points).
    metric: str  # As a reader would name it, such as "AUC", "macro AUC", "macro F1", "RMSE" or "found".
    classes: Mapping[Any, int]  # The rows of each class. Regression has none.
    positive: Any
    pool_rows: int
    test_rows: int
    random_state: int  # Repeats this simulation, also if it was given no seed.
    _unskilled: tuple[float, ...] = field(default=(), repr=False)  # What guessing scores in each repeat.
    # For each metric of predicted classes, each strategy's score at the last point of each repeat.
    _finals: Mapping[str, Mapping[str, list[float]]] = field(default_factory=dict, repr=False)
    _pricing: "Pricing | None" = field(default=None, repr=False)
    _find_costs: NDArray[np.float64] | None = field(default=None, repr=False)  # of a search's positives, in `labels`

    @property
    def costs(self) -> tuple[float, ...] | None:
        """With a cost column, what each strategy may have spent at each point."""
        return tuple(self._in_cost(each) for each in self.labels) if self._pricing else None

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
        """A row a strategy: mean ALC and its paired difference from `reference`, with 95% intervals, and last scores.

        `labels_needed` is where its mean curve first reaches the last score of `reference`, and null if it never does.
        With a cost column, `cost_needed` takes its place, and `labels` and `spent` are the means at the last point.
        """
        import polars as pl

        areas = self.alc
        rows = [
            (
                name,
                *mean_interval(area),
                *([np.nan] * 3 if name == self.reference else mean_interval(area - areas[self.reference])),
                float(self._mean(name)[-1]),
                self._needed(name),
                *(float(np.mean(finals[name])) for finals in self._finals.values()),
            )
            for name, area in areas.items()
        ]
        names = ["strategy", *_AREA_COLUMNS, "final", "labels_needed", *(f"final_{each}" for each in self._finals)]
        table = pl.DataFrame(rows, schema=names, orient="row").fill_nan(None)
        if not self._pricing:
            return table
        labels, spent = np.transpose([self._bought(name)[:, -1].mean(axis=0) for name in areas])
        return table.rename({"labels_needed": "cost_needed"}).with_columns(labels=labels, spent=spent)

    def curves(self) -> "pl.DataFrame":
        """A row for each point of each curve. With a cost column, `cost` is what its labels have cost."""
        import polars as pl

        table = pl.DataFrame(list(self._points()), schema=_CURVE_COLUMNS, orient="row")
        if not self._pricing:
            return table
        labels, cost = np.concatenate([self._pricing.bought[name] for name in self.scores]).T
        return table.with_columns(labels=labels.astype(np.int64), cost=cost)

    def to_csv(self, path: str | PathLike[str]) -> None:
        """Write the table that `curves` returns. A name that ends in .xlsx or .parquet gives that format."""
        from queryforest.table.writing import write_table

        write_table(self.curves(), path)

    def plot(self, path: str | PathLike[str] | None = None, *, title: str | None = None) -> "Figure":
        """Draw the mean curves with their 95% bands and, given a path, save them as PNG, SVG or PDF."""
        from queryforest.display.curve_plot import Curve, draw_curves

        curves = [
            Curve(f"{name} (ALC {areas.mean():.3f})", self._band(name), name == self.reference, self._needed(name))
            for name, areas in self.alc.items()
        ]
        usual, measure, bounds = "Learning curves", f"{self.metric} on {self.test_rows:,} test rows", None
        if self.metric == "found":
            positives, end = self.classes[self.positive], self.labels[-1]
            usual, measure = "Positives found", f"Found, of {positives:,} in {self.pool_rows:,} rows"
            corners = list(self.labels) if self._pricing else [1, min(positives, end), end]
            bounds = self.costs or corners, *search_bounds(corners, positives, self.pool_rows, self._find_costs)
        note = f"Mean of {self.repeats} repeats, with 95% bands" if self.repeats > 1 else "One repeat"
        note += f'. A ring marks where a curve reaches the last score of "{self.reference}".'
        title, corner = usual if title is None else title, _EMPTY_CORNERS.get(self.metric, "lower right")
        axis = f'Cost ("{self._pricing.column}")' if self._pricing else "Labels"
        figure = draw_curves(
            self.costs or self.labels, curves, bounds, title=title, note=note, measure=measure, corner=corner, axis=axis
        )
        if path is not None:
            save_figure(figure, path)
        return figure

    def _repr_html_(self) -> str:
        from queryforest.display.summaries import simulation_card

        extent = f"labels for {amount(self.costs[-1])}" if self.costs else f"{self.labels[-1]:,} labels"
        title = f"Simulation of {extent} from {self.pool_rows:,} rows"
        rows = self.summary().select("strategy", *_AREA_COLUMNS, "final").rows()
        return simulation_card(title, rows, self.reference, self.metric, self.plot())

    def _mean(self, name: str) -> NDArray[np.float64]:
        return np.asarray(self.scores[name].mean(axis=0))

    def _bought(self, name: str) -> NDArray[np.float64]:
        """Labels and their cost, as (repeats, points, 2)."""
        return np.reshape(self._pricing.bought[name] if self._pricing else [], (self.repeats, -1, 2))

    def _in_cost(self, labels: int) -> float:
        return float(f"{labels * self._pricing.unit:.6g}") if self._pricing else labels

    def _needed(self, name: str) -> float | None:
        sign = -1 if self.metric == "RMSE" else 1
        goal = sign * self._mean(self.reference)[-1]
        needed = labels_to_reach(self.labels, sign * self._mean(name), goal, logarithmic=self.metric != "found")
        return None if needed is None else self._in_cost(needed)

    def _band(self, name: str) -> NDArray[np.float64]:
        band = np.transpose([mean_interval(point) for point in self.scores[name].T])
        return band.clip(0, np.inf if self.metric in ("RMSE", "found") else 1)

    def _area(self, repeat: int, curve: NDArray[np.float64]) -> float:
        if self.metric == "found":
            return search_area(self.labels, curve, self.classes[self.positive], self.pool_rows, self._find_costs)
        if self.metric == "RMSE":
            return mean_skill(self.labels, curve**2, self._unskilled[repeat] ** 2)
        if "AUC" in self.metric:
            return alc(self.labels, curve)
        return mean_skill(self.labels, 1 - curve, 1 - self._unskilled[repeat])

    def _points(self) -> Iterator[tuple[str, int, int, str, float]]:
        for name, curves in self.scores.items():
            for (repeat, point), score in np.ndenumerate(curves):
                yield name, repeat + 1, self.labels[point], self.metric, float(score)
