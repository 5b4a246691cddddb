"""Forests, and each figure drawn from one beside its twin from the whole trees x rows matrix."""

import pickle
from dataclasses import replace

import naive
import numpy as np
import pytest

import queryforest as qf
from queryforest.engine.randomness import generator, make_key
from queryforest.models import fitted, proximity
from queryforest.models.forest import Forest, ForestSettings, grow_forest, votes
from queryforest.models.importance import permutation_importance
from queryforest.models.out_of_bag import left_out_rows, out_of_bag_error, out_of_bag_outputs

KEY = 7
FORMS = [
    ForestSettings(12),
    ForestSettings(12, criterion="gain_ratio", nominal_split="multiway", min_leaf=3, columns_per="tree", voting="hard"),
    ForestSettings(12, max_depth=3, bag_rows=70, bootstrap=False),
]


@pytest.fixture(params=[(n_classes, form) for n_classes in (0, 2, 3, 10) for form in FORMS])
def grown(request):
    n_classes, settings = request.param
    training = replace(naive.training_set(n_classes), weights=np.random.default_rng(0).integers(0, 4, 120) / 2)
    return grow_forest(training, settings, KEY, 2), training, settings


def answers(forest, codes):
    """As (trees, rows, outputs)."""
    values = naive.leaf_values(forest.trees, codes)
    return one_vote(values) if forest.voting == "hard" else values


def one_vote(values):
    top = np.isclose(values, values.max(axis=-1, keepdims=True))
    return top / top.sum(axis=-1, keepdims=True)


def proximities(forest, codes, reference):
    rows, others = naive.leaves(forest.trees, codes), naive.leaves(forest.trees, reference)
    return (rows[:, :, None] == others[:, None, :]).mean(axis=0)


def test_a_forest_predicts_the_mean_of_its_trees_answers(grown):
    forest, training, _ = grown
    np.testing.assert_allclose(forest.predict(training.codes), answers(forest, training.codes).mean(axis=0), atol=1e-5)


def test_a_model_asks_its_predictor_for_a_bounded_number_of_outputs(monkeypatch):
    rows = np.random.default_rng(0).normal(size=(95, 3))
    model, asked, predict = qf.RandomForestClassifier(n_estimators=5).fit(rows, np.arange(95) % 10), [], Forest.predict
    whole = model.predict_proba(rows)
    monkeypatch.setattr(fitted, "_MOST_OUTPUTS", 400)
    monkeypatch.setattr(Forest, "predict", lambda self, codes: asked.append(codes.shape[1]) or predict(self, codes))
    np.testing.assert_array_equal(model.predict_proba(rows), whole)
    assert asked == [40, 40, 15]


def test_classes_that_tie_in_a_leaf_share_its_vote():
    assert votes(np.array([[0.4, 0.4, 0.2], [0.3, 0.1, 0.6]])).tolist() == [[0.5, 0.5, 0], [0, 0, 1]]


def test_columns_drawn_once_a_tree_are_all_that_it_uses():
    trees = grow_forest(naive.training_set(2), ForestSettings(20, columns_per="tree"), KEY, 1).trees
    used = [set(columns) - {-1} for columns in np.split(trees.nodes["column"], trees.roots[1:-1])]
    assert max(map(len, used)) == 2
    assert set.union(*used) == set(range(5))


def test_a_pickle_does_not_grow_with_use(grown):
    forest, training, _ = grown
    size, expected = len(pickle.dumps(forest)), forest.predict(training.codes)
    assert len(pickle.dumps(forest)) == size
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(forest)).predict(training.codes), expected)


def test_the_rows_not_left_out_are_those_that_the_leaves_counted(grown):
    forest, training, settings = grown
    for tree, leaves in enumerate(naive.leaves(forest.trees, training.codes)):
        nodes, counts = np.unique(np.delete(leaves, left_out_rows(training, settings, KEY, tree)), return_counts=True)
        np.testing.assert_array_equal(forest.trees.nodes["rows"][nodes], counts)


def test_the_only_row_with_weight_is_never_left_out():
    training = naive.training_set(2).without(np.arange(1, 120))
    assert all(left_out_rows(training, FORMS[0], KEY, tree).tolist() == list(range(1, 120)) for tree in range(12))


def test_out_of_bag_outputs_come_from_the_trees_that_left_the_row_out(grown):
    forest, training, settings = grown
    seen = np.ones((12, 120, max(training.n_classes, 1)), bool)
    for tree in range(12):
        seen[tree, left_out_rows(training, settings, KEY, tree)] = False
    expected = np.ma.array(answers(forest, training.codes), mask=seen).mean(axis=0).filled(np.nan)
    np.testing.assert_allclose(out_of_bag_outputs(forest, training, settings, KEY, 2), expected)


def test_out_of_bag_error_skips_rows_without_a_prediction_or_weight():
    training = replace(naive.training_set(0, 4), targets=np.arange(4.0), weights=np.array([1, 5, 0, 1.0]))
    assert out_of_bag_error(training, np.array([[1], [4], [100], [np.nan]])) == 5


def test_permutation_importance_is_the_mean_rise_of_each_trees_error(grown):
    forest, training, settings = grown
    trees, expected = forest.trees, np.zeros(5)

    def error(tree, held):
        values = trees.entries[naive.leaves(trees, held.codes)[tree]]
        truth = naive.outputs(held)
        losses = 1 - one_vote(values) * truth @ np.ones(held.n_classes) if held.n_classes else (values - truth) ** 2
        return np.average(losses.ravel(), weights=held.weights)

    for tree in range(12):
        rows = np.intersect1d(left_out_rows(training, settings, KEY, tree), np.flatnonzero(training.weights))
        held, rng = training.take(rows), generator(make_key(KEY, "shuffle", tree))
        for column in sorted(set(trees.nodes["column"][trees.roots[tree] : trees.roots[tree + 1]]) - {-1}):
            codes = held.codes.copy()
            codes[column] = codes[column, rng.permutation(len(rows))]
            expected[column] += (error(tree, replace(held, codes=codes)) - error(tree, held)) / 12
    np.testing.assert_allclose(permutation_importance(forest, training, settings, KEY, 2), expected, atol=1e-9)


@pytest.mark.parametrize("small_blocks", [False, True])
def test_nearest_rows_are_the_top_of_the_proximity_matrix(grown, small_blocks, monkeypatch):
    if small_blocks:
        monkeypatch.setattr(proximity, "_MOST_LEAVES", 12 * 17)
        monkeypatch.setattr(proximity, "_MOST_PAIRS", 10)
        monkeypatch.setattr(proximity, "_ROWS_PER_TASK", 5)
    forest, training, _ = grown
    new = naive.training_set(0, 40, seed=1).codes
    matrix = proximities(forest, new, training.codes)
    order = np.argsort(-matrix, axis=1, kind="stable")[:, :30]
    expected = np.take_along_axis(matrix, order, axis=1)
    shares, rows = proximity.nearest_rows(forest, training.codes, new, 30, 2)
    np.testing.assert_allclose(shares, expected)
    np.testing.assert_array_equal(rows, np.where(expected > 0, order, -1))


def test_density_is_the_mean_proximity(grown):
    forest, training, _ = grown
    new = naive.training_set(0, 40, seed=1).codes
    expected = proximities(forest, new, training.codes).mean(axis=1)
    np.testing.assert_allclose(proximity.density(forest, training.codes, new, 2), expected, rtol=1e-5)


def breimans_outliers(forest, training):
    classes, scores = training.targets * bool(training.n_classes), np.empty(len(training))
    for rows in (classes == each for each in set(classes)):
        raw = len(training) / (proximities(forest, training.codes[:, rows], training.codes[:, rows]) ** 2).sum(axis=1)
        scores[rows] = (raw - np.median(raw)) / np.abs(raw - np.median(raw)).mean()
    return scores


def test_outlier_scores_are_breimans(grown):
    forest, training, _ = grown
    expected = breimans_outliers(forest, training)
    np.testing.assert_allclose(proximity.outlier_scores(forest, training, 2), expected, atol=1e-9)


def test_outlier_scores_from_groups_of_trees_are_close_to_the_exact_ones(monkeypatch):
    monkeypatch.setattr(proximity, "_EXACT_WORK", 0)
    training = naive.training_set(2, 300)
    forest = grow_forest(training, ForestSettings(100), KEY, 2)
    assert np.corrcoef(proximity.outlier_scores(forest, training, 2), breimans_outliers(forest, training))[0, 1] > 0.98
