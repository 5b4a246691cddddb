"""Several people on one project: their names, their files, and what they are told to do next."""

import warnings
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import queryforest as qf
from queryforest.errors import ProjectError, QueryForestWarning
from queryforest.project.db import people
from queryforest.project.serving.desk import Desk


@pytest.fixture
def job(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return qf.Project.create("job", pl.DataFrame({"x": np.arange(100.0)}), classes=["a", "b"], random_state=0)


def fill(file, n=1000):
    pl.read_csv(file).with_columns(label=pl.when(pl.int_range(pl.len()) < n).then(pl.lit("a"))).write_csv(file)


def names(job):
    with job._workspace.reading() as (db, _):
        return people.names(db)


def test_another_spelling_of_a_name_is_the_same_person(job):
    job.write_batch("ana.csv", 4, person="Ana Lee")
    fill("ana.csv")
    with warnings.catch_warnings(action="error"):
        job.teach_file("ana.csv", person="ana lee")
    with pytest.raises(ProjectError, match="No row awaits a second opinion from Ana Lee"):
        job.write_second_opinion("second.csv", person="ANA  LEE")
    job.teach(job.query(2, person="analee"), ["a", "b"], person="AnaLee")
    job.audit(2, person="ana Lee")
    job.undo(person="ana lee")
    desk = Desk(job._workspace)
    desk.record("key", "aNa lee", [(99, "b")])
    assert desk.undo("ana lee", "key") == [99]
    assert names(job) == ["Ana Lee"]


def test_a_project_that_has_two_spellings_keeps_both(job):
    job.teach([0], ["a"], person="Ana")
    job.teach([1], ["a"], person="Ben")
    with job._workspace.database.write() as db:
        db.execute("UPDATE teachings SET person = 'ana' WHERE person = 'Ben'")
    for row, name in enumerate(["ana", "Ana", "ANA"], 2):
        job.teach([row], ["b"], person=name)
    assert job.history()["labelled_by"].to_list() == ["Ana", "ana", "ana", "Ana", "Ana"]


def test_teaching_another_persons_batch_warns_and_can_be_put_right(job):
    job.write_batch("ben.csv", 4, person="Ben")
    fill("ben.csv")
    with pytest.warns(QueryForestWarning, match="handed to Ben are taught in the name of Ana"):
        job.teach_file("ben.csv", person="Ana")
    job.undo()
    with warnings.catch_warnings(action="error"):
        assert job.teach_file("ben.csv").outcomes[0][1].new == 4
    assert job.teachings()[-1]["person"] == "Ben"
    with pytest.warns(QueryForestWarning, match="handed to Ben"):
        job.teach(job.query(1, person="Ben"), ["b"], person="Ana")


def test_writing_over_another_persons_batch_warns(job):
    with warnings.catch_warnings(action="error"):
        job.write_batch("ben.csv", 3, person="Ben")
        job.write_batch("ben.csv", again=1)
    with pytest.warns(QueryForestWarning, match=r"batch 1, with 3 rows still waiting for a label from Ben.*again=1"):
        job.write_batch("ben.csv", 4, person="Cy")
    assert [each["file"] for each in job.status()["batches"]] == [None, "ben.csv"]
    with pytest.warns(QueryForestWarning, match="from Cy"):
        job.export("ben.csv")


def test_a_refusal_to_write_names_its_cause(job):
    job.write_batch("b.csv", 5)
    fill("b.csv", 3)
    job.teach_file("b.csv")
    with pytest.raises(ProjectError, match="holds batch 1, with 2 rows still waiting for a label"):
        job.write_batch("b.csv", 5)
    Path("other.csv").write_text("row,risk\n1,\n")
    with pytest.raises(ProjectError, match="This project did not write it"):
        job.write_batch("other.csv", 5)


def test_the_next_step_names_every_batch_that_is_out(job):
    job.write_batch("ana.csv", 2, person="Ana")
    job.query(2)
    job.write_batch("ben.csv", 2, person="Ben")
    step = job.status()["step"]
    assert "3 batches that are out (ana.csv, batch 2, ben.csv)" in step["text"]
    assert step["arguments"] == ["ben.csv"]


def test_the_next_step_is_a_review_while_people_differ(job):
    job.teach([0, 1, 2], ["a", "a", "b"], person="Ana")
    job.teach([0], ["b"], person="Ana")
    assert job.status()["step"]["command"] == "query"
    job.teach([1, 2], ["b", "b"], person="Ben")
    assert job.status()["step"]["text"] == "review the 1 row on which people differ"
    job.review(1, "r.csv")
    job.teach_file("r.csv", person="Ana")
    assert job.status()["step"]["command"] == "query"


def test_a_review_lists_the_start_of_each_text(run):
    texts = [f"Message\n{row} says that the parcel has still not come, and asks where it is" for row in range(40)]
    job = qf.Project.create("job", pl.DataFrame({"body": texts}), kinds={"body": "text"}, random_state=0)
    job.teach([7], ["a"], person="Ana")
    job.teach([7], ["b"], person="Ben")
    assert "Message 7 says that the parcel has still not come,..." in run("review job")[1]


def test_a_loop_of_small_teaches_finds_a_leak_and_seldom_looks(tmp_path, monkeypatch):
    from queryforest.project import leak_check

    labels = ["a", "b"] * 50
    job = qf.Project.create(tmp_path / "job", pl.DataFrame({"x": np.arange(100.0), "outcome": labels}))
    looks, look = [], leak_check.warn_of_leaks
    monkeypatch.setattr(leak_check, "warn_of_leaks", lambda workspace: looks.append(look(workspace)))
    with warnings.catch_warnings(record=True, action="always") as caught:
        for row in range(40):
            job.teach([row], [labels[row]])
    assert ['"outcome" all but gives the label away' in str(each.message) for each in caught] == [True]
    assert len(looks) == 6  # at 1, 2, 4, 8, 16 and 32 labels
