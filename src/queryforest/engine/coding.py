"""Turns numbers into codes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from queryforest.engine.jit import kernel

IN_FLIGHT = 256  # Rows searched together. Their values and places stay in the first cache.


@kernel
def code_ordered(
    values: NDArray[np.float64],
    inputs: NDArray[np.int64],
    cuts: NDArray[np.float64],
    bounds: NDArray[np.int64],
    places: NDArray[np.uint64],
    out: NDArray[Any],
    at: int,
) -> None:
    """Write 1 + the number of cuts below each value, or 0 for NaN, to `out[inputs[column], at + row]`.

    `values` is (columns, rows), and a column whose input is negative is passed over. Input i has the sorted cuts
    `cuts[bounds[i]:bounds[i + 1]]`. `places` is scratch space for IN_FLIGHT rows. All those rows take one step of the
    binary search before any takes the next, so no load waits for the one before it and no branch depends on the data.
    """
    for column in range(len(inputs)):
        target = inputs[column]
        if target < 0:
            continue
        own = cuts[bounds[target] : bounds[target + 1]]
        for start in range(0, values.shape[1], IN_FLIGHT):
            x = values[column, start : start + IN_FLIGHT]
            for i in range(len(x)):
                places[i] = 0
            choices = len(own) + 1
            while choices > 1:
                half = choices >> 1
                ahead = own[half - 1 :]
                for i in range(len(x)):
                    places[i] += np.uint64(ahead[places[i]] < x[i]) * np.uint64(half)
                choices -= half
            codes = out[target, at + start : at + start + len(x)]
            for i in range(len(x)):
                codes[i] = (places[i] + np.uint64(1)) * np.uint64(x[i] == x[i])


@kernel
def code_cells(
    values: NDArray[np.float64],
    inputs: NDArray[np.int32],
    cuts: NDArray[np.float64],
    bounds: NDArray[np.int64],
    out: NDArray[Any],
) -> None:
    """As `code_ordered`, for single cells that each name their input."""
    for at in range(len(values)):
        low, high = bounds[inputs[at]], bounds[inputs[at] + 1]
        while low < high:
            middle = (low + high) // 2
            if cuts[middle] < values[at]:
                low = middle + 1
            else:
                high = middle
        out[at] = low - bounds[inputs[at]] + 1 if values[at] == values[at] else 0
