"""Breiman's proximity of two rows, the share of trees in which they reach the same leaf, and what follows from it."""

from itertools import combinations

import numpy as np
from scipy.sparse import csr_array

from queryforest.engine.grower import Training
from queryforest.engine.scoring import LeafSums
from queryforest.engine.threads import spans, thread_map
from queryforest.engine.trees import Codes, Floats, Integers
from queryforest.models.forest import Forest, over_trees

_MOST_LEAVES = 2**24  # rows times trees in one block
_MOST_PAIRS = 2**20  # proximities that a thread holds at once
_ROWS_PER_TASK = 2**14
_LEAST_GROUP = 16  # trees that are all paired with each other
_EXACT_WORK = 2 * 10**7  # Up to this many rows times trees squared, all trees are in one group.
_OVERHEAD_ROWS = 1000  # A pair of trees costs as much as this many rows, however few there are.


def density(forest: Forest, reference: Codes, codes: Codes, n_jobs: int | None) -> Floats:
    """Each row's mean proximity to the reference rows, from the number of them in each leaf."""
    trees = forest.trees

    def count(tree: int) -> Integers:
        root, stop = trees.roots[tree : tree + 2]
        return np.bincount(forest.leaves(reference, tree, tree + 1)[0] - root, minlength=stop - root)

    counts = np.concatenate(thread_map(count, range(len(trees)), n_jobs))
    sums = LeafSums(trees, counts[:, None] / (len(trees) * reference.shape[1]))
    parts = thread_map(lambda span: sums(codes[:, slice(*span)]), spans(codes.shape[1], _ROWS_PER_TASK), n_jobs)
    return np.concatenate(parts)[:, 0]


def nearest_rows(forest: Forest, reference: Codes, codes: Codes, n: int, n_jobs: int | None) -> tuple[Floats, Integers]:
    """Proximities and positions of each row's n nearest reference rows, as (rows, n), nearest first.

    Of equals, the earlier row comes first. Where fewer than n share any leaf with a row, the rest are 0 and -1.
    """
    # One number ranks a neighbour: shared leaves times the number of reference rows, plus its distance from their end.
    size, step = reference.shape[1], max(_MOST_LEAVES // len(forest.trees), 1)
    ranks = np.zeros((codes.shape[1], n), np.int64)
    for first, last in spans(size, step):
        members = _membership(forest, reference[:, first:last], n_jobs).T.tocsr()
        for start, stop in spans(codes.shape[1], step):
            asked = _membership(forest, codes[:, start:stop], n_jobs)
            _keep_nearest(asked, members, size, first, ranks[start:stop], n_jobs)
    shared, from_end = np.divmod(ranks, size)
    return shared / len(forest.trees), np.where(shared > 0, size - 1 - from_end, -1)


def _membership(forest: Forest, codes: Codes, n_jobs: int | None) -> csr_array:
    """(rows, nodes), with a 1 at each of a row's leaves."""
    n_trees, n_rows = len(forest.trees), codes.shape[1]
    leaves = np.empty((n_rows, n_trees), np.int32)

    def walk(span: tuple[int, int]) -> None:
        leaves[slice(*span)] = forest.leaves(codes[:, slice(*span)], 0, n_trees).T

    thread_map(walk, spans(n_rows, _ROWS_PER_TASK), n_jobs)
    starts = np.arange(n_rows + 1, dtype=np.int32) * n_trees
    return csr_array((np.ones(leaves.size, np.int32), leaves.ravel(), starts), (n_rows, len(forest.trees.nodes)))


def _keep_nearest(
    asked: csr_array, members: csr_array, size: int, first: int, ranks: Integers, n_jobs: int | None
) -> None:
    """Merge the reference rows from `first` on into `ranks`, a bounded number of pairs at a time."""
    most_met = np.minimum(asked @ np.diff(members.indptr).astype(np.int64), members.shape[1])
    tasks = np.split(np.arange(len(ranks)), np.flatnonzero(np.diff(np.cumsum(most_met) // _MOST_PAIRS)) + 1)
    n = ranks.shape[1]

    def merge(rows: Integers) -> None:
        shared = asked[rows] @ members
        found = shared.data.astype(np.int64) * size + (size - 1 - first - shared.indices)
        for row, start, stop in zip(rows, shared.indptr[:-1], shared.indptr[1:], strict=True):
            best = np.partition(np.concatenate([ranks[row], found[start:stop]]), -n)[-n:]
            ranks[row] = np.sort(best)[::-1]

    thread_map(merge, tasks, n_jobs)


def outlier_scores(forest: Forest, training: Training, n_jobs: int | None) -> Floats:
    """Breiman's measure: 1 over the sum of a row's squared proximities to its class, itself included.

    Within each class the median is subtracted, and the result divided by the mean absolute deviation from it.
    Regression has one class.
    """
    classes = training.targets.astype(np.int64) if training.n_classes else np.zeros(len(training), np.int64)
    scores = 1 / _squared_proximities(forest, training.codes, classes, n_jobs)
    for rows in np.split(np.argsort(classes, kind="stable"), np.cumsum(np.unique_counts(classes).counts)[:-1]):
        centred = scores[rows] - np.median(scores[rows])
        scores[rows] = centred / (np.abs(centred).mean() or 1)
    return scores


def _squared_proximities(forest: Forest, codes: Codes, classes: Integers, n_jobs: int | None) -> Floats:
    """Each row's sum of them over its class, without visiting pairs of rows.

    The sum is the mean, over all ordered pairs of trees, of the classmates that share the row's leaf in both. Trees
    are exchangeable, so the pairs within groups of them estimate that without bias, in time linear in rows and trees.
    """
    n_trees, n_rows = len(forest.trees), len(classes)
    group = max(_EXACT_WORK // (n_trees * max(n_rows, _OVERHEAD_ROWS)), _LEAST_GROUP)
    alone, paired, n_pairs = np.zeros(n_rows), np.zeros(n_rows), 0

    def cells_of(tree: int) -> Integers:
        return np.unique_inverse(classes << 32 | forest.leaves(codes, tree, tree + 1)[0]).inverse_indices

    def in_both(pair: tuple[Integers, Integers]) -> Integers:
        _, cell, counts = np.unique(pair[0] << 32 | pair[1], return_inverse=True, return_counts=True)
        return counts[cell]

    for first, stop in spans(n_trees, group):
        cells = thread_map(cells_of, range(first, stop), n_jobs)
        for cell in cells:
            alone += np.bincount(cell)[cell]
        for counts in over_trees(in_both, list(combinations(cells, 2)), n_jobs):
            paired, n_pairs = paired + counts, n_pairs + 1
    return alone / n_trees**2 + paired / max(n_pairs, 1) * (1 - 1 / n_trees)
