"""The minimum of a smooth function, by L-BFGS. SciPy's optimisers take longer to load than a model takes to fit."""

from collections import deque
from collections.abc import Callable, Sequence

import numpy as np

from queryforest.engine.trees import Floats

_MEMORY, _MOST_STEPS, _MOST_HALVINGS = 20, 1000, 40
_FLAT, _LEAST_GAIN = 1e-5, 1e-10  # a slope, and a share of the cost


def minimum(cost: Callable[[Floats], tuple[float, Floats]], size: int, bound: float) -> Floats:
    """From 0, with no number further from it than `bound`. `cost` gives its value and its slope."""
    point = np.zeros(size)
    value, slope = cost(point)
    past: deque[tuple[Floats, Floats]] = deque(maxlen=_MEMORY)
    for _ in range(_MOST_STEPS):
        free = (np.abs(point) < bound) | (point * slope > 0)
        if not np.abs(slope * free).max() > _FLAT:
            break
        step = -_divided(slope * free, [(moved * free, change * free) for moved, change in past])
        for _ in range(_MOST_HALVINGS):
            after = np.clip(point + step, -bound, bound)
            new_value, new_slope = cost(after)
            if new_value < value + 1e-4 * min(float(slope @ (after - point)), 0):
                break
            step /= 2
        else:
            break
        past.append((after - point, new_slope - slope))
        gain, point, value, slope = value - new_value, after, new_value, new_slope
        if gain <= _LEAST_GAIN * max(abs(value), 1):
            break
    return point


def _divided(slope: Floats, past: Sequence[tuple[Floats, Floats]]) -> Floats:
    """By the curvature that the `past` steps and their changes of slope imply. Without any, it has length 1."""
    past = [(moved, change) for moved, change in past if moved @ change > 1e-12 * (change @ change)]
    if not past:
        return slope / np.linalg.norm(slope)
    shares = []
    for moved, change in reversed(past):
        shares.append(moved @ slope / (moved @ change))
        slope = slope - shares[-1] * change
    moved, change = past[-1]
    slope = slope * (moved @ change) / (change @ change)
    for (moved, change), share in zip(past, reversed(shares), strict=True):
        slope = slope + (share - change @ slope / (moved @ change)) * moved
    return slope
