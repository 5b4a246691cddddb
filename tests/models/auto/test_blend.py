import pickle
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

import queryforest as qf
from queryforest.learner.snapshot import snapshot_of
from queryforest.models.auto.ridge import solve_ridge
from queryforest.models.auto.stacking import fit_weights


def clusters(n=2000, seed=0):
    """A tenth of the rows are shifted in every column."""
    rng = np.random.default_rng(seed)
    rare = rng.random(n) < 0.1
    frame = pd.DataFrame(rng.normal(size=(n, 8)) + 1.2 * rare[:, None]).add_prefix("x")
    frame["kind"] = np.where(rng.random(n) < 0.2 + 0.6 * rare, "a", "b")
    return frame.mask(rng.random(frame.shape) < 0.05), np.where(rare, "rare", "usual")


def taught(n_labels, labels=None, **settings):
    frame, classes = clusters()
    learner = qf.ActiveLearner(frame, random_state=0, **settings)
    learner.teach(range(n_labels), (classes if labels is None else labels)[:n_labels])
    return learner, frame, classes


@pytest.mark.parametrize("classes", [["rare", "usual"], ["usual", "other", "rare"]])
def test_one_label_ranks_the_pool(classes):
    frame, labels = clusters()
    learner = qf.ActiveLearner(frame, classes=classes, random_state=0)
    learner.teach([np.argmax(labels == "rare")], ["rare"])
    assert roc_auc_score(labels == "rare", learner.predict_proba()[:, classes.index("rare")]) > 0.85


def test_many_labels_of_one_class_predict_that_class():
    learner, _, _ = taught(20, ["usual"] * 20, classes=["rare", "usual"])
    assert set(learner.predict()) == {"usual"}


def test_probabilities_are_calibrated_though_the_labels_are_no_random_sample():
    frame, labels = clusters(6000)
    learner = qf.ActiveLearner(frame, random_state=0)
    for _ in range(5):
        batch = learner.query(50)
        learner.teach(batch, labels[batch.rows])
    assert np.mean(learner.labelled()[1] == "rare") > 0.15
    assert learner.predict_proba()[:, 0].mean() == pytest.approx(np.mean(labels == "rare"), abs=0.025)


@pytest.mark.parametrize("n_labels", [12, 60])
def test_a_linear_target_is_fitted_better_than_by_the_forest(n_labels):
    target = 1e6 + 1e3 * clusters()[0].iloc[:, :8].fillna(0).sum(axis=1).to_numpy()
    auto, forest = (taught(n_labels, target, task="regression", model=name)[0].predict() for name in ("auto", "forest"))
    assert np.mean((auto - target) ** 2) < 0.9 * np.mean((forest - target) ** 2)


@pytest.mark.parametrize("n_labels", [1, 40])
def test_a_constant_target_is_predicted(n_labels):
    np.testing.assert_allclose(taught(n_labels, [7.0] * 40, task="regression")[0].predict(), 7, atol=1e-6)


def test_as_many_classes_as_labels_are_no_fault():
    assert taught(40, range(40))[0].predict_proba().shape == (2000, 40)


@pytest.mark.parametrize("shape", [(8, 20), (20, 5)])
def test_leave_one_out_equals_refitting_without_the_row(shape):
    rng = np.random.default_rng(0)
    rows, targets = rng.normal(size=shape), rng.normal(size=(shape[0], 2))
    expected = [
        Ridge(2.0, fit_intercept=False).fit(np.delete(rows, i, 0), np.delete(targets, i, 0)).predict(rows[[i]])[0]
        for i in range(len(rows))
    ]
    np.testing.assert_allclose(solve_ridge(rows, targets, 2.0)[1], expected)


def test_many_labels_find_the_true_weights_and_few_leave_the_defaults():
    rng = np.random.default_rng(0)
    opinions, defaults = rng.normal(size=(2, 20_000, 3)), np.array([0.5, 0.5])
    shares = softmax(1.5 * opinions[0] + 0.1 * opinions[1], axis=1)
    targets = (rng.random((20_000, 1)) > shares.cumsum(axis=1)).sum(axis=1)
    np.testing.assert_allclose(fit_weights(opinions, targets, defaults, False)[0], [1.5, 0.1], atol=0.06)
    np.testing.assert_allclose(fit_weights(opinions[:, :2], targets[:2], defaults, False)[0], defaults, atol=0.2)


def test_a_pickle_does_not_grow_with_use():
    learner = taught(320)[0]  # with boosting
    blend = snapshot_of(learner).blend()
    size = len(pickle.dumps(blend))
    learner.predict()
    assert len(pickle.dumps(blend)) == size


@pytest.mark.parametrize("n_labels", [1, 50, 320])  # one class; forests; boosting too
def test_saved_pickled_and_threaded_models_predict_alike(n_labels, tmp_path):
    learner, frame, _ = taught(n_labels, classes=["rare", "usual"], n_jobs=1)
    expected = learner.predict_proba()
    learner.save_model(tmp_path / "auto.qf")
    np.testing.assert_allclose(qf.load_model(tmp_path / "auto.qf").predict_proba(frame[7:]), expected[7:], atol=1e-6)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(learner)).predict_proba(), expected)
    other = taught(n_labels, classes=["rare", "usual"], n_jobs=3)[0]
    np.testing.assert_allclose(other.predict_proba(), expected, atol=1e-6)


def test_a_file_whose_feature_has_no_column_is_refused(tmp_path):
    learner = taught(20)[0]
    model = snapshot_of(learner).model()
    embedding = replace(model.predictor.embedding, columns=model.predictor.embedding.columns + 5)
    replace(model, predictor=replace(model.predictor, embedding=embedding)).save(tmp_path / "auto.qf")
    assert zipfile.is_zipfile(tmp_path / "auto.qf")
    with pytest.raises(qf.QueryForestError, match="a feature has no column"):
        qf.load_model(tmp_path / "auto.qf")


def test_a_file_of_format_1_still_predicts():
    """It was fitted to 300 rows that are "big" where size is above 5."""
    model = qf.load_model(Path(__file__).parents[2] / "fixtures" / "auto-format-1.qf")
    assert model.predict(pd.DataFrame({"size": [9, 1], "colour": ["red", "red"]})).tolist() == ["big", "small"]


def test_a_few_high_labels_in_one_region_are_believed_and_as_many_slips_are_not():
    table = np.random.default_rng(0).normal(size=(3000, 3))
    high, slips = table[:, 0] > 2.4, np.arange(3000) % 200 == 7
    for odd, expected in [(high, lambda median: median > 2500), (slips, lambda median: median < 20)]:
        learner = qf.ActiveLearner(table, task="regression", random_state=0)
        learner.teach(np.arange(1000), np.where(odd, 5000, 10 + table[:, 1])[:1000])
        assert expected(np.median(learner.predict()[odd]))
