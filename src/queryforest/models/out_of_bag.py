"""Predictions for training rows by the trees that never saw them.

Bags are not stored: they are drawn again from the `settings` and the `key` that the forest was grown with.
"""

import numpy as np

from queryforest.engine.grower import Training, draw_bag
from queryforest.engine.lines import add_lines
from queryforest.engine.trees import Floats, Integers
from queryforest.models.forest import Forest, ForestSettings, over_trees


def left_out_rows(training: Training, settings: ForestSettings, key: int, tree: int) -> Integers:
    """The rows that a tree was not grown on. Those of weight 0 are always among them."""
    bag, usable = np.empty(len(training), np.int32), training.row_weights > 0
    draw_bag(settings.rules(training), key, tree, bag)
    used = usable & (bag > 0)
    return np.flatnonzero(~(used if used.any() else usable))  # The grower replaces a bag of no weight with all rows.


def out_of_bag_outputs(
    forest: Forest, training: Training, settings: ForestSettings, key: int, n_jobs: int | None
) -> Floats:
    """As `Forest.predict` for the training rows. A row that is in every bag is NaN."""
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


def judged_rows(training: Training, outputs: Floats) -> Integers:
    """The rows that an out-of-bag score counts: those with a prediction and some weight."""
    return np.flatnonzero(~np.isnan(outputs[:, 0]) & (training.row_weights > 0))


def out_of_bag_error(training: Training, outputs: Floats) -> float:
    """The share of wrong classes, or the mean squared error. Each judged row counts once. NaN if there is none."""
    rows = judged_rows(training, outputs)
    said, targets = outputs[rows], training.targets[rows]
    losses = said.argmax(axis=1) != targets if training.n_classes else (said[:, 0] - targets) ** 2
    return float(losses.mean()) if len(rows) else np.nan
