"""How far off a predicted number may be: a scale for each row, and the errors that were seen in units of it."""

import math
import warnings
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from queryforest.engine.grower import Training
from queryforest.engine.sparse import Block
from queryforest.engine.trees import Floats
from queryforest.errors import Action, QueryForestWarning, Remedy
from queryforest.models.forest import Forest, ForestSettings, grow_forest
from queryforest.models.out_of_bag import out_of_bag_outputs
from queryforest.models.soundness import check_array, check_forest, require
from queryforest.table.schema import Schema

LEAST_ERRORS = 10  # that a spread is learned or measured from
_ROWS_PER_KNOT = 30
_MOST_KNOTS = 8
_IMAGINED_ROWS = 30  # of the mean error at each knot, so that no scale is zero
_EVEN = 0.3  # of a row's factor is the same for all, since the forest's own is noisy
_FOREST = ForestSettings(n_trees=60, min_leaf=5)


class Interval(NamedTuple):
    """The two ends for each row."""

    low: Floats
    high: Floats


@dataclass(frozen=True)
class Spread:
    """A row's scale is the usual error at its prediction, times a factor for rows with such cells."""

    knots: Floats  # (2, knots) of predictions and their usual errors
    forest: Forest | None  # of the factors
    errors: Floats  # sorted
    audited: bool  # The errors are an audit's. Otherwise they are those of training rows that were held out.

    def scales(self, codes: Block, predicted: Floats) -> Floats:
        factors = 1.0 if self.forest is None else _evened(self.forest.predict(codes)[:, 0])
        return np.asarray(np.interp(predicted, *self.knots) * factors)

    def measured(
        self, codes: Block, predicted: Floats, labels: Floats, apart: NDArray[np.bool_] | None = None
    ) -> "Spread":
        """On audit rows, which played no part in the model or in the scales.

        Those that are `apart` share no group with a training row. If they are further off, so will new groups be.
        """
        errors = np.abs(labels - predicted) / self.scales(codes, predicted)
        ranked = np.sort(errors)
        if apart is not None and not apart.all():
            unseen = errors[apart] if apart.sum() >= LEAST_ERRORS or not self.errors.size else self.errors
            if unseen.size:
                ranked = np.maximum(ranked, np.quantile(unseen, np.linspace(0, 1, len(errors)), method="higher"))
        return replace(self, errors=ranked, audited=True)

    def ends(self, codes: Block, predicted: Floats, coverage: float) -> Floats:
        """(rows, 2), by split conformal prediction."""
        error = self.errors[min(self._rank(coverage), len(self.errors)) - 1]
        return np.asarray(predicted[:, None] + np.outer(error * self.scales(codes, predicted), [-1, 1]))

    def warn_if_rough(self, coverage: float) -> None:
        needed = math.ceil(round(coverage / (1 - coverage), 6))
        if not self.audited:
            cause = "The intervals are rough: they come from held-out training rows, and no audit has checked them."
        elif self._rank(coverage) > len(self.errors):
            cause = f"The intervals are rough: this coverage takes {needed:,} audit rows, not {len(self.errors):,}."
        else:
            return
        rows = max(2 * needed, 200)
        remedy = Remedy("For intervals that hold, label about {} rows from a job's {}.", rows, Action("audit"))
        warnings.warn(QueryForestWarning(cause, remedy), stacklevel=5)

    def check(self, schema: Schema) -> None:
        check_array(self.knots, "knots", np.float64, 2, None)
        require(self.knots.size > 0 and (self.knots[1] > 0).all(), "its scales are not positive")
        require(np.diff(self.knots[0]) >= 0, "the knots are out of order")
        check_array(self.errors, "errors", np.float64, None)
        require(self.errors.size > 0 and (np.diff(self.errors, prepend=0) >= 0).all(), "the errors are out of order")
        if self.forest is not None:
            check_forest(self.forest, schema, 0)

    def _rank(self, coverage: float) -> int:
        return max(math.ceil(round((len(self.errors) + 1) * coverage, 6)), 1)


EVEN_SPREAD = Spread(np.array([[0.0], [1.0]]), None, np.zeros(0), False)  # It has yet to be measured.


def fit_spread(training: Training, held_out: Floats, key: int, n_jobs: int | None, by_cells: bool = True) -> Spread:
    """`held_out` has each row's prediction by a model that was fitted without it.

    Without `by_cells`, a scale depends on the prediction alone.
    """
    errors = np.abs(training.targets - held_out)
    if not errors.any():
        return replace(EVEN_SPREAD, errors=errors)
    groups = np.array_split(np.argsort(held_out), min(max(len(errors) // _ROWS_PER_KNOT, 1), _MOST_KNOTS))
    usual = [(errors[rows].sum() + _IMAGINED_ROWS * errors.mean()) / (len(rows) + _IMAGINED_ROWS) for rows in groups]
    knots = np.array([[np.median(held_out[rows]) for rows in groups], usual])
    factors = replace(training, targets=errors / np.interp(held_out, *knots))
    if not by_cells:
        return Spread(knots, None, np.sort(factors.targets), False)
    forest = grow_forest(factors, _FOREST, key, n_jobs)
    unseen = np.nan_to_num(out_of_bag_outputs(forest, factors, _FOREST, key, n_jobs)[:, 0], nan=1.0)
    return Spread(knots, forest, np.sort(factors.targets / _evened(unseen)), False)


def _evened(factors: Floats) -> Floats:
    return _EVEN + (1 - _EVEN) * np.maximum(factors, 0)
