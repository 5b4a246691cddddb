"""Project format 2, model format 2 and schema format 3, as they were first written. The fixtures must never change."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import queryforest as qf
from queryforest.errors import LabelError
from queryforest.project.team import Team

FIXTURES = Path(__file__).parent / "fixtures"
NEW = pl.DataFrame({"x": [5.0, 30.0, 55.0]})  # Each model was taught the x from 0 to 59.


@pytest.fixture
def job(tmp_path):
    """Of its 400 rows, the last 152 have x > 60, and are "high", which was once called "big"."""
    return qf.Project.open(shutil.copytree(FIXTURES / "project-format-2", tmp_path / "job"))


def selected(project, select):
    with closing(sqlite3.connect(project.path / "project.db")) as db:
        return db.execute(select).fetchall()


def test_the_stored_project_fills_all_that_a_new_one_has(job, tmp_path):
    new = qf.Project.create(tmp_path / "new", NEW)
    definitions = "SELECT name, sql FROM sqlite_master WHERE type != 'index' ORDER BY name"
    assert selected(job, definitions) == selected(new, definitions)
    assert all(selected(job, f"SELECT 1 FROM {name}") for name, _ in selected(job, definitions))
    old, today = (
        json.loads(selected(each, "SELECT value FROM settings WHERE name = 'job'")[0][0]) for each in (job, new)
    )
    assert old.keys() == today.keys()
    assert [name for name, value in old.items() if not value] == ["seed", "sparse_columns"]


def test_a_project_keeps_its_settings(job):
    settings = job.settings()
    assert settings.pop("strategy_settings")["n_trees"] == 50
    assert settings == {
        "target": "label",
        "task": "classification",
        "classes": ["low", "high"],
        "id_column": "id",
        "group_column": "shop",
        "cost_column": "price",
        "ignore": ["remark"],
        "kinds": {"town": "nominal"},
        "strategy": "sqbf",
        "model": "auto",
        "text_model": None,
        "descriptions": {"high": "Above 60"},
        "guidelines": "Look at x.",
        "goal": {"accuracy": 0.9},
        "random_state": 0,
    }
    assert job.hints()[0].items() >= {"condition": "x > 60", "label": "high", "rows": 152}.items()
    assert job.schema.reading.separator == ";"
    with job._workspace.reading() as (db, _):
        assert Team.load(db) == Team(0.1, 0.2, 45)


def test_a_project_keeps_its_answers_its_proof_and_its_figures(job):
    history, status = job.history(), job.status()
    assert sorted(history.group_by("labelled_by", "source", "purpose", "undone").len().rows()) == [
        ("A", "model", "training", False, 2),
        ("A", "person", "audit", False, 20),
        ("A", "person", "training", False, 37),
        ("B", "person", "training", True, 1),
        ("C", "person", "training", False, 1),
        ("table", "person", "training", False, 40),
    ]
    assert history.drop_nulls("note").select("id", "note").rows() == [("r245", "unsure")]
    assert (status["classes"], status["skipped"], status["audit_rows"]) == ({"low": 47, "high": 30}, 1, 22)
    assert [(each["person"], each["pending"]) for each in status["batches"]] == [("B", 2)]
    assert status["cost"] == {"column": "price", "spent": 133.5, "pending": 4.0}
    assert status["goal"].items() >= {"stage": "proved", "checks": 31}.items()
    assert (status["advice"]["verdict"], status["estimate"]["figures"]["accuracy"]["value"]) == ("done", 1.0)
    assert job.all_labels()["label"].to_list() == ["low"] * 248 + ["high"] * 152


def test_a_project_knows_what_a_file_said_before(job, tmp_path):
    job.teach(ids=["r245"], labels=["high"])
    (file := tmp_path / "batch.csv").write_text("id,label\nr245,low\n")
    assert job.teach_file(file).outdated == 1


def test_a_project_of_numbers_keeps_their_unit(tmp_path):
    lab = qf.Project.open(shutil.copytree(FIXTURES / "project-format-2-numbers", tmp_path / "lab"))
    assert lab.labelled()[1].tolist() == [31.5, 33.0]
    (file := tmp_path / "more.csv").write_text("row,strength\n2,32 psi\n")
    with pytest.raises(LabelError, match="the earlier ones are in MPa"):
        lab.teach_file(file)


def test_a_model_keeps_its_tags():
    model = qf.load_model(FIXTURES / "tags-format-2.qf")
    assert model.predict(NEW).tolist() == [["low"], ["high", "low"], ["high"]]
    np.testing.assert_allclose(model.predict_proba(NEW), [[0.0016, 1], [0.9838, 0.9839], [1, 0.001]], atol=1e-4)


def test_a_model_keeps_its_intervals():
    with pytest.warns(qf.QueryForestWarning, match="no audit has checked them"):
        bounds = qf.load_model(FIXTURES / "intervals-format-2.qf").predict_interval(NEW)
    np.testing.assert_allclose(bounds, [[5.7504, 49.8254, 98.5334], [15.4666, 63.0075, 126.4977]], atol=1e-4)


def test_a_model_keeps_its_threshold():
    model = qf.load_model(FIXTURES / "threshold-format-2.qf")
    assert 0.2 < model.predict_proba(NEW)[1, 1] < 0.5
    assert model.predict(NEW).tolist() == ["no", "yes", "yes"]
