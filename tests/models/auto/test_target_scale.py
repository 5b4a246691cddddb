import numpy as np
import pytest

import queryforest as qf

pytestmark = pytest.mark.filterwarnings("ignore::queryforest.QueryForestWarning")

rng = np.random.default_rng(0)
TABLE = rng.normal(size=(1500, 6))
SIGNAL = TABLE[:, 0] + 0.7 * TABLE[:, 1] * (TABLE[:, 2] > 0) + 0.3 * rng.normal(size=1500)


def predicted(labels, model="auto"):
    learner = qf.ActiveLearner(TABLE, task="regression", model=model, random_state=0)
    learner.teach(range(len(labels)), labels)
    return learner.predict()[500:]


def median_error(predictions, target):
    return np.median(np.abs(predictions - target[500:]))


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("n_labels", [20, 100])
def test_a_long_tail_keeps_its_sign_and_beats_the_forest(sign, n_labels):
    target = sign * np.exp(1.5 * SIGNAL)
    auto, forest = (predicted(target[:n_labels], model) for model in ("auto", "forest"))
    assert (sign * auto > 0).all()
    assert median_error(auto, target) < median_error(forest, target)


def test_a_noisy_long_tail_is_predicted_by_its_mean_and_not_its_median():
    target = np.random.default_rng(1).lognormal(0, 1, 280)
    assert predicted(target).mean() == pytest.approx(np.exp(0.5), rel=0.2)


def test_a_target_that_is_mostly_zero_is_never_predicted_below():
    assert predicted(np.maximum(SIGNAL[:100] - 1, 0)).min() >= 0


@pytest.mark.parametrize("n_labels", [20, 100])
def test_one_mistyped_label_costs_little(n_labels):
    target = 20 + 3 * SIGNAL
    mistyped = np.append(1e6, target[1:n_labels])
    assert median_error(predicted(mistyped), target) < 1.5 * median_error(predicted(target[:n_labels]), target)


@pytest.mark.parametrize("labels", [[3, 5], [0, 0, 1], [-1e30, 1e30, 0], [1e-200, 3e-200, 2e-199], [0, 1e-320]])
def test_a_few_labels_of_any_size_give_predictions_near_them(labels):
    predictions, margin = predicted(labels), np.ptp(labels) / 2
    assert min(labels) - margin <= predictions.min() <= predictions.max() <= max(labels) + margin
