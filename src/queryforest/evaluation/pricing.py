"""A simulation with costs. At each point all strategies may have spent the same, however many labels that bought."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from queryforest import checks
from queryforest.engine.randomness import generator, make_key
from queryforest.errors import Option, QueryForestError, Remedy
from queryforest.learner.snapshot import Snapshot
from queryforest.reading.cost_column import Costs, read_costs
from queryforest.strategies.spending import SLACK
from queryforest.table.frames import Table
from queryforest.wording import amount


@dataclass(frozen=True, eq=False)
class Pricing:
    """A schedule counts labels of about the average cost, so that it serves with costs and without."""

    column: str
    costs: Costs  # of each row of the table
    unit: float  # what one label of the schedule stands for
    end: int | None  # the budget, in such labels
    # For each strategy, its labels and their cost at each point of one repeat after another.
    bought: dict[str, list[tuple[int, float]]] = field(default_factory=lambda: defaultdict(list))

    @classmethod
    def of(cls, table: Table, column: str, id_column: str | None, rows: NDArray[np.int64], budget: Any) -> "Pricing":
        """`rows` are those that have a label."""
        costs = read_costs(table, column, id_column)
        if not (mean := float(costs[rows].mean())):
            remedy = Remedy("Leave out {}.", Option("cost_column"))
            raise QueryForestError(f'Every cost in "{column}" is 0, so there is no spending to compare.', remedy)
        if budget is None:
            return cls(column, costs, mean, None)
        if (budget := checks.not_negative("The budget", budget)) < 2 * mean:
            cause = f"With a cost column the budget is a cost, and {amount(budget)} buys fewer than two average labels."
            raise QueryForestError(cause, Remedy("Give a larger {}.", Option("budget")))
        return cls(column, costs, budget / (end := round(budget / mean)), end)

    def next_rows(self, now: Snapshot, size: int) -> NDArray[np.int64]:
        """The batch that brings the spending up to this point of the schedule."""
        left = size * self.unit - _spent(now)
        if not now.strategy.uniform or now.costs is None:
            return now.pick(len(now.pool), budget=left).rows
        # The baseline keeps to one order. Filling each small batch up with cheap rows would make it no uniform draw.
        rows = generator(make_key(now.seed, "baseline")).permutation(len(now.pool))
        rows = rows[~np.isin(rows, now.answers.rows)]
        return rows[np.cumsum(now.costs[rows]) <= left * SLACK]

    def in_labels(self, rows: NDArray[np.int64]) -> NDArray[np.float64]:
        """What these rows cost, in labels of the schedule."""
        return self.costs[rows] / self.unit

    def note(self, name: str, now: Snapshot) -> None:
        self.bought[name].append((len(now.answers.labels), _spent(now)))


def _spent(now: Snapshot) -> float:
    return 0.0 if now.costs is None else float(now.costs[now.answers.rows].sum())
