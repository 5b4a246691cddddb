import sqlite3
from contextlib import closing
from pathlib import Path, PureWindowsPath

import numpy as np
import polars as pl
import pytest

import queryforest as qf
from queryforest.errors import ProjectError
from queryforest.project import teaching
from queryforest.project.db import database, log
from queryforest.project.teaching import Lesson


@pytest.fixture
def job(tmp_path):
    frame = pl.DataFrame({"id": [f"r{n}" for n in range(50)], "x": np.arange(50.0)})
    return qf.Project.create(tmp_path / "job", frame, id_column="id", strategy="random")


def record(job, lesson):
    with job._workspace.writing() as (db, state):
        return teaching.record(db, state.settings, lesson)


def test_nobody_can_write_while_the_log_is_folded_in(job, monkeypatch):
    """SQLite up to 3.51.2 can lose a write that meets a checkpoint."""
    file, connect, barred, automatic = job.path / "project.db", sqlite3.connect, [], set()

    def watch(statement):
        if "wal_checkpoint" in statement:
            with closing(connect(file, timeout=0)) as other:
                try:
                    other.execute("BEGIN IMMEDIATE")
                    barred.append(False)
                except sqlite3.OperationalError:
                    barred.append(True)

    def watched(*args, **options):
        (db := connect(*args, **options)).set_trace_callback(watch)
        return db

    monkeypatch.setattr(sqlite3, "connect", watched)
    monkeypatch.setattr(database, "_LONGEST_LOG", 200_000)
    with job._workspace.database.kept_open():
        for row in range(50):
            job.teach(rows=[row], labels=["a"])
            with job._workspace.database.write() as db:
                automatic.add(db.execute("PRAGMA wal_autocheckpoint").fetchone()[0])
        assert Path(f"{file}-wal").stat().st_size < 400_000
    assert (set(barred), automatic, job.status()["labelled"]) == ({True}, {0}, 50)


@pytest.mark.parametrize("path", [r"\\server\share\job", r"\\?\UNC\server\share\job", "//server/share/job"])
def test_a_windows_network_path_is_named_as_such(path):
    with pytest.raises(ProjectError, match="network drive"):
        database.require_local(PureWindowsPath(path))
    for local in (r"C:\job", r"\\?\C:\job"):
        database.require_local(PureWindowsPath(local))


def test_a_models_answer_is_logged_and_counts_for_nothing(job):
    audited = job.audit(1).rows[0].item()
    labelled, open_row = [row for row in range(3) if row != audited][:2]
    job.teach(rows=[labelled], labels=["a"])
    record(job, Lesson(guesses=dict.fromkeys([labelled, open_row, audited], "b")))
    status = job.status()
    assert (status["classes"], status["audited"], status["pending"]) == ({"a": 1}, 0, 1)
    assert job.history()["source"].to_list() == ["person", "model", "model", "model"]
    assert job.teach(rows=[open_row], labels=["b"]).new == 1


def test_a_label_can_be_a_set_of_classes(tmp_path):
    job = qf.Project.create(tmp_path / "tags", pl.DataFrame({"x": [1.5, 2.5, 3.5, 0.5, 7.5]}), task="tags")
    sets = [frozenset("ab"), frozenset("BA"), frozenset(), frozenset("c")]
    assert record(job, Lesson(range(4), sets)).new_classes == ("a", "b", "c")
    assert record(job, Lesson([0], [frozenset("ba")])).unchanged == 1
    job.configure(rename={"b": "c"})
    with job._workspace.reading() as (db, state):
        assert log.answers(db, state.settings).values == [{"a", "c"}, {"a", "c"}, set(), {"c"}]
    assert job.history()["label"].to_list() == ["a;c", "a;c", "none", "c"]


@pytest.mark.parametrize("cells", [False, True])
def test_the_labels_come_out_though_the_rows_are_damaged(job, tmp_path, cells):
    job.teach(ids=["r7", "r3"], labels=["a", "b"])
    next((job.path / "rows").iterdir()).write_bytes(b"gone")
    with pytest.warns(qf.QueryForestWarning, match="by their positions"):
        qf.Project.open(job.path).export(tmp_path / "labels.csv", cells=cells)
    assert pl.read_csv(tmp_path / "labels.csv").select("row", "label").rows() == [(3, "b"), (7, "a")]
