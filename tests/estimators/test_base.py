import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

import queryforest as qf

CLASSIFIERS = [qf.DecisionTreeClassifier, qf.RandomForestClassifier, qf.GradientBoostingClassifier]
REGRESSORS = [qf.DecisionTreeRegressor, qf.RandomForestRegressor, qf.GradientBoostingRegressor]
every = pytest.mark.parametrize("kind", CLASSIFIERS + REGRESSORS)


def raw(kind, n=200):
    """The label is 1 for a red or a large row."""
    random = np.random.default_rng(0)
    size, colour = random.normal(size=n), random.choice(["red", "green", "blue", None], n)
    frame = pd.DataFrame({"same": "x", "size": size, "colour": colour, "noise": random.normal(size=n)})
    frame.loc[::7, "noise"] = np.nan
    labels = (size > 0.5) | (colour == "red")
    frame["colour"] = frame["colour"].where(labels | frame["colour"].notna(), "blue")
    return frame, np.where(labels, "yes", "no") if is_classifier(kind()) else labels * 1.0


def not_applying(kind):
    """The checks that an estimator's defaults do not meet, and why."""
    repeats = [f"check_sample_weight_equivalence_on_{form}_data" for form in ("dense", "sparse")]
    reason = "A bootstrap draws a weighted row as one row, and its repeats one by one."
    return dict.fromkeys(repeats, reason) if "Forest" in kind.__name__ else {}


@every
@pytest.mark.filterwarnings("ignore")
def test_it_passes_the_checks_of_scikit_learn(kind):
    results = check_estimator(kind(), expected_failed_checks=not_applying(kind))
    assert {each["check_name"] for each in results if each["status"] == "xfail"} == set(not_applying(kind))


@pytest.mark.parametrize("kind", CLASSIFIERS[:2] + REGRESSORS[:2])
@pytest.mark.parametrize(("share", "said"), [(0.25, [0, 1]), (0.26, [1, 1])])
def test_a_leaf_needs_its_share_of_the_weight_and_no_more(kind, share, said):
    whole = {"bootstrap": False} if "Forest" in kind.__name__ else {}
    fitted = kind(min_weight_fraction_leaf=share, **whole).fit([[0], [1]], [0, 1], sample_weight=[1, 3])
    assert fitted.predict([[0], [1]]).round().tolist() == said
    with pytest.raises(qf.QueryForestError, match="min_weight_fraction_leaf"):
        kind(min_weight_fraction_leaf=0.6).fit([[0], [1]], [0, 1])


@every
def test_columns_are_found_by_name_after_a_pickle(kind):
    frame, labels = raw(kind)
    fitted = kind(random_state=0).fit(frame, labels)
    moved = frame[frame.columns[::-1]].assign(extra=1)
    assert fitted.score(frame, labels) > 0.85
    assert list(fitted.feature_names_in_) == list(frame)
    assert fitted.feature_importances_[0] == 0
    assert fitted.feature_importances_[1:3].sum() > 0.7
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fitted)).predict(moved), fitted.predict(frame))
    np.testing.assert_array_equal(clone(fitted).fit(frame, labels).predict(frame), fitted.predict(frame))
    with pytest.raises(qf.QueryForestError, match=r'lacks.*"size"'):
        fitted.predict(frame.drop(columns="size"))


@every
def test_a_parallel_search_over_a_pipeline_finds_that_a_stump_is_too_small(kind):
    frame, _ = raw(kind)
    labels = ((frame["size"] > 0.5) ^ (frame["colour"] == "red")).astype(int)
    depth = f"{kind.__name__.lower()}__max_depth"
    pipeline = make_pipeline(FunctionTransformer(), kind(random_state=0))
    search = GridSearchCV(pipeline, {depth: [1, 5]}, cv=2, n_jobs=2, error_score="raise").fit(frame, labels)
    assert search.best_params_ == {depth: 5}


@every
def test_a_table_where_nothing_varies_gives_a_constant_model(kind):
    frame = pd.DataFrame({"a": ["x"] * 40, "b": 1.0, "c": np.nan})
    fitted = kind(random_state=0).fit(frame, [0] * 10 + [1] * 30)
    said = fitted.predict_proba(frame)[:, 1] if kind in CLASSIFIERS else fitted.predict(frame)
    np.testing.assert_allclose(said, 0.75, atol=0.03)


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize("classes", [["YES ", "Yes", "yes"], [3, 7, 20], [False, True]])
def test_distinct_labels_stay_distinct(kind, classes):
    labels = [name for name in classes for _ in range(40)]
    frame = pd.DataFrame({"counter": range(len(labels))})
    fitted = kind(random_state=0).fit(frame, labels)
    assert fitted.classes_.tolist() == classes
    assert fitted.predict(frame[20::40]).tolist() == classes


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize(("weights", "share"), [("balanced", 0.5), ({"a": 9}, 0.75), ({"b": 0}, 1)])
def test_class_weights_shift_the_shares(kind, weights, share):
    fitted = kind(class_weight=weights, random_state=0).fit(np.zeros((400, 1)), ["a"] * 100 + ["b"] * 300)
    np.testing.assert_allclose(fitted.predict_proba([[0]]), [[share, 1 - share]], atol=0.02)


@every
def test_rows_of_no_weight_play_no_part(kind):
    frame, labels = raw(kind)
    weighted = kind(random_state=0).fit(frame, labels, sample_weight=np.arange(200) < 120)
    alone = kind(random_state=0).fit(frame[:120], labels[:120], sample_weight=np.ones(120))
    np.testing.assert_array_equal(weighted.predict(frame), alone.predict(frame))


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ({}, {"y": ["a", None, "b"]}, "row 1 is missing"),
        ({}, {"y": ["a", "b"]}, "3 rows and 2 labels"),
        ({}, {"y": [0.5, 1, 2]}, "regressor"),
        ({}, {"sample_weight": [1, -1, 1]}, "sample_weight"),
        ({}, {"sample_weight": [0, 0, 0]}, "zero"),
        ({"class_weight": {"A": 2}}, {}, "'A', which is not"),
        ({"class_weight": "even"}, {}, "balanced"),
    ],
)
def test_bad_labels_and_weights_are_refused(settings, arguments, message):
    with pytest.raises(qf.QueryForestError, match=message):
        qf.DecisionTreeClassifier(**settings).fit([[1], [2], [3]], **{"y": ["a", "b", "b"]} | arguments)
