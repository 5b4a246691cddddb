"""The predictor and the strategy for tags."""

import numpy as np
import polars as pl
import pytest

import queryforest as qf

TAGS = ["high", "left", "wide"]


@pytest.fixture(scope="module")
def data():
    numbers = np.random.default_rng(0).normal(size=(600, 5))
    marks = np.column_stack([numbers[:, 0] > 0.5, numbers[:, 1] < 0, numbers[:, 2] > 1])
    labels = [[tag for tag, has in zip(TAGS, own, strict=True) if has] for own in marks]
    return pl.DataFrame(numbers, schema=list("abcde")), labels, marks


@pytest.fixture(scope="module")
def learner(data):
    table, labels, _ = data
    learner = qf.ActiveLearner(table, task="tags", random_state=0)
    for n in (1, 2, 27, 60):
        rows = learner.query(n).rows
        learner.teach(rows, [labels[row] for row in rows])
    return learner


def test_each_tag_is_learned_with_a_probability_of_its_own(data, learner):
    _, labels, marks = data
    chances = learner.predict_proba()
    assert learner.classes_.tolist() == TAGS
    assert np.abs(chances.mean(axis=0) - marks.mean(axis=0)).max() < 0.06
    assert np.mean([said == own for said, own in zip(learner.predict(), labels, strict=True)]) > 0.75


def test_a_saved_model_says_the_same(data, learner, tmp_path):
    learner.save_model(tmp_path / "tags.qf")
    model = qf.load_model(tmp_path / "tags.qf")
    assert model.predict(data[0]).tolist() == learner.predict().tolist()
    np.testing.assert_allclose(model.predict_proba(data[0]), learner.predict_proba())
