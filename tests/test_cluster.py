"""Dask frames and projects on a real cluster: two worker processes on loopback."""

import os
import pickle
import signal

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import queryforest as qf
from queryforest.strategies import BY_NAME, SQBF, Margin, sqbf
from queryforest.table import dask_pool, inference
from queryforest.table.cluster import Cluster

ROWS = 3000


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def table(n=ROWS):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "id": [f"r{number}" for number in rng.permutation(n)],
            "a": rng.normal(size=n),
            "b": np.where(rng.random(n) < 0.1, np.nan, rng.normal(size=n)),
            "count": rng.poisson(3, n),
            "town": np.sort(rng.choice(["Bath", "Hull", "York"], n)),  # Each partition lacks some levels.
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, n), "D"),
            "rare": (np.arange(n) == n - 7) * 1.0,
        }
    )


FRAME = table()
TRUTH = np.where((FRAME.a + (FRAME.town == "Hull")) > 1, "yes", "no")


def cut(frame, *ends):
    """Partitions that end at these rows, with unknown divisions and each with an index from 0."""
    pieces = [frame.iloc[a:b].reset_index(drop=True) for a, b in zip((0, *ends), (*ends, len(frame)), strict=True)]
    return dd.from_delayed([dask.delayed(piece) for piece in pieces], meta=frame.iloc[:0])


def taught(source, **settings):
    learner = qf.ActiveLearner(source, **{"id_column": "id", "model": "forest", "random_state": 3} | settings)
    learner.teach(rows=np.arange(0, ROWS, 50), labels=TRUTH[::50])
    return learner


def alike(learner, **settings):
    other = learner._restart(**settings)
    return other._with(answers=learner._answers)


@pytest.fixture(scope="module")
def pair(client):
    return taught(FRAME), taught(cut(FRAME, 0, 1, 700, 700, 2900))


def assert_same(one, other):
    assert len(one) > 0
    assert one.rows.tolist() == other.rows.tolist()
    assert one.ids.tolist() == other.ids.tolist()
    np.testing.assert_array_equal(one.scores, other.scores)


def test_pandas_disk_and_dask_give_one_schema_and_one_batch(client, tmp_path, monkeypatch):
    monkeypatch.setattr(inference, "SAMPLE_ROWS", 500)  # So that the whole columns are scanned too.
    FRAME.to_parquet(tmp_path / "rows.parquet")
    dd.from_pandas(FRAME, npartitions=3).to_parquet(tmp_path / "parts", write_index=False)
    project = qf.Project.create(tmp_path / "job", tmp_path / "rows.parquet", id_column="id", random_state=3)
    project.teach(rows=np.arange(0, ROWS, 50), labels=TRUTH[::50])
    expected = taught(FRAME)
    batch = expected.query(25)
    frames = [dd.from_pandas(FRAME, npartitions=1), dd.read_parquet(tmp_path / "parts"), cut(FRAME, 0, 5, 5, 2999)]
    for job in [project, taught(tmp_path / "rows.parquet"), *map(taught, frames)]:
        assert job.schema.to_json() == expected.schema.to_json()
        assert_same(job.query(25), batch)
    assert "rare" in expected.schema.input_columns


def by_disagreement(candidates):
    return candidates.disagreement() + candidates.predictions()[:, 0] * candidates.table["count"].to_numpy()


@pytest.mark.parametrize("strategy", [*BY_NAME, SQBF(max_candidates=500), Margin(density_power=1), by_disagreement])
def test_every_strategy_picks_as_it_does_in_memory(pair, strategy):
    here, there = (alike(learner, strategy=strategy).query(12, exclude=[1, 2]) for learner in pair)
    assert_same(here, there)
    pd.testing.assert_frame_equal(
        there.table.reset_index(drop=True), here.table.reset_index(drop=True), check_dtype=False
    )


def test_copies_are_avoided_across_workers(client):
    frame = pd.DataFrame({"a": np.arange(ROWS) % 9 * 0.5})
    here, there = (qf.ActiveLearner(each, random_state=1).query(9) for each in (frame, cut(frame, 1000)))
    assert_same(here, there)
    assert there.table["a"].nunique() == 9


def test_text_columns_are_coded_on_the_workers(client):
    rng = np.random.default_rng(1)
    words = [f"word{chr(97 + i // 26)}{chr(97 + i % 26)}" for i in range(60)]
    frame = FRAME.assign(note=[" ".join([*rng.choice(words, 6), label]) for label in TRUTH])
    here, there = taught(frame), taught(cut(frame, 1234))
    assert there.schema.to_json() == here.schema.to_json()
    assert len(there.schema.inputs) > len(words)
    assert_same(here.query(10), there.query(10))


def test_audits_and_estimates_are_those_of_memory(pair):
    here, there = (alike(learner) for learner in pair)
    for stratify in (None, "yes"):
        batches = [learner.audit(60, stratify=stratify) for learner in (here, there)]
        assert_same(*batches)
        for learner, batch in zip((here, there), batches, strict=True):
            learner.teach(batch, TRUTH[batch.rows])
    assert tuple(qf.estimate(there)["accuracy"])[:3] == pytest.approx(tuple(qf.estimate(here)["accuracy"])[:3])


def test_a_users_estimator_gets_the_original_columns_on_the_workers(pair):
    model = make_pipeline(make_column_transformer(("passthrough", ["a", "count"])), LogisticRegression())
    here, there = (alike(learner, strategy="margin", model=model) for learner in pair)
    assert_same(here.query(10), there.query(10))
    np.testing.assert_allclose(there.predict_proba(cut(FRAME, 10)), here.predict_proba())


def test_the_workers_write_predictions(pair, tmp_path):
    here, there = pair
    there.predict_dask(cut(FRAME, 0, 900)).to_parquet(tmp_path / "out", write_index=False)
    written = pd.read_parquet(tmp_path / "out")
    assert list(written.columns) == ["id", "prediction", "p_no", "p_yes"]
    assert written["id"].tolist() == FRAME["id"].tolist()
    assert written["prediction"].tolist() == here.predict().tolist() == there.predict().tolist()
    np.testing.assert_array_equal(written[["p_no", "p_yes"]], here.predict_proba())
    np.testing.assert_array_equal(there.predict_proba(cut(FRAME, 7)), here.predict_proba())
    there.save_model(tmp_path / "model.qf")
    lazy = qf.load_model(tmp_path / "model.qf").predict_dask(cut(FRAME.drop(columns="id"), 5))
    assert lazy.compute()["p_yes"].tolist() == written["p_yes"].tolist()
    with pytest.raises(qf.QueryForestError, match=r'lacks columns.*"a"'):
        there.predict_dask(cut(FRAME.drop(columns="a")))
    with pytest.raises(qf.QueryForestError, match="takes a Dask frame"):
        there.predict_dask(FRAME)


def test_regression_is_predicted_lazily(client):
    learner = qf.ActiveLearner(FRAME, task="regression", id_column="id", model="forest", random_state=0)
    learner.teach(rows=range(40), labels=FRAME.a[:40])
    assert learner.predict_dask(cut(FRAME, 0, 9)).compute()["prediction"].tolist() == learner.predict().tolist()


def test_ids_are_found_on_the_workers(pair):
    learner = alike(pair[1])
    learner.teach(ids=FRAME["id"][[2999, 701]].tolist(), labels=["yes", "no"])
    assert set(learner._answers.labels) - set(range(0, ROWS, 50)) == {701, 2999}
    with pytest.raises(qf.QueryForestError, match="No row has 'r-1'"):
        learner.skip(ids=["r-1"])
    numbered = qf.ActiveLearner(cut(FRAME.assign(id=np.arange(ROWS)[::-1]), 1000), id_column="id")
    assert numbered._finder.find(ids=["0", 2999.0, 7]).tolist() == [2999, 0, 2992]
    with pytest.raises(qf.QueryForestError, match="No row has '08'"):
        numbered.skip(ids=["08"])


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        (["a", "d", "b", "d "], "holds d more than once"),
        ([1, 9, 2, 9], "holds 9 more than once"),
        ([1, 1, 2, 3], "holds 1 more than once"),
        (["a", "b", "c", None], "empty at position 3"),
    ],
)
def test_faulty_ids_are_refused(client, ids, message):
    with pytest.raises(qf.QueryForestError, match=message):
        qf.ActiveLearner(cut(pd.DataFrame({"id": ids, "a": [0.1, 0.2, 0.3, 0.5]}), 2), id_column="id")


def test_unknown_categories_are_learned_as_known_ones(client):
    frame = FRAME[["a", "town"]].assign(zone=np.arange(ROWS) // 1000)
    lazy = cut(frame, 1000, 2000).astype({"town": "category", "zone": "category"})
    assert not lazy["zone"].cat.known
    here = qf.ActiveLearner(frame.astype({"town": "category", "zone": "category"}), random_state=0)
    there = qf.ActiveLearner(lazy, random_state=0)
    assert there.schema.to_json() == here.schema.to_json()
    np.testing.assert_array_equal(there._pool.take(np.arange(ROWS)), here._pool.take(np.arange(ROWS)))


def test_frames_that_cannot_be_used_get_a_reason(pair):
    with pytest.raises(qf.QueryForestError, match="empty: it has 0 rows"):
        qf.ActiveLearner(cut(FRAME.iloc[:0], 0))
    with pytest.raises(qf.QueryForestError, match="A partition has the columns"):
        qf.ActiveLearner(dd.from_delayed([dask.delayed(FRAME[["b", "a"]])], FRAME[["a", "b"]][:0], verify_meta=False))
    with pytest.raises(qf.QueryForestError, match="cannot be pickled"):
        pickle.dumps(pair[1])


def test_what_a_round_sends_does_not_grow_with_the_rows(client, monkeypatch):
    monkeypatch.setattr(dask_pool.DaskPool, "map", None)  # Only this brings back a result for each part.
    gather, sizes = Cluster.gather, []

    def measured(self, futures):
        results = gather(self, futures)
        sizes.append((len(futures), len(pickle.dumps(results))))
        return results

    totals = []
    for rows, partitions in ((ROWS, 2), (20 * ROWS, 20)):
        learner = taught(dd.from_pandas(table(rows)[["a", "b"]], npartitions=partitions), id_column=None)
        with monkeypatch.context() as patch:
            patch.setattr(Cluster, "gather", measured)
            learner._strategy._pick(learner._round(np.zeros(0, np.int64)), 20)
        totals.append(np.sum(sizes, axis=0))
        sizes.clear()
    assert totals[1][0] <= totals[0][0] + 1  # The labelled rows of the longer table lie on one worker.
    assert totals[1][1] < 1.05 * totals[0][1]


# The tests from here on kill workers.


def kill_a_worker(client, learner):
    pids = client.run(os.getpid)
    holder = client.who_has(learner._pool.shares[0].parts).popitem()[1][0]
    os.kill(pids[holder], signal.SIGKILL)


def test_a_worker_killed_during_a_round_changes_nothing(client, pair, monkeypatch):
    here, there = pair
    expected, find, killed = here.query(20), sqbf.kth_highest, []

    def find_then_kill(*arguments):
        q0 = find(*arguments)
        killed.append(kill_a_worker(client, there))  # It holds rows, codes and q.
        return q0

    monkeypatch.setattr(sqbf, "kth_highest", find_then_kill)
    batch = there.query(20)
    assert len(killed) == 1
    assert_same(batch, expected)


def test_a_partition_that_comes_back_changed_is_refused(client, tmp_path):
    FRAME.to_parquet(file := tmp_path / "rows.parquet")
    learner = taught(dd.from_map(pd.read_parquet, [file]))
    FRAME[::-1].to_parquet(file)
    for pid in client.run(os.getpid).values():
        os.kill(pid, signal.SIGKILL)
    with pytest.raises(qf.QueryForestError, match="other rows or another order"):
        learner.query(5)
