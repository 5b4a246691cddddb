"""How much each input matters: by the impurity that its splits remove, and by the harm of shuffling it."""

from typing import Any

import numpy as np

from queryforest.engine.grower import Training
from queryforest.engine.randomness import generator, make_key
from queryforest.engine.sparse import Block, SparseCodes, shuffled
from queryforest.engine.trees import Floats, Trees
from queryforest.models.forest import Forest, ForestSettings, over_trees, votes
from queryforest.models.out_of_bag import left_out_rows
from queryforest.table.schema import Schema


def impurity_importance(predictor: Any, schema: Schema) -> Floats:
    """Each input's share of the gain of all splits. All are 0 where no split gains anything."""
    gains = np.zeros(len(schema.inputs))
    for trees in [predictor.trees] if isinstance(predictor.trees, Trees) else predictor.trees:
        gains += trees.gains
    return gains / (gains.sum() or 1)


def permutation_importance(
    forest: Forest, training: Training, settings: ForestSettings, key: int, n_jobs: int | None
) -> Floats:
    """For each input, how far a tree's out-of-bag error rises when it is shuffled, as a mean over the trees.

    The error is the weighted share of wrong votes, or the weighted mean squared error. NaN if no row is ever left out.
    """
    trees, weights, total, n_judged = forest.trees, training.row_weights, np.zeros(len(training.codes)), 0

    def rises(tree: int) -> Floats | None:
        rows = left_out_rows(training, settings, key, tree)
        rows = rows[weights[rows] > 0]
        if not len(rows):
            return None
        own, held = slice(*trees.roots[tree : tree + 2]), training.take(rows)
        values = trees.entries[np.arange(own.start, own.stop)]
        answers = votes(values) if training.n_classes else values
        outputs = held.targets.astype(np.int64) if training.n_classes else 0

        def error(codes: Block) -> float:
            said = answers[forest.leaves(codes, tree, tree + 1)[0] - own.start, outputs]
            losses = 1 - said if training.n_classes else (said - held.targets) ** 2
            return float(np.average(losses, weights=held.weights))

        before, found, rng = error(held.codes), np.zeros(len(total)), generator(make_key(key, "shuffle", tree))
        for column in np.setdiff1d(trees.nodes["column"][own], [-1]):
            order = rng.permutation(len(rows))
            if isinstance(held.codes, SparseCodes):
                found[column] = error(shuffled(held.codes, [column], order)) - before
            else:  # In place, since a copy would cost more than the walk.
                original = held.codes[column].copy()
                held.codes[column] = original[order]
                found[column] = error(held.codes) - before
                held.codes[column] = original
        return found

    for found in over_trees(rises, range(len(trees)), n_jobs):
        if found is not None:
            total, n_judged = total + found, n_judged + 1
    return total / n_judged if n_judged else np.full(len(total), np.nan)
