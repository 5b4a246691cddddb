"""Schedules: the numbers of labels at which a learning curve is measured. Each starts at the one given row."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.optimize import brentq

from queryforest import checks
from queryforest.errors import Option, QueryForestError, Remedy

DEFAULT_BUDGET = 500
FIRST_BATCH = 5
QUERIES = 15
SEARCH_BATCHES = 25


def asked_schedule(
    pool_rows: int, budget: Any, batch_size: int | None, sizes: Iterable[int] | None, search: bool
) -> list[int]:
    """The one that `simulate`'s arguments stand for."""
    if budget is not None:
        budget = checks.whole_number("The budget", budget, 2)
    if sizes is None:
        end = min(budget or DEFAULT_BUDGET, pool_rows)
        if batch_size is None and search:
            return given_schedule([-(-end * step // SEARCH_BATCHES) for step in range(1, SEARCH_BATCHES + 1)], end)
        if batch_size is None:
            return growing_schedule(pool_rows, end)
        return fixed_schedule(checks.whole_number("The batch size", batch_size, 1), end)
    if batch_size is not None:
        raise QueryForestError(
            "The batches' sizes are set twice.",
            Remedy("Give only one of {} and {}.", Option("batch_size"), Option("sizes")),
        )
    totals = [checks.whole_number("Each of sizes", size, 1) for size in sizes] if isinstance(sizes, Iterable) else []
    if max(totals, default=1) == 1 or totals != sorted(set(totals)):
        raise QueryForestError("sizes must be a rising list of numbers of labels, such as [10, 20, 40].")
    return given_schedule(totals, min(budget or pool_rows, pool_rows))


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
