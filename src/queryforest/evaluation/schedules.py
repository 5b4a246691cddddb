"""Schedules: the numbers of labels at which a learning curve is measured. Each starts at the one given row."""

from collections.abc import Iterable

import numpy as np
from scipy.optimize import brentq

FIRST_BATCH = 5
QUERIES = 15


def growing_schedule(pool_rows: int, budget: int) -> list[int]:
    """The paper's: batches grow by the one factor with which 15 queries would use up the pool."""
    steps = np.arange(QUERIES)

    def surplus(factor: float) -> float:
        return float(1 + FIRST_BATCH * np.sum(factor**steps) - pool_rows)

    factor = brentq(surplus, 1, 100) if surplus(1) < 0 else 1
    return given_schedule([1 + round(total) for total in np.cumsum(FIRST_BATCH * factor**steps)], budget)


def fixed_schedule(batch_size: int, budget: int) -> list[int]:
    """Batches of one size, but for the last."""
    return [*range(1, budget, batch_size), budget]


def given_schedule(sizes: Iterable[int], budget: int) -> list[int]:
    """The given numbers of labels, cut off at the budget."""
    return sorted({1, *(min(size, budget) for size in sizes)})
