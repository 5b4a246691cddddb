import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import queryforest as qf
from queryforest.errors import LabelError, ProjectError, QueryForestWarning, TableError


def table(start=0, size=120):
    rows = np.arange(start, start + size)
    colours = [("red", "green", "blue")[row % 3] for row in rows]
    return pl.DataFrame({"id": [f"{row:04}" for row in rows], "x": np.sin(rows).round(4), "colour": colours})


def truth(rows):
    return ["yes" if np.sin(row) > 0 else "no" for row in rows]


def labels(project):
    rows, values = project.labelled()
    return dict(zip(rows["id"], values.tolist(), strict=True))


@pytest.fixture
def project(tmp_path):
    return qf.Project.create(tmp_path / "job", table(), id_column="id", model="forest", random_state=0)


@pytest.fixture
def taught(project):
    project.teach(rows=range(12), labels=truth(range(12)))
    return project


@pytest.mark.parametrize("form", ["file", "pandas", "polars", "array"])
def test_batches_and_predictions_are_those_of_the_learner(tmp_path, form):
    table().write_csv(tmp_path / "rows.csv")
    forms = {"file": tmp_path / "rows.csv", "pandas": pd.DataFrame(table().to_dict(as_series=False)), "polars": table()}
    data = forms.get(form, np.sin(np.arange(120.0)[:, None] * [1, 2, 3]))
    options = {"random_state": 3, "model": "forest", "id_column": None if form == "array" else "id"}
    learner = qf.ActiveLearner(data, **options)
    qf.Project.create(tmp_path / "job", data, **options)
    for _ in range(3):
        project = qf.Project.open(tmp_path / "job")
        ours, theirs = project.query(8), learner.query(8)
        assert (ours.rows.tolist(), ours.ids.tolist()) == (theirs.rows.tolist(), theirs.ids.tolist())
        project.teach(ours, truth(ours.rows))
        learner.teach(theirs, truth(theirs.rows))
    np.testing.assert_array_equal(project.predict_proba(), learner.predict_proba())
    np.testing.assert_array_equal(project.predict(data), learner.predict())


def test_an_untidy_frame_is_read_as_the_learner_reads_it(tmp_path):
    frame = pd.DataFrame(
        {
            "number": [1.5, np.inf, np.nan, 4.0] * 10,
            "whole": pd.array([1, None, 3, 4] * 10, "Int64"),
            "flag": [True, False, None, True] * 10,
            "level": pd.Categorical(["a", "b", None, "a"] * 10),
            "day": pd.to_datetime(["2024-01-31", None, "2024-03-01", "2023-01-01"] * 10),
            "zoned": pd.date_range("2024-01-01", periods=40, tz="Europe/Paris"),
            "span": pd.to_timedelta(range(40), "h"),
            "mixed": ["a", 1, 2.5, None] * 10,
            "empty": [None] * 40,
            7: range(0, 400, 10),
        }
    )
    project = qf.Project.create(tmp_path / "job", frame)
    assert project.schema.input_kinds == qf.ActiveLearner(frame).schema.input_kinds
    assert project.add(frame[:3]).rows == 3
    project.configure(relearn=True)
    assert len(project.query(43)) == 43


def test_pending_rows_are_handed_out_again_only_once_released(project):
    first, second = project.query(50), project.query(50)
    assert project.pending(np.int64(2)).rows.tolist() == second.rows.tolist()
    assert len({*first.rows, *second.rows, *project.query(50).rows}) == 120
    assert len(project.query(5)) == 0
    assert project.release(ids=second.ids[:3]) == 3
    assert project.release(batch=np.int64(1)) == 50
    assert set(project.query(120).rows) == {*first.rows, *second.rows[:3]}
    with pytest.raises(ProjectError, match="no batch 9"):
        project.release(batch=9)


def test_a_label_records_who_when_and_from_which_batch(project):
    project.configure(strategy="random")
    batch = project.query(3)
    project.teach(ids=batch.ids, labels=["a"] * 3, person="A", notes=[12, 12, 12])
    project.teach(ids=[next(each for each in table()["id"] if each not in batch.ids)], labels=["b"], person="B")
    history = project.history()
    found = history.select("label", "labelled_by", "batch", "strategy", "note").rows()
    assert found == [("a", "A", 1, "random", "12")] * 3 + [("b", "B", None, None, None)]
    assert abs(datetime.now(UTC) - datetime.fromisoformat(history["labelled_at"][0])) < timedelta(hours=1)


def test_undo_brings_back_the_earlier_label_and_keeps_the_history(project):
    project.teach(ids=["0007"], labels=["no"])
    assert project.teach(ids=["0007"], labels=["yes"]).changed == ((7, "no", "yes"),)
    assert project.undo() == 2
    assert labels(project) == {"0007": "no"}
    assert project.history().select("label", "undone").rows() == [("no", False), ("yes", True)]
    project.undo()
    with pytest.raises(ProjectError, match="no `teach` to undo"):
        project.undo()


@pytest.mark.parametrize(
    "lesson",
    [
        {"ids": ["0020", "20"], "labels": ["a", "b"]},
        {"rows": [20, 120], "labels": ["a", "b"]},
        {"rows": [20, 21], "labels": ["a", None]},
        {"rows": [20, 20], "labels": ["a", "b"]},
        {"rows": [20, 21], "labels": ["a"]},
        {"rows": [20], "labels": [date(2024, 1, 1)]},
        {"rows": [20], "labels": ["a"], "notes": ["\ud800"]},
    ],
)
def test_a_wrong_lesson_saves_nothing(taught, lesson):
    with pytest.raises((LabelError, ProjectError)):
        taught.teach(**lesson)
    assert len(taught.history()) == 12


@pytest.mark.parametrize("classes", [[True, False], [3, 20], [0.5, 1.5], ["+", "-"]])
def test_labels_keep_their_type(project, classes):
    project.teach(rows=range(4), labels=np.array(classes * 2))
    assert repr(list(labels(qf.Project.open(project.path)).values())) == repr(classes * 2)


@pytest.mark.parametrize("classes", [None, ["no", "yes", "maybe"]])
def test_classes_are_renamed_and_merged_and_old_names_still_count(project, classes):
    project.configure(classes=classes)
    project.teach(rows=[0, 1, 2], labels=["no", "yes", "maybe"])
    project.configure(rename={"yes": "churn", "maybe": "no"})
    project.teach(rows=[3, 4], labels=["yes", "YES "])
    project.add(table(120, 1).with_columns(label=pl.lit("Maybe")))
    assert list(labels(project).values()) == ["no", "churn", "no", "churn", "churn", "no"]
    assert project.status()["classes"] == {"churn": 3, "no": 3}


def test_a_class_with_labels_cannot_be_dropped(taught):
    with pytest.raises(LabelError, match="'yes', which the new classes lack"):
        taught.configure(classes=["no", "other"])
    assert taught.classes_.tolist() == ["no", "yes"]


def test_roles_change_and_labels_stay(taught):
    other, before = qf.Project.open(taught.path), labels(taught)
    taught.configure(ignore=["colour", "label"])
    assert other.schema.input_kinds == {"x": "numeric"}
    assert labels(other) == before
    assert len(other.predict(table().select("x"))) == 120


def test_added_rows_follow_the_old_and_known_ids_are_not_doubled(taught, tmp_path):
    before = labels(taught)
    table(100, 50).reverse().select("colour", "id", "x").write_csv(tmp_path / "week2.csv", separator=";")
    added = taught.add(tmp_path / "week2.csv")
    assert (added.rows, added.known, taught.add(tmp_path / "week2.csv").rows) == (30, 20, 0)
    taught.teach(rows=[120], labels=["no"])
    assert labels(taught) == before | {"0149": "no"}
    assert taught.labelled()[0][-1].equals(table(149, 1))
    assert len(taught.query(200)) == 137


def test_rows_without_an_input_are_not_added(project):
    with pytest.raises(TableError, match='"x"'):
        project.add(table(120, 5).drop("x"))
    assert project.status()["rows"] == 120


def test_without_ids_a_file_is_added_once_and_a_longer_export_is_pointed_out(tmp_path):
    table().write_csv(tmp_path / "first.csv")
    table(0, 130).write_csv(tmp_path / "longer.csv")
    project = qf.Project.create(tmp_path / "job", tmp_path / "first.csv", ignore=["id"])
    assert project.add(tmp_path / "first.csv").rows == 0
    with pytest.warns(QueryForestWarning, match="in it twice"):
        project.add(tmp_path / "longer.csv")


@pytest.mark.parametrize("old", [[1.0, 2.0, 3.0], [1, 2, 3]])
@pytest.mark.parametrize("new", [["a", "007"], [2**60 + 1, 9], [0.5, 9.5]])
def test_ids_keep_their_meaning_when_those_of_another_type_join(tmp_path, old, new):
    project = qf.Project.create(tmp_path / "job", pl.DataFrame({"id": old, "x": [1.5, 2, 7]}), id_column="id")
    project.add(pl.DataFrame({"id": new, "x": [1.0, 3.0]}))
    project.teach(ids=old + new, labels=list("abcde"))
    assert project.labelled()[1].tolist() == list("abcde")
    assert project.teach(ids=project.labelled()[0]["id"], labels=list("abcde")).unchanged == 5


def test_a_new_level_is_told_apart_once_the_schema_is_learned_afresh(project):
    project.add(table(120, 30).with_columns(colour=pl.lit("pink")))
    assert "pink" not in project.schema.to_json()
    project.add(table(150, 1), relearn=True)
    assert "pink" in project.schema.to_json()
    assert len(project.query(151)) == 151


def test_the_targets_cells_are_the_first_labels_and_no_input(tmp_path):
    (tmp_path / "rows.csv").write_text("id,x,churn\n01,1.5,Yes\n02,2.5,\n03,0.5,no\n04,4,yes \n05,7,yes\n")
    project = qf.Project.create(tmp_path / "job", tmp_path / "rows.csv", "churn", id_column="id")
    assert labels(project) == {"01": "yes", "03": "no", "04": "yes", "05": "yes"}
    assert project.schema.input_kinds == {"x": "numeric"}


def test_regression(tmp_path):
    known = table().with_columns(price=pl.when(pl.int_range(120) < 60).then(10 * pl.col("x")))
    project = qf.Project.create(tmp_path / "job", known, "price", task="regression", id_column="id", model="forest")
    batch = project.query(10)
    project.teach(batch, 10 * np.sin(batch.rows))
    assert project.status()["labelled"] == 70
    assert np.corrcoef(project.predict(), table()["x"])[0, 1] > 0.9
    with pytest.raises(LabelError, match="not a finite number"):
        project.teach(rows=[0], labels=["dear"])


def test_a_zipped_or_moved_project_goes_on(taught, tmp_path):
    expected = taught.predict_proba()
    shutil.unpack_archive(shutil.make_archive(tmp_path / "job", "zip", taught.path), tmp_path / "unzipped")
    for folder in (tmp_path / "unzipped", taught.path.rename(tmp_path / "a [b] ?#% é")):
        np.testing.assert_array_equal(qf.Project.open(folder).predict_proba(), expected)
        assert len(qf.Project.open(folder).query(5)) == 5
    with pytest.raises(ProjectError, match="was moved"):
        taught.query(5)


def test_a_newer_format_is_refused_by_name(project):
    with closing(sqlite3.connect(project.path / "project.db")) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(ProjectError, match=r"format 99.*Upgrade"):
        qf.Project.open(project.path)


def test_the_saved_model_predicts_as_the_project_does(taught, tmp_path):
    taught.save_model(tmp_path / "model.qf")
    np.testing.assert_array_equal(qf.load_model(tmp_path / "model.qf").predict_proba(table()), taught.predict_proba())
    with pytest.raises(ProjectError, match="own files"):
        taught.save_model(taught.path / "project.db")


def test_a_project_needs_a_folder_of_its_own(taught, tmp_path):
    with pytest.raises(ProjectError, match="a project already"):
        qf.Project.create(taught.path, table())
    with pytest.raises(ProjectError, match="not an empty folder"):
        qf.Project.create(tmp_path, table())
    assert len(labels(taught)) == 12
    (tmp_path / "empty").mkdir()
    assert qf.Project.create(tmp_path / "empty", table().drop("id")).status()["rows"] == 120


def test_a_project_of_format_1_opens_whole(tmp_path):
    fixture = Path(__file__).parents[1] / "fixtures" / "project-format-1"
    project = qf.Project.open(shutil.copytree(fixture, tmp_path / "job"))
    assert project.history().select("id", "churn", "labelled_by", "note", "undone").rows() == [
        ("000", "no", "table", None, False),
        ("001", "yes", "table", None, False),
        ("002", "no", "A", "unsure", False),
        ("003", "no", "A", None, False),
        ("004", None, "A", None, False),
        ("003", "yes", "B", None, False),
        ("005", "no", "B", None, True),
    ]
    assert labels(project) == {"000": "no", "001": "yes", "002": "no", "003": "yes"}
    assert project.pending(1).ids.tolist() == ["005", "008", "011"]
    assert sorted(project.query(9).ids) == ["006", "007", "009", "010"]
    assert project.teach(ids=["005"], labels=["y"]).new == 1
    assert project.status()["classes"] == {"no": 2, "yes": 3}
