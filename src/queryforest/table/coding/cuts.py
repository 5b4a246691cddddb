"""Where an ordered column is cut into bins."""

import numpy as np
from numpy.typing import NDArray

_LARGEST = np.finfo(np.float64).max


def choose_cuts(values: NDArray[np.float64], counts: NDArray[np.int64], max_bins: int | None) -> NDArray[np.float64]:
    """Finite, rising cuts between the sorted distinct `values`. Each value has a bin to itself if they all fit."""
    if max_bins is None or len(values) <= max_bins:
        after = np.arange(len(values) - 1)
    else:
        after = _quantile_edges(values, counts, max_bins - 1)
    low, high = values[after], values[after + 1]
    with np.errstate(invalid="ignore"):
        middle = np.minimum(np.maximum(low / 2 + high / 2, -_LARGEST), _LARGEST)
    cuts = np.where(middle < high, middle, np.maximum(low, -_LARGEST))  # Adjacent floats have none between them.
    if len(cuts) > 1 and cuts[0] == cuts[1]:  # No finite cut parts minus infinity from the lowest float.
        cuts = cuts[1:]
    return cuts + 0.0  # Minus zero becomes zero.


def cut_numbers(numbers: NDArray[np.float64], max_bins: int | None) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """The count of each code, and the cuts, for some numbers with NaN for a gap."""
    values, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    cuts = choose_cuts(values, counts, max_bins)
    return count_codes(values, counts, cuts, len(numbers)), cuts


def count_codes(
    values: NDArray[np.float64], counts: NDArray[np.int64], cuts: NDArray[np.float64], n_rows: int
) -> NDArray[np.int64]:
    """How many rows have each code. Those that the `counts` of the distinct `values` leave over are gaps."""
    tally = np.bincount(cuts.searchsorted(values) + 1, counts, len(cuts) + 2).astype(np.int64)
    tally[0] = n_rows - tally.sum()
    return tally


def _quantile_edges(values: NDArray[np.float64], counts: NDArray[np.int64], budget: int) -> NDArray[np.int64]:
    """The indexes of at most `budget` values that end a bin.

    A value that would fill two bins gets one to itself, and the other rows share the remaining bins evenly. Plain
    quantiles would spend nearly all cuts on the zeros of a column that is mostly zero.
    """
    ends = np.zeros(len(values) - 1, np.bool_)
    light = counts.copy()
    left = budget
    heavy = np.isinf(values) & (budget > 2)
    while True:
        if heavy.any():
            ends |= heavy[:-1] | heavy[1:]
            light[heavy] = 0
            left = budget - int(np.count_nonzero(ends))
        heavy = light * left >= max(2 * light.sum(), 1)
        if not heavy.any():
            break
    running = np.cumsum(light)
    quantiles = np.searchsorted(running, np.arange(1, left + 1) * running[-1] / (left + 1))
    ends[np.minimum(quantiles, len(ends) - 1)] = True
    return np.flatnonzero(ends)
