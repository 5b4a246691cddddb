"""The step that every strategy's picks pass where labels differ in cost: the best value first, within the budget."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from queryforest.engine.trees import Floats
from queryforest.strategies.copies import with_checks
from queryforest.strategies.round import Picks, Round, Rows, Strategy
from queryforest.strategies.spreading import spread_picks

SLACK = 1 + 1e-12  # so that three labels at 0.1 fit a budget of 0.3
_SPARE = 32  # rows of a ranking, to take the place of those that do not fit
_CHOICE, _MOST_CHOICE = 10, 5000  # A ranking is so many times as long as its batch, but longer by no more than this.


def ranked(strategy: Strategy, round: Round, n: int) -> Picks:
    """n rows, those that give the most for their cost first. A uniform draw stays one."""
    if strategy.uniform:
        return strategy.pick(round, n)
    return with_checks(round, spread_picks(strategy, round, n, partial(_by_value, strategy)))


def _by_value(strategy: Strategy, round: Round, n: int) -> Picks:
    if strategy.weighs_costs or round.costs is None or not np.ptp(round.costs):
        return strategy.pick(round, n)
    picks = strategy.pick(round, min(_CHOICE * (n + _SPARE), n + _MOST_CHOICE, round.n_open))
    best = np.argsort(round.prices(picks.rows) / strategy.worth(picks), kind="stable")[:n]
    return Picks(picks.rows[best], picks.scores[best])


def bought(strategy: Strategy, round: Round, n: int, costs: Floats, budget: float) -> Picks:
    """At most n rows of the ranking that the budget pays for. What is left of it pays for no further row."""
    picks, free = Picks.none(), np.ones(len(costs), np.bool_)
    free[round.closed] = False
    while (room := n - len(picks.rows)) > 0:
        left = budget * SLACK - math.fsum(costs[picks.rows])
        free &= costs <= left
        if not (most := min(room, int(np.count_nonzero(np.cumsum(np.sort(costs[free])) <= left)))):
            break
        affordable = replace(round, closed=np.flatnonzero(~free), pending=np.append(round.pending, picks.rows))
        more = ranked(strategy, affordable, min(most + _SPARE, affordable.n_open))
        kept = _fitting(costs[more.rows], left)[:room]
        picks = picks.then(Picks(more.rows[kept], more.scores[kept]))
        free[picks.rows] = False
    return picks


def paid_for(costs: Floats, budget: float, in_turn: NDArray[np.bool_]) -> Rows:
    """The places that fit, in order. One that is `in_turn` is never passed over: the list ends before it."""
    kept = _fitting(costs, budget * SLACK)
    missed = np.setdiff1d(np.flatnonzero(in_turn), kept)
    return kept[kept < missed[0]] if len(missed) else kept


def _fitting(costs: Floats, left: float) -> Rows:
    """The places that are taken, one after another, if each is passed over that costs more than is left."""
    places, kept = np.arange(len(costs)), [np.zeros(0, np.int64)]
    while len(places := places[costs[places] <= left]):
        totals = np.cumsum(costs[places])
        count = int(np.searchsorted(totals, left, side="right"))
        kept.append(places[:count])
        places, left = places[count:], left - totals[count - 1]
    return np.concatenate(kept)
