import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

import queryforest as qf
from queryforest.project.agreement import Person, agreement

TABLE = pd.DataFrame({"x": np.arange(200.0), "twice": np.arange(200.0) * 2})
TRUTH = np.where(TABLE.x < 50, "low", "high")


@pytest.fixture
def run(run):
    def checked(line, status=0):
        code, out, err = run(line)
        assert code == status, err
        return err if status else out

    return checked


@pytest.fixture
def job(run):
    """Rows 20 and 80 have the wrong label."""
    project, labels = qf.Project.create("job", TABLE, random_state=0), TRUTH[:100].copy()
    labels[[20, 80]] = "high", "low"
    project.teach(range(100), labels, person="A")
    return project


def fill(path, label):
    lines = list(csv.DictReader(Path(path).read_text("utf-8-sig").splitlines()))
    with open(path, "w", newline="") as file:
        writer = csv.DictWriter(file, lines[0])
        writer.writeheader()
        writer.writerows(line | {"label": label(int(line["row"]), line["label"])} for line in lines)
    return [int(line["row"]) for line in lines]


def test_a_review_corrects_and_confirms_and_then_moves_on(run, job):
    run("review job -n 2 -o r.csv")
    run("review job -n 2 -o r.csv")
    assert sorted(fill("r.csv", lambda row, label: "low" if row == 20 else label)) == [20, 80]
    assert "not been taught" in run("review job -o r.csv --force", 1)
    assert "1 changed, 1 confirmed" in run("teach job r.csv --by B")
    assert job.labelled()[1][[20, 80]].tolist() == ["low", "low"]
    later = json.loads(run("review job -o r.csv --json"))
    assert not {20, 80} & {each["row"] for each in later["labels"]}
    assert later["conflicts"] == later["pairs"] == []
    assert job.status()["pending"] == 0
    job.undo()
    assert {doubt.row for doubt in qf.doubtful_labels(job, 2)} == {20, 80}


@pytest.mark.parametrize("file", ["r.csv", "r.xlsx"])
def test_an_unedited_line_never_takes_back_a_later_correction(run, job, file):
    run(f"review job -n 2 -o {file}")
    job.teach([20], ["low"], person="A")
    assert "0 new labels, 1 confirmed" in run(f"teach job {file}")
    assert job.labelled()[1][20] == "low"


def test_a_correction_back_to_an_old_label_is_guarded(run, job):
    job.teach([10], ["high"], person="A")
    run("review job -n 3 -o r.csv")
    fill("r.csv", lambda row, label: "low" if row == 10 else label)
    assert "not been taught" in run("review job -o r.csv", 1)


def test_second_opinions_give_kappa_and_conflicts_that_a_review_settles(run, job):
    first = job.labelled()[1]
    run("review job --blind --by B -n 30 -o b.csv")
    assert agreement(job._workspace).people == (Person("A", 100, 0), Person("B", 0, 30))
    assert "No two people" in run("review job")
    second = np.where(np.arange(100) < 35, "low", "high")
    rows = fill("b.csv", lambda row, label: label + second[row])
    run("teach job b.csv")
    (pair,) = (found := agreement(job._workspace)).pairs
    assert (pair.first, pair.second, pair.shared) == ("A", "B", 30)
    assert pair.kappa == pytest.approx(cohen_kappa_score(first[rows], second[rows]))
    assert [each.row for each in found.conflicts] == sorted(row for row in rows if first[row] != second[row]) != []
    assert "A: low; B: high" in run("review job -o r.csv")
    run("teach job r.csv --by C")
    assert (agreement(job._workspace).conflicts, agreement(job._workspace).pairs) == ((), (pair,))


def test_a_batch_is_recorded_for_its_holder_and_their_correction_is_no_conflict(run, job):
    run("query job -n 4 --by B -o b.csv")
    for label in ("high", "low"):
        fill("b.csv", lambda *_, label=label: label)
        run("teach job b.csv")
    assert agreement(job._workspace).people == (Person("A", 100, 0), Person("B", 4, 0))
    assert agreement(job._workspace).conflicts == ()


def test_kappa_is_undefined_where_both_give_one_class(job):
    job.teach([0, 1], ["low", "low"], person="B")
    assert [(pair.agreement, pair.kappa) for pair in agreement(job._workspace).pairs] == [(1, None)]


def test_regression_has_mean_differences_and_keeps_its_digits(run):
    job = qf.Project.create("job", TABLE, task="regression", random_state=0)
    assert "No label can be doubted" in run("review job -o r.csv")
    job.teach(range(40), np.arange(40) / 7, person="A")
    job.teach([0, 7], [3, 0], person="B")
    assert agreement(job._workspace).pairs[0].difference == 2
    before = job.labelled()[1]
    assert "Mean difference" in run("review job -o r.xlsx")
    assert "22 confirmed" in run("teach job r.xlsx")
    assert (job.labelled()[1] == before).all()
    assert "This row" in run("explain job 3")


def test_explain_gives_the_projects_probability(run, job):
    TABLE[150:151].to_csv("new.csv", index=False)
    for asked in ("150", "--new new.csv"):
        (found,) = json.loads(run(f"explain job {asked} --class LOW --json"))
        assert found["base"] + sum(found["contributions"].values()) == pytest.approx(job.predict_proba()[150, 1])
        assert "Probability of high" in run(f"explain job {asked}")
    assert "out of range" in run("explain job 200", 1)
    assert "not a row position" in run("explain job x", 1)
    assert "Choose one of 'high', 'low'" in run("explain job 3 --class x", 1)


def test_large_numbers_are_shown_without_exponents(run):
    job = qf.Project.create("job", TABLE, task="regression", random_state=0)
    job.teach(range(30), 1_234_567 + np.arange(30) * 100_000, person="A")
    job.teach([0], [2_234_567], person="B")
    said = run("review job") + run("explain job 3")
    assert "A: 1234567; B: 2234567" in said
    assert "e+" not in said


@pytest.fixture
def first_batch(run):
    """A has taught a.csv, with eight rows."""
    job = qf.Project.create("job", TABLE, random_state=0)
    run("query job -n 8 --by A -o a.csv")
    rows = fill("a.csv", lambda row, _: "")
    labels = dict(zip(rows, ["low", "high"] * 4, strict=True))
    fill("a.csv", lambda row, _: labels[row])
    run("teach job a.csv")
    return job, labels


def test_a_review_that_keeps_a_whole_batch_confirms_it(run, first_batch):
    run("review job -o r.csv")
    assert "8 confirmed" in run("teach job r.csv")
    assert "taught before" in run("teach job r.csv")


def test_a_second_opinion_that_agrees_throughout_is_no_repeat(run, first_batch):
    job, labels = first_batch
    run("review job --blind --by B -o b.csv")
    assert "taught before" in run("teach job a.csv")
    fill("b.csv", lambda row, _: labels[row])
    assert "8 confirmed" in run("teach job b.csv")
    assert [(pair.shared, pair.kappa) for pair in agreement(job._workspace).pairs] == [(8, 1)]


def test_the_first_persons_correction_is_not_taken_for_the_second_opinion(run, first_batch):
    job, _ = first_batch
    run("review job --blind --by B -n 3 -o b.csv")
    fill("a.csv", lambda *_: "low")
    run("teach job a.csv")
    assert agreement(job._workspace).people == (Person("A", 8, 0), Person("B", 0, 3))
