import json
import re
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import queryforest as qf
from queryforest.display.report_page import sections
from queryforest.project import refresh
from queryforest.project.db.database import Database
from queryforest.project.overview import overview_of

X = np.random.default_rng(0).normal(size=(600, 2))
Y = np.where(X[:, 0] > 0, "yes", "no")


@pytest.fixture
def job(run):
    project = qf.Project.create("job", pl.DataFrame(X), "y", random_state=0)
    project.teach(np.arange(120), Y[:120])
    return project


def audit(job):
    batch = job.audit(60)
    job.teach(batch, Y[batch.rows])


def test_status_says_how_to_get_advice_and_then_shows_it_with_its_age(run, job, monkeypatch):
    assert "For advice on when to stop: queryforest status job --refresh" in run("status job")[1]
    audit(job)
    shown = run("status job --refresh")[1]
    assert "Advice (computed at 120 labels, just now): You can stop" in shown
    assert "Estimate from 60 audit rows" in shown
    accuracy = job.status()["estimate"]["figures"]["accuracy"]
    assert f"% (95%: {accuracy['low']:.1%} to " in shown
    assert "--refresh" not in shown
    monkeypatch.setattr(refresh, "now", lambda: (datetime.now(UTC) - timedelta(hours=50)).isoformat())
    job.status(refresh=True)
    job.teach(job.query(1), ["no"])
    shown = run("status job")[1]
    assert "computed at 120 labels, 2 days ago" in shown
    assert "To bring this up to date" in shown


def test_stored_figures_are_read_without_heavy_libraries(job):
    audit(job)
    fresh = job.status(refresh=True)
    arguments = [sys.executable, "-X", "importtime", "-m", "queryforest", "status", "job", "--json"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout) == fresh
    assert fresh["advice"]["reasons"] == list(qf.advise(job).reasons)
    assert not {line.split("|")[-1].strip() for line in done.stderr.splitlines()} & {"numba", "polars", "sklearn"}


def test_query_renews_the_advice_when_labels_have_grown_by_a_quarter(run, job):
    assert "You can stop" in run("query job -n 1 -o a.csv")[2]
    for labels, expected in ((140, 120), (160, 160)):
        job.teach(np.arange(labels), Y[:labels])
        assert run(f"query job -n 1 -o {labels}.csv")[0] == 0
        assert job.status()["advice"]["labelled"] == expected


def test_a_query_that_advises_loads_no_scikit_learn(job):
    audit(job)
    arguments = [sys.executable, "-X", "importtime", "-m", "queryforest", "query", "job", "-o", "a.csv"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    assert "gain" in job.status()["advice"]["figures"]
    assert "sklearn" not in done.stderr


def test_new_settings_withdraw_the_figures(job):
    job.status(refresh=True)
    job.configure(strategy="rare")
    assert job.status()["advice"] is None


def test_a_read_only_project_gets_advice_that_is_not_kept(job, monkeypatch):
    monkeypatch.setattr(Database, "writable", False)
    assert job.status(refresh=True)["advice"]["verdict"] == "done"
    assert job.status()["advice"] is None


def test_an_undone_audit_takes_its_estimate_along(job):
    audit(job)
    assert job.status(refresh=True)["estimate"]
    job.undo()
    assert job.status()["estimate"] is None


def test_a_correction_outdates_the_figures_though_the_counts_stay(run, job):
    job.status(refresh=True)
    job.teach([0], ["no" if Y[0] == "yes" else "yes"])
    assert "To bring this up to date" in run("status job")[1]


def test_no_more_labels_are_advised_when_only_audit_rows_are_left(job):
    job.audit(480)
    assert "No row is left" in qf.advise(job).headline


def test_audit_rows_of_another_project_are_not_trained_on_unawares(run, job):
    audit(job)
    qf.Project.create("other", pl.DataFrame(X), "y")
    run("export job --audit -o all.csv")
    assert "become training rows (60)" in "".join(run("teach other all.csv")[1:])
    assert "become training" not in "".join(run("teach job all.csv")[1:])


@pytest.mark.parametrize("goal", [None, {"accuracy": 0.9}])
def test_the_next_step_asks_for_as_many_rows_as_the_last_query_did(tmp_path, goal):
    job = qf.Project.create(tmp_path / "job", pl.DataFrame({"x": np.arange(300.0)}), goal=goal, random_state=0)
    job.write_batch(tmp_path / "few.csv", 7, where="x < 4")
    job.teach(job.pending(), ["a", "b"] * 2, person="A")
    job.write_second_opinion(tmp_path / "second.xlsx", 2, person="B")
    job.release()
    assert job.status()["step"].items() >= {"arguments": ["-n", "7"], "output": "batch.csv"}.items()


def test_the_next_step_keeps_to_the_last_batch_and_follows_the_advice(run):
    job = qf.Project.create("job", pl.DataFrame(X), "y", random_state=0)

    def next_step():
        job.write_report("report.html")
        step = run("status job")[2].strip()
        assert step in re.sub("<.*?>", "", Path("report.html").read_text("utf-8"))
        assert step.partition(":")[0] in sections(overview_of(job._workspace), served=True)
        return step.partition(": queryforest ")[2]

    job.write_batch("monday.xlsx", 7)
    assert next_step() == "teach job monday.xlsx"
    job.teach(rows=(rows := job.pending().rows), labels=Y[rows])
    assert next_step() == "query job -n 7 -o batch.xlsx"
    job.teach(np.arange(200), Y[:200])
    assert next_step() == "audit job -n 200 -o audit.xlsx"
    audit(job)
    assert next_step() == "export job --all --cells -o labelled.csv"
