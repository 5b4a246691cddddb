import naive
import numpy as np
import pytest

from queryforest.engine.grower import grow_trees
from queryforest.engine.rules import Rules
from queryforest.engine.scoring import LeafCounts, LeafSums, can_sweep
from queryforest.engine.sieve import can_sieve, plan_sieve, sieve_sums
from queryforest.engine.sweep import pair_entries
from queryforest.engine.walk import map_trees, walk_leaves, walk_sums

FORESTS = {
    "shallow": ({}, Rules(max_depth=6, node_columns=2, bag_rows=70)),
    "stumps": ({}, Rules(max_depth=1, node_columns=1)),
    "bare roots": ({}, Rules(min_split=1000)),
    "multiway": ({}, Rules(max_depth=4, node_columns=2, multiway=True)),
    "many levels": ({"n_codes": (9, 9, 256, 200, 3)}, Rules(max_depth=5, node_columns=2)),
    "many children": (
        {"n_codes": (9, 9, 256, 200, 3), "n_rows": 600},
        Rules(max_depth=1, node_columns=2, multiway=True),
    ),
    "deep": ({"n_rows": 600}, Rules(node_columns=2, bag_rows=500)),
    "wide codes": ({"n_codes": (70_000, 900, 7, 5, 3), "dtype": np.uint32}, Rules(max_depth=6, node_columns=2)),
}


@pytest.mark.parametrize("shape", FORESTS)
def test_rows_reach_the_leaves_of_a_naive_walk(shape):
    table, rules = FORESTS[shape]
    training, rng = naive.training_set(0, **table), np.random.default_rng(1)
    trees = grow_trees(training, rules, 7, key=3)
    codes = naive.coded_rows(rng, training.n_codes, 4097, dtype=training.codes.dtype)
    expected = naive.leaves(trees, codes)
    for width, n in enumerate((1, 63, 255, 256, 257, 4096, 4097), start=1):
        entries, block = rng.random((len(trees.nodes), width)), np.ascontiguousarray(codes[:, :n])
        np.testing.assert_array_equal(walk_leaves(map_trees(trees), block), expected[:, :n])
        np.testing.assert_allclose(LeafSums(trees, entries)(block), entries[expected[:, :n]].sum(axis=0), rtol=1e-6)


@pytest.mark.parametrize("shape", [shape for shape in FORESTS if shape != "wide codes"])
def test_a_sieve_gives_the_very_sums_of_a_walk(shape):
    table, rules = FORESTS[shape]
    training, rng = naive.training_set(0, **table), np.random.default_rng(1)
    trees = grow_trees(training, rules, 7, key=3)
    sieve, codes = plan_sieve(trees), naive.coded_rows(rng, training.n_codes, 1500)
    for width, n in enumerate((1, 33, 511, 512, 513, 1500), start=1):
        entries, block = rng.random((len(trees.nodes), width)), np.ascontiguousarray(codes[:, :n])
        sums = sieve_sums(sieve, pair_entries(sieve.leaves, entries), block)[:, :width]
        np.testing.assert_array_equal(sums, walk_sums(map_trees(trees), entries, block))


def test_large_trees_give_the_same_sums_for_many_rows_as_for_few():
    training, rng = naive.training_set(0, n_rows=1200), np.random.default_rng(2)
    trees = grow_trees(training, Rules(node_columns=2, bag_rows=1000), 3, key=4)
    assert can_sieve(trees)
    assert not can_sweep(trees)
    entries, codes = rng.random((len(trees.nodes), 3)), naive.coded_rows(rng, training.n_codes, 2100)
    sums = LeafSums(trees, entries)
    np.testing.assert_allclose(sums(codes), entries[naive.leaves(trees, codes)].sum(axis=0))
    np.testing.assert_array_equal(sums(codes[:, :9]), sums(codes)[:9])


@pytest.mark.parametrize("shape", ["shallow", "deep"])
def test_a_sum_does_not_depend_on_the_place_of_its_row(shape):
    table, rules = FORESTS[shape]
    training, rng = naive.training_set(0, **table), np.random.default_rng(2)
    trees = grow_trees(training, rules, 9, key=4)
    sums = LeafSums(trees, rng.random((len(trees.nodes), 3)))
    codes, order = naive.coded_rows(rng, training.n_codes, 700), rng.permutation(700)[:301]
    np.testing.assert_array_equal(sums(codes[:, order]), sums(codes)[order])


@pytest.mark.parametrize("max_depth", [3, 30])  # swept, and walked
def test_leaf_counts_equal_those_of_a_naive_walk(max_depth):
    training = naive.training_set(0, n_rows=700)
    trees = grow_trees(training, Rules(max_depth=max_depth, node_columns=2), 5, 0)
    expected = np.bincount(naive.leaves(trees, training.codes).ravel(), minlength=len(trees.nodes))
    np.testing.assert_array_equal(LeafCounts(trees)(training.codes), expected)
