"""The area under a learning curve, the labels that reach a score, and intervals over repeats."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtrit

from queryforest.errors import QueryForestError


def alc(labels: ArrayLike, scores: ArrayLike, total: int | None = None) -> float:
    """The normalised area under a learning curve: 0 for guessing, 1 for a perfect model from the first label.

    `scores[i]` is the AUC with `labels[i]` labels, and `labels` rises from 1. Points are joined by straight lines
    over log2(labels). A curve that stops before `total` labels is extended flat. By default it ends where it stops.
    """
    try:
        counts, values = np.asarray(labels, float), np.asarray(scores, float)
        _check_curve(counts, values)
        end = counts[-1] if total is None else float(total)
    except QueryForestError:
        raise
    except (TypeError, ValueError) as error:
        raise QueryForestError(f"labels, scores and total must be numbers: {error}.") from error
    if not counts[-1] <= end < np.inf:
        raise QueryForestError(f"total is {total}, but the curve runs to {counts[-1]:g} labels. Give at least that.")
    if end == 1:
        raise QueryForestError("A curve that ends at 1 label has no area. Add a point, or give a larger total.")
    area = np.trapezoid(np.append(values, values[-1]), np.log2(np.append(counts, end)))
    return float(2 * area / np.log2(end) - 1)


def _check_curve(counts: NDArray[np.float64], values: NDArray[np.float64]) -> None:
    if counts.ndim != 1 or counts.shape != values.shape or not counts.size:
        raise QueryForestError(
            f"labels and scores must be lists of the same length, not empty, but have shapes {counts.shape} and "
            f"{values.shape}."
        )
    if counts[0] != 1:
        raise QueryForestError(
            f"A curve starts at 1 label, and this one at {counts[0]:g}. If no model was fitted that early, "
            "put the point (1, 0.5) first."
        )
    if not (np.isfinite(counts).all() and (np.diff(counts) > 0).all()):
        raise QueryForestError("labels must rise from each point to the next: give running totals, not batch sizes.")
    if not ((values >= 0) & (values <= 1)).all():
        raise QueryForestError("Each score must be a number from 0 to 1, such as an AUC.")


class Mean(NamedTuple):
    """A mean and its 95% confidence interval."""

    mean: float
    low: float
    high: float


def mean_interval(values: ArrayLike) -> Mean:
    """Student's interval for the mean of independent repeats. With one repeat its ends are NaN."""
    sample = np.asarray(values, float)
    mean, n = float(sample.mean()), len(sample)
    half = float(stdtrit(n - 1, 0.975) * sample.std(ddof=1) / np.sqrt(n)) if n > 1 else np.nan
    return Mean(mean, mean - half, mean + half)


def mean_skill(labels: ArrayLike, losses: ArrayLike, unskilled: float) -> float:
    """ALC for a curve of losses: the mean over log2(labels) of the share of the `unskilled` loss that is gone.

    For squared errors that share is R². It counts as 0 where it is negative. It has no lower bound, so the luck of the
    first rows would swamp the rest.
    """
    skill = np.maximum(1 - np.asarray(losses, float) / unskilled, 0)
    return alc(labels, (1 + skill) / 2)


def labels_to_reach(labels: ArrayLike, scores: ArrayLike, goal: float, *, logarithmic: bool) -> int | None:
    """Where a curve first gets up to `goal`, if it does. Its points are joined by straight lines, as in its plot."""
    counts, values = np.asarray(labels, float), np.asarray(scores, float)
    if not (reached := values >= goal).any():
        return None
    if not (point := int(reached.argmax())):
        return int(counts[0])
    low, high = counts[point - 1 : point + 1]
    share = (goal - values[point - 1]) / (values[point] - values[point - 1])
    crossing = low * (high / low) ** share if logarithmic else low + (high - low) * share
    return int(np.ceil(crossing.round(6)))


def search_bounds(
    labels: ArrayLike, positives: int, rows: int, costs: ArrayLike | None = None
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The positives that chance finds on average, and the most that can be found. The first label is a positive.

    With the positives' `costs`, counted in labels, the most are found by taking the cheapest first.
    """
    counts = np.asarray(labels, float)
    most = counts if costs is None else np.searchsorted(np.cumsum(np.sort(costs)), counts, side="right").clip(1)
    return 1 + (counts - 1) * (positives - 1) / (rows - 1), np.minimum(most, float(positives))


def search_area(
    labels: ArrayLike, found: ArrayLike, positives: int, rows: int, costs: ArrayLike | None = None
) -> float:
    """ALC for a curve of positives found: its area above chance, as a share of the ideal's, over a linear axis."""
    counts = np.asarray(labels, float)
    chance, ideal = search_bounds(counts, positives, rows, costs)
    gained, most = (np.trapezoid(curve - chance, counts) for curve in (np.asarray(found, float), ideal))
    return float(gained / most) if most else 0.0
