"""The one scoring operation: for each row, add up an entry of its leaf in every tree.

Disagreement, votes, probabilities and leaf counts are all such sums, so no rows x trees matrix is ever held.
"""

from collections.abc import Callable

import numpy as np

from queryforest.engine.sweep import MOST_LEAVES, pair_entries, plan_sweep, sweep_sums
from queryforest.engine.threads import spans
from queryforest.engine.trees import Codes, Floats, Trees, plain
from queryforest.engine.walk import map_trees, walk_sums

_MOST_SUMS = 2**19  # held at once by `reduce`


def can_sweep(trees: Trees) -> bool:
    leaves = np.add.reduceat(trees.is_leaf, trees.roots[:-1], dtype=np.int64)
    return bool(trees.n_codes.max() <= 256 and leaves.max() <= MOST_LEAVES)


class LeafSums:
    """Called with (inputs, rows) codes, gives (rows, width) sums of the (nodes, width) `entries`."""

    def __init__(self, trees: Trees, entries: Floats) -> None:
        self._width = entries.shape[1]
        self._plan = plan_sweep(trees) if can_sweep(trees) else None
        if self._plan is None:
            self._map, self._entries = map_trees(trees), np.array(entries, np.float64, order="C")
        else:
            self._entries = pair_entries(self._plan, entries)

    def __call__(self, codes: Codes) -> Floats:
        codes = plain(codes)
        if self._plan is None:
            return walk_sums(self._map, self._entries, codes)
        return sweep_sums(self._plan, self._entries, codes)[:, : self._width]

    def reduce(self, codes: Codes, summary: Callable[[Floats], Floats]) -> Floats:
        """One number a row, the `summary` of its sums, in memory that does not grow with the number of classes."""
        step = max(_MOST_SUMS // self._width, 256)
        return np.concatenate([summary(self(codes[:, start:stop])) for start, stop in spans(codes.shape[1], step)])
