import numpy as np
import pytest

from queryforest import QueryForestError, QueryForestWarning
from queryforest.evaluation.oracle import Oracle, QuantityOracle
from queryforest.labels.target import Target


def test_spellings_of_a_class_are_one_and_gaps_are_left_out():
    with pytest.warns(QueryForestWarning, match="empty in 3 of 8 rows"):
        oracle = Oracle.of(Target(["Yes", "no", None, "YES ", "No", np.nan, "no", " "]))
    assert (oracle.classes, oracle.positive) == (("Yes", "no"), 0)
    split = oracle.split(0.5, np.random.default_rng(0))
    assert sorted([*split.pool, *split.test]) == [0, 1, 3, 4, 6]


@pytest.mark.parametrize("share", [0.01, 0.5, 0.99])
def test_a_class_of_two_rows_is_on_both_sides_and_gives_the_first_row(share):
    labels = np.array(["rare", "rare"] + ["common"] * 200)
    split = Oracle.of(Target(labels.tolist())).split(share, np.random.default_rng(0))
    assert [np.sum(labels[rows] == "rare") for rows in (split.pool, split.test)] == [1, 1]
    assert labels[split.pool[split.first]] == "rare"


def test_a_class_of_one_row_is_reported_and_never_tested():
    with pytest.warns(QueryForestWarning, match="Yse"):
        oracle = Oracle.of(Target(["Yse"] + ["yes"] * 3 + ["no"] * 9))
    assert oracle.classes[oracle.positive] == "yes"
    assert 0 in oracle.split(0.9, np.random.default_rng(0)).pool


@pytest.mark.parametrize(
    ("counts", "metric", "expected"),
    [
        ((16, 4), "accuracy", 0.8),
        ((16, 4), "macro_f1", 0.5),
        ((16, 4), "average_precision", 0.2),
        ((12, 4, 4), "average_precision", 1 / 3),
    ],
)
def test_guessing_scores_by_the_classes_shares(counts, metric, expected):
    oracle = Oracle.of(Target(np.repeat(range(len(counts)), counts).tolist()))
    assert oracle.unskilled(oracle.split(0.5, np.random.default_rng(0)), metric) == pytest.approx(expected)


def test_the_positive_class_can_be_named_as_it_is_typed():
    assert Oracle.of(Target([0.0, 0.0, 1.0, 1.0, 1.0]), positive="1").positive == 1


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
        Oracle.of(Target(labels), positive)


@pytest.mark.parametrize(("share", "tested"), [(0.01, 2), (0.5, 5), (0.99, 8)])
def test_quantities_are_split_without_their_gaps(share, tested):
    with pytest.warns(QueryForestWarning, match="empty in 2 of 12 rows"):
        oracle = QuantityOracle.of(Target([None, np.nan, *range(10)]))
    split = oracle.split(share, np.random.default_rng(0))
    assert len(split.test) == tested
    assert sorted(oracle.answer(np.append(split.pool, split.test))) == list(range(10))


@pytest.mark.parametrize(
    ("labels", "cause"),
    [([1, 2, 3, "many"], '"many"'), ([1, 2, 3, np.inf], '"inf"'), ([7] * 9, "same number"), ([1, 2], "4 labelled")],
)
def test_quantities_that_cannot_be_simulated_are_refused(labels, cause):
    with pytest.raises(QueryForestError, match=cause):
        QuantityOracle.of(Target(labels))
