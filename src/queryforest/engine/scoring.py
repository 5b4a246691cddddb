"""The one scoring operation: for each row, add up an entry of its leaf in every tree.

Disagreement, votes, probabilities and leaf counts are all such sums, so no rows x trees matrix is ever held.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from queryforest.engine.lines import Entries, Lines
from queryforest.engine.sieve import Sieve, can_sieve, plan_sieve, sieve_sums
from queryforest.engine.sparse import Block, SparseCodes, narrowed
from queryforest.engine.sweep import MOST_LEAVES, Plan, pair_entries, plan_sweep, sweep_counts, sweep_sums
from queryforest.engine.threads import spans
from queryforest.engine.trees import Floats, Integers, Trees, plain
from queryforest.engine.walk import Map, map_trees, walk_leaves, walk_sums

_MOST_SUMS = 2**19  # held at once
_WIDEST_SWEPT = 32  # A sweep adds zeros too, so wider `Lines` are walked.
_WIDEST_SIEVED = 8
_FEWEST_SIEVED = 2048  # Fewer rows are walked before a sieve is planned.


def can_sweep(trees: Trees) -> bool:
    leaves = np.add.reduceat(trees.is_leaf, trees.roots[:-1], dtype=np.int64)
    return bool(trees.n_codes.max() <= 256 and leaves.max() <= MOST_LEAVES)


class LeafSums:
    """Called with (inputs, rows) codes, gives (rows, width) sums of the (nodes, width) `entries`."""

    def __init__(self, trees: Trees, entries: Entries) -> None:
        assert entries.shape[0] == len(trees.nodes), "a kernel would read past the entries"
        self._trees, self._width = trees, entries.shape[1]
        mostly_zeros = isinstance(entries, Lines) and self._width > _WIDEST_SWEPT
        self._plan = plan_sweep(trees) if can_sweep(trees) and not mostly_zeros else None
        self._pairs = np.empty(0) if self._plan is None else pair_entries(self._plan.leaves, entries)
        self._sieved = self._plan is None and self._width <= _WIDEST_SIEVED and can_sieve(trees)
        self._entries = entries if isinstance(entries, Lines) else np.array(entries, np.float64, order="C")

    @cached_property
    def _narrow(self) -> tuple["LeafSums", Integers]:
        trees, inputs = narrowed(self._trees)
        return LeafSums(trees, self._entries), inputs

    @cached_property
    def _map(self) -> Map:
        return map_trees(self._trees)

    @cached_property
    def _sieve(self) -> tuple[Sieve, Floats]:
        sieve = plan_sieve(self._trees)
        return sieve, pair_entries(sieve.leaves, self._entries)

    def __call__(self, codes: Block) -> Floats:
        if self._sieved and not isinstance(codes, SparseCodes) and codes.shape[1] >= _FEWEST_SIEVED:
            return sieve_sums(*self._sieve, plain(codes))[:, : self._width]
        if self._plan is None:
            return walk_sums(self._map, self._entries, codes)
        if isinstance(codes, SparseCodes):
            narrow, inputs = self._narrow
            return np.concatenate([narrow(tile) for tile in codes.tiles(inputs)])
        codes = plain(codes)
        sums = sweep_sums(self._plan, self._pairs, codes)[:, : self._width]
        if len(self._trees.surrogates):  # A sweep knows no surrogates, so rows with gaps are walked.
            with_gaps = np.flatnonzero(~codes[self._plan.columns].all(axis=0))
            if len(with_gaps):
                sums[with_gaps] = walk_sums(self._map, self._entries, codes.take(with_gaps, axis=1))
        return sums

    def reduce(self, codes: Block, summary: Callable[[Floats], Floats]) -> Floats:
        """One number a row, the `summary` of its sums, in memory that does not grow with the number of classes."""
        step = max(_MOST_SUMS // self._width, 256)
        return np.concatenate([summary(self(codes[:, start:stop])) for start, stop in spans(codes.shape[1], step)])


class LeafCounts:
    """Called with (inputs, rows) codes, gives the number of those rows that end in each node."""

    def __init__(self, trees: Trees) -> None:
        self._trees = trees
        self._route = plan_sweep(trees) if can_sweep(trees) and not len(trees.surrogates) else map_trees(trees)

    def __call__(self, codes: Block) -> Integers:
        if isinstance(codes, SparseCodes) and isinstance(self._route, Plan):
            trees, inputs = narrowed(self._trees)
            return np.asarray(sum(map(LeafCounts(trees), codes.tiles(inputs))))
        counts = np.zeros(len(self._trees.nodes), np.int32)
        if isinstance(self._route, Plan):
            counts[self._route.leaves] = sweep_counts(self._route, plain(codes))
            return counts
        for start, stop in spans(codes.shape[1], max(_MOST_SUMS // len(self._trees), 256)):
            counts += np.bincount(walk_leaves(self._route, codes[:, start:stop]).ravel(), minlength=len(counts))
        return counts
