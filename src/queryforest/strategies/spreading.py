"""Spreading any strategy's batch over groups, since a second row of a group says less than the first of another."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from queryforest.strategies.ranking import are_copies
from queryforest.strategies.round import Picks, Round, Rows, Strategy
from queryforest.table.groups import Groups

_ROOM, _SPARE = 4, 32  # A strategy ranks so many times the rows that are needed, and so many more.
_MOST_PASSES = 3

Rank = Callable[[Round, int], Picks]


def spread_picks(strategy: Strategy, round: Round, n: int, rank: Rank) -> Picks:
    """n rows: the strategy's follow-ups, and then those of `rank`, in turns."""
    if not len((first := strategy.follow_ups(round, n)).rows):
        return in_turns(round, n, rank)
    return first.then(in_turns(replace(round, closed=np.union1d(round.closed, first.rows)), n - len(first.rows), rank))


def in_turns(round: Round, n: int, rank: Rank) -> Picks:
    """n rows by `rank`, where the groups take turns. One with a labelled or pending row has had its first."""
    if not n:
        return Picks.none()
    if (groups := round.job.groups) is None:
        return rank(round, n)
    visited = np.concatenate([round.job.answers.rows, round.pending])
    found = _candidates(rank, round, n, groups)
    waits = turns(groups.of(found.rows)) + groups.shared(found.rows, visited)
    best = np.lexsort((waits, are_copies(round, found.rows)))[:n]
    return Picks(found.rows[best], found.scores[best])


def turns(groups: Rows) -> Rows:
    """For each row, how many earlier ones are of its group."""
    order = np.argsort(groups, kind="stable")
    earlier = np.empty(len(groups), np.int64)
    earlier[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return earlier


def _candidates(rank: Rank, round: Round, n: int, groups: Groups) -> Picks:
    """Where a few groups fill the strategy's ranking, it is asked again without them."""
    found, size = Picks.none(), n + _SPARE
    for _ in range(_MOST_PASSES):
        size = min(size * _ROOM, round.n_open)
        found = found.then(rank(round, size))
        if groups.of(found.rows).max() + 1 >= n:
            break
        round = replace(round, closed=np.union1d(round.closed, groups.around(found.rows)))
        if not round.n_open:
            break
    return found
