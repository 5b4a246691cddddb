from importlib import import_module
from importlib.util import find_spec

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import expit, softmax
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

import queryforest as qf

RNG = np.random.default_rng(0)
NUMBERS = RNG.normal(size=(120, 3))
FRAME = pd.DataFrame({"x": NUMBERS[:, 0], "y": NUMBERS[:, 1], "colour": RNG.choice(["red", "green", "blue"], 120)})
SIGNAL = NUMBERS[:, 0] + RNG.normal(0, 0.5, 120)
LABELS = np.where(SIGNAL > 0, "yes", "no")


def pipeline(last):
    return make_pipeline(make_column_transformer((OneHotEncoder(), ["colour"]), remainder=StandardScaler()), last)


def taught(table, model, labels=LABELS, n=40, **options):
    learner = qf.ActiveLearner(table, model=model, random_state=0, **options)
    learner.teach(range(n), labels[:n])
    return learner


@pytest.mark.parametrize(("table", "model"), [(NUMBERS, LogisticRegression()), (FRAME, pipeline(LogisticRegression()))])
@pytest.mark.parametrize("strategy", ["uncertainty", "margin", "entropy"])
def test_predictions_and_scores_are_those_of_the_estimator_fitted_by_hand(table, model, strategy):
    learner = taught(table, model, strategy=strategy)
    expected = clone(model).fit(table[:40], LABELS[:40]).predict_proba(table)
    np.testing.assert_allclose(learner.predict_proba(), expected)
    assert learner.query(10).rows.tolist() == (40 + np.argsort(expected[40:].max(axis=1))[:10]).tolist()
    assert not hasattr(model, "classes_")


def test_the_estimator_sees_neither_ids_nor_ignored_columns_and_new_rows_in_any_order():
    table = FRAME.assign(key=[f"k{row}" for row in range(120)], note="text")
    learner = qf.ActiveLearner(table, model=pipeline(LogisticRegression()), id_column="key", ignore=["note"])
    learner.teach(rows=range(40), labels=LABELS[:40])
    expected = pipeline(LogisticRegression()).fit(FRAME[:40], LABELS[:40]).predict(FRAME)
    assert learner.predict(FRAME[["colour", "y", "x"]].assign(extra=1)).tolist() == expected.tolist()


def test_a_pipeline_reads_the_columns_of_a_file(tmp_path):
    FRAME.to_csv(tmp_path / "rows.csv", index=False)
    expected = pipeline(LogisticRegression()).fit(FRAME[:40], LABELS[:40]).predict_proba(FRAME)
    np.testing.assert_allclose(taught(tmp_path / "rows.csv", pipeline(LogisticRegression())).predict_proba(), expected)


def test_columns_follow_the_given_classes_and_one_without_labels_gets_zero():
    model = LogisticRegression(class_weight={"yes": 5, "no": 1})
    no, yes = clone(model).fit(NUMBERS[:40], LABELS[:40]).predict_proba(NUMBERS).T
    shares = taught(NUMBERS, model, classes=["yes", "maybe", "no"]).predict_proba()
    np.testing.assert_allclose(shares, np.column_stack([yes, 0 * yes, no]))


@pytest.mark.parametrize("names", [(False, True), (3, 20), (0.0, 1.0), (0.5, 1.5), (3, "other"), (1, 2.5)], ids=str)
def test_classes_of_any_type_come_back_as_given(names):
    learner = taught(NUMBERS, LogisticRegression(), [names[int(value > 0)] for value in SIGNAL])
    expected = LogisticRegression().fit(NUMBERS[:40], SIGNAL[:40] > 0).predict(NUMBERS)
    assert learner.predict().tolist() == [names[int(value)] for value in expected]


def test_one_class_alone_is_predicted_for_every_row():
    assert set(taught(NUMBERS, LogisticRegression(), ["yes"] * 3, n=3, classes=["no", "yes"]).predict()) == {"yes"}


@pytest.mark.parametrize("cuts", [[0], [-0.5, 0.5]])
def test_a_decision_function_stands_in_for_probabilities(cuts):
    labels = np.digitize(SIGNAL, cuts)
    scores = RidgeClassifier().fit(NUMBERS[:40], labels[:40]).decision_function(NUMBERS)
    expected = softmax(scores, axis=1) if len(cuts) > 1 else np.column_stack([expit(-scores), expit(scores)])
    np.testing.assert_allclose(taught(NUMBERS, RidgeClassifier(), labels).predict_proba(), expected)


def test_a_regressor_predicts_numbers():
    expected = pipeline(Ridge()).fit(FRAME[:40], SIGNAL[:40]).predict(FRAME)
    np.testing.assert_allclose(taught(FRAME, pipeline(Ridge()), SIGNAL, task="regression").predict(), expected)


def test_an_estimator_without_a_seed_follows_the_learners_and_one_with_a_seed_keeps_it():
    first, second = (taught(FRAME, pipeline(RandomForestClassifier(5))).predict_proba() for _ in range(2))
    np.testing.assert_array_equal(first, second)
    seeded = RandomForestClassifier(5, random_state=3)
    expected = clone(seeded).fit(NUMBERS[:40], LABELS[:40]).predict_proba(NUMBERS)
    np.testing.assert_array_equal(taught(NUMBERS, seeded).predict_proba(), expected)


@pytest.mark.parametrize(
    ("model", "task", "message"),
    [
        (LogisticRegression, "classification", r"Give an object, LogisticRegression\(\)"),
        (StandardScaler(), "classification", "StandardScaler is neither"),
        (pipeline(Ridge()), "classification", "does not fit the task"),
        (LogisticRegression(), "regression", "does not fit the task"),
    ],
)
def test_a_model_that_cannot_serve_is_refused_at_once(model, task, message):
    with pytest.raises(qf.QueryForestError, match=message):
        qf.ActiveLearner(NUMBERS, model=model, task=task)


@pytest.mark.parametrize(
    ("table", "model", "message"),
    [
        (FRAME, LogisticRegression(), "(?s)could not be fitted to the 40 labelled rows.*Pipeline"),
        (FRAME.assign(colour=[*FRAME["colour"][:-1], "pink"]), pipeline(LogisticRegression()), "predict.*pink"),
        (NUMBERS, KNeighborsClassifier(50), "could not predict.*n_neighbors"),
        (NUMBERS, SVC(decision_function_shape="ovo"), "one finite number for each row and class"),
    ],
)
def test_an_estimators_failure_is_explained(table, model, message):
    with pytest.raises(qf.QueryForestError, match=message):
        taught(table, model, np.digitize(SIGNAL, [-0.5, 0, 0.5]), strategy="margin").query(5)


def test_an_estimator_is_not_saved(tmp_path):
    with pytest.raises(qf.QueryForestError, match="only queryforest's own models"):
        taught(NUMBERS, LogisticRegression()).save_model(tmp_path / "model.qf")
    assert not any(tmp_path.iterdir())


RAW = FRAME.assign(
    colour=FRAME["colour"].mask(NUMBERS[:, 2] > 1),
    text=[f"the {colour} parcel number {row} came late" for row, colour in enumerate(FRAME["colour"])],
    day=pd.date_range("2024-01-01", periods=120),
    y=FRAME["y"].mask(NUMBERS[:, 2] < -1),
)


class Counting(HistGradientBoostingClassifier):
    """As XGBoost, it takes only numbers, and only the classes 0, 1, 2 and so on."""

    def fit(self, X, y):
        if sorted(set(y)) != list(range(len(set(y)))):
            raise RuntimeError("Invalid classes")
        return super().fit(np.asarray(X, float), y)


def booster(library):
    if library == "xgboost":
        return import_module(library).XGBClassifier(n_estimators=20, n_jobs=1)
    if library == "lightgbm":
        return import_module(library).LGBMClassifier(n_estimators=20, min_child_samples=2, n_jobs=1, verbose=-1)
    return Counting(max_iter=20, min_samples_leaf=2)


@pytest.mark.parametrize("names", [("no", "maybe", "yes"), (1, 3, 5), (0, 1, 2)], ids=str)
@pytest.mark.parametrize("library", [*filter(find_spec, ("xgboost", "lightgbm", "sklearn"))])
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.from_pandas])
def test_a_booster_takes_a_raw_table_and_any_classes(frame, library, names):
    labels = [names[2 * (colour == "red")] for colour in RAW["colour"]]
    learner = taught(frame(RAW.drop(columns="text")), booster(library), labels, classes=names)
    assert learner.predict().tolist() == labels
    assert not learner.predict_proba()[:, 1].any()


def test_a_booster_learns_from_words_and_is_explained():
    labels = (FRAME["colour"] == "red").tolist()
    learner = taught(RAW.drop(columns="colour"), booster("sklearn"), labels)
    assert learner.predict(RAW[::-1]).tolist() == labels[::-1]
    assert "text" in repr(qf.explain(learner, rows=[50]))


@pytest.mark.parametrize("model", [RandomForestClassifier(20), OneVsRestClassifier(LogisticRegression(C=100))])
@pytest.mark.parametrize("varied", ["a", "ab"])
def test_an_estimator_of_several_labels_serves_tags(model, varied):
    tags = [[*(name for name, value in zip(varied, row, strict=False) if value > 0), "c"] for row in NUMBERS]
    learner = taught(NUMBERS, model, tags, n=80, task="tags", classes=["a", "b", "c", "d"])
    assert np.mean([own == true for own, true in zip(learner.predict(), tags, strict=True)]) > 0.9
    with pytest.raises(qf.QueryForestError, match="OneVsRestClassifier"):
        taught(NUMBERS, LogisticRegression(), tags, task="tags").predict()
