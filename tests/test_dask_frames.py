"""Dask frames without a `Client`. Reading and coding partitions is the same as on a cluster, and quicker to try."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from partitioned import FRAME, ROWS, TRUTH, assert_same, cut, taught
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import queryforest as qf
from queryforest.learner.snapshot import snapshot_of
from queryforest.table import limits
from queryforest.table.coding import inference
from queryforest.table.remote.dask_table import DaskTable

LATE = np.arange(ROWS) >= 2000
TYPED = FRAME.assign(
    level=pd.Categorical(FRAME.town, ["York", "unused", "Hull", "Bath"]),
    arrow=FRAME.town.astype("string[pyarrow]").where(LATE),  # Whole partitions are gaps.
    spelt=FRAME["count"].astype(str).where(LATE),
    nullable=FRAME["count"].astype("Int64").where(LATE),
    flag=(FRAME.a > 0).astype("boolean").where(FRAME.b.notna()),
    zoned=FRAME.day.dt.tz_localize("Asia/Tokyo"),
    counter=np.random.default_rng(0).permutation(ROWS),
    stranger=np.where(np.arange(ROWS) == 1234, "odd", "usual"),
)


def assert_coded_alike(one, other):
    assert one.schema.to_json() == other.schema.to_json()
    every = np.arange(len(snapshot_of(one).pool))
    np.testing.assert_array_equal(snapshot_of(one).pool.take(every), snapshot_of(other).pool.take(every))


@pytest.mark.filterwarnings("ignore:Left out as an identifier")
@pytest.mark.parametrize("sampled", [500, ROWS])
@pytest.mark.parametrize("ends", [(), (0, 1, 1, 1999, ROWS)])
def test_partitions_change_neither_the_schema_nor_the_batch(monkeypatch, sampled, ends):
    monkeypatch.setattr(inference, "SAMPLE_ROWS", sampled)
    here, there = taught(TYPED), taught(cut(TYPED, *ends))
    assert_coded_alike(here, there)
    assert set(TYPED) - set(there.schema.input_columns) == {"id", "counter"}
    assert_same(here.query(25), there.query(25))


def test_partitions_may_differ_in_their_types():
    frame = FRAME[["a"]].assign(count=FRAME["count"].where(~LATE | (FRAME.a > 0)))
    pieces = [dask.delayed(frame[:2000].astype({"count": int})), dask.delayed(frame[2000:])]
    assert_coded_alike(qf.ActiveLearner(frame), qf.ActiveLearner(dd.from_delayed(pieces, verify_meta=False)))


def test_unknown_categories_are_learned_as_known_ones():
    frame, types = FRAME[["a", "town"]].assign(zone=np.arange(ROWS) // 1000), {"town": "category", "zone": "category"}
    lazy = cut(frame, 1000, 2000).astype(types)
    assert not lazy["zone"].cat.known
    assert_coded_alike(qf.ActiveLearner(frame.astype(types)), qf.ActiveLearner(lazy))


def test_a_round_reads_only_the_partitions_of_its_batch():
    read = []

    def partition(start):
        read.append(start)
        return FRAME[start : start + 1000]

    learner = taught(dd.from_map(partition, [0, 1000, 2000], meta=FRAME[:0]))
    read.clear()
    batch = learner.query(1)
    assert set(read) == {batch.rows[0] // 1000 * 1000}
    assert batch.table["a"].tolist() == FRAME.a[batch.rows].tolist()


def test_predictions_and_a_users_estimator_need_no_cluster():
    model = make_pipeline(make_column_transformer(("passthrough", ["a", "count"])), LogisticRegression())
    here, there = (taught(each, strategy="margin", model=model) for each in (FRAME, cut(FRAME, 0, 700)))
    assert_same(here.query(5), there.query(5))
    np.testing.assert_allclose(there.predict_dask(cut(FRAME, 0, 9)).compute()["p_yes"], here.predict_proba()[:, 1])


@pytest.mark.parametrize("goal", [{"accuracy": 0.95}, {"recall": 0.5}])
def test_a_goal_is_proved_with_the_same_rows(goal):
    here, there = (taught(each, goal=goal) for each in (FRAME, cut(FRAME, 0, 1000)))
    while len(batch := here.query(300)):
        assert_same(batch, there.query(300))
        for learner in (here, there):
            learner.teach(rows=batch.rows, labels=TRUTH[batch.rows])
    assert qf.advise(there).headline.startswith("Proved")
    np.testing.assert_array_equal(there.all_labels()["label"], here.all_labels()["label"])


def test_regression_is_predicted_lazily():
    learner = qf.ActiveLearner(FRAME, task="regression", id_column="id", model="forest", random_state=0)
    learner.teach(rows=range(40), labels=FRAME.a[:40])
    assert learner.predict_dask(cut(FRAME, 0, 9)).compute()["prediction"].tolist() == learner.predict().tolist()


def test_a_project_and_an_estimator_take_a_dask_frame(tmp_path):
    project = qf.Project.create(tmp_path / "job", cut(FRAME, 9), id_column="id", model="forest", random_state=3)
    project.teach(rows=np.arange(0, ROWS, 50), labels=TRUTH[::50])
    assert_same(project.query(5), taught(FRAME).query(5))
    np.testing.assert_array_equal(project.predict_dask(cut(FRAME, 5)).compute()["label"], project.predict())
    inputs = FRAME.drop(columns="id")
    one, other = (qf.DecisionTreeClassifier(max_depth=3).fit(each, TRUTH) for each in (inputs, cut(inputs, 9)))
    assert one.to_text() == other.to_text()
    assert other.predict(cut(inputs, 5)).tolist() == one.predict(inputs).tolist()


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        (["a", "d", "b", "d "], "holds d more than once"),
        ([1, 9, 2, 9], "holds 9 more than once"),
        ([1, 1, 2, 3], "holds 1 more than once"),
        (["a", "b", "c", None], "empty at position 3"),
    ],
)
def test_faulty_ids_are_refused(ids, message):
    with pytest.raises(qf.QueryForestError, match=message):
        qf.ActiveLearner(cut(pd.DataFrame({"id": ids, "a": [0.1, 0.2, 0.3, 0.5]}), 2), id_column="id")


def test_an_id_that_is_the_index_is_told_to_be_a_column(tmp_path):
    frame = FRAME[:9].set_index("id")
    for table in (frame, dd.from_pandas(frame)):
        with pytest.raises(qf.QueryForestError, match="reset_index"):
            qf.ActiveLearner(table, id_column="id")
        with pytest.raises(qf.QueryForestError, match="reset_index"):
            qf.Project.create(tmp_path / "job", table, id_column="id")


def test_frames_that_cannot_be_used_get_a_reason():
    with pytest.raises(qf.QueryForestError, match="empty: it has 0 rows"):
        qf.ActiveLearner(cut(FRAME.iloc[:0], 0))
    with pytest.raises(qf.QueryForestError, match="A partition has the columns"):
        qf.ActiveLearner(dd.from_delayed([dask.delayed(FRAME[["b", "a"]])], FRAME[["a", "b"]][:0], verify_meta=False))


def test_a_partition_that_comes_back_changed_is_refused(tmp_path):
    FRAME.to_parquet(file := tmp_path / "rows.parquet")
    learner = taught(dd.from_map(pd.read_parquet, [file]))
    FRAME[::-1].to_parquet(file)
    with pytest.raises(qf.QueryForestError, match="other rows or another order"):
        learner.query(5)


@pytest.mark.filterwarnings("ignore:Left out as an identifier")
def test_a_project_streams_a_dask_frame_whose_partitions_differ_in_their_types(tmp_path, monkeypatch):
    frame = TYPED.assign(
        zone=pd.Categorical(FRAME["count"]),
        mixed=pd.Series(np.where(LATE, FRAME.town, FRAME["count"].astype(object)), dtype=object),
        vector=[[a, 1.0] if late else None for a, late in zip(FRAME.a, LATE, strict=True)],
        y=np.where(np.arange(ROWS) % 50, None, TRUTH),
    )
    monkeypatch.setattr(limits, "BLOCK_ROWS", 700)
    monkeypatch.setattr(inference, "SAMPLE_ROWS", 500)
    fetch, sizes = DaskTable._fetch, []
    monkeypatch.setattr(DaskTable, "_fetch", lambda self, rows, *more: sizes.append(rows) or fetch(self, rows, *more))
    with dask.config.set({"dataframe.convert-string": False}):
        lazy = cut(frame, 0, 1, 2000)
        project = qf.Project.create(tmp_path / "job", cut(frame[1500:], 400), "y", id_column="id", random_state=3)
        whole = qf.Project.create(tmp_path / "whole", lazy, "y", id_column="id", random_state=3)
        assert project.add(lazy.drop(columns="y")).known == 1500
    assert not sizes
    expected = taught(frame.drop(columns="y"))
    assert whole.schema.to_json() == expected.schema.to_json()
    assert_same(whole.query(10), expected.query(10))


@pytest.mark.parametrize("levels", [[3, 10, 20], ["3", "10", "20"], pd.date_range("2024-01-01", periods=3)])
def test_a_project_keeps_categories_of_numbers_or_dates_nominal(tmp_path, levels):
    frame = FRAME[["a"]].assign(
        zone=pd.Categorical.from_codes(np.arange(ROWS) % 3, levels), one=pd.Categorical([1] * ROWS)
    )
    project = qf.Project.create(tmp_path / "job", frame)
    project.configure(relearn=True)
    assert [each.kind for each in project.schema.columns] == ["numeric", "nominal", "constant"]
    assert project.schema.to_json() == qf.ActiveLearner(frame).schema.to_json()
