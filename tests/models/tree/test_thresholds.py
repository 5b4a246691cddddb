import operator

import numpy as np
import pandas as pd
import pytest

from queryforest.estimators.decision_tree import DecisionTreeClassifier
from queryforest.table.schema import Schema

LARGEST = np.finfo(float).max
POINTS = ["midpoint", "lower", "upper"]


def first_branch(tree):
    return tree.to_text().splitlines()[0].partition(": ")[0].removesuffix(" *")


@pytest.mark.parametrize("max_bins", [None, 255])
@pytest.mark.parametrize(
    ("split_point", "printed", "last_left"),
    [("midpoint", "x0 <= 15", 15), ("lower", "x0 <= 10", 10), ("upper", "x0 < 20", np.nextafter(20, 0))],
)
def test_new_rows_part_exactly_at_the_split_point(split_point, printed, last_left, max_bins):
    tree = DecisionTreeClassifier(split_point=split_point, max_bins=max_bins).fit([[1], [10], [20], [99]], [0, 0, 1, 1])
    assert first_branch(tree) == printed
    assert tree.predict([[last_left], [np.nextafter(last_left, 99)]]).tolist() == [0, 1]


def test_the_midpoint_is_that_of_the_node_and_not_of_the_whole_column():
    rows = [[0, 0], [0, 100], *([1, value] for value in (0, 1, 2, 3, 100, 100))]
    assert "x1 <= 50" in DecisionTreeClassifier().fit(rows, [0, 1, 2, 2, 2, 2, 2, 2]).to_text()


def test_a_new_value_equal_to_the_printed_midpoint_goes_left():
    tree = DecisionTreeClassifier().fit([[0.1], [0.7]], [0, 1])
    assert (first_branch(tree), tree.predict([[0.4]])[0]) == ("x0 <= 0.4", 0)


@pytest.mark.parametrize("split_point", POINTS)
@pytest.mark.parametrize(
    "pair",
    [
        (1.0, np.nextafter(1, 2)),
        (0.0, 5e-324),
        (0.12345671, 0.12345672),
        (1e15, 1e15 + 1),
        (-np.inf, 3),
        (3, np.inf),
        (-np.inf, np.inf),
        (-LARGEST, LARGEST),
        (LARGEST, np.inf),
    ],
    ids=str,
)
def test_the_tree_and_its_printed_threshold_both_part_awkward_neighbours(pair, split_point):
    rows = np.array(pair)[:, None]
    tree = DecisionTreeClassifier(split_point=split_point).fit(rows, [0, 1])
    _, sign, number = first_branch(tree).split()
    assert tree.predict(rows).tolist() == [0, 1]
    assert [{"<": operator.lt, "<=": operator.le}[sign](value, float(number)) for value in pair] == [True, False]
    assert Schema.from_json(tree.model_.schema.to_json()) == tree.model_.schema


@pytest.mark.parametrize(
    ("pair", "split_point", "printed"),
    [
        (("2024-03-01", "2024-03-04"), "midpoint", "day <= 2024-03-02"),
        (("2024-03-01", "2024-03-04"), "upper", "day < 2024-03-04"),
        (("1960-03-01 10:00", "1960-03-01 10:03"), "midpoint", "day <= 1960-03-01 10:01:00"),
        (("2024-03-01 10:00:00.25", "2024-03-01 10:00:00.75"), "midpoint", "day <= 2024-03-01 10:00:00.5"),
    ],
)
def test_dates_are_printed_as_dates(pair, split_point, printed):
    table = pd.DataFrame({"day": pd.to_datetime(pair)})
    assert first_branch(DecisionTreeClassifier(split_point=split_point).fit(table, [0, 1])) == printed


@pytest.mark.parametrize("max_bins", [None, 16])
def test_training_rows_go_the_same_way_under_every_split_point(max_bins):
    rng = np.random.default_rng(0)
    rows, labels = rng.normal(size=(600, 3)), rng.integers(0, 3, 600)
    rows[rng.random(rows.shape) < 0.1] = np.nan
    for point in POINTS:
        tree = DecisionTreeClassifier(split_point=point, max_bins=max_bins).fit(rows, labels)
        single = tree._fitted.predictor
        reached = np.bincount(single.leaves(tree._codes(rows)), minlength=len(single.trees.nodes))
        np.testing.assert_array_equal(reached, single.trees.nodes["rows"] * single.trees.is_leaf)


def test_the_model_keeps_only_the_cuts_that_it_uses():
    rows = np.random.default_rng(0).normal(size=(1000, 2))
    first, second = DecisionTreeClassifier().fit(rows, rows[:, 0] > 0).model_.schema.inputs
    assert (len(first.cuts), len(second.cuts)) == (1, 0)
    assert first.counts.tolist() == [0, np.sum(rows[:, 0] <= 0), np.sum(rows[:, 0] > 0)]
