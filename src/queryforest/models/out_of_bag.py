"""Predictions for training rows by the trees that never saw them.

Bags are not stored: they are drawn again from the `settings` and the `key` that the forest was grown with.
A bag takes no heed of groups, so grouped rows are predicted by trees that are grown anew without their group.
"""

import numpy as np

from queryforest.engine.grower import Training, draw_bag, grow_trees
from queryforest.engine.lines import add_lines
from queryforest.engine.randomness import make_key
from queryforest.engine.rules import Rules
from queryforest.engine.trees import Floats, Integers
from queryforest.models.folds import ALWAYS_TRAINED, Grouped, assign_folds
from queryforest.models.forest import Forest, ForestSettings, over_trees

_FOLDS = 5
_LEFT_OUT = 3  # A bootstrap leaves a row out of about one tree in so many.


def left_out_rows(training: Training, settings: ForestSettings, key: int, tree: int) -> Integers:
    """The rows that a tree was not grown on. Those of weight 0 are always among them."""
    bag, usable = np.empty(len(training), np.int32), training.row_weights > 0
    draw_bag(settings.rules(training), key, tree, bag)
    used = usable & (bag > 0)
    return np.flatnonzero(~(used if used.any() else usable))  # The grower replaces a bag of no weight with all rows.


def out_of_bag_outputs(
    forest: Forest,
    training: Training,
    settings: ForestSettings,
    key: int,
    n_jobs: int | None,
    random_cuts: bool = False,
) -> Floats:
    """As `Forest.predict` for the training rows. A row that is in every bag is NaN."""
    if isinstance(training, Grouped):
        rules = settings.rules(training)._replace(random_cuts=random_cuts)
        return _out_of_group(forest, training, rules, key, n_jobs)
    answers = forest.answers()
    sums, counts = np.zeros((len(training), answers.shape[1])), np.zeros((len(training), 1))

    def walk(tree: int) -> tuple[Integers, Integers]:
        rows = left_out_rows(training, settings, key, tree)
        return rows, forest.leaves(training.codes.take(rows, axis=1), tree, tree + 1)[0]

    for rows, leaves in over_trees(walk, range(len(forest.trees)), n_jobs):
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
