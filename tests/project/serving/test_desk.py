import shutil
import sqlite3
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from uuid import uuid4

import numpy as np
import polars as pl
import pytest
from scipy import stats

import queryforest as qf
from queryforest.cli import main
from queryforest.errors import LabelError, ProjectError, QueryForestError
from queryforest.learner.snapshot import Snapshot, snapshot_of
from queryforest.project.agreement import agreement
from queryforest.project.serving.desk import Desk
from queryforest.project.serving.lookups import Lookups
from queryforest.project.serving.queue import Queue
from queryforest.project.team import Team
from queryforest.project.workspace import Workspace

X = np.random.default_rng(0).normal(size=(2000, 3))
Y = np.where(X[:, 1] > 0.5, "yes", "no").tolist()
FIRST = 20


def until(condition):
    deadline = time.monotonic() + 120  # The first round may compile the kernels.
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


@pytest.fixture
def make(tmp_path):
    def make(rows=2000, labels=Y, first=FIRST, **settings):
        frame = pl.DataFrame(X[:rows], schema=list("abc"))
        project = qf.Project.create(tmp_path / "job", frame, **{"model": "forest", "random_state": 0} | settings)
        if first:
            project.teach(range(first), labels[:first], person="first")
        return project

    return make


@pytest.fixture
def serve():
    desks = []

    def serve(project, ready=True, **team):
        desks.append(desk := Desk(Workspace(project.path, n_jobs=1)))
        if team:
            desk.set_team(Team(**team))
        desk.start()
        until(lambda: not ready or desk._queue or desk.failure)
        return desk

    yield serve
    for desk in desks:
        desk.close()
        assert desk.failure is None


def audit_rows(desk, rows):
    return {each["row"] for each in Lookups(desk).rows(rows) if each["audit"]}


def answer(desk, person, rows, labels=Y):
    desk.record(key := uuid4().hex, person, [(row, labels[row]) for row in rows])
    return key


def work(desk, person, n, labels=Y):
    rows = desk.hand(person, n).rows
    if rows:
        answer(desk, person, rows, labels)
    return rows


def fall_silent(project, *people):
    with closing(sqlite3.connect(project.path / "project.db")) as db, db:
        db.executemany("UPDATE batches SET time = '2001-01-01T00:00:00+00:00' WHERE person = ?", zip(people))


def held(project):
    return project.status()["on_page"]


def test_each_person_keeps_rows_of_their_own_in_order(make, serve):
    desk = serve(project := make())
    ann, bob = desk.hand("Ann", 5).rows, desk.hand("Bob", 5).rows
    assert len({*ann, *bob, *range(FIRST)}) == 10 + FIRST
    assert desk.hand("Ann", 5) == desk.hand("Ann", 0) == (ann, False, False)
    answer(desk, "Ann", ann[:2])
    topped = desk.hand("Ann", 5).rows
    assert topped[:3] == ann[2:]
    assert len({*topped, *ann, *bob}) == 12
    assert desk.release("Ann", [topped[0], bob[0]]) == 1
    assert held(project) == {"Ann": 4, "Bob": 5}
    assert project.history().tail(2)["labelled_by"].to_list() == ["Ann", "Ann"]


def test_rows_come_in_the_order_of_the_strategy(make, serve):
    project = make(strategy="uncertainty")
    expected = snapshot_of(project).pick(500).rows[:10].tolist()
    assert serve(project).hand("Ann", 10).rows == expected


def test_only_the_pages_leases_expire_and_a_sign_of_life_renews_them(make, serve):
    project = make(rows=50)
    filed = project.query(10, person="Ann").rows.tolist()
    desk = serve(project)
    ann, bob = desk.hand("Ann", 10).rows, desk.hand("Bob", 10).rows
    fall_silent(project, "Ann", "Bob")
    desk.hand("Bob", 0)
    desk._started -= 3600
    until(lambda: held(project) == {"Bob": 10})
    assert sorted(desk.hand("Cy", 30).rows) == sorted(ann)
    assert sorted(project.pending().rows) == sorted(ann + bob + filed)


def test_a_label_that_comes_after_its_lease_is_kept_and_the_row_does_not_go_out_again(make, serve):
    desk = serve(project := make(rows=30))
    ann = desk.hand("Ann", 4).rows
    desk.release("Ann")
    answer(desk, "Ann", ann)
    assert project.status()["labelled"] == FIRST + 4
    assert sorted(desk.hand("Bob", 30).rows + ann) == list(range(FIRST, 30))


def test_rows_with_drafts_come_back_after_their_lease_unless_they_have_gone_to_another(make, serve):
    desk = serve(project := make(), audit_share=0.5)
    ann = desk.hand("Ann", 12).rows
    audits = audit_rows(desk, ann)
    desk.release("Ann")
    answer(desk, "Cy", ann[:1])
    taken = desk.hand("Bob", 1).rows
    assert set(taken) < set(audits)
    never = next(row for row in range(FIRST, len(X)) if row not in ann)
    back = [row for row in ann[1:] if row not in taken]
    assert desk.hand("Ann", 0, [*ann, *ann, never, 10**9]).rows == back
    assert audit_rows(desk, ann) == audits
    assert held(project) == {"Ann": 10, "Bob": 1}


def test_hands_and_the_team_survive_a_long_stop(make, serve):
    desk = serve(project := make(), audit_share=0.3, lease_minutes=5)
    ann = desk.hand("Ann", 20).rows
    audits = audit_rows(desk, ann)
    desk.close()
    fall_silent(project, "Ann")
    desk = serve(project)
    assert (desk.hand("Ann", 0).rows, audit_rows(desk, ann), desk.team) == (ann, audits, Team(0.3, 0, 5))


def test_a_query_gets_the_rows_that_were_left_on_a_page_that_is_no_longer_served(make, serve):
    desk = serve(project := make(rows=30))
    ann, _ = desk.hand("Ann", 6).rows, desk.hand("Bob", 4)
    desk.close()
    fall_silent(project, "Ann")
    assert sorted(project.query(30).rows) == sorted(ann)


def test_audit_rows_come_at_the_set_rate_and_are_a_random_sample_that_never_trains(make, serve):
    desk = serve(project := make(strategy="uncertainty"), audit_share=0.4)
    rows = [row for turn in range(10) for row in work(desk, f"p{turn % 2}", 50)]
    audits = sorted(audit_rows(desk, rows))
    trained = sorted(set(rows).difference(audits))
    assert stats.binomtest(len(audits), 500, 0.4).pvalue > 1e-4
    assert stats.kstest(audits, stats.uniform(FIRST, 2000 - FIRST).cdf).pvalue > 1e-4
    assert project.labelled()[0]["b"].to_list() == X[[*range(FIRST), *trained], 1].tolist()
    found = qf.estimate(project)
    assert (found.audited, found.population) == (len(audits), 2000 - FIRST - len(trained))
    assert found["share_yes"].value == pytest.approx(Y.count("yes") / 2000, abs=0.05)


def test_audit_rows_are_drawn_from_the_best_ranked_rows_as_from_any(make, serve):
    desk = serve(make(rows=1020, strategy="uncertainty"), audit_share=1)
    best = {row for row, _ in desk._queue.ranked}
    assert len(best) == 500
    assert stats.binomtest(len(best.intersection(desk.hand("Ann", 200).rows)), 200, 0.5).pvalue > 1e-4


def test_an_audit_row_that_was_left_goes_to_the_next_person_and_never_to_a_query(make, serve):
    desk = serve(project := make(rows=40), audit_share=1)
    ann = desk.hand("Ann", 5).rows
    desk.release("Ann")
    assert sorted(project.query(40).rows.tolist() + ann) == list(range(FIRST, 40))
    assert work(desk, "Bob", 10) == ann
    assert (project.status()["audited"], project.status()["labelled"]) == (5, FIRST)


def test_a_set_share_goes_to_a_second_person_and_shows_in_the_agreement(make, serve):
    desk = serve(project := make(), double_share=0.25)
    ann = work(desk, "Ann", 200)
    due = set(until(lambda: list(desk._queue.seconds.get("Ann", ()))))
    assert stats.binomtest(len(due), 200, 0.25).pvalue > 1e-4
    assert not set(desk.hand("Ann", 100).rows) & set(ann)
    bob = desk.hand("Bob", 200).rows
    assert set(bob) & set(ann) == due
    assert not set(desk.hand("Cy", 100).rows) & set(ann)
    odd = min(due)
    answer(desk, "Bob", bob, [*Y[:odd], "maybe", *Y[odd + 1 :]])
    found = agreement(project._workspace)
    assert [(pair.shared, pair.agreement) for pair in found.pairs] == [(len(due), (len(due) - 1) / len(due))]
    assert [(each.row, each.labels) for each in found.conflicts] == [(odd, {"Ann": Y[odd], "Bob": "maybe"})]


def test_a_second_person_who_skips_leaves_the_first_label(make, serve):
    desk = serve(project := make(rows=FIRST + 3), double_share=1)
    ann = work(desk, "Ann", 3)
    assert sorted(until(lambda: desk.hand("Bob", 3).rows)) == sorted(ann)
    desk.record("k", "Bob", [(row, None) for row in ann])
    assert (project.status()["labelled"], project.status()["pending"]) == (FIRST + 3, 0)
    assert desk.hand("Bob", 3).exhausted


def test_a_key_is_recorded_once_also_after_an_undo_or_a_restart(make, serve):
    desk = serve(project := make())
    given = [(30, "yes", "a note"), (31, None)]
    with ThreadPoolExecutor(4) as threads:
        receipts = sorted(threads.map(lambda _: desk.record("k", "Ann", given), range(4)))
    assert receipts == [(2, False), (2, True), (2, True), (2, True)]
    assert project.history().tail(-FIRST).select("label", "note").rows() == [("yes", "a note"), (None, None)]
    desk.undo("Ann", "k")
    assert serve(project).record("k", "Ann", given) == (2, True)
    assert project.status()["labelled"] == FIRST


@pytest.mark.parametrize(
    ("key", "person", "answers", "message"),
    [
        ("k", "Bob", [(30, "yes")], "another change"),
        ("k", "Ann", [(30, "no")], "another change"),
        ("new", "Ann", [], "no answers"),
        ("new", "Ann", [(31, "yes"), (40, "yes")], "no row 40"),
        ("new", "Ann", [(31, "yes"), (31, None)], "two answers"),
        ("new", "Ann", [(31, "yes"), (32, "yse")], "not one of the classes"),
    ],
)
def test_bad_answers_are_refused_whole(make, key, person, answers, message):
    desk = Desk((project := make(rows=40, classes=["no", "yes"]))._workspace)
    desk.record("k", "Ann", [(30, "yes")])
    with pytest.raises(LabelError, match=message):
        desk.record(key, person, answers)
    assert len(project.history()) == FIRST + 1


@pytest.mark.parametrize("team", [{"audit_share": 1.1}, {"double_share": -1}, {"lease_minutes": 0}])
def test_a_team_setting_out_of_range_is_refused(team):
    with pytest.raises(QueryForestError, match=next(iter(team)).removesuffix("_minutes")):
        Team(**team)


def test_undo_takes_back_ones_own_change_and_puts_its_rows_first(make, serve):
    desk = serve(project := make(), audit_share=0.5)
    ann = desk.hand("Ann", 12).rows
    first, second = answer(desk, "Ann", ann[:4]), answer(desk, "Ann", ann[4:8])
    bob = work(desk, "Bob", 3)
    with pytest.raises(ProjectError, match="Bob has made no such change"):
        desk.undo("Bob", second)
    assert desk.undo("Ann", second) == desk.undo("Ann", second) == ann[4:8]
    assert desk.undo("Ann", first) == ann[:4]
    assert desk.hand("Ann", 0).rows == ann
    assert project.status()["labelled"] + project.status()["audited"] == FIRST + len(bob)


def test_undoing_a_correction_restores_the_label_and_hands_nothing_out(make, serve):
    desk = serve(project := make())
    (row,) = work(desk, "Ann", 1)
    desk.record("k", "Ann", [(row, "maybe")], review=True)
    assert project.labelled()[1][-1] == "maybe"
    desk.undo("Ann", "k")
    assert (project.labelled()[1][-1], desk.hand("Ann", 0).rows) == (Y[row], [])


def test_undoing_a_late_label_does_not_take_the_row_from_its_new_holder(make, serve):
    desk = serve(project := make(rows=FIRST + 1))
    rows = desk.hand("Ann", 1).rows
    desk.release("Ann")
    assert desk.hand("Bob", 1).rows == rows
    desk.undo("Ann", answer(desk, "Ann", rows))
    assert held(project) == {"Bob": 1}


def test_the_pool_is_used_to_its_last_row_and_added_rows_follow(make, serve):
    desk = serve(project := make(rows=700, first=0), audit_share=0.1)
    assert sorted(row for _ in range(4) for row in work(desk, "Ann", 200)) == list(range(700))
    assert desk.hand("Ann", 5) == ([], False, True)
    project.add(pl.DataFrame(X[700:703], schema=list("abc")))
    assert sorted(desk.hand("Ann", 5).rows) == [700, 701, 702]


def test_commands_work_while_the_page_is_served(make, serve, tmp_path, monkeypatch, capsys):
    def run(command):
        with pytest.raises(SystemExit) as stop:
            main(command.split())
        assert not stop.value.code
        return "".join(capsys.readouterr())

    monkeypatch.chdir(tmp_path)
    desk = serve(project := make(rows=60), audit_share=0.3)
    ann = desk.hand("Ann", 25).rows
    shown = run("status job")
    assert ["Ann", "25"] in [line.split() for line in shown.splitlines()]
    assert "teach" not in shown
    run("query job -n 40 -o batch.csv")
    filed = project.pending(project.status()["batches"][0]["number"]).rows.tolist()
    assert sorted(ann + filed) == list(range(FIRST, 60))
    assert desk.hand("Bob", 5).exhausted
    pl.read_csv("batch.csv").with_columns(label=pl.lit("yes")).write_csv("batch.csv")
    run("teach job batch.csv")
    assert project.status()["labelled"] == FIRST + 15
    answer(desk, "Ann", [ann.pop()])
    run("undo job")
    run("configure job --strategy uncertainty --ignore b")
    until(lambda: desk._queue.strategy == "uncertainty" and desk.fitted())
    assert desk.column_order()[-1] == "b"
    assert work(desk, "Ann", 24) == ann
    assert (project.status()["pending"], held(project)) == (15, {})


def test_a_query_ends_although_the_page_takes_its_best_row_during_every_round(make, serve, monkeypatch):
    desk = serve(project := make(strategy="uncertainty"))
    as_batch, taken = Snapshot.batch, []

    def overtaken(snapshot, picks):
        taken.append(int(picks.rows[0]))
        assert len(taken) < 5
        answer(desk, "Ann", taken[-1:])
        return as_batch(snapshot, picks)

    monkeypatch.setattr(Snapshot, "batch", overtaken)
    batch = project.query(10)
    assert taken
    assert len(set(batch.rows.tolist()) - set(taken)) == len(batch) == 10
    assert batch.table["a"].to_list() == X[batch.rows, 0].tolist()
    assert project.pending().rows.tolist() == batch.rows.tolist()


def test_no_call_waits_for_a_round_or_a_fit(make, serve, monkeypatch):
    desk = serve(project := make())
    assert until(desk.fitted) is not None
    go, stuck = threading.Event(), threading.Semaphore(0)

    def blocking(function):
        return lambda *arguments: (stuck.release(), go.wait(60), function(*arguments))[-1]

    monkeypatch.setattr(Snapshot, "model", blocking(Snapshot.model))
    monkeypatch.setattr(Snapshot, "pick", blocking(Snapshot.pick))
    work(desk, "Ann", 5)
    assert stuck.acquire(timeout=60)
    assert stuck.acquire(timeout=60)
    stock = desk._queue
    rows = [row for _ in range(3) for row in work(desk, "Ann", 200)]  # more than the stock has
    assert (len(set(rows)), desk.column_order()[0], desk._queue) == (600, "b", stock)
    go.set()
    until(lambda: desk._queue is not stock)
    assert project.status()["labelled"] == FIRST + 605


def test_a_failed_round_is_reported_and_tried_again(make, serve, monkeypatch):
    with monkeypatch.context() as broken:
        broken.setattr(Queue, "of", lambda *_: 1 / 0)
        desk = serve(make())
        assert desk.failure == "Choosing the next rows failed: division by zero"
        assert desk.hand("Ann", 3) == ([], True, False)
    until(lambda: desk.hand("Ann", 3).rows and not desk.failure)


def test_regression_takes_numbers_as_text(make, serve):
    desk = serve(project := make(labels=X[:, 2], task="regression"), audit_share=0.3)
    work(desk, "Ann", 100, [str(each) for each in X[:, 2]])
    table, labels = project.labelled()
    assert labels.tolist() == table["c"].to_list()
    assert qf.estimate(project)["mae"].value < 0.5
    until(lambda: desk.column_order()[0] == "c")
    with pytest.raises(LabelError, match="not a finite number"):
        desk.record("k", "Ann", [(0, "many")])


def test_a_rare_search_hands_out_the_positives_first(make, serve):
    rare = np.where(X[:, 1] > 1.7, "yes", "no").tolist()
    project = make(first=0, strategy="rare")
    project.teach(np.flatnonzero(X[:, 1] > 1.7)[:5], ["yes"] * 5)
    desk, found = serve(project), Counter()
    for _ in range(3):
        found.update(rare[row] for row in work(desk, "Ann", 20, rare))
        until(lambda: desk._queued[1] == len(project.history()["teaching"].unique()))
    assert found["yes"] > 20  # By chance there would be 3.


def test_threads_lose_no_label_and_share_no_row_with_each_other_or_with_queries(make, serve):
    desk = serve(project := make(), audit_share=0.2)

    def label(person):
        if person == "file":
            return [row for _ in range(5) for row in project.query(20).rows.tolist()]
        return [row for _ in range(15) for row in work(desk, person, 5)]

    with ThreadPoolExecutor(7) as threads:
        got = dict(zip(people := ["file", *"ABCDEF"], threads.map(label, people), strict=True))
    assert len({row for rows in got.values() for row in rows}) == 100 + 6 * 75
    stored = project.history().tail(-FIRST).select("labelled_by", "row", "label").rows()
    assert sorted(stored) == sorted((person, row, Y[row]) for person in "ABCDEF" for row in got[person])


def test_a_rare_search_whose_first_row_is_skipped_seeks_the_rare_class(make, serve):
    labels = np.where(X[:, 1] > 1.3, "yes", "no").tolist()
    desk = serve(project := make(labels=labels, first=0, strategy="rare"))
    desk.record("first", "Ann", [(desk.hand("Ann", 1).rows[0], None)])
    for _ in range(40):
        answer(desk, "Ann", desk.hand("Ann", 1).rows, labels)
        desk._queueing.wake(hurry=True)
        until(lambda: desk._queued[1] == len(project.teachings()))
    assert project.status()["classes"]["yes"] >= 12  # Random rows would hold 4.


def test_a_project_of_format_1_is_served_and_upgraded(tmp_path, serve):
    shutil.copytree(Path(__file__).parents[2] / "fixtures" / "project-format-1", tmp_path / "old")
    before = (project := qf.Project.open(tmp_path / "old")).status()
    desk = serve(project)
    desk.record("k", "Ann", [(row, project.classes_[0]) for row in desk.hand("Ann", 2).rows])
    desk.close()
    after = qf.Project.open(project.path).status()
    assert (after["labelled"], after["batches"]) == (before["labelled"] + 2, before["batches"])
    with closing(sqlite3.connect(project.path / "project.db")) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (2,)
