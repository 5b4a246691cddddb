"""Text and vector columns through a whole job."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import queryforest as qf
from queryforest.evaluation.reasons import explain, important_columns
from queryforest.project.batches.cell_check import compare
from queryforest.project.batches.form import write_form
from queryforest.project.overview import overview_of

FIXTURES = Path(__file__).parents[1] / "fixtures"
FILLER = ["parcel", "order", "today", "please", "thanks", "again", "late", "box", "shop", "week"]


def tickets(n_rows=120, seed=0, width=20):
    """A row is "money" if its note says refund or 退款, "far" if its vector is, and else "other".

    The fixtures were made from `tickets(90, width=3)`, with every label.
    """
    generator = np.random.default_rng(seed)
    labels = np.array(["money", "far", "other"])[generator.permutation(n_rows) % 3]
    notes = [
        " ".join(generator.permutation([*generator.choice(FILLER, 5), generator.choice(own)]))
        for own in (["Refund!", "请退款"] if label == "money" else ["Review!", "请稍等"] for label in labels)
    ]
    vectors = generator.integers(-8, 8, (n_rows, width)) / 8 + 4 * (labels == "far")[:, None]
    return {"note": notes, "place": vectors.tolist(), "hours": generator.integers(99, size=n_rows) + 0.5}, labels


def test_every_source_gives_one_schema_and_one_batch(tmp_path):
    cells, labels = tickets()
    cells["note"][5] = cells["place"][6] = None
    arrays = pd.DataFrame(cells | {"place": [row and np.array(row, np.float32) for row in cells["place"]]})
    arrays.to_csv(tmp_path / "rows.csv", index=False)
    arrays.to_parquet(tmp_path / "rows.parquet")
    sources = pl.DataFrame(cells), pd.DataFrame(cells), arrays, pa.table(cells), *sorted(tmp_path.glob("rows.*"))
    options = {"random_state": 1, "n_jobs": 1, "strategy": qf.strategies.SQBF(n_trees=30)}
    found = []
    for at, source in enumerate(sources):
        for job in qf.ActiveLearner(source, **options), qf.Project.create(tmp_path / str(at), source, **options):
            job.teach(rows=range(20), labels=labels[:20])
            found.append((job.schema, job.query(8).rows.tolist()))
    assert [column.kind for column in found[0][0].columns] == ["text", "vector", "numeric"]
    assert [each == found[0] for each in found] == [True] * 12


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    cells, labels = tickets()
    cells["note"][100] = '=HYPERLINK("x"), "quoted"\nand a second line'
    cells["note"][101] = "very long " * 5000
    made = qf.Project.create(tmp_path_factory.mktemp("text") / "job", pl.DataFrame(cells), random_state=0, n_jobs=1)
    made.teach(rows=range(70), labels=labels[:70])
    return made


def test_a_project_reopened_and_its_saved_model_predict_alike(project, tmp_path):
    cells, labels = tickets(60, seed=1)
    pd.DataFrame(cells).to_csv(tmp_path / "new.csv", index=False)
    expected = project.predict_proba(pl.DataFrame(cells))
    assert (project.classes_[expected.argmax(axis=1)] == labels).all()
    project.save_model(tmp_path / "model.qf")
    model, reopened = qf.load_model(tmp_path / "model.qf"), qf.Project.open(project.path, n_jobs=1)
    np.testing.assert_allclose(model.predict_proba(tmp_path / "new.csv"), expected, atol=1e-6)
    np.testing.assert_allclose(
        reopened.predict_proba()[:100], model.predict_proba(pl.DataFrame(tickets()[0]))[:100], atol=1e-6
    )


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_batch_shows_text_as_written_and_leaves_out_long_vectors(project, tmp_path, suffix):
    write_form(project._workspace, path := tmp_path / f"batch.{suffix}", [99, 100, 101])
    batch = pl.read_csv(path) if suffix == "csv" else pl.read_excel(path)
    assert batch.columns == ["row", "label", "note", "hours"]
    assert batch["note"][0] == tickets()[0]["note"][99]
    assert batch["note"][1].removeprefix("'") == '=HYPERLINK("x"), "quoted"\nand a second line'
    assert batch["note"][2].startswith("very long " * 3000)
    given, stored = batch.select("note"), project._workspace.state().table.frame(["note"], [99, 100, 101])
    assert compare(given, stored)[0].all()


def test_reasons_name_whole_columns_and_the_words_that_count(project):
    new = pl.DataFrame({"note": ["please refund my order today"], "place": [[0.0] * 20], "hours": [40.5]})
    (reasons,) = explain(project, new=new, of="money")
    assert set(reasons.contributions) <= {"note", "place", "hours"}
    assert reasons.base + sum(reasons.contributions.values()) == pytest.approx(reasons.value)
    assert max(reasons.words, key=reasons.words.get) == "note has 'refund'"
    assert list(important_columns(project))[2:] == ["hours"]


def test_the_report_ranks_whole_columns(project):
    overview = overview_of(project._workspace)
    assert overview["n_inputs"] == 3
    assert {each["name"] for each in overview["columns"][:2]} == {"note", "place"}


def test_a_tree_asks_for_words_by_name():
    notes = [f"{word} the parcel {other} today" for word in ("refund", "review") for other in FILLER[3:]]
    tree = qf.DecisionTreeClassifier().fit(pl.DataFrame({"note": notes}), ["money"] * 7 + ["other"] * 7)
    assert "note has 'refund'" in tree.to_text()
    assert "note lacks 'refund'" in tree.to_text()


def test_a_query_on_text_does_not_load_scikit_learn(project, tmp_path):
    folder = shutil.copytree(project.path, tmp_path / "job", ignore=shutil.ignore_patterns("cache"))
    code = "import sys, queryforest as qf; qf.Project.open(sys.argv[1]).query(3); sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code, folder]).returncode == 0


def test_a_stored_model_and_project_with_text_and_vectors_open(tmp_path):
    cells, labels = tickets(30, seed=2, width=3)
    project = qf.Project.open(shutil.copytree(FIXTURES / "project-text", tmp_path / "job"), n_jobs=1)
    for stored in qf.load_model(FIXTURES / "auto-text.qf"), project:
        assert stored.predict(pl.DataFrame(cells)).tolist() == labels.tolist()
