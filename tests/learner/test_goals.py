import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import queryforest as qf
from queryforest.labels.answers import Answers
from queryforest.labels.classes import Classes
from queryforest.labels.goal import Check, Claim, Goal
from queryforest.learner.goals.proof import needed_evidence, standing

RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame(RANDOM.normal(size=(1500, 3)), columns=["a", "b", "source"])
TRUTH = np.where(FRAME.a + FRAME.b > 0.5, "yes", "no")
GOAL = {"goal": {"accuracy": 0.95}, "model": "forest", "strategy": "random", "random_state": 0}


def finish(job, truth=TRUTH):
    rows = []
    while len(batch := job.query(max(30, len(rows) // 3))):
        job.teach(batch, truth[batch.rows])
        rows += batch.rows.tolist()
    return rows


def until_checking(project):
    while True:
        batch = project.query(30)
        if project.status()["goal"]["stage"] == "checking":
            return batch
        project.teach(batch, TRUTH[batch.rows])


@pytest.fixture
def project(tmp_path):
    return qf.Project.create(tmp_path / "job", FRAME, classes=["no", "yes"], **GOAL)


def bet(wrong, order, stake=0.5, allowed_share=0.05):
    """The standing after these checks of 1,000 guesses of class 0."""
    checks = tuple(Check(int(row), 1000 - at, stake) for at, row in enumerate(order))
    outside = {each.row: at + 1 for at, each in enumerate(checks)}
    claim = Claim(1, "accuracy", 1000, (0, 1), True, np.zeros(1000, np.uint16), np.ones(1000), checks, outside)
    answers = Answers(Classes((0, 1), True), {int(row): int(wrong[row]) for row in order})
    return Goal("accuracy", 1 - allowed_share), claim, answers


def test_the_evidence_is_that_of_a_plain_loop():
    wrong = np.isin(np.arange(1000), [3, 40, 900])
    goal, claim, answers = bet(wrong, range(60))
    answers = replace(answers, labels=answers.labels | {900: 1})  # mended later
    wealth = np.prod([1 + 0.5 * ((51 + wrong[at:].sum()) / (1000 - at) - wrong[at]) for at in range(60)])
    assert standing(goal, claim, answers, 1000).evidence == pytest.approx(np.log(wealth))


def test_checks_count_in_their_order_and_a_skip_is_wrong():
    goal, claim, answers = bet(np.zeros(1000), range(200))
    assert standing(goal, claim, answers, 1000).proved
    late = replace(answers, labels={row: 0 for row in range(200) if row != 9})
    assert (
        standing(goal, claim, late, 1000)._asdict().items() >= {"proved": False, "answered": 9, "waiting": 191}.items()
    )
    assert standing(goal, claim, replace(late, skipped=frozenset([9])), 1000).wrong == 1
    unseen = replace(claim, outside=claim.outside | dict.fromkeys(range(500, 551), 0))
    assert not standing(goal, unseen, answers, 1000).proved


def test_false_proofs_are_rare_however_often_one_looks():
    random, false = np.random.default_rng(1), 0
    for _ in range(400):
        order, wrong = random.permutation(1000)[:300], np.arange(1000) < 70
        false += standing(*bet(wrong, order, stake=0.8), 1000).proved and wrong.sum() - wrong[order].sum() > 50
    assert false <= 20
    assert sum(np.exp(-needed_evidence(number)) for number in range(1, 10_000)) == pytest.approx(0.05, abs=1e-5)


def test_a_learner_and_a_project_prove_one_table(project):
    learner = qf.ActiveLearner(FRAME, classes=["no", "yes"], **GOAL)
    rows = finish(learner)
    assert finish(project) == rows
    assert len(rows) < 700
    table = qf.Project.open(project.path).all_labels()
    assert table.equals(learner.all_labels())
    assert np.mean(table["label"].to_numpy() == TRUTH) >= 0.95
    assert np.flatnonzero(table["source"] == "person").tolist() == sorted(rows)
    assert qf.advise(learner).verdict == qf.advise(project).verdict == "done"


def test_a_learner_that_is_asked_again_gives_the_same_checks():
    learner = qf.ActiveLearner(FRAME, **GOAL)
    learner.teach(np.arange(600), TRUTH[:600])
    first = learner.query(25).rows.tolist()
    assert "earlier batches" not in str(qf.advise(learner))  # They are the batch that was just handed out.
    assert learner.query(25).rows.tolist() == first


def test_labels_that_no_model_can_learn_cost_nearly_every_row_and_that_is_said_early():
    table = RANDOM.normal(size=(5000, 3))
    learner, noise = qf.ActiveLearner(table, **GOAL), RANDOM.integers(2, size=len(table))
    learner.teach(np.arange(100), noise[:100])
    assert "save little" in str(qf.advise(learner))


def test_a_hard_table_is_forecast_with_a_range_that_holds_and_is_warned_of(tmp_path):
    noisy = np.where(np.random.default_rng(2).random(len(TRUTH)) < 0.12, "no", TRUTH)
    noisy[np.random.default_rng(3).random(len(TRUTH)) < 0.1] = "yes"
    project, said = qf.Project.create(tmp_path / "job", FRAME, **GOAL), []
    while len(batch := project.query(100)):
        goal = project.status()["goal"]
        project.teach(batch, noisy[batch.rows])
        said.append(" ".join([goal["headline"], *goal["reasons"]]))
    forecasts = [re.search(r"Forecast at (\d+) labels: the goal takes (\d+) to ([\d,]+) more", line) for line in said]
    spent, low, high = (int(each.replace(",", "")) for each in forecasts[1].groups())
    assert low <= project.status()["labelled"] - spent <= high
    assert "save little" in said[1]
    assert not any("earlier batches" in line for line in said)


def test_batches_without_checks_say_what_they_are_for(project):
    project.teach(np.arange(600), TRUTH[:600])
    checks = project.query(40)
    project.teach(checks, np.where(np.arange(40) % 4, TRUTH[checks.rows], "yes"))
    batch = project.query(30)
    project.teach(batch, TRUTH[batch.rows])
    goal = project.status()["goal"]
    assert goal["checks"] == 40
    assert any("correct the most doubted" in line for line in goal["reasons"])


def test_status_and_query_give_one_forecast_and_a_small_batch_says_why(project, run):
    project.teach(np.arange(120), TRUTH[:120])
    (before,) = re.findall("Forecast.*", run("status job --refresh")[1])
    told = run("query job -n 1000 -o batch.csv")[2]
    assert re.findall("Forecast.*", told) == [before]
    assert "smaller than you asked for, because its labels decide" in told


def test_released_checks_go_out_again_and_a_late_batch_holds_the_proof_up(project):
    first = until_checking(project)
    project.release(first)
    assert set(project.query(30).rows) == set(first.rows)
    for _ in range(8):
        batch = project.query(50)
        project.teach(batch, TRUTH[batch.rows])
    assert project.status()["goal"]["checks"] == 0
    assert any("until the earlier batches are labelled" in line for line in project.status()["goal"]["reasons"])
    project.teach(first, TRUTH[first.rows])
    finish(project)
    assert project.status()["goal"]["stage"] == "proved"


def test_what_ends_a_proof_says_so(project):
    finish(project)
    project.configure(rename={"yes": "ja"})
    assert project.status()["goal"]["stage"] == "proved"
    assert set(project.all_labels()["label"]) == {"no", "ja"}
    with pytest.warns(qf.QueryForestWarning, match="no longer proved"):
        project.undo()
    project.release()
    truth = np.tile(np.where(TRUTH == "yes", "ja", "no"), 2)
    finish(project, truth)
    with pytest.warns(qf.QueryForestWarning, match="Rows were added"):
        project.add(FRAME[100:400])
    finish(project, np.append(truth[:1500], truth[100:400]))
    assert project.status()["goal"]["stage"] == "proved"


def test_a_search_estimates_what_is_left_and_then_proves_it():
    rare = (FRAME.a > 1.5).to_numpy()
    learner = qf.ActiveLearner(FRAME, goal={"recall": 0.9}, random_state=0)
    learner.teach(np.flatnonzero(rare)[:3], [True] * 3)
    said = []
    for _ in range(6):
        batch = learner.query(40)
        learner.teach(batch, rare[batch.rows])
        said.append(str(qf.advise(learner)))
    assert ("too early" in said[1], "Forecast" in said[1]) == (True, False)
    assert ("too early" in said[-1], "Forecast" in said[-1]) == (False, True)
    finish(learner, rare)
    assert "Proved" in qf.advise(learner).headline
    assert learner.labelled()[1].sum() >= 0.9 * rare.sum()
    assert len(learner.labelled()[1]) < 1000


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"goal": {"accuracy": 98}}, "below 1"),
        ({"goal": {"precision": 0.9}}, "one accuracy or one recall"),
        ({"goal": 0.9}, "one accuracy or one recall"),
        ({"goal": {"accuracy": 0.9}, "task": "regression"}, "no classes"),
        ({"goal": {"recall": 0.9}, "strategy": "margin"}, "is a search"),
    ],
)
def test_a_bad_goal_is_refused(settings, message, tmp_path):
    for start in (qf.ActiveLearner, lambda *table, **own: qf.Project.create(tmp_path / "job", *table, **own)):
        with pytest.raises(qf.QueryForestError, match=message):
            start(FRAME, **settings)


def test_the_commands_lead_to_the_labelled_table(run):
    FRAME.to_csv("rows.csv", index=False)
    assert run("init job rows.csv --target y --goal Accuracy=95% --model forest")[0] == 0
    finish(qf.Project.open("job"))
    assert json.loads(run("status job --json")[1])["next"] == "export"
    assert "Proved" in run("status job")[1]
    assert "export --all" in run("query job -o more.csv")[2]
    assert not Path("more.csv").exists()
    assert "at least 95%" in run("export job --all --cells -o all.csv")[2]
    table = pd.read_csv("all.csv")
    assert list(table) == ["row", "y", "source_", "confidence", "a", "b", "source"]
    assert np.mean(table.y == TRUTH) >= 0.95
    run("configure job --goal none")
    assert "unchecked" in run("export job --all -o all.csv")[2]


def test_the_report_of_a_goal_asks_for_no_audit(project, tmp_path):
    project.teach(rows=range(30), labels=TRUTH[:30])
    project.write_report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "the goal does not need it" in page
    assert "queryforest audit" not in page


def test_the_whole_table_of_numbers_has_ids_and_no_confidence():
    learner = qf.ActiveLearner(FRAME.assign(key=[f"k{at}" for at in FRAME.index]), task="regression", id_column="key")
    learner.teach(ids=["k1", "k2"], labels=[1.5, 2.5])
    assert learner.all_labels()[1:3].rows() == [("k1", 1.5, "person", 1.0), ("k2", 2.5, "person", 1.0)]
    assert learner.all_labels()["confidence"].null_count() == len(FRAME) - 2


def test_a_check_that_an_audit_took_and_that_was_skipped_holds_nothing_up():
    learner = qf.ActiveLearner(FRAME, **GOAL)
    learner.teach(np.arange(600), TRUTH[:600])
    checks, audit = learner.query(60).rows, learner.audit(150).rows
    skipped = next(row for row in checks if row in audit)
    learner.teach(audit, TRUTH[audit])
    learner.skip([skipped])
    assert len(finish(learner)) < 300


def test_listing_more_classes_or_seeking_another_ends_a_proof(tmp_path):
    table = qf.Project.create(tmp_path / "table", FRAME, **GOAL)
    table.teach(np.arange(600), TRUTH[:600])
    finish(table)
    with pytest.warns(qf.QueryForestWarning, match="classes were changed"):
        table.configure(classes=["no", "yes", "maybe"])
    search = qf.Project.create(tmp_path / "search", FRAME[:40], strategy=qf.strategies.Rare("no"), goal={"recall": 0.8})
    search.teach(np.arange(37), TRUTH[:37])
    assert not len(search.query(5))
    assert search.status()["goal"]["stage"] == "proved"
    search = qf.Project.create(
        tmp_path / "longer", FRAME[:400], strategy=qf.strategies.Rare("yes"), goal={"recall": 0.8}
    )
    finish(search)
    with pytest.warns(qf.QueryForestWarning, match="sought class was changed"):
        search.configure(strategy=qf.strategies.Rare("no"))
