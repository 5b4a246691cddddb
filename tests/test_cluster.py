"""Dask frames and projects on a real cluster: two worker processes on loopback."""

import importlib.metadata
import os
import pickle
import shutil
import signal
import socket
import sys
from pathlib import Path

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from distributed.utils import get_mp_context
from learners import changed
from partitioned import FRAME, ROWS, TRUTH, assert_same, cut, table, taught
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import queryforest as qf
from queryforest.learner.snapshot import snapshot_of
from queryforest.strategies import BY_NAME, SQBF, Margin, doubt, rejection, sqbf
from queryforest.strategies import round as rounds
from queryforest.table import limits
from queryforest.table.coding import inference
from queryforest.table.remote import cluster, dask_pool
from queryforest.table.remote.cluster import Cluster

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
PRELOADED = ["distributed", "dask.dataframe", "queryforest.learner.active", "sklearn.compose", "sklearn.linear_model"]


@pytest.fixture(scope="module")
def client():
    """The workers, and the successor of one that is killed, are forks of a process that has done the imports."""
    settings = {"distributed.worker.multiprocessing-method": "forkserver", "distributed.worker.profile.enabled": False}
    with dask.config.set(settings):
        get_mp_context().set_forkserver_preload(PRELOADED)
        with LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as workers, Client(workers) as client:
            yield client


@pytest.fixture(scope="module")
def pair(client):
    return taught(FRAME), taught(cut(FRAME, 0, 1, 700, 700, 2900))


def test_pandas_disk_and_dask_give_one_schema_and_one_batch(client, tmp_path, monkeypatch):
    monkeypatch.setattr(inference, "SAMPLE_ROWS", 500)  # So that the whole columns are scanned too.
    FRAME.to_parquet(tmp_path / "rows.parquet")
    dd.from_pandas(FRAME, npartitions=3).to_parquet(tmp_path / "parts", write_index=False)
    project = qf.Project.create(tmp_path / "job", tmp_path / "rows.parquet", id_column="id", random_state=3)
    project.teach(rows=np.arange(0, ROWS, 50), labels=TRUTH[::50])
    expected = taught(FRAME)
    batch = expected.query(25)
    frames = [dd.read_parquet(tmp_path / "parts"), cut(FRAME, 0, 5, 5, 2999).persist()]
    for job in [project, taught(tmp_path / "rows.parquet"), *map(taught, frames)]:
        assert job.schema.to_json() == expected.schema.to_json()
        assert_same(job.query(25), batch)
    assert "rare" in expected.schema.input_columns


def by_disagreement(candidates):
    return candidates.disagreement() + candidates.predictions()[:, 0] * candidates.table["count"].to_numpy()


@pytest.mark.parametrize("strategy", [*BY_NAME, SQBF(max_candidates=500), Margin(density_power=1), by_disagreement])
def test_every_strategy_picks_as_it_does_in_memory(pair, strategy):
    here, there = (changed(learner, strategy=strategy).query(12, exclude=[1, 2]) for learner in pair)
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
    here, there = (changed(learner) for learner in pair)
    for stratify in (None, "yes"):
        batches = [learner.audit(60, stratify=stratify) for learner in (here, there)]
        assert_same(*batches)
        for learner, batch in zip((here, there), batches, strict=True):
            learner.teach(batch, TRUTH[batch.rows])
    assert tuple(qf.estimate(there)["accuracy"])[:3] == pytest.approx(tuple(qf.estimate(here)["accuracy"])[:3])


def test_a_users_estimator_gets_the_original_columns_on_the_workers(pair):
    model = make_pipeline(make_column_transformer(("passthrough", ["a", "count"])), LogisticRegression())
    here, there = (changed(learner, strategy="margin", model_choice=model) for learner in pair)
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


def test_ids_are_found_on_the_workers(pair):
    learner = changed(pair[1])
    learner.teach(ids=FRAME["id"][[2999, 701]].tolist(), labels=["yes", "no"])
    assert set(snapshot_of(learner).answers.labels) - set(range(0, ROWS, 50)) == {701, 2999}
    with pytest.raises(qf.QueryForestError, match="No row has 'r-1'"):
        learner.skip(ids=["r-1"])
    numbered = qf.ActiveLearner(cut(FRAME.assign(id=np.arange(ROWS)[::-1]), 1000), id_column="id")
    assert snapshot_of(numbered).finder.find(ids=["0", 2999.0, 7]).tolist() == [2999, 0, 2992]
    with pytest.raises(qf.QueryForestError, match="No row has '08'"):
        numbered.skip(ids=["08"])


def test_an_id_that_two_workers_hold_is_refused(client):
    with pytest.raises(qf.QueryForestError, match="holds 9 more than once"):
        qf.ActiveLearner(cut(pd.DataFrame({"id": [1, 9, 2, 9], "a": [0.1, 0.2, 0.3, 0.5]}), 2), id_column="id")


def test_a_learner_on_a_cluster_says_that_it_cannot_be_pickled(pair):
    with pytest.raises(qf.QueryForestError, match="cannot be pickled"):
        pickle.dumps(pair[1])


@pytest.mark.parametrize("strategy", ["sqbf", "auto"])
def test_what_a_round_sends_does_not_grow_with_the_rows(client, monkeypatch, strategy):
    for module, name in [(doubt, "_MOST_ROWS"), (doubt, "_FEWEST_ROWS"), (rounds, "_SAMPLE_ROWS")]:
        monkeypatch.setattr(module, name, 1000)  # So that both pools have more rows than are sampled.
    monkeypatch.setattr(dask_pool.DaskPool, "map", None)  # Only this brings back a result for each part.
    gather, sizes = Cluster.gather, []

    def measured(self, futures):
        results = gather(self, futures)
        sizes.append((len(futures), len(pickle.dumps(results))))
        return results

    totals = []
    for rows, partitions in ((ROWS, 2), (10 * ROWS, 10)):
        frame = dd.from_pandas(table(rows)[["a", "b"]], npartitions=partitions)
        learner = taught(frame, id_column=None, strategy=strategy)
        with monkeypatch.context() as patch:
            patch.setattr(Cluster, "gather", measured)
            learner.query(20)
        totals.append(np.sum(sizes, axis=0))
        sizes.clear()
    assert totals[1][0] <= totals[0][0] + 2  # The labelled rows, and the partitions, may lie on one worker.
    assert totals[1][1] < 1.05 * totals[0][1]


@pytest.fixture(scope="module")
def parts(client, tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    cut(FRAME.assign(y=np.where(np.arange(ROWS) % 50, None, TRUTH)), 0, 10, 900, 1900, 2000).to_parquet(folder)
    return folder


@pytest.fixture
def run(client, parts, run, monkeypatch):
    """Runs a command beside a folder of Parquet files, and gives its status and messages. $S names the scheduler."""
    monkeypatch.setattr(limits, "BLOCK_ROWS", 1000)
    shutil.copytree(parts, "parts")

    def with_scheduler(command):
        status, out, err = run(command.replace("$S", f"--scheduler {client.scheduler.address}"))
        return status, out + err

    return with_scheduler


INIT = "parts --target y --id id --model forest"


def test_a_job_on_workers_gives_the_files_of_one_without(run, client, monkeypatch):
    monkeypatch.setattr(inference, "SAMPLE_ROWS", 500)
    for job, flag in (("here", ""), ("there", "$S")):
        assert run(f"init {job} {INIT} {flag}")[0] == 0
        if flag:  # The workers code the rows again, and from here on nobody else may.
            shutil.rmtree("there/cache")
            monkeypatch.setattr("queryforest.project.storage.cache._CachedPart.block", None)
        for step in ("query -n 9", "audit -n 40 --stratify", "predict"):
            name = step.split()[0]
            status, said = run(f"{step} {job} -o {job}-{name}.csv {flag}")
            assert status == 0, said
        audit = pd.read_csv(f"{job}-audit.csv")
        qf.Project.open(job).teach(ids=audit["id"], labels=pd.Series(TRUTH, FRAME["id"])[audit["id"]].tolist())
        Path(f"{job}-estimate.csv").write_text(run(f"estimate {job} {flag}")[1].partition("Next")[0])
    assert qf.Project.open("there").schema.to_json() == qf.Project.open("here").schema.to_json()
    assert len(list(Path("there/rows").iterdir())) == 4
    assert "Accuracy" in Path("there-estimate.csv").read_text()
    for name in ("query", "audit", "predict", "estimate"):
        assert Path(f"there-{name}.csv").read_text() == Path(f"here-{name}.csv").read_text()


@pytest.mark.parametrize("source", ["job", "model.qf parts"])
def test_the_workers_write_a_folder_of_predictions(run, source):
    assert run(f"init job {INIT}")[0] == run("save-model job -o model.qf")[0] == 0
    assert run(f"predict {source} -o here.parquet")[0] == 0
    assert run(f"predict {source} -o out $S")[0] == 0
    assert len(list(Path("out").iterdir())) > 2
    pd.testing.assert_frame_equal(pd.read_parquet("out"), pd.read_parquet("here.parquet"))
    assert "out exists and is not an empty folder" in run(f"predict {source} -o out --force $S")[1]
    assert not list(Path().glob(".*"))


def test_rows_without_ids_are_numbered_across_the_workers(run):
    assert run("init job parts --target y --ignore id --model forest")[0] == 0
    assert run("predict job parts -o out.csv $S")[0] == 0
    assert pd.read_csv("out.csv")["row"].tolist() == list(range(ROWS))


def test_a_sparse_project_is_queried_on_the_workers(client, tmp_path):
    matrix = sparse.random_array((500, 60), density=0.1, format="csr", random_state=0)
    with pytest.raises(qf.QueryForestError, match="sparse matrix is read on this machine"):
        qf.Project.create(tmp_path / "job", matrix, scheduler=client.scheduler.address)
    here = qf.Project.create(tmp_path / "job", matrix)
    here.teach(rows=range(40), labels=matrix[:40, :10].sum(axis=1) > 0.5)
    expected = here.query(8)
    here.release()
    there = qf.Project.open(tmp_path / "job", scheduler=client.scheduler.address)
    assert_same(there.query(8), expected)
    np.testing.assert_allclose(there.predict_proba(), here.predict_proba(), atol=1e-5)


@pytest.mark.skipif(sys.platform != "linux", reason="It needs a path that differs from process to process.")
def test_files_that_the_workers_do_not_see_are_named(run):
    run(f"init job {INIT}")
    FRAME.to_csv("rows.csv", index=False)
    for command, message in {
        "query /proc/self/cwd/job -o batch.csv": "does not see /proc/self/cwd/job/rows",
        "predict job /proc/self/cwd/parts -o out": "does not see /proc/self/cwd/parts/part",
        "init new rows.csv --target y": "rows.csv is neither",
        "predict job parts -o parts/out": "would be part of the table",
        "predict job -o job/rows/out": "the project's own files",
    }.items():
        status, said = run(f"{command} $S")
        assert (status, message in said) == (1, True), said
    assert sorted(os.listdir()) == ["job", "parts", "rows.csv"]
    assert qf.Project.open("job").status()["pending"] == 0


def test_a_cluster_that_cannot_work_gets_a_reason(run, monkeypatch):
    run(f"init job {INIT}")
    with LocalCluster(n_workers=0, **LOOPBACK) as empty, socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        waiting = cluster._connect(empty.scheduler_address)
        monkeypatch.setattr(cluster, "_PATIENCE", 0.3)
        assert "has no workers" in run(f"query job -o b.csv --scheduler {empty.scheduler_address}")[1]
        assert (
            "No Dask scheduler answers" in run(f"query job -o b.csv --scheduler 127.0.0.1:{deaf.getsockname()[1]}")[1]
        )
        assert "missing port" in run("query job -o b.csv --scheduler=")[1]
        waiting.close()
    assert not [each for each in Client._instances if each.status == "connecting"]
    monkeypatch.delitem(sys.modules, cluster.__name__)
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert run("query job -o b.csv $S") == (1, 'Error: This needs the extra dask: pip install "queryforest[dask]"\n')


@pytest.mark.parametrize(("found", "message"), [("0.0.1", "has queryforest 0.0.1"), (None, "has no queryforest")])
def test_a_worker_without_this_version_is_named(client, found, message):
    def pretend():
        real = importlib.metadata.distribution

        def once(name):
            if name != "queryforest":
                return real(name)
            importlib.metadata.distribution = real
            return real("a-package-that-is-not-installed") if found is None else type("Old", (), {"version": found})

        importlib.metadata.distribution = once

    client.run(pretend, workers=[worker := min(client.nthreads())])
    with pytest.raises(qf.QueryForestError, match=f"The worker {worker} {message}"):
        qf.ActiveLearner(cut(FRAME))


def test_a_worker_killed_during_a_round_changes_nothing_and_its_successor_takes_over(client, pair, monkeypatch):
    here, there = (changed(learner, strategy="sqbf") for learner in pair)
    expected, find, share = here.query(20), sqbf.kth_highest, snapshot_of(there).pool.shares[0]
    victim, pids = share.home, client.run(os.getpid)

    def find_then_kill(*arguments):
        q0 = find(*arguments)
        assert victim in client.who_has([share.parts])[share.parts.key]
        os.kill(pids[victim], signal.SIGKILL)  # It holds rows, codes and q.
        return q0

    with monkeypatch.context() as patch:
        patch.setattr(sqbf, "kth_highest", find_then_kill)
        assert_same(there.query(20), expected)
    client.wait_for_workers(2, timeout=60)
    assert_same(there.query(20), expected)
    assert victim not in client.nthreads()
    assert {each.home for each in snapshot_of(there).pool.shares} == set(client.nthreads())


def test_a_draw_by_rejection_is_that_of_memory(pair, monkeypatch):
    monkeypatch.setattr(rejection, "_SMALL", 0)
    monkeypatch.setattr(sqbf, "_KEPT", 200)
    monkeypatch.setattr(dask_pool.DaskPool, "keep", None)  # No pass scores the workers' rows.
    assert_same(*(changed(learner, strategy="sqbf").query(12) for learner in pair))
