import numpy as np
import pytest

import queryforest as qf


def test_one_stump_takes_the_given_share_of_each_side_s_mean_residual():
    settings = {"n_estimators": 1, "learning_rate": 0.5, "min_samples_leaf": 1, "l2_regularization": 0, "subsample": 1}
    fitted = qf.GradientBoostingRegressor(max_depth=None, **settings).fit([[0], [0], [1], [1]], [1, 3, 9, 11])
    np.testing.assert_allclose(fitted.predict([[0], [1]]), [4, 8])


def test_too_few_rows_for_any_split_give_a_warning():
    rows = np.arange(40.0)[:, None]
    assert np.ptp(qf.GradientBoostingRegressor().fit(rows, rows[:, 0]).predict(rows)) > 15
    with pytest.warns(qf.QueryForestWarning, match="39 rows, too few for two leaves of min_samples_leaf=20"):
        assert np.ptp(qf.GradientBoostingRegressor().fit(rows[1:], rows[1:, 0]).predict(rows)) == 0


def test_it_stops_early_only_if_asked():
    random = np.random.default_rng(0)
    noise = random.normal(size=(300, 3)), random.integers(2, size=300)
    assert qf.GradientBoostingClassifier(n_estimators=60, random_state=0).fit(*noise).n_estimators_ == 60
    stopping = qf.GradientBoostingClassifier(n_estimators=60, n_iter_no_change=3, random_state=0)
    assert stopping.fit(*noise).n_estimators_ < 30


@pytest.mark.parametrize("settings", [{}, {"n_iter_no_change": 2, "validation_fraction": 0.001}], ids=str)
def test_the_tolerance_plays_no_part_where_no_row_is_held_out(settings):
    rows = np.arange(100.0)[:, None]
    assert qf.GradientBoostingRegressor(n_estimators=30, tol=0.1, **settings).fit(rows, rows[:, 0]).n_estimators_ == 30


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_estimators", 0),
        ("learning_rate", 0),
        ("max_depth", 2.5),
        ("min_samples_leaf", 0),
        ("l2_regularization", -1),
        ("subsample", 1.5),
        ("max_surrogates", 6),
        ("feature_selection", "yes"),
        ("n_iter_no_change", 0),
        ("validation_fraction", 1),
        ("tol", np.nan),
        ("max_bins", 256),
        ("n_jobs", 0),
    ],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(qf.QueryForestError, match=name):
        qf.GradientBoostingClassifier(**{name: value}).fit([[0], [1]], [0, 1])
