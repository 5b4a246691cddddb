from dataclasses import replace

import naive
import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingClassifier

from queryforest.engine.grower import Training
from queryforest.models.boosting import BoostingSettings, boost, fit_boosting
from queryforest.models.losses import link, merit


def numeric(n_classes, n_rows=400, n_columns=6, seed=0):
    rng = np.random.default_rng(seed)
    codes = rng.integers(1, 200, (n_columns, n_rows)).astype(np.uint8)
    signal = codes[0] / 50 - (codes[1] > 90) * (codes[2] / 40) + rng.normal(0, 0.5, n_rows)
    edges = np.quantile(signal, np.linspace(0, 1, n_classes + 1)[1:-1])
    targets = np.digitize(signal, edges).astype(float) if n_classes else signal
    return Training(codes, np.zeros(n_columns, bool), np.full(n_columns, 200, np.int32), targets, n_classes)


@pytest.mark.parametrize("n_rows", [400, 6000])  # The larger subtracts histograms.
def test_regression_equals_scikit_learn(n_rows):
    training = numeric(0, n_rows)
    ours = fit_boosting(
        training, BoostingSettings(rounds=8, max_depth=4, min_leaf=10, l2=0, feature_selection=False), 0, 1
    )
    peer = GradientBoostingRegressor(n_estimators=8, max_depth=4, min_samples_leaf=10)
    expected = peer.fit(training.codes.T, training.targets).predict(training.codes.T)
    np.testing.assert_allclose(ours.predict(training.codes)[:, 0], expected, atol=1e-9)


@pytest.mark.parametrize("feature_selection", [None, True])
def test_stored_histograms_of_drawn_columns_give_the_trees_of_summing_each_node(feature_selection, monkeypatch):
    training, settings = numeric(2, 9000, 20), BoostingSettings(rounds=3, feature_selection=feature_selection)
    stored = fit_boosting(training, settings, 0, 1).predict(training.codes)
    monkeypatch.setattr("queryforest.engine.booster._STORE_BYTES", 0)
    np.testing.assert_allclose(stored, fit_boosting(training, settings, 0, 1).predict(training.codes), atol=1e-9)


def test_two_classes_equal_scikit_learn():
    training = numeric(2, 3000)
    ours = fit_boosting(
        training, BoostingSettings(rounds=5, max_depth=2, min_leaf=20, l2=1, feature_selection=False), 0, 1
    )
    peer = HistGradientBoostingClassifier(max_iter=5, max_depth=2, min_samples_leaf=20, l2_regularization=1)
    expected = peer.fit(training.codes.T, training.targets).predict_proba(training.codes.T)
    np.testing.assert_allclose(ours.predict(training.codes), expected, atol=1e-5)


def test_first_leaves_of_three_classes_are_friedmans():
    training = numeric(3, 300)
    model = fit_boosting(training, BoostingSettings(rounds=1, max_depth=2, shrinkage=1, l2=0), 0, 1)
    for k, trees in enumerate(model.trees):
        residuals = (training.targets == k) - np.mean(training.targets == k)
        for at, _, rows in naive.visits(trees, 0, training.codes, np.arange(300)):
            assert trees.values[at, 0] == pytest.approx(2 / 3 * residuals[rows].sum() / (len(rows) * 2 / 9))


@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_prediction_with_gaps_equals_training_scores_and_a_naive_walk(n_classes):
    training = naive.training_set(n_classes, n_rows=2500, gaps=0.2)
    settings = BoostingSettings(rounds=3, max_depth=4, subsample=0.7)
    *_, (_, scores) = boost(training, settings, 5, 1)
    model = fit_boosting(training, settings, 5, 1)
    walked = np.repeat(model.start[:, None], len(training), axis=1)
    for k, trees in enumerate(model.trees):
        assert len(trees.surrogates)
        for tree in range(len(trees)):
            for at, _, rows in naive.visits(trees, tree, training.codes, np.arange(2500)):
                walked[k, rows] += trees.values[at, 0] * (trees.nodes[at]["column"] < 0)
    np.testing.assert_allclose(scores, walked)
    np.testing.assert_allclose(model.predict(training.codes), link(walked, n_classes).T)


def test_a_mirrored_column_stands_in_for_a_missing_one():
    training = numeric(0, 3000)
    training.codes[5] = 200 - training.codes[0]
    without_first = training.codes * (np.arange(6) > 0)[:, None].astype(np.uint8)
    errors = []
    for surrogates in (5, 0):
        model = fit_boosting(training, BoostingSettings(rounds=30, max_depth=3, surrogates=surrogates), 0, 1)
        errors.append(np.abs(model.predict(without_first) - model.predict(training.codes)).mean())
    assert errors[0] < 0.02 < 0.3 < errors[1]


@pytest.mark.parametrize("n_classes", [2, 5])
def test_threads_do_not_change_the_model(n_classes):
    training = numeric(n_classes, 8000, 40)
    training.codes[np.random.default_rng(0).random(training.codes.shape) < 0.05] = 0
    one, *more = (fit_boosting(training, BoostingSettings(rounds=2), 0, n).predict(training.codes) for n in (1, 2, 3))
    assert all(np.array_equal(one, other) for other in more)


def test_feature_selection_turns_away_from_noise():
    training = numeric(2, 300, 200)

    def share_on_noise(feature_selection):
        settings = BoostingSettings(max_depth=3, feature_selection=feature_selection, surrogates=0)
        columns = fit_boosting(training, settings, 0, 1).trees[0].nodes["column"]
        return np.mean(columns[columns >= 0] > 2)

    assert share_on_noise(True) < share_on_noise(False) - 0.1


def test_by_default_a_leaf_steps_as_if_it_held_ten_more_rows_whatever_the_weights():
    training = replace(numeric(0, 300), weights=np.full(300, 1e-3))
    trees = fit_boosting(training, BoostingSettings(rounds=1, max_depth=2, shrinkage=1), 0, 1).trees[0]
    residuals = training.targets - training.targets.mean()
    for at, _, rows in naive.visits(trees, 0, training.codes, np.arange(300)):
        assert trees.values[at, 0] == pytest.approx(residuals[rows].sum() / (len(rows) + 10))


def test_by_default_nodes_draw_their_columns_and_the_seed_plays_no_part():
    training = numeric(2, 1500, 20)
    first, second = (fit_boosting(training, BoostingSettings(rounds=5), key, 1) for key in (1, 2))
    whole = fit_boosting(training, BoostingSettings(rounds=5, feature_selection=False), 1, 1)
    np.testing.assert_array_equal(first.predict(training.codes), second.predict(training.codes))
    assert not np.allclose(first.predict(training.codes), whole.predict(training.codes))


def test_a_column_of_many_levels_must_beat_its_luck():
    rng = np.random.default_rng(0)
    codes = naive.coded_rows(rng, (3, 61), 400, gaps=0)

    def first_column(targets, **settings):
        training = Training(codes, np.array([False, True]), np.array([3, 61], np.int32), targets, 0)
        return fit_boosting(training, BoostingSettings(rounds=1, **settings), 0, 1).trees[0].nodes["column"][0]

    weak = 0.45 * codes[0] + rng.normal(size=400)
    assert (first_column(weak, level_cost=0), first_column(weak), first_column(weak + codes[1] % 2)) == (1, 0, 1)


def test_early_stopping_ends_on_noise_and_runs_on_with_a_signal():
    training = numeric(2, 1000)
    noise = replace(training, targets=np.random.default_rng(0).permutation(training.targets))
    on_noise, on_signal = (
        len(fit_boosting(each, BoostingSettings(rounds=300, patience=5), 0, 1).trees[0]) for each in (noise, training)
    )
    assert on_noise < 15 < on_signal < 300


def test_merit_is_the_mean_auc():
    training = replace(numeric(2, 4), targets=np.array([0.0, 0, 1, 1]))
    second = np.array([0.1, 0.4, 0.4, 0.8])  # Of four pairs, three are in order and one ties.
    assert merit(training, np.column_stack([1 - second, second])) == 3.5 / 4
