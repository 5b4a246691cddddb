"""Choosing rows one at a time so that they lie in different leaves, as in steps 3 to 6 of the paper's Algorithm 2."""

from collections.abc import Callable

import numpy as np

from queryforest.engine.fingerprints import fingerprints
from queryforest.engine.scoring import LeafCounts
from queryforest.engine.trees import Floats, Integers, Trees
from queryforest.engine.walk import map_trees, walk_leaves
from queryforest.strategies.round import Round, Rows
from queryforest.table.pool import total


def pool_counts(round: Round, trees: Trees) -> Floats:
    """s(T): the rows of the whole pool in each leaf."""
    counts = LeafCounts(trees)
    return np.asarray(round.pool.reduce(lambda part: counts(part.block()), total), np.float64)


def spread_out(
    round: Round,
    trees: Trees,
    shortlist: Rows,
    taken: Rows,
    n: int,
    labelled: Floats,
    merit: Callable[[Integers], Floats],
) -> Rows:
    """The places in `shortlist` of n rows, each the best by `merit` of the (trees, shortlist) leaves.

    Each pick is added to `labelled`, the count in every leaf, before the next is chosen.
    """
    codes = round.pool.take(shortlist)
    leaves, prints = walk_leaves(map_trees(trees), codes), fingerprints(codes)
    fresh = ~np.isin(prints, np.append(fingerprints(round.training.codes), fingerprints(round.pool.take(taken))))
    left, places = np.ones(len(shortlist), np.bool_), []
    for _ in range(n):
        among = np.flatnonzero(fresh if fresh.any() else left)
        place = among[np.argmax(merit(leaves)[among])]
        labelled[leaves[:, place]] += 1
        left[place], fresh[prints == prints[place]] = False, False
        places.append(place)
    return np.array(places, np.int64)
