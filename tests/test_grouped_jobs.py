"""Rows that belong together, from the column to batches, folds and intervals."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest

import queryforest as qf
from queryforest.evaluation.group_split import by_group
from queryforest.evaluation.oracle import Oracle
from queryforest.evaluation.ties import Ties
from queryforest.evaluation.tradeoff import Tradeoff
from queryforest.labels.target import Target
from queryforest.learner.snapshot import snapshot_of
from queryforest.models.auto.blend import _join
from queryforest.models.auto.ridge import solve_ridge
from queryforest.models.auto.tag_forest import TagForestMember
from queryforest.models.folds import assign_folds
from queryforest.models.spread import EVEN_SPREAD
from queryforest.table.groups import Groups
from queryforest.table.wrapping import as_table


def copies(n_groups=60, size=10, seed=0):
    """Near-copies, and for each row its group's number, which no input explains."""
    random = np.random.default_rng(seed)
    groups = random.permutation(np.repeat(np.arange(n_groups), size))
    cells = random.normal(size=(n_groups, 4))[groups] + 0.01 * random.normal(size=(len(groups), 4))
    frame = pd.DataFrame(cells, columns=list("abcd")).assign(who=[f"c{group}" for group in groups])
    return frame, random.normal(size=n_groups)[groups]


def numbers_of(job):
    now = snapshot_of(job)
    return now.groups.of(np.arange(len(now.pool))).tolist()


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(
    "cells", [["007", "7", None, " 007", "", None], [2**60, 2**60 + 1, 5, 2**60, -1, -2], [1.5, 2, None, 1.5, None, 3]]
)
def test_equal_cells_are_a_group_and_a_gap_is_its_own(library, cells):
    assert Groups(as_table(library({"g": cells})), "g").of(np.arange(6)).tolist() == [0, 1, 2, 0, 3, 4]


@pytest.mark.parametrize(("role", "column"), [("group", "who"), ("cost", "fee")])
def test_new_rows_must_have_the_group_and_the_cost(tmp_path, role, column):
    frame = copies(6)[0].assign(fee=2)
    project = qf.Project.create(tmp_path / "job", frame[:40], "y", group_column="who", cost_column="fee")
    with pytest.raises(qf.QueryForestError, match=f'lack the {role} column "{column}"'):
        project.add(frame[40:].drop(columns=column))
    assert project.add(frame[40:]).rows == 20


def test_a_goals_most_doubted_rows_take_turns_too():
    frame, numbers = copies(100, 10)
    learner = qf.ActiveLearner(frame, group_column="who", goal={"accuracy": 0.99}, random_state=0)
    learner.teach(range(100), (frame["a"] + numbers > 0)[:100].tolist())
    assert frame["who"][learner.query(20).rows].value_counts().max() <= 2


def test_a_file_is_read_as_it_is_spelt_through_add_and_configure(tmp_path):
    first, more = tmp_path / "a.csv", tmp_path / "b.csv"
    first.write_text("g,h,x\n007,1,1.5\n7,1,2.5\n,2,0.5\n,2,4\n1.10,3,3\n1.1,3,9\n")
    more.write_text("g,h,x\n7,1,7.5\n007,4,8.5\n")
    assert numbers_of(qf.ActiveLearner(first, group_column="g")) == [0, 1, 2, 3, 4, 5]
    project = qf.Project.create(tmp_path / "job", first, "y", group_column="g")
    project.add(more)
    assert numbers_of(project) == [0, 1, 2, 3, 4, 5, 1, 0]
    assert list(project.schema.input_columns) == ["h", "x"]
    project.configure(group_column="h", ignore=["g"])
    more.write_text("g,h,x\n8,4,1.25\n")
    project.add(more)
    assert numbers_of(project) == [0, 0, 1, 1, 2, 2, 0, 3, 3]
    project.configure(group_column="")
    assert snapshot_of(project).groups is None
    assert list(project.schema.input_columns) == ["h", "x"]


@pytest.mark.parametrize(("column", "said"), [("woh", 'mean "who"'), ("y", "both the target"), ("id", "both the id")])
def test_the_column_is_checked(run, column, said):
    frame, numbers = copies()
    frame.assign(y=numbers > 0, id=frame.index).to_csv("t.csv", index=False)
    assert run("init job t.csv --target y --id id")[0] == 0
    for command in ("init other t.csv", "train t.csv -o m.qf", "simulate t.csv", "configure job"):
        status, _, told = run(f"{command} --group {column}" + " --target y --id id" * ("job" not in command))
        assert status
        assert said in told


def test_a_dask_frame_has_groups_across_partitions():
    frame, _ = copies()
    parted = pytest.importorskip("dask.dataframe").from_pandas(frame, npartitions=3)
    assert numbers_of(qf.ActiveLearner(parted, group_column="who")) == frame.who.factorize()[0].tolist()


@pytest.mark.parametrize("strategy", ["auto", "sqbf", "uncertainty", lambda rows: rows.table["a"].to_numpy()])
def test_a_batch_takes_new_groups_first(strategy):
    frame, numbers = copies(30, 100)
    learner = qf.ActiveLearner(frame, group_column="who", strategy=strategy, random_state=0)
    known = frame.drop_duplicates("who").index[:6].to_numpy()
    learner.teach(known, numbers[known] > np.median(numbers[known]))
    assert frame.who[learner.query(8).rows].nunique() == 8
    assert len(set(learner.query(70).rows)) == 70
    assert len(learner.predict(frame.drop(columns="who"))) == len(frame)


def test_labelled_and_pending_groups_wait():
    frame, numbers = copies(12, 5)
    learner = qf.ActiveLearner(frame, group_column="who", random_state=0)
    known = frame.drop_duplicates("who").index[:6].to_numpy()
    learner.teach(known[:4], numbers[known[:4]] > 0)
    first = frame.who[learner.query(20, exclude=known[4:]).rows[:6]]
    assert set(first) == set(frame.who) - set(frame.who[known])


def test_uniform_draws_stay_uniform():
    frame, _ = copies()
    ways = [{"group_column": "who"}, {"ignore": ["who"]}]
    one, other = (qf.ActiveLearner(frame, strategy="random", random_state=0, **way) for way in ways)
    assert one.query(50).rows.tolist() == other.query(50).rows.tolist()
    assert one.audit(50).rows.tolist() == other.audit(50).rows.tolist()


def test_rare_follows_a_find_until_its_group_runs_dry():
    frame, _ = copies(20, 60)
    frame[list("abcd")] = np.random.default_rng(1).normal(size=(len(frame), 4))
    learner = qf.ActiveLearner(frame, group_column="who", strategy=qf.strategies.Rare("yes"), random_state=0)
    learner.teach([0], ["yes"])
    batch = learner.query(25)
    assert (frame.who[batch.rows] == frame.who[0]).tolist() == [True] * 20 + [False] * 5
    learner.teach(batch, ["no"] * 25)
    assert frame.who[0] not in set(frame.who[learner.query(10).rows])


@pytest.mark.parametrize("size", [3, 9])
def test_ridge_leaves_a_group_out_exactly(size):
    random, group = np.random.default_rng(0), np.arange(size)
    rows, targets = random.normal(size=(20, 5)), random.normal(size=(20, 2))
    without = solve_ridge(rows[size:], targets[size:], 0.5)[0]
    assert solve_ridge(rows, targets, 0.5, [group])[1][group] == pytest.approx(rows[group] @ without)


@pytest.mark.parametrize(("task", "rows"), [("regression", 400), ("classification", 240)])
def test_no_member_is_judged_on_a_group_that_it_saw(task, rows):
    frame, numbers = copies(80, 5)
    learner = qf.ActiveLearner(frame, task=task, group_column="who", random_state=0)
    learner.teach(np.arange(rows), (numbers if task == "regression" else np.digitize(numbers, [-0.4, 0.4]))[:rows])
    now = snapshot_of(learner)
    folds = assign_folds(now.training, [0.5, 0.5], 0)
    assert pd.Series(folds).groupby(frame.who[:rows]).nunique().max() == 1
    truth = now.training.targets if task == "regression" else now.training.targets == 0
    for joined in _join(replace(now._plain_material(0), survey=now.survey.plain)):
        assert np.corrcoef(joined.held_out()[:, 0], truth)[0, 1] < 0.45, joined.member.kind


def test_tags_are_judged_on_other_groups_too():
    frame, numbers = copies(80, 5)
    learner = qf.ActiveLearner(frame, task="tags", classes=["x", "y"], group_column="who", random_state=0)
    labels = [["x", "y"] if number > 0 else ["y"] for number in numbers]
    learner.teach(np.arange(300), labels[:300])
    held_out = TagForestMember.fit(snapshot_of(learner)._plain_material(0)).held_out()
    assert np.corrcoef(held_out[:, 0], numbers[:300] > 0)[0, 1] < 0.45
    assert frame.who[learner.query(10).rows].nunique() == 10


def test_a_simulation_of_tags_tests_on_other_groups():
    frame, numbers = copies(150, 6)
    frame["y"] = np.where(numbers > 0, "x", "z")
    options = {"strategies": "random", "sizes": [300], "repeats": 1, "random_state": 0}
    assert qf.simulate(frame, "y", task="tags", group_column="who", **options).scores["random"][0, -1] < 0.75


def test_a_budget_is_spread_over_groups_too():
    frame, numbers = copies(30, 20)
    frame["fee"] = 1 + frame.index % 3
    learner = qf.ActiveLearner(frame, group_column="who", cost_column="fee", strategy="uncertainty", random_state=0)
    learner.teach(np.arange(8), numbers[:8] > np.median(numbers[:8]))
    taken = frame.iloc[learner.query(budget=12).rows]
    assert taken.fee.sum() == 12
    assert taken.who.is_unique


@pytest.mark.parametrize("n_groups", [1, 2, 3])
@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.filterwarnings("ignore:The intervals are rough")
def test_labels_from_very_few_groups_give_a_model(task, n_groups):
    frame, _ = copies(n_groups, 320 // n_groups)
    learner = qf.ActiveLearner(frame, task=task, group_column="who", random_state=0)
    learner.teach(np.arange(310), (frame.a if task == "regression" else frame.a > frame.a.median())[:310].tolist())
    assert np.isfinite(learner.predict_interval() if task == "regression" else learner.predict_proba()).all()
    assert all(0 <= doubt.score <= 1 for doubt in qf.doubtful_labels(learner))
    assert len(learner.query(5).rows) == 5


@pytest.mark.parametrize("model", ["forest", "tree", "boosting"])
def test_train_scores_on_other_groups(run, model):
    frame, numbers = copies(150, 6)
    frame.assign(y=numbers > 0).to_csv("t.csv", index=False)
    _, shown, _ = run(f"train t.csv --target y --group who -o m.qf --model {model}")
    assert "held-out rows, in whole groups" in shown
    assert float(re.search(r"Accuracy +(\S+)", shown)[1]) < 0.7
    frame.drop(columns="who").to_csv("new.csv", index=False)
    assert run("predict m.qf new.csv -o p.csv")[0] == 0


def test_a_simulation_tests_on_other_groups():
    frame, numbers = copies(150, 6)
    oracle, random = Oracle.of(Target((numbers > 0).tolist())), np.random.default_rng(0)
    split = by_group(oracle.split(0.3, random), Groups(as_table(frame), "who"), oracle, random)
    assert not set(frame.who[split.pool]) & set(frame.who[split.test])
    assert len(split.test) == pytest.approx(270, abs=12)
    assert oracle.codes[split.pool[split.first]] == oracle.positive
    options = {"strategies": "random", "model": "forest", "sizes": [400], "repeats": 2, "random_state": 0}
    assert qf.simulate(frame, numbers > 0, group_column="who", **options).scores["random"][:, -1].max() < 0.7
    with pytest.raises(qf.QueryForestError, match="too few groups"):
        qf.simulate(frame.assign(who=numbers > 0), numbers > 0, group_column="who", **options)


def test_intervals_widen_and_notes_say_what_they_speak_for():
    frame, numbers = copies(30, 50)
    found = []
    for way in ({"group_column": "who"}, {"ignore": ["who"]}):
        learner = qf.ActiveLearner(frame, model="forest", random_state=0, **way)
        learner.teach(np.arange(10), numbers[:10] > 0)
        batch = learner.audit(200)
        learner.teach(batch, numbers[batch.rows] > 0)
        found.append(qf.estimate(learner))
    wide, narrow = (each["accuracy"].high - each["accuracy"].low for each in found)
    assert wide > 1.5 * narrow
    assert f"{frame.who[batch.rows].isin(frame.who[:10]).sum()} of 200" in found[0].notes[-1]


def test_groups_count_once_only_where_their_labels_agree():
    groups, rows = Groups(as_table(pd.DataFrame({"g": np.arange(40) // 4})), "g"), np.arange(40)
    assert Ties.of(groups, rows, (rows // 4).tolist(), True).effects.tolist() == [4] * 40
    assert Ties.of(groups, rows, [frozenset("ab"[: row % 2]) for row in rows], False).effects.tolist() == [1] * 40


def test_copies_add_nothing_to_a_threshold():
    scores, truth, cuts = np.linspace(0, 1, 20), np.arange(20) % 3 > 0, np.array([0.5])
    once = Tradeoff(scores, truth, np.ones(20), np.ones(20))
    copied = Tradeoff(scores.repeat(4), truth.repeat(4), np.ones(80), np.ones(80), effects=4.0)
    for name, band in once.bands(cuts).items():
        assert copied.bands(cuts)[name].at(0) == pytest.approx(band.at(0))


def test_prediction_intervals_are_as_wide_as_unseen_groups_need():
    apart, codes = np.arange(200) < 15, np.zeros((1, 200), np.uint8)
    spread = EVEN_SPREAD.measured(codes, np.zeros(200), np.where(apart, 3.0, 0.1), apart)
    assert spread.ends(codes[:, :1], np.zeros(1), 0.8).tolist() == [[-3, 3]]


@pytest.mark.parametrize(("name", "prefix", "pointed"), [("who", "c", True), ("user_id", "", True), ("pay", "", False)])
def test_init_points_to_a_column_like_a_group(run, name, prefix, pointed):
    random = np.random.default_rng(0)
    cells = [f"{prefix}{number}" for number in random.integers(1500, size=6000)]
    pd.DataFrame({name: cells, "x": random.random(6000)}).to_csv("t.csv", index=False)
    assert (f"--group {name}" in run("init job t.csv --target y")[2]) == pointed
