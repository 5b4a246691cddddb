"""A whole job on svmlight and npz files."""

import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

import queryforest as qf
from queryforest.table.numbered import Numbered

RNG = np.random.default_rng(0)
X = sparse.csr_matrix(RNG.integers(1, 4, (260, 40)) * (RNG.random((260, 40)) < 0.15) * 1.0)
Y = np.where(X[:, :5].sum(axis=1).A1 > 1, 1, -1)


def save(name, rows, labels):
    dump_svmlight_file(X[rows], labels, name)


@pytest.fixture
def job(run):
    save("pool.svm", slice(200), np.where(np.arange(200) < 60, Y[:200], 0))
    status, _, told = run("init job pool.svm --target label --classes=-1,1 --model forest")
    assert (status, "0 counts as no label, in 140 rows" in told) == (0, True)
    return qf.Project.open("job")


@pytest.mark.parametrize("batch", ["batch.csv", "batch.xlsx"])
def test_a_batch_is_that_of_the_dense_form_and_lists_filled_cells(run, job, batch):
    twin = qf.ActiveLearner(X[:200].toarray(), classes=[-1, 1], random_state=0)
    twin.teach(np.arange(60), Y[:60])
    assert run(f"query job -n 6 -o {batch}")[0] == 0
    table = qf.read_table(batch)
    assert (table.columns, table["row"].to_list()) == (["row", "label", "cells"], twin.query(6).rows.tolist())
    for row, text in table.select("row", "cells").rows():
        assert text == ", ".join(f"x{at}={cell:g}" for at, cell in enumerate(X.toarray()[row]) if cell)
    table = table.with_columns(label=Y[table["row"].to_numpy()])
    table.with_columns(pl.col("row").reverse()).write_csv("sorted-apart.csv")
    assert run("teach job sorted-apart.csv")[0] != 0
    table.write_csv("back.csv")
    assert run("teach job back.csv")[0] == 0
    assert job.status()["labelled"] == 66


def test_rows_are_added_predicted_and_exported(run, job):
    save("more.svm", slice(200, 230), np.zeros(30))
    sparse.save_npz("last.npz", X[230:].tocsc())
    for command in ("add job more.svm", "add job more.svm", "add job last.npz --relearn"):
        assert run(command)[0] == 0
    assert (job.status()["rows"], job.status()["labelled"]) == (260, 60)
    assert {path.suffix for path in Path("job/rows").iterdir()} == {".npz"}
    shutil.rmtree("job/cache")
    assert run("predict job -o all.csv")[0] == run("predict job last.npz -o last.csv")[0] == 0
    np.testing.assert_allclose(pl.read_csv("all.csv")["p_1"], job.predict_proba(X.toarray())[:, 1])
    assert pl.read_csv("last.csv")["p_1"].equals(pl.read_csv("all.csv")["p_1"][230:])
    assert run("export job -o labels.npz")[0] == run("export job --cells -o labels.csv")[0] == 0
    assert (sparse.load_npz("labels.npz") != X[:60]).nnz == 0
    assert np.load("labels.npz")["labels"].tolist() == pl.read_csv("labels.csv")["label"].to_list() == Y[:60].tolist()
    assert run("query job -n 300 --where x3>2 -o some.csv")[0] == 0
    assert sorted(pl.read_csv("some.csv")["row"]) == [row for row in range(60, 260) if X[row, 3] > 2]


def test_columns_are_configured_explained_and_reported(run, job):
    assert run("configure job --ignore x39 --kind x0=nominal")[0] == 0
    assert (job.schema.inputs[0].levels[0], job.schema.inputs[-1].name) == ("0", "x38")
    lines = [line.split() for line in run("explain job 70")[1].splitlines() if line.strip().startswith("x")]
    assert lines
    assert all(float(cell) == X[70, int(name[1:])] for name, cell, _ in lines)
    assert run("report job -o job.html")[0] == 0
    assert "x0" in Path("job.html").read_text("utf-8")


def test_the_page_shows_a_rows_filled_cells(job):
    from queryforest.project.serving.profiles import Profiles

    assert [cell.text[:5] for cell in Profiles(job._workspace.state()).rows([3])[0].cells] == [
        f"x{X[3].indices[0]}={X[3].data[0]:g},"[:5]
    ]


def test_a_file_is_inspected_trained_on_and_replayed(run):
    save("all.svm", slice(None), Y)
    columns = json.loads(run("inspect all.svm --json")[1])["columns"]
    assert [each["distinct"] for each in columns] == [len(set(column)) for column in X.toarray().T]
    assert "and 30 more" in run("inspect all.svm")[1]
    assert run("train all.svm --target y -o model.qf --n-estimators 30")[0] == 0
    assert run("predict model.qf all.svm -o said.csv")[0] == 0
    assert pl.read_csv("said.csv")["y"].to_list() == qf.load_model("model.qf").predict("all.svm").tolist() == Y.tolist()
    assert "ALC" in run("simulate all.svm --target y --budget 12 --repeats 1 --model forest")[1]


@pytest.mark.parametrize(
    ("labels", "flags", "classes", "said"),
    [
        ([0, 0, 0, 0], "--target label --classes 0,1", {"0": 0, "1": 0}, "counts as no label"),
        ([1, -1, 0, -1], "--target label --classes 0,1", {"0": 1, "1": 1}, "counts as no label"),
        ([1, -1, 0, -1], "--target label", {"-1": 2, "0": 1, "1": 1}, "three classes"),
        ([1, np.nan, 0, 0], "--target label", {"0": 2, "1": 1}, "Learning"),
        ([1, 1, 0, 0], "--target other", {}, "left out"),
    ],
)
def test_which_of_a_files_labels_count(run, labels, flags, classes, said):
    Path("pool.svm").write_text("".join(f"{label} {at}:1\n" for at, label in enumerate(labels)))
    assert said in run(f"init job pool.svm {flags}")[2]
    assert json.loads(run("status job --json")[1])["classes"] == classes


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("add job table.csv", "must be svmlight"),
        ("add job narrow.npz", "has 9 columns, but 40"),
        ("add dense pool.svm", "the project's are not"),
        ("configure job --id x0", "named by their numbers"),
        ("init new pool.svm --target label --id x0", "named by their numbers"),
        ("init new pool.svm --target x0", "is a column of the matrix"),
        ("train narrow.npz --target y -o model.qf", "has no labels"),
        ("export dense -o labels.npz", "Only a sparse project"),
    ],
)
def test_what_does_not_fit_is_refused(run, job, command, cause):
    Path("table.csv").write_text("a,b\n1,2\n2,1\n1,1\n")
    sparse.save_npz("narrow.npz", X[:, :9])
    qf.Project.create("dense", "table.csv")
    status, _, told = run(command)
    assert (status != 0, cause in " ".join(told.split())) == (True, True)


def test_a_column_that_gives_the_label_away_is_named(run):
    dump_svmlight_file(sparse.hstack([X, (Y > 0)[:, None]]), Y, "leaky.svm")
    told = run("init job leaky.svm --target label")[2]
    assert (told.count("gives the label away"), 'Column "x40"' in told) == (1, True)


def test_a_damaged_part_is_named(job):
    (part,) = Path("job/rows").iterdir()
    part.write_bytes(part.read_bytes()[::-1])
    with pytest.raises(qf.QueryForestError, match=f"{part.name} is missing or damaged"):
        job.labelled()


def test_a_sparse_project_of_format_1_opens_whole(tmp_path):
    fixture = Path(__file__).parents[1] / "fixtures" / "sparse-project-format-1"
    project = qf.Project.open(shutil.copytree(fixture, tmp_path / "job"))
    rows, labels = project.labelled()
    assert (rows.toarray().tolist(), labels.tolist()) == ([[0, 0.5, 0, -2], [0, 0, 3, 0]], ["yes", "no"])
    assert sorted(project.query(9).rows) == [1, 3]


def test_no_command_visits_the_empty_columns_of_a_hashed_matrix(run, monkeypatch):
    dump_svmlight_file(sparse.csr_matrix((X.data, X.indices * 25_000, X.indptr)), Y * (np.arange(260) < 60), "h.svm")
    visited, item = [], Numbered._item
    monkeypatch.setattr(Numbered, "_item", lambda self, place: visited.append(place) or item(self, place))
    assert "975,001 columns" in run("inspect h.svm")[1]
    assert len(json.loads(run("inspect h.svm --json")[1])["columns"]) == 40
    for command in (
        "init job h.svm --target label --classes=-1,1 --model forest",
        "query job -n 2 -o batch.csv",
        "report job -o report.html",
        "train h.svm --target y -o model.qf --n-estimators 5",
        "simulate h.svm --target y --budget 4 --repeats 1 --model forest",
    ):
        assert run(command)[0] == 0
        assert len(visited) < 10_000, command
    assert "974,961 empty" in qf.Project.open("job")._repr_html_()
    assert len(visited) < 10_000
