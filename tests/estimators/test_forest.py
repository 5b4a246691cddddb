import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble
from sklearn.exceptions import NotFittedError
from sklearn.metrics import r2_score

from queryforest.errors import QueryForestError, QueryForestWarning
from queryforest.estimators.random_forest import RandomForestClassifier, RandomForestRegressor


@pytest.fixture(scope="module")
def days():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "lake": "north",
            "wind": rng.normal(size=400),
            "sky": rng.choice(["sun", "rain"], 400),
            "noise": rng.random(400),
        }
    )
    return frame, np.where((frame["wind"] > 0) & (frame["sky"] == "sun"), "sail", "stay")


@pytest.mark.parametrize(
    "form",
    [
        {},
        {"feature_sampling": "tree", "max_features": 2, "voting": "hard", "nominal_split": "multiway"},
        {"bootstrap": False, "max_samples": 0.6, "criterion": "entropy", "max_bins": None},
    ],
)
def test_each_form_learns_a_rule_and_finds_its_columns(days, form):
    frame, labels = days
    forest = RandomForestClassifier(oob_score=True, random_state=0, **form).fit(frame, labels)
    assert forest.oob_score_ == np.mean(forest.classes_[forest.oob_decision_function_.argmax(axis=1)] == labels) > 0.8
    assert forest.oob_error_ == pytest.approx(1 - forest.oob_score_)
    assert forest.feature_importances_.sum() == pytest.approx(1)
    assert forest.feature_importances_[0] == 0
    lake, wind, sky, noise = forest.permutation_importances()
    assert min(wind, sky) > 0.08
    assert lake == 0
    assert abs(noise) < 0.02


def test_out_of_bag_accuracy_on_random_labels_is_chance(days):
    frame, labels = days[0], np.random.default_rng(1).integers(0, 2, 400)
    forest = RandomForestClassifier(oob_score=True, random_state=0).fit(frame, labels)
    assert forest.score(frame, labels) > 0.95
    assert 0.4 < forest.oob_score_ < 0.6


@pytest.mark.parametrize(
    ("ours", "settings"),
    [
        (RandomForestClassifier, {"min_impurity_decrease": 0.01}),
        (RandomForestClassifier, {"min_impurity_decrease": 0.02, "criterion": "entropy"}),
        (RandomForestRegressor, {"min_samples_leaf": 0.1}),
        (RandomForestRegressor, {"min_weight_fraction_leaf": 0.1}),
        (RandomForestRegressor, {"min_samples_split": 80, "max_depth": 3}),
    ],
)
def test_without_sampling_the_forest_is_scikit_learns(ours, settings):
    rng = np.random.default_rng(0)
    numbers, weights = rng.normal(size=(200, 3)).astype(np.float32), rng.uniform(1, 3, 200)
    target = (numbers @ [1, 0.7, 0.4] + rng.normal(size=200) > 0).astype(int)
    mine, theirs = (
        kind(2, bootstrap=False, max_features=None, random_state=0, **settings).fit(numbers, target, weights)
        for kind in (ours, getattr(ensemble, ours.__name__))
    )
    np.testing.assert_allclose(mine.predict(numbers), theirs.predict(numbers), atol=1e-5)
    np.testing.assert_allclose(mine.feature_importances_, theirs.feature_importances_, atol=1e-6)


def test_rows_in_every_bag_are_nan_with_a_warning(days):
    frame, _ = days
    with pytest.warns(QueryForestWarning, match="300 of 400 rows were in every tree's sample"):
        forest = RandomForestRegressor(1, bootstrap=False, max_samples=300, oob_score=True).fit(frame, frame["wind"])
    known = ~np.isnan(forest.oob_prediction_)
    assert known.sum() == 100
    assert forest.oob_score_ == pytest.approx(r2_score(frame["wind"][known], forest.predict(frame[known])))


def test_a_scoring_function_gets_the_users_labels_and_a_refit_drops_its_score(days):
    forest = RandomForestClassifier(oob_score=lambda truth, said: {*truth, *said}, random_state=0).fit(*days)
    assert forest.oob_score_ == {"sail", "stay"}
    assert not hasattr(forest.set_params(oob_score=False).fit(*days), "oob_score_")


def test_positions_are_those_given_to_fit_when_rows_have_no_weight(days):
    frame, _ = days
    weights = np.arange(400) % 2
    forest = RandomForestRegressor(oob_score=True, random_state=0).fit(frame, frame["wind"], weights)
    shares, rows = forest.nearest_rows(frame[1::2], 1)
    np.testing.assert_array_equal(rows[:, 0], np.arange(1, 400, 2))
    assert (shares == 1).all()
    np.testing.assert_array_equal(np.isnan(forest.oob_prediction_), weights == 0)
    np.testing.assert_array_equal(np.isnan(forest.outlier_scores()), weights == 0)


def test_a_wrong_label_is_the_top_outlier_and_lies_where_density_is_low(days):
    frame, labels = days[0], days[1].copy()
    wrong = (frame["wind"] + 1).abs().where(frame["sky"] == "rain").idxmin()
    labels[wrong] = "sail"
    forest = RandomForestClassifier(random_state=0).fit(frame, labels)
    assert forest.outlier_scores().argmax() == wrong
    assert forest.density(frame)[wrong] < np.median(forest.density(frame))


def test_threads_change_no_result(days):
    one, two = (RandomForestClassifier(30, oob_score=True, random_state=0, n_jobs=n).fit(*days) for n in (1, 2))
    np.testing.assert_array_equal(one.oob_decision_function_, two.oob_decision_function_)
    np.testing.assert_array_equal(one.permutation_importances(), two.permutation_importances())
    np.testing.assert_array_equal(one.outlier_scores(), two.outlier_scores())


def test_a_forest_of_one_class_has_no_importance_and_no_outliers(days):
    forest = RandomForestClassifier(5, random_state=0).fit(days[0], ["stay"] * 400)
    assert not forest.feature_importances_.any()
    assert not forest.permutation_importances().any()
    assert not forest.outlier_scores().any()


@pytest.mark.parametrize(
    "bad",
    [
        {"n_estimators": 0},
        {"criterion": "squared_error"},
        {"max_features": "auto"},
        {"max_features": 1.5},
        {"max_samples": 401},
        {"min_samples_split": 1},
        {"bootstrap": "no"},
        {"feature_sampling": "level"},
        {"voting": "majority"},
        {"oob_score": True, "bootstrap": False},
    ],
)
def test_a_bad_parameter_is_named(days, bad):
    with pytest.raises(QueryForestError, match=next(iter(bad))):
        RandomForestClassifier(**bad).fit(*days)


def test_figures_need_a_fitted_forest(days):
    forest = RandomForestClassifier()
    for call in (forest.outlier_scores, forest.permutation_importances, lambda: forest.density(days[0])):
        with pytest.raises(NotFittedError):
            call()
