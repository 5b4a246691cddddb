import numpy as np
import pandas as pd
import polars as pl
import pytest

import queryforest as qf
from queryforest.errors import LabelError
from queryforest.learner.batch import Batch
from queryforest.learner.pairing import labels_in_order, notes_in_order

X = np.random.default_rng(0).permutation(60) * 1.0
pytestmark = pytest.mark.filterwarnings("ignore:The inplace keyword")
INDEXES = {"plain": range(60), "text": [f"r{n}" for n in range(60)], "shuffled": X.astype(int)}


def start(index=range(60), n=12):
    """A regression whose right label is the row's x."""
    learner = qf.ActiveLearner(pd.DataFrame({"x": X}, index=index), task="regression", random_state=0)
    return learner, learner.query(n)


def assert_right(learner, n=12):
    rows, labels = learner.labelled()
    assert len(labels) == n
    assert labels.tolist() == rows["x"].tolist()


@pytest.mark.parametrize("index", INDEXES)
@pytest.mark.parametrize("column", ["x", ["x"]])
@pytest.mark.parametrize("in_place", [False, True])
def test_labels_from_a_sorted_table_reach_their_rows(index, column, in_place):
    learner, batch = start(INDEXES[index])
    ordered = batch.table.sort_values("x", inplace=in_place)
    learner.teach(batch, (batch.table if in_place else ordered)[column])
    assert_right(learner)


@pytest.mark.parametrize("index", [*INDEXES.values(), [0, 1, 2] * 20])
@pytest.mark.parametrize("n", [12, 60])
def test_labels_in_the_batchs_order_stay_in_it(index, n):
    learner, batch = start(index, n)
    for labels in (
        batch.table["x"],
        pd.Series(X)[batch.rows],
        X[batch.rows],
        pd.Series(X[batch.rows], range(99, 99 + n)),
    ):
        learner.teach(batch, labels)
        assert_right(learner, n)


def test_an_index_that_counts_the_labels_is_passed_over_unless_it_could_name_the_rows():
    learner, batch = start()
    learner.teach(batch, pd.Series(X[batch.rows]))
    assert_right(learner)
    learner, batch = start(n=60)
    with pytest.raises(LabelError, match="unclear which row"):
        learner.teach(batch, pd.Series(X[batch.rows]))
    learner.teach(batch, batch.table.sort_values("x")["x"])
    assert_right(learner, 60)


def test_labels_without_an_index_are_refused_after_a_sort_in_place():
    learner, batch = start()
    batch.table.sort_values("x", inplace=True)
    with pytest.raises(LabelError, match="unclear which row"):
        learner.teach(batch, batch.table["x"].tolist())


def test_a_repeated_index_is_followed_only_where_its_labels_agree():
    learner, batch = start((X // 20).astype(int))
    ordered = batch.table.sort_values("x")["x"]
    with pytest.raises(LabelError, match="unclear which row"):
        learner.teach(batch, ordered)
    learner.teach(batch, ordered // 20)
    rows, labels = learner.labelled()
    assert labels.tolist() == (rows["x"] // 20).tolist()


def test_the_index_may_hold_a_batchs_positions_or_ids():
    batch = Batch(np.array([7, 3, 5]), np.array(["70", "30", "50"]), pl.DataFrame({"x": [7, 3, 5]}), np.zeros(3))
    for index in ([3, 5, 7], [30, 50, 70]):
        assert labels_in_order(batch, pd.Series(["c", "e", "g"], index)) == ["g", "c", "e"]
    with pytest.raises(LabelError, match="each of the notes"):
        notes_in_order(batch, pd.Series(["c", "e", "g"], [1, 2, 0]))


def test_listed_rows_follow_an_index_that_names_them_but_not_that_of_a_whole_table():
    assert labels_in_order([7, 3], pd.Series(["c", "g"], [3, 7])) == ["g", "c"]
    assert labels_in_order(range(3), pd.Series(["a", "b", "c"], [2, 0, 1])) == ["a", "b", "c"]
    frame = pd.DataFrame({"id": [7, 3], "label": ["g", "c"]}, [3, 7])
    assert labels_in_order(frame["id"], frame["label"]) == ["g", "c"]
