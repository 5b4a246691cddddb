import json
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression

import queryforest as qf

X = np.random.default_rng(0).normal(size=(400, 2)).round(3)
Y = np.where(X[:, 0] * X[:, 1] > 0, "yes", "no")
MINE = """
from sklearn.linear_model import LogisticRegression

class Talking(LogisticRegression):
    def fit(self, X, y):
        print("fitting")
        return super().fit(X, y)

model = Talking()
make = lambda: model
nothing = lambda: None
"""


@pytest.fixture
def job(run, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    Path("mine.py").write_text(MINE)
    project = qf.Project.create("job", pl.DataFrame(X), "y", model="forest", random_state=0)
    project.teach(range(150), Y[:150])
    batch = project.audit(100)
    project.teach(batch, Y[batch.rows])
    yield project
    sys.modules.pop("mine", None)


@pytest.mark.parametrize("name", ["mine:model", "mine:make", "./mine.py:Talking"])
def test_an_estimator_serves_one_run(run, job, name):
    assert run(f"predict job -o p.csv --model-from {name}")[0] == 0
    assert pl.read_csv("p.csv")["y"].to_list() == LogisticRegression().fit(X[:150], Y[:150]).predict(X).tolist()
    assert qf.Project.open("job").status()["model"] == "forest"


def test_its_figures_never_pass_for_the_projects(run, job):
    ours = job.status(refresh=True)
    theirs = json.loads(run("status job --refresh --json --model-from mine:model")[1])
    assert theirs["model"] == "Talking"
    assert theirs["estimate"]["figures"]["accuracy"]["high"] < ours["estimate"]["figures"]["accuracy"]["low"]
    assert run("estimate job --model-from mine:model")[0] == 0
    assert job.status() == ours
    assert qf.Project.open("job", model=LogisticRegression()).status()["estimate"] is None
    job.configure(goal={"accuracy": 0.9})
    run("query job -o b.csv --model-from mine:model")
    assert "computed with Talking" in run("status job")[1]


@pytest.mark.parametrize(
    ("name", "message"),
    [("mine", "MODULE:NAME"), ("other:model", "No module"), ("mine:x", "no attribute"), ("mine:nothing", "None")],
)
def test_a_wrong_name_is_explained(run, job, name, message):
    assert message in run(f"status job --model-from {name}")[2]


def test_it_is_neither_saved_nor_configured(run, job):
    assert "export --cells" in run("save-model job -o m.qf --model-from mine:model")[2]
    assert not Path("m.qf").exists()
    with pytest.raises(qf.QueryForestError, match=r"Project.open\(path, model=estimator\)"):
        job.configure(model=LogisticRegression())


def test_a_file_of_predictions_is_compared_with_ours(run, job):
    run("predict job -o p.csv --model-from mine:model")
    assert "Theirs lose to ours in accuracy and AUC." in run("estimate job --predictions p.csv")[1]
    found = json.loads(run("estimate job --predictions p.csv --json --model-from mine:model")[1])
    assert found["compared"]["accuracy"]["difference"]["value"] == 0


def test_the_next_steps_keep_the_model(run, job):
    said = run("query job -o b.csv --model-from mine:model")[2]
    assert "queryforest teach job b.csv --model-from mine:model" in said
    pl.read_csv("b.csv").with_columns(y=pl.lit("no")).write_csv("b.csv")
    assert run("teach job b.csv --model-from mine:model")[2].endswith(" --model-from mine:model\n")
    assert "--model-from" not in run("history job")[2]
