"""The one scoring operation: for each row, add up an entry of its leaf in every tree.

Disagreement, votes, probabilities and leaf counts are all such sums, so no rows x trees matrix is ever held.
"""

import numpy as np

from queryforest.engine.sweep import MOST_LEAVES, pair_entries, plan_sweep, sweep_sums
from queryforest.engine.trees import Codes, Floats, Trees, plain
from queryforest.engine.walk import map_trees, walk_sums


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
