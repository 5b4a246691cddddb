import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import queryforest as qf

X = np.random.default_rng(0).normal(size=2000).round(3)
Y = np.where(X > 2, "bad", "good")


@pytest.fixture
def job(run):
    project = qf.Project.create("job", pl.DataFrame({"x": X, "z": X.round()}), "y", model="forest", random_state=0)
    project.teach(range(300), Y[:300])
    return project


def fill(name, truth=Y):
    batch = pl.read_csv(name)
    batch.with_columns(y=truth[batch["row"].to_numpy()]).write_csv(name)


def test_an_audit_leads_to_figures_and_is_exported_only_when_asked(run, job):
    assert "no audit yet" in run("estimate job")[2]
    assert run("audit job -o a.csv --stratify --positive bad --show x --by A")[0] == 0
    batch = pl.read_csv("a.csv")
    assert (batch.columns, len(batch)) == (["row", "y", "x"], 200)
    run("query job --again 1 -o again.csv --show x")
    assert pl.read_csv("again.csv").equals(batch)
    fill("a.csv")
    _, shown, told = run("teach job a.csv")
    assert "200 audit rows" in shown
    assert "queryforest estimate job" in told
    found = json.loads(run("estimate job --json")[1])
    share = found["figures"]["share_bad"]
    assert share["low"] <= np.mean(Y == "bad") < share["high"]
    assert (found["audited"], found["population"]) == (200, 1700)
    shown = run("estimate job --positive bad")[1]
    assert f"{share['value']:.1%}" in shown
    assert "Recall of bad" in shown
    assert "Recall of good" not in shown
    run("export job -o labels.csv")
    run("export job -o all.csv --audit")
    assert pl.read_csv("labels.csv")["row"].to_list() == list(range(300))
    assert set(pl.read_csv("all.csv").filter(purpose="audit")["row"]) == set(batch["row"])


def test_a_dry_run_says_what_to_expect_and_suggests_stratifying(run, job):
    status, shown, told = run("audit job -n 100 --dry-run")
    assert (status, job.status()["audit_rows"]) == (0, 0)
    assert 1 <= int(shown.split("bad")[1].split()[0]) <= 5
    assert 'too few of "bad"' in told
    assert "With --stratify" in told


def test_an_audit_that_cannot_be_written_is_withdrawn(run, job, monkeypatch):
    def full(*_, **__):
        raise OSError(28, "No space left on device", "a.csv")

    monkeypatch.setattr("queryforest.project.batches.form.write_table", full)
    assert "No space left" in run("audit job -o a.csv")[2]
    assert (job.status()["audit_rows"], len(job.query(2000))) == (0, 1700)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "-o FILE"),
        ("-o a.csv -n 0", "n must"),
        ("-o a.csv --positive bad", "Give both"),
        ("-o a.csv --stratify --positive ugly", "not one of the classes"),
        ("-o a.csv --show w", "no column"),
    ],
)
def test_a_mistake_draws_nothing(run, job, flags, message):
    status, _, told = run(f"audit job {flags}")
    assert (status, job.status()["audit_rows"], Path("a.csv").exists()) == (1, 0, False)
    assert message in told


def test_releasing_an_audit_says_that_its_rows_stay_out(run, job):
    run("audit job -n 30 -o a.csv")
    assert "30 audit rows will not be handed out again" in run("release job --all")[1]


def test_regression_is_audited_before_and_after_it_has_a_model(run):
    project = qf.Project.create("job", pl.DataFrame({"x": X}), "y", task="regression", model="forest", random_state=0)
    run("audit job -n 40 -o a.csv --seed 1")
    fill("a.csv", X)
    run("teach job a.csv")
    assert "Not given: MAE, RMSE. There is no model yet" in run("estimate job")[1]
    batch = project.query(30)
    project.teach(batch, X[batch.rows])
    assert "How far a prediction is off" in run("estimate job")[1]


def test_of_many_classes_the_weakest_are_shown(run):
    truth = np.digitize(X, np.quantile(X, np.linspace(0, 1, 26)[1:-1]))
    project = qf.Project.create("job", pl.DataFrame({"x": X}), "y", model="forest", random_state=0)
    project.teach(range(500), np.where(truth == 7, 8, truth)[:500])
    batch = project.audit(400)
    project.teach(batch, truth[batch.rows])
    lines = run("estimate job")[1].splitlines()
    assert len(lines) < 25
    assert lines[2].split()[0] == "Accuracy"
    assert lines[lines.index("The classes of which it misses the most rows:") + 3].split()[0] == "7"
