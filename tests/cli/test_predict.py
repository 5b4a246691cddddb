"""`predict --cells`."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

import queryforest as qf

ROWS = pl.DataFrame(
    {
        "id": [f"{row:03}" for row in range(60)],
        "size": [row % 10 + 0.5 for row in range(60)],
        "colour": [("red", "=blue", None)[row % 3] for row in range(60)],
    }
)
KIND = np.where(ROWS["size"] > 5, "big", "small")


def job(labels=KIND, **options):
    project = qf.Project.create("job", ROWS, "y", id_column="id", model="forest", random_state=0, **options)
    project.teach(rows=range(30), labels=labels[:30])
    return project


def test_the_cells_of_a_project_follow_its_predictions_also_for_added_rows(run):
    more = pl.DataFrame({"id": ["x"], "size": [7], "colour": ["red"]})
    job().add(more)
    assert run("predict job -o plain.parquet")[0] == run("predict job -o full.parquet --cells")[0] == 0
    cells = pl.concat([ROWS, more], how="vertical_relaxed").drop("id")
    assert pl.read_parquet("full.parquet").equals(pl.read_parquet("plain.parquet").hstack(cells))


@pytest.mark.parametrize("source", ["job", "model.qf"])
def test_a_new_file_keeps_columns_that_the_model_does_not_know_and_a_taken_name_gives_way(run, source):
    job().save_model("model.qf")
    ROWS.with_columns(y=pl.lit("old"), ticket=pl.col("id") + "7").write_csv("new.csv", separator=";")
    for _ in range(2):  # It may write over its own output.
        assert run(f"predict {source} new.csv -o out.csv --cells --confidence")[0] == 0
    out = pl.read_csv("out.csv", infer_schema=False)
    assert out.columns == ["id", "y", "p_big", "p_small", "confidence", "size", "colour", "y_", "ticket"]
    assert out["y"].to_list() == KIND.tolist()
    assert out.drop(out.columns[1:5]).row(1) == ("001", "1.5", "'=blue", "old", "0017")


def test_numbers_with_cells_are_not_written_over_a_filled_batch_nor_taught_as_labels(run):
    project = job(ROWS["size"].to_numpy() * 1.1 + np.arange(60) / 7, task="regression")
    project.save_model("model.qf")
    ROWS.write_csv("new.csv")
    ROWS.with_columns(y=1.5).select("id", "y", "size", "colour").write_csv("filled.csv")
    before = Path("filled.csv").read_bytes()
    assert run("predict model.qf new.csv -o filled.csv --cells")[0] == 1
    assert Path("filled.csv").read_bytes() == before
    assert run("predict job -o out.csv --cells")[0] == 0
    with pytest.warns(qf.QueryForestWarning, match="guesses"):
        project.teach_file("out.csv")
    assert project.status()["labelled"] == 30


def test_a_sparse_project_gives_its_filled_cells_as_text_and_a_sparse_file_is_refused(run):
    matrix = sparse.csr_matrix(np.eye(4)[np.arange(40) % 4])
    qf.Project.create("job", matrix, model="forest").teach(rows=range(20), labels=np.arange(20) % 2)
    assert run("predict job -o out.csv --cells")[0] == run("export job --all --cells -o all.csv")[0] == 0
    assert pl.read_csv("out.csv")[:, -1].equals(pl.read_csv("all.csv")[:, -1])
    dump_svmlight_file(matrix, np.zeros(40), "new.svm")
    status, _, told = run("predict job new.svm -o new.csv --cells")
    assert (status, "Leave out --cells" in told) == (1, True)


def test_a_taken_name_does_not_give_way_to_that_of_another_column(run):
    job()
    ROWS.with_columns(y=pl.lit("first"), y_=pl.lit("second")).write_csv("new.csv")
    assert run("predict job new.csv -o out.csv --cells")[0] == 0
    assert pl.read_csv("out.csv").select("y__", "y_").row(0) == ("first", "second")


@pytest.mark.parametrize("database", ["out.db", "out.duckdb"])
def test_a_database_takes_a_column_that_differs_from_the_target_only_in_case(run, database):
    job()
    ROWS.with_columns(Y=pl.lit("first"), y_=pl.lit("second")).write_csv("new.csv")
    assert run(f"predict job new.csv -o {database} --table scored --cells")[0] == 0
    out = qf.read_table(database, sql="SELECT * FROM scored")
    assert out.select("y", "Y__", "y_").row(0) == ("small", "first", "second")
