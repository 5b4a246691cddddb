import numpy as np
import pytest

import queryforest as qf
from queryforest.engine.grower import Training
from queryforest.models.folds import ALWAYS_TRAINED, assign_folds
from queryforest.models.selection import choose_settings


def training_of(codes, targets):
    n = len(codes)
    return Training(codes, np.zeros(n, bool), np.full(n, 100, np.int32), targets.astype(float), int(targets.max()) + 1)


def test_folds_halve_each_class_and_never_hold_out_a_lone_label():
    targets = np.repeat([0, 1, 2], [10, 2, 1])
    folds = assign_folds(training_of(np.ones((1, 13), np.uint8), targets), [0.5, 0.5], 0)
    assert sorted(folds[:10]) == [0] * 5 + [1] * 5
    assert sorted(folds[10:12]) == [0, 1]
    assert folds[12] == ALWAYS_TRAINED


def test_few_labels_get_the_forest_and_an_interaction_among_noise_gets_boosting():
    codes = np.random.default_rng(0).integers(1, 100, (60, 600)).astype(np.uint8)
    training = training_of(codes, (codes[0] > 40) ^ (codes[1] > 40))
    assert choose_settings(training.take(np.arange(30)), 0, 1) is None
    assert choose_settings(training, 0, 1).max_depth in range(2, 7)


@pytest.mark.parametrize("model", ["cv", "boosting"])
@pytest.mark.parametrize("labels", [["a"], ["a"] * 59 + ["b"], ["a"] * 30 + ["b"] * 29 + ["c"]])
def test_the_learner_copes_with_a_class_of_one_label(model, labels):
    table = np.column_stack([np.arange(60.0), np.arange(60.0) % 7])
    learner = qf.ActiveLearner(table, model=model, random_state=0)
    learner.teach(range(len(labels)), labels)
    assert learner.predict_proba().shape == (60, len(set(labels)))
    assert np.mean(learner.predict()[: len(labels)] == labels) > 0.9


@pytest.mark.parametrize("model", ["cv", "boosting"])
def test_the_learner_fits_a_regression(model):
    table = np.random.default_rng(0).uniform(size=(400, 3))
    learner = qf.ActiveLearner(table, task="regression", model=model, random_state=0)
    learner.teach(range(100), 10 * table[:100, 0])
    assert np.abs(learner.predict() - 10 * table[:, 0]).mean() < 0.6
