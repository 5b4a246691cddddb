import multiprocessing
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import queryforest as qf

pytestmark = pytest.mark.filterwarnings("error::queryforest.QueryForestWarning", "error::RuntimeWarning")
SMALL = qf.strategies.SQBF(n_trees=40)


def make_frame(n=300):
    rng = np.random.default_rng(0)
    return pd.DataFrame({"x": rng.normal(size=n), "noise": rng.normal(size=n), "town": rng.choice(list("abc"), n)})


def truth(frame):
    return np.where(frame["x"] > 0, "yes", "no")


def start(table, labels=(), **options):
    learner = qf.ActiveLearner(table, **{"strategy": SMALL, "random_state": 0, **options})
    learner.teach(rows=range(len(labels)), labels=labels)
    return learner


def taught(**options):
    frame = make_frame()
    return frame, start(frame, truth(frame)[:60], **options)


def state(learner):
    return learner.labelled()[1].tolist(), learner.classes_.tolist(), learner.query(9).rows.tolist()


def kinds(learner):
    return {column.name: column.kind for column in learner.schema.columns}


@pytest.mark.parametrize("labels", [[], ["a"], ["a"] * 5, ["a", "b"]])
@pytest.mark.parametrize("classes", [None, ["a", "b", "c"]])
def test_a_batch_is_full_from_the_start(labels, classes):
    assert len(set(start(make_frame(), labels, classes=classes).query(20).rows) - set(range(len(labels)))) == 20


def test_one_class_is_certain_to_a_forest_and_only_likely_to_the_default_model():
    forest, auto = (start(make_frame(), ["b"], classes=["a", "b"], model=model) for model in ("forest", "auto"))
    assert forest.predict_proba().tolist() == [[0, 1]] * 300
    assert auto.predict_proba()[:, 1].mean() == pytest.approx(2 / 3, abs=0.05)


def test_a_raw_frame_works_and_is_unchanged():
    frame = make_frame().assign(flag=np.arange(300) % 2 == 0, day=pd.date_range("2024-01-01", periods=300), empty=None)
    frame.loc[::7, ["noise", "town", "day"]] = None
    frame.loc[[1, 2], "x"] = [np.inf, -np.inf]
    frame.index = frame.index[::-1]
    before, learner = frame.copy(deep=True), start(frame, truth(frame)[:100])
    batch = learner.query(10)
    assert np.mean(learner.predict() == truth(frame)) > 0.9
    pd.testing.assert_frame_equal(batch.table, before.iloc[batch.rows])
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize("form", ["polars", "arrow", "array", "csv", "parquet"])
def test_every_form_of_a_table_gives_the_same_batch(form, tmp_path):
    frame, learner = taught()
    frame.to_csv(tmp_path / "t.csv", index=False)
    frame.to_parquet(tmp_path / "t.parquet")
    forms = {"polars": pl.from_pandas(frame), "arrow": pa.table(frame), "array": frame.to_numpy()}
    assert state(start(forms.get(form, tmp_path / f"t.{form}"), truth(frame)[:60])) == state(learner)


@pytest.mark.parametrize("name", ["^a$", "*", "^.*$"])
@pytest.mark.parametrize("column", ["x", "town"])
def test_a_polars_column_name_is_not_a_pattern(name, column):
    frame, learner = taught()
    odd = pl.from_pandas(frame.rename(columns={column: name}))
    other = start(odd, truth(frame)[:60])
    assert state(other) == state(learner)
    assert other.query(3).table.columns == odd.columns
    np.testing.assert_array_equal(other.predict_proba(odd), learner.predict_proba())


@pytest.mark.parametrize("strategy", [SMALL, "random"])
def test_rounds_hand_out_each_row_once_until_none_is_left(strategy):
    frame, seen, sizes = make_frame(100), [], []
    learner = start(frame, strategy=strategy)
    for _ in range(5):
        batch = learner.query(30)
        pd.testing.assert_frame_equal(batch.table, frame.iloc[batch.rows])
        learner.skip(batch.rows[:3])
        learner.teach(batch.rows[3:], truth(batch.table)[3:])
        seen += batch.rows.tolist()
        sizes.append(len(batch))
    rows, labels = learner.labelled()
    assert (sizes, sorted(seen), len(rows)) == ([30, 30, 30, 10, 0], list(range(100)), 88)
    assert labels.tolist() == truth(rows).tolist()


def test_a_query_changes_nothing_and_leaves_out_what_is_excluded():
    learner = taught()[1]
    batch = learner.query(100)
    assert not set(learner.query(100, exclude=batch).rows) & set(batch.rows)
    assert learner.query(100).rows.tolist() == batch.rows.tolist()


@pytest.mark.parametrize("classes", [["a", "b"], [False, True], [3, 7, 20], [3, "a"]])
def test_predictions_are_the_labels_as_given(classes):
    labels = classes * 20
    with pytest.warns(qf.QueryForestWarning, match="gives the label away"):
        predicted = start(np.arange(len(labels))[:, None] % len(classes), labels).predict().tolist()
    assert [(type(each), each) for each in predicted] == [(type(each), each) for each in labels]


def test_spellings_of_one_label_are_one_class():
    labels = ["Yes", "YES ", 1, "1.0", np.float32(1), True, "TRUE"]
    assert start(make_frame(), labels[:5]).labelled()[1].tolist() == ["Yes", "Yes", 1, 1, 1]
    assert start(make_frame(), labels[5:]).classes_.tolist() == [True]


def test_a_late_class_gets_a_column():
    frame, learner = taught()
    assert learner.predict_proba().shape == (300, 2)
    late = np.flatnonzero(frame["x"] > 1.2)
    learner.teach(late, ["very"] * len(late))
    assert learner.classes_.tolist() == ["no", "very", "yes"]
    assert (learner.predict_proba()[late].argmax(axis=1) == 1).all()
    np.testing.assert_allclose(learner.predict_proba().sum(axis=1), 1)


def test_regression_predicts_prices():
    frame = make_frame()
    prices = 5e6 + 1e3 * frame["x"]
    learner = start(frame, prices[:150], task="regression")
    assert np.abs(learner.predict() - prices).mean() < 400
    assert (learner.query(10).scores > 0).all()
    for label in ("high", np.inf, 1e60):
        with pytest.raises(qf.QueryForestError, match="Nothing was saved"):
            learner.teach([0], [label])


@pytest.mark.parametrize("labels", [[], [0, 0], [0, 1, 0, 1]])
@pytest.mark.parametrize("max_candidates", [None, 100])
def test_copies_come_only_when_no_other_row_is_left(labels, max_candidates):
    values = np.concatenate([np.arange(360) % 4, np.arange(4, 30)])  # too few copies of each to be worth a check
    strategy = qf.strategies.SQBF(n_trees=40, max_candidates=max_candidates)
    learner, left = start(values[:, None], labels, strategy=strategy), list(range(len(labels), 30))
    assert sorted(values[learner.query(len(left)).rows]) == left
    larger = learner.query(50).rows
    assert len(set(larger)) == 50
    assert set(values[larger]) >= set(left)


def test_a_large_batch_takes_about_the_memory_of_a_small_one(monkeypatch):
    table = np.random.default_rng(0).random((2_000_000, 4), np.float32)
    learner, peaks = start(table, table[:200, 0] > 0.5, n_jobs=1), []
    learner.query(1)
    for n, all_scored_up_to in ((100, len(table)), (8000, len(table)), (8000, 0)):
        monkeypatch.setattr("queryforest.strategies.rejection._SMALL", all_scored_up_to)
        tracemalloc.start()
        rows = learner.query(n).rows
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert len(set(rows)) == n
    assert peaks[1] < 1.5 * peaks[0]
    assert peaks[2] < peaks[0]


def test_new_rows_are_read_by_column_name():
    frame, learner = taught(ignore=["noise"])
    np.testing.assert_array_equal(learner.predict_proba(frame[["town", "x"]].assign(more=1)), learner.predict_proba())
    unseen, gap = (learner.predict_proba(frame.assign(town=town)) for town in ("z", None))
    np.testing.assert_array_equal(unseen, gap)
    with pytest.raises(qf.QueryForestError, match="town"):
        learner.predict(frame.drop(columns="town"))


def test_identifiers_are_left_out_with_a_warning_unless_overridden():
    frame = make_frame().assign(counter=range(300), mail=[f"user{i}@example.org" for i in range(300)])
    frame["note"] = [f"The customer called about order {i} and asked when it would be sent." for i in range(300)]
    with pytest.warns(qf.QueryForestWarning, match="counter.*mail"):
        assert {name for name, kind in kinds(start(frame)).items() if kind == "identifier"} == {"counter", "mail"}
    assert "identifier" not in kinds(start(frame, kinds={"counter": "numeric", "mail": "nominal"})).values()
    assert kinds(start(frame[["counter"]].to_numpy())) == {"x0": "numeric"}


@pytest.mark.parametrize("spell", [int, "{:03}".format])
def test_labels_by_id_reach_their_rows_in_any_order(spell):
    frame = make_frame().assign(key=[spell(i) for i in range(300)])
    batch = start(frame, id_column="key").query(20)
    learner = start(frame.sample(frac=1, random_state=1), id_column="key")
    learner.teach(batch, truth(batch.table))
    learner.teach(ids=frame["key"][:30], labels=truth(frame)[:30])
    rows, labels = learner.labelled()
    assert set(rows["key"]) == {*batch.ids, *frame["key"][:30]}
    assert labels.tolist() == truth(rows).tolist()
    with pytest.raises(qf.QueryForestError, match="rows= or ids="):
        learner.teach([1], ["no"])
    with pytest.raises(qf.QueryForestError, match="300"):
        learner.skip(ids=[300])


def test_frequent_levels_stay_apart_among_thirty_thousand():
    levels = [f"top{i % 20}" for i in range(4000)] + [f"rare{i % 30_000}" for i in range(60_000)]
    learner = start(pd.DataFrame({"shop": levels}), np.arange(200) % 2)
    assert learner.schema.n_codes.max() <= 256
    assert learner.predict()[:4000].tolist() == [0, 1] * 2000


@pytest.mark.parametrize(
    ("rows", "labels", "cause"),
    [
        *(([70, 71], ["no", gap], "missing") for gap in (None, np.nan, pd.NA, pd.NaT, " ")),
        ([70, 71], ["no"], "2 rows and 1 labels"),
        ([70, 300], ["no", "no"], "out of range"),
        ([70, -1], ["no", "no"], "out of range"),
        ([70, 1.5], ["no", "no"], "1.5"),
        ([True, False], ["no", "no"], "not a row position"),
        ([70, 70], ["no", "yes"], "two labels"),
        ([70, 71], ["no", "yse"], "yse"),
    ],
)
def test_a_bad_lesson_changes_nothing(rows, labels, cause):
    learner = taught(classes=["yes", "no"])[1]
    before = state(learner)
    with pytest.raises(qf.QueryForestError, match=cause):
        learner.teach(rows, labels)
    assert state(learner) == before


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda frame: start(frame[:0]), "empty"),
        (lambda frame: start(frame, strategy="best"), "best.*sqbf"),
        (lambda frame: start(frame, id_column="key"), "key"),
        (lambda frame: start(frame, id_column="town"), "more than once"),
        (lambda frame: start(frame, ignore=["twon"]), "twon"),
        (lambda frame: start(frame).query(0), "at least 1"),
        (lambda frame: start(frame).predict(), "no labels"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(qf.QueryForestError, match=cause):
        call(make_frame())


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("as_array", [False, True])
def test_a_forked_child_gets_the_same_batch(as_array):
    frame, context = make_frame(), multiprocessing.get_context("fork")

    def run():
        return state(start(frame.to_numpy() if as_array else frame, truth(frame)[:60], n_jobs=2))

    expected, (receiver, sender) = run(), context.Pipe()
    child = context.Process(target=lambda: sender.send(run()), daemon=True)
    child.start()
    assert receiver.poll(120), "The child hangs."
    assert receiver.recv() == expected
    child.join()


def test_a_learner_works_after_pickling_and_inside_joblib():
    learner = taught()[1]
    expected = learner.predict_proba()
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(learner)).predict_proba(), expected)
    batches = joblib.Parallel(2, max_nbytes=100)(joblib.delayed(learner.query)(9) for _ in range(2))
    assert [batch.rows.tolist() for batch in batches] == [learner.query(9).rows.tolist()] * 2


def test_threads_that_teach_and_query_at_once_lose_no_label():
    frame = make_frame()
    learner, labels = start(frame, n_jobs=2), truth(frame)

    def step(row):
        learner.teach([row], [labels[row]])
        return learner.query(5).rows

    with ThreadPoolExecutor(4) as threads:
        assert all(row not in batch for row, batch in enumerate(threads.map(step, range(60))))
    assert state(learner) == state(taught()[1])


def test_composed_and_decomposed_accents_are_one_class():
    learner = qf.ActiveLearner(np.arange(20.0).reshape(10, 2))
    learner.teach([0, 1, 2], ["caf\u00e9", "cafe\u0301", "tea"])
    assert learner.classes_.tolist() == ["caf\u00e9", "tea"]
