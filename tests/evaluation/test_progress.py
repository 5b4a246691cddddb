import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import queryforest as qf
from queryforest.evaluation import progress
from queryforest.evaluation.audit_sample import Audit
from queryforest.learner.snapshot import snapshot_of

X = np.random.default_rng(0).normal(size=(1500, 4))
NUMBERS = X[:, 0] + X[:, 1] + np.random.default_rng(1).normal(size=len(X))
CLASSES = (NUMBERS > 0).astype(int)


def taught(n, target=CLASSES, audit=0, **options):
    learner = qf.ActiveLearner(X, model="forest", random_state=0, **options)
    learner.teach(np.arange(n), target[:n])
    if audit:
        batch = learner.audit(audit)
        learner.teach(batch, target[batch.rows])
    return learner


def test_the_weighted_auc_is_scikit_learns_also_with_ties():
    generator = np.random.default_rng(0)
    scores, truth, weights = generator.integers(9, size=200) / 9, generator.random(200) < 0.3, generator.random(200)
    expected = roc_auc_score(truth, scores, sample_weight=weights)
    assert progress.weighted_auc(scores, weights * truth, weights * ~truth) == pytest.approx(expected)


def test_with_every_other_row_audited_the_curve_and_the_gain_are_the_true_ones():
    learner = taught(40, audit=len(X))
    true = [roc_auc_score(CLASSES[40:], taught(n).predict_proba()[40:, 1]) for n in (5, 10, 20, 40)]
    curve = progress.learning_curve(learner)
    assert (curve.figure, [point.labels for point in curve.points]) == ("auc", [5, 10, 20, 40])
    assert [point.value for point in curve.points] == pytest.approx(true, abs=1e-3)
    audit = Audit.of(snapshot_of(learner))
    outputs = (progress.earlier(audit.snapshot, n).outputs_at(audit.rows) for n in (5, 40))
    gain = progress.audited_gain(audit, *outputs)
    assert gain.low < gain.value < gain.high
    assert gain.value == pytest.approx(true[-1] - true[0])


def test_a_regression_curve_is_of_the_rmse_and_its_band_holds_the_truth():
    learner = taught(80, NUMBERS, audit=200, task="regression")
    curve = progress.learning_curve(learner)
    assert curve.figure == "rmse"
    assert curve.points[-1].low < np.sqrt(np.mean((learner.predict() - NUMBERS)[80:] ** 2)) < curve.points[-1].high


def test_without_an_audit_the_curve_is_of_changed_predictions_on_unlabelled_rows():
    curve = progress.learning_curve(taught(40))
    assert (curve.figure, [point.labels for point in curve.points]) == ("change", [10, 20, 40])
    assert curve.points[-1].value == pytest.approx(np.mean((taught(20).predict() != taught(40).predict())[40:]))


@pytest.mark.parametrize("n", [0, 4])
def test_too_few_labels_give_no_points(n):
    assert progress.learning_curve(taught(n, audit=20)).points == ()
