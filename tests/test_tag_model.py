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


def test_the_whole_table_has_each_set_with_the_chance_that_all_of_it_is_right(data, learner):
    whole, chances = learner.all_labels(), learner.predict_proba()
    guessed, right = (whole["source"] == "model").to_numpy(), np.array([";".join(own) or "none" for own in data[1]])
    said = np.array([";".join(own) or "none" for own in learner.predict()])
    assert whole["label"].to_list() == np.where(guessed, said, right).tolist()
    marks = np.array([[tag in own for tag in TAGS] for own in learner.predict()])
    expected = np.where(guessed, np.where(marks, chances, 1 - chances).prod(axis=1), 1)
    np.testing.assert_allclose(whole["confidence"], expected, atol=1e-3)


@pytest.mark.parametrize(
    "option",
    [
        {"strategy": "sqbf"},
        {"strategy": "rare"},
        {"model": "forest"},
        {"goal": {"accuracy": 0.9}},
        {"goal": {"recall": 0.9}},
    ],
)
def test_what_takes_one_class_a_row_is_refused_at_creation(data, option, tmp_path):
    with pytest.raises(qf.QueryForestError, match="tags"):
        qf.ActiveLearner(data[0], task="tags", **option)
    with pytest.raises(qf.QueryForestError, match="tags"):
        qf.Project.create(tmp_path / "job", data[0], task="tags", **option)
    assert not (tmp_path / "job").exists()


def test_a_threshold_is_refused(learner, tmp_path):
    with pytest.raises(qf.QueryForestError, match="its own threshold"):
        learner.save_model(tmp_path / "tags.qf", threshold={"high": 0.4})
