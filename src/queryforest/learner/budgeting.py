"""A query's or an audit's limits: a number of rows, a budget, or both."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from queryforest import checks
from queryforest.engine.trees import Floats
from queryforest.errors import Action, Option, QueryForestError, Remedy
from queryforest.learner.goals.steering import Next, next_rows
from queryforest.learner.snapshot import Snapshot
from queryforest.strategies.round import Picks, Rows
from queryforest.strategies.spending import paid_for
from queryforest.wording import amount

_ANY_NUMBER = 2**40


def most_rows(n: Any, budget: Any) -> int:
    """Without n, the budget alone limits a batch."""
    return _ANY_NUMBER if n is None and budget is not None else checks.whole_number("n", n)


def next_within(
    now: Snapshot, n: int, budget: float | None, excluded: Rows, allowed: NDArray[np.bool_] | None = None
) -> tuple[Next, QueryForestError | None]:
    """`next_rows` for a budget. The error is to be raised once the pursuit is kept, lest a dear check be drawn anew."""
    if budget is None:
        return next_rows(now, n, excluded, allowed), None
    costs, budget = _checked(now, budget)
    open_costs, pursuit = np.delete(costs, now.closed(excluded, allowed)), None
    if now.pursuit is not None and len(open_costs):
        size = n
        if now.pursuit.claim and (usual := open_costs.mean()):  # Else far more checks are drawn than can go out.
            size = math.floor(min(n, budget / usual + 1))
        (rows, scores), pursuit, proved = found = next_rows(now, size, excluded, allowed)
        if proved or not len(rows):
            return found, None
        # A check that does not fit stays drawn, and opens the next batch. So cheap rows are no likelier to be checked.
        owed = np.isin(rows, list(pursuit.claim.outside) if pursuit and pursuit.claim else [])
        kept = paid_for(costs[rows], budget, owed)
        found = Next(Picks(rows[kept], scores[kept]), pursuit)
        if len(kept):
            return found, None
        if owed.any():
            row = int(rows[owed][0])
            return found, _too_small(budget, f"The proof needs {now.finder.describe(row)} next, which", costs[row])
    found = Next(now.pick(n, now.round(excluded, allowed), budget), pursuit)
    if len(found.picks.rows) or not len(open_costs):
        return found, None
    return found, _too_small(budget, "The cheapest row that is left", open_costs.min())


def audit_size(now: Snapshot, n: int, budget: float | None, excluded: Rows) -> int:
    """So few rows that even the dearest would fit. To stop a draw when the money runs out would favour cheap rows."""
    if budget is None:
        return n
    costs, budget = _checked(now, budget)
    dearest = np.sort(np.delete(costs, now.closed(excluded)))[::-1][: checks.whole_number("n", n)]
    if not (size := len(paid_for(dearest, budget, np.ones(len(dearest), np.bool_)))) and len(dearest):
        raise _too_small(budget, "An audit can draw any row, and the dearest", dearest[0])
    return size or n


def _checked(now: Snapshot, budget: Any) -> tuple[Floats, float]:
    if now.costs is None:
        remedy = Remedy("Name one when the job is made, or with {}.", Action("configure", Option("cost_column")))
        raise QueryForestError("A budget needs to know what each label costs, and this job has no cost column.", remedy)
    return now.costs, checks.not_negative("The budget", budget)


def _too_small(budget: float, which: str, cost: float) -> QueryForestError:
    cause = f"The budget of {amount(budget)} is too small. {which} costs {amount(cost)}."
    return QueryForestError(cause, Remedy("Give a larger {}.", Option("budget")))
