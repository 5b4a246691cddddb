import numpy as np
import pytest

from queryforest import QueryForestError, QueryForestWarning
from queryforest.evaluation.oracle import Oracle


def test_spellings_of_a_class_are_one_and_gaps_are_left_out():
    with pytest.warns(QueryForestWarning, match="empty in 3 of 8 rows"):
        oracle = Oracle.from_labels(["Yes", "no", None, "YES ", "No", np.nan, "no", " "])
    assert (oracle.classes, oracle.positive) == (("no", "Yes"), 1)
    split = oracle.split(0.5, np.random.default_rng(0))
    assert sorted([*split.pool, *split.test]) == [0, 1, 3, 4, 6]


@pytest.mark.parametrize("share", [0.01, 0.5, 0.99])
def test_a_class_of_two_rows_is_on_both_sides_and_gives_the_first_row(share):
    labels = np.array(["rare", "rare"] + ["common"] * 200)
    split = Oracle.from_labels(labels.tolist()).split(share, np.random.default_rng(0))
    assert [np.sum(labels[rows] == "rare") for rows in (split.pool, split.test)] == [1, 1]
    assert labels[split.pool[split.first]] == "rare"


def test_a_class_of_one_row_is_reported_and_never_tested():
    with pytest.warns(QueryForestWarning, match="Yse"):
        oracle = Oracle.from_labels(["Yse"] + ["yes"] * 3 + ["no"] * 9)
    assert oracle.classes[oracle.positive] == "yes"
    assert 0 in oracle.split(0.9, np.random.default_rng(0)).pool


def test_the_positive_class_can_be_named_as_it_is_typed():
    assert Oracle.from_labels([0.0, 0.0, 1.0, 1.0, 1.0], positive="1").positive == 1


@pytest.mark.parametrize(
    ("labels", "positive", "cause"),
    [
        ([None, ""], None, "empty in every row"),
        (["a", "a", "a", "b"], None, "two classes"),
        ([row / 7 for row in range(50)], None, "measurement"),
        (["a", "a", "b", "b"], "c", "a, b"),
    ],
)
def test_labels_that_cannot_be_simulated_are_refused(labels, positive, cause):
    with pytest.raises(QueryForestError, match=cause):
        Oracle.from_labels(labels, positive)
