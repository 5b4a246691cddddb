import naive
import numpy as np
import pytest

from queryforest.engine.grower import Training, draw_bag, grow_trees
from queryforest.engine.rules import Rules
from queryforest.engine.walk import map_trees, walk_leaves


def bag_of(rules, key, tree, n_rows):
    bag = np.empty(n_rows, np.int32)
    draw_bag(rules, key, tree, bag)
    return bag


def two_classes(columns, targets, nominal=False):
    codes = np.array(columns, np.uint8)
    return Training(
        codes, np.full(len(codes), nominal), np.full(len(codes), 256, np.int32), np.array(targets, float), 2
    )


def leaf_classes(training, codes):
    trees = grow_trees(training, Rules(), 1, key=0)
    return trees.values[walk_leaves(map_trees(trees), np.array([codes], np.uint8))[0]].argmax(axis=1).tolist()


@pytest.mark.parametrize("n_classes", [0, 2, 4, 8])
@pytest.mark.parametrize("gaps", [0, 0.25])
@pytest.mark.parametrize("bag", [{}, {"bag_rows": 50}, {"bag_rows": 80, "replace": True}], ids=str)
def test_every_node_has_the_best_split_and_the_mean_of_its_rows(n_classes, gaps, bag):
    training, rules = naive.training_set(n_classes, n_rows=80, gaps=gaps), Rules(max_depth=3, **bag)
    trees, values = grow_trees(training, rules, 2, key=5), naive.outputs(training)
    sample = np.repeat(np.arange(80), bag_of(rules, 5, 1, 80))
    for at, depth, rows in naive.visits(trees, 1, training.codes, sample):
        np.testing.assert_allclose(trees.values[at], values[rows].mean(axis=0), rtol=1e-12, atol=1e-12)
        if trees.is_leaf[at]:
            assert depth == 3 or naive.best_gain(training, rows) < 1e-9
            continue
        column = training.codes[trees.nodes[at]["column"]]
        known = rows[column[rows] > 0]
        side = naive.sides(trees, at, column[known])
        assert depth < 3
        assert naive.gain(values[known], side == 0) == pytest.approx(naive.best_gain(training, rows))
        assert 2 * np.sum(side == trees.nodes[at]["larger"]) >= len(known)


def test_the_cut_lies_in_the_middle_of_the_gap():
    training = two_classes([[5, 10, 201, 210]], [0, 0, 1, 1])
    assert leaf_classes(training, [1, 105, 106, 255]) == [0, 0, 1, 1]


@pytest.mark.parametrize(("targets", "larger"), [([0, 0, 0, 1], 0), ([0, 1, 1, 1], 1)])
def test_gaps_and_unseen_levels_follow_the_larger_child(targets, larger):
    assert leaf_classes(two_classes([[1, 2, 3, 4]], targets), [0]) == [larger]
    assert leaf_classes(two_classes([[1, 2, 3, 4]], targets, nominal=True), [0, 9]) == [larger, larger]


def test_columns_that_are_constant_in_a_node_do_not_count_as_drawn():
    first, second = [1, 1, 1, 1, 2, 2], [1, 1, 2, 2, 1, 1]
    training = two_classes([first] * 20 + [[3] * 6] * 20 + [second], [0, 0, 1, 1, 1, 1])
    trees = grow_trees(training, Rules(node_columns=1), 30, key=1)
    assert (trees.values[trees.is_leaf].max(axis=1) == 1).all()


@pytest.mark.parametrize(("replace", "left_out"), [(False, 0.4), (True, (1 - 1 / 20) ** 12)])
def test_bags_have_the_size_asked_for_and_favour_no_row(replace, left_out):
    bags = np.array([bag_of(Rules(bag_rows=12, replace=replace), 9, tree, 20) for tree in range(3000)])
    assert (bags.sum(axis=1) == 12).all()
    assert (bags.max() > 1) == replace
    np.testing.assert_allclose((bags == 0).mean(axis=0), left_out, atol=0.04)


def test_trees_depend_on_the_key_and_not_on_the_threads():
    training, rules = naive.training_set(3), Rules(node_columns=2, bag_rows=70)

    def predictions(key, n_jobs):
        trees = grow_trees(training, rules, 13, key, n_jobs)
        return trees.values[walk_leaves(map_trees(trees), training.codes)]

    np.testing.assert_array_equal(predictions(1, 1), predictions(1, 3))
    assert not np.array_equal(predictions(1, 1), predictions(2, 1))
