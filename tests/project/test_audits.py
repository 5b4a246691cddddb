import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import queryforest as qf

X = np.sin(np.arange(400))
Y = np.where(X > 0, "yes", "no")


@pytest.fixture
def project(tmp_path):
    project = qf.Project.create(tmp_path / "job", pl.DataFrame({"x": X}), model="forest", random_state=0)
    project.teach(range(20), Y[:20])
    return project


@pytest.mark.parametrize("stratify", [None, "yes"])
def test_a_reopened_project_draws_and_estimates_as_the_learner_does(project, stratify):
    learner = qf.ActiveLearner(pl.DataFrame({"x": X}), model="forest", random_state=0)
    learner.teach(range(20), Y[:20])
    for n in (60, 30):
        batch = project.audit(n, stratify=stratify)
        np.testing.assert_array_equal(learner.audit(n, stratify=stratify).rows, batch.rows)
        for job in (project, learner):
            job.teach(batch, Y[batch.rows])
    ours, theirs = qf.estimate(qf.Project.open(project.path)), qf.estimate(learner)
    np.testing.assert_allclose(list(ours.values()), list(theirs.values()))


def test_an_audit_row_stays_one_after_undo_release_and_reopening(project):
    batch = project.audit(50)
    project.teach(batch, Y[batch.rows])
    project.undo()
    assert project.release() == 50
    project = qf.Project.open(project.path)
    assert sorted([*range(20), *batch.rows, *project.query(400).rows]) == list(range(400))
    project.teach(batch.rows[:40], Y[batch.rows[:40]])
    assert len(project.labelled()[1]) == 20
    assert "0 were skipped and 10 are unanswered" in repr(qf.estimate(project))


def test_audits_and_queries_on_several_threads_share_no_row(project):
    with ThreadPoolExecutor(4) as threads:
        batches = threads.map(lambda name: getattr(qf.Project.open(project.path), name)(40), ["audit", "query"] * 3)
    assert len({row for batch in batches for row in batch.rows}) == 240


def test_rows_added_later_count_once_an_audit_could_draw_them(tmp_path):
    project = qf.Project.create(tmp_path / "job", pl.DataFrame({"x": X}), classes=["old", "new"], random_state=0)
    project.teach(project.audit(200), ["old"] * 200)
    project.add(pl.DataFrame({"x": np.cos(np.arange(1200))}))
    found = qf.estimate(project)
    assert (found.population, found["share_new"].value) == (400, 0)
    assert "1,200 rows were added" in repr(found)
    batch = project.audit(200)
    project.teach(batch, np.where(batch.rows < 400, "old", "new"))
    found = qf.estimate(project)
    assert found.population == 1600
    assert found["share_new"].value == pytest.approx(0.75, abs=0.03)  # The audit rows' own share is about 0.43.


def test_renaming_a_class_renames_the_audits_labels(project):
    batch = project.audit(80)
    project.teach(batch, Y[batch.rows])
    before = qf.estimate(project)["share_yes"]
    project.configure(rename={"yes": "up"})
    assert qf.estimate(project)["share_up"] == before


def test_a_project_of_the_first_format_can_be_audited(tmp_path):
    fixture = Path(__file__).parents[1] / "fixtures" / "project-format-1"
    project = qf.Project.open(shutil.copytree(fixture, tmp_path / "job"))
    project.teach(project.audit(3), ["no", "yes", "no"])
    assert (qf.estimate(project).audited, len(project.labelled()[1])) == (3, 4)
