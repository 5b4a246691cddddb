"""Predictions for training rows by the trees that never saw them.

Bags are not stored: they are drawn again from the `settings` and the `key` that the forest was grown with.
A bag takes no heed of groups, so grouped rows are predicted by trees that are grown anew without their group.
"""

from itertools import chain

import numpy as np
from numpy.typing import NDArray

from queryforest.engine.grower import Training, draw_bag, grow_trees
from queryforest.engine.lines import add_lines
from queryforest.engine.randomness import make_key
from queryforest.engine.rules import Rules
from queryforest.engine.threads import spans
from queryforest.engine.trees import Floats, Integers
from queryforest.models.folds import ALWAYS_TRAINED, Grouped, assign_folds
from queryforest.models.forest import Forest, ForestSettings, over_trees

_FOLDS = 5
_WALKS = 2**14  # rows times trees at once
_LEFT_OUT = 3  # A bootstrap leaves a row out of about one tree in so many.


def left_out_rows(training: Training, settings: ForestSettings, key: int, tree: int) -> Integers:
    """The rows that a tree was not grown on. Those of weight 0 are always among them."""
    return _left_out(training.row_weights > 0, settings.rules(training), key, tree)


def _left_out(usable: NDArray[np.bool_], rules: Rules, key: int, tree: int) -> Integers:
    bag = np.empty(len(usable), np.int32)
    draw_bag(rules, key, tree, bag)
    used = usable & (bag > 0)
    return np.flatnonzero(~(used if used.any() else usable))  # The grower replaces a bag of no weight with all rows.


def out_of_bag_outputs(
    forest: Forest, training: Training, settings: ForestSettings, key: int, n_jobs: int | None
) -> Floats:
    """As `Forest.predict` for the training rows. A row that is in every bag is NaN."""
    rules, usable = settings.rules(training), training.row_weights > 0
    if isinstance(training, Grouped):
        return _out_of_group(forest, training, rules, key, n_jobs)
    answers = forest.answers()
    sums, counts = np.zeros((len(training), answers.shape[1])), np.zeros((len(training), 1))

    def walk(span: tuple[int, int]) -> list[tuple[Integers, Integers]]:
        """Few rows go down several trees at once, since a call costs more than their walks."""
        left_out = [_left_out(usable, rules, key, tree) for tree in range(*span)]
        wanted = np.bincount(np.concatenate(left_out), minlength=len(training)) > 0
        leaves, places = forest.leaves(training.codes.take(np.flatnonzero(wanted), axis=1), *span), wanted.cumsum() - 1
        return [(rows, own[places[rows]]) for rows, own in zip(left_out, leaves, strict=True)]

    together = max(_WALKS // len(training), 1)
    for rows, leaves in chain.from_iterable(over_trees(walk, spans(len(forest.trees), together), n_jobs)):
        add_lines(answers, leaves, sums, rows)
        counts[rows] += 1
    sums /= np.where(counts > 0, counts, np.nan)
    return sums


def _out_of_group(forest: Forest, training: Grouped, rules: Rules, key: int, n_jobs: int | None) -> Floats:
    outputs = np.full((len(training), max(training.n_classes, 1)), np.nan)
    folds, n_trees = assign_folds(training, [1 / _FOLDS] * _FOLDS, key), -(-len(forest.trees) // _LEFT_OUT)
    for fold in np.unique(folds[folds != ALWAYS_TRAINED]).tolist():
        rows = np.flatnonzero(folds == fold)
        trees = grow_trees(training.without(rows), rules, n_trees, make_key(key, fold), n_jobs)
        outputs[rows] = Forest(trees, forest.voting).predict(training.codes.take(rows, axis=1))
    return outputs


def judged_rows(training: Training, outputs: Floats) -> Integers:
    """The rows that an out-of-bag score counts: those with a prediction and some weight."""
    return np.flatnonzero(~np.isnan(outputs[:, 0]) & (training.row_weights > 0))


def out_of_bag_error(training: Training, outputs: Floats) -> float:
    """The share of wrong classes, or the mean squared error. Each judged row counts once. NaN if there is none."""
    rows = judged_rows(training, outputs)
    said, targets = outputs[rows], training.targets[rows]
    losses = said.argmax(axis=1) != targets if training.n_classes else (said[:, 0] - targets) ** 2
    return float(losses.mean()) if len(rows) else np.nan
