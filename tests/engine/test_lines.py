"""Forests of many classes, whose leaves list only the classes that they hold."""

import tracemalloc
from dataclasses import replace

import naive
import numpy as np
import pytest

from queryforest.engine.grower import Training, draw_bag, grow_trees
from queryforest.engine.rules import ENTROPY, Rules
from queryforest.engine.scoring import LeafSums
from queryforest.models.forest import ForestSettings, grow_forest
from queryforest.models.out_of_bag import out_of_bag_outputs


@pytest.mark.parametrize("n_classes", [12, 70])  # swept, and walked
@pytest.mark.parametrize(
    "rules",
    [
        Rules(max_depth=3, bag_rows=150, replace=True),
        Rules(ENTROPY, multiway=True, node_columns=2),
        Rules(min_split=999),
    ],
    ids=["shallow", "full", "bare roots"],
)
def test_a_row_gets_the_class_shares_of_the_training_rows_in_its_leaves(n_classes, rules):
    weights = np.random.default_rng(0).integers(1, 4, 200) / 2
    training = replace(naive.training_set(n_classes, n_rows=200), weights=weights)
    trees, indicators, bag = grow_trees(training, rules, 9, 5, 2), naive.outputs(training), np.empty(200, np.int32)
    shares = np.zeros((len(trees.nodes), n_classes))
    for tree, leaves in enumerate(naive.leaves(trees, training.codes)):
        draw_bag(rules, 5, tree, bag)
        for leaf in np.unique(leaves):
            shares[leaf] = np.average(indicators, axis=0, weights=bag * weights * (leaves == leaf))
    np.testing.assert_allclose(trees.entries[np.arange(len(shares))], shares)
    assert len(trees.shares) == np.count_nonzero(shares)
    codes = naive.coded_rows(np.random.default_rng(1), training.n_codes, 301)
    reached = shares[naive.leaves(trees, codes)]
    np.testing.assert_allclose(LeafSums(trees, trees.entries)(codes), reached.sum(axis=0))
    np.testing.assert_allclose(LeafSums(trees, trees.mapped(np.square))(codes), (reached**2).sum(axis=0))


def test_a_forest_s_memory_does_not_grow_with_nodes_times_classes():
    def use(n_rows, n_classes):
        codes = naive.coded_rows(np.random.default_rng(0), [256] * 4, n_rows)
        targets, settings = np.arange(n_rows, dtype=float) % n_classes, ForestSettings(40)
        training = Training(codes, np.zeros(4, bool), np.full(4, 256, np.int32), targets, n_classes)
        forest = grow_forest(training, settings, 0, 1)
        forest.predict(codes), out_of_bag_outputs(forest, training, settings, 0, 1)
        return len(forest.trees.nodes) * n_classes * 8

    use(80, 40)  # Loading the kernels takes memory too.
    tracemalloc.start()
    try:
        with_zeros = use(600, 500)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < with_zeros / 8
