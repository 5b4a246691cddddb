"""What every strategy promises, whatever the task."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from learners import changed
from scipy.stats import chisquare

import queryforest as qf
from queryforest.learner.snapshot import snapshot_of
from queryforest.strategies import BY_NAME, QBC, Margin
from queryforest.strategies.committee import CommitteeStrategy
from queryforest.table.pool import Pool


def own_function(candidates):
    return candidates.table["x"].abs().round().to_numpy() + (candidates.predictions().size > 0)


STRATEGIES = {
    **{name: kind(n_trees=20) if issubclass(kind, CommitteeStrategy) else kind() for name, kind in BY_NAME.items()},
    "weighted margin": Margin(n_trees=20, density_power=1),
    "weighted qbc on candidates": QBC(n_trees=20, density_power=0.5, max_candidates=40),
    "function": own_function,
}
TASKS = ("two classes", "four classes", "regression")
CASES = [(name, task) for name in STRATEGIES for task in TASKS if (name, task) != ("rare", "regression")]
every_case = pytest.mark.parametrize(("name", "task"), CASES)


def make_table(n_rows):
    rng = np.random.default_rng(0)
    gappy = np.where(rng.random(n_rows) < 0.1, np.nan, rng.normal(size=n_rows))
    return pd.DataFrame({"x": rng.normal(size=n_rows), "gappy": gappy, "colour": rng.choice(list("rgb"), n_rows)})


def start(table, strategy, task, n_labels=20, seed=0):
    x = table["x"].to_numpy()
    labels = {"two classes": np.where(x > 0.5, "yes", "no"), "four classes": np.digitize(x, [-0.6, 0, 0.6]) * 3}
    labels = labels.get(task, 1e6 + 1e3 * x)
    kind = "regression" if task == "regression" else "classification"
    learner = qf.ActiveLearner(
        table, task=kind, strategy=STRATEGIES.get(strategy, strategy), model="forest", random_state=seed
    )
    if n_labels:
        learner.teach(range(n_labels), labels[:n_labels])
    return learner, labels


@every_case
def test_batches_are_full_from_no_label_on_and_use_up_the_open_rows(name, task):
    learner, labels = start(make_table(90), name, task, n_labels=0)
    learner.skip([3, 4, 89])
    asked = []
    for n, expected in ((1, 1), (7, 7), (30, 30), (1000, 47), (5, 0)):
        assert len(learner.query(9)) == min(9, 87 - len(asked))
        batch = learner.query(n, exclude=[0, 50])
        assert len(batch) == len(batch.scores) == expected
        assert np.isfinite(batch.scores).all()
        asked += batch.rows.tolist()
        learner.teach(batch, labels[batch.rows])
    assert sorted(asked) == sorted(set(range(90)) - {0, 3, 4, 50, 89})


@pytest.mark.parametrize(("name", "task"), [case for case in CASES if case[0] != "random"])
@pytest.mark.parametrize("n_labels", [1, 20])
def test_copies_come_only_when_no_other_row_is_left(name, task, n_labels):
    originals = np.append(np.arange(50), np.random.default_rng(0).integers(0, 25, 1500))
    learner, _ = start(make_table(50).take(originals), name, task, n_labels)
    assert sorted(originals[learner.query(50 - n_labels).rows]) == list(range(n_labels, 50))
    rows = learner.query(70).rows
    assert len(set(rows)) == 70
    assert set(originals[rows]) >= set(range(n_labels, 50))


@pytest.mark.parametrize(("name", "task"), [case for case in CASES if case[0] != "random"])
@pytest.mark.parametrize("n_labels", [1, 20])
def test_no_prefix_has_a_copy_that_it_could_do_without(name, task, n_labels):
    originals = np.append(np.arange(50), np.random.default_rng(0).integers(0, 25, 300))
    learner, _ = start(make_table(50).take(originals), name, task, n_labels)
    assert sorted(originals[learner.query(200).rows[: 50 - n_labels]]) == list(range(n_labels, 50))


@pytest.mark.parametrize(("name", "task"), [c for c in CASES if c[0] not in ("random", "weighted qbc on candidates")])
@pytest.mark.parametrize("n_labels", [0, 20])
def test_a_prefix_of_a_large_batch_is_the_batch_of_that_size(name, task, n_labels):
    learner, _ = start(make_table(700), name, task, n_labels)
    ranking = learner.query(500).rows.tolist()
    for n in (1, 7, 60):
        assert learner.query(n).rows.tolist() == ranking[:n]


@pytest.mark.parametrize("task", TASKS)
def test_a_prefix_of_a_batch_from_more_candidates_scores_as_high(task):
    learner, _ = start(make_table(700), QBC(n_trees=20, max_candidates=40), task)
    assert learner.query(500).scores[:10].mean() >= learner.query(10).scores.mean()


def test_a_prefix_of_a_random_batch_is_uniform():
    learner, _ = start(make_table(700), "random", "two classes", 0)
    prefixes = np.concatenate([changed(learner, seed=seed).query(500).rows[:10] for seed in range(70)])
    assert chisquare(np.bincount(prefixes // 100, minlength=7)).pvalue > 0.001


@every_case
def test_rows_that_tie_are_not_taken_in_the_files_order(name, task):
    # "other" is the same in all labelled rows, so it tells the open rows apart and no model of the labels can use it.
    table = pd.DataFrame({"x": np.append(np.linspace(-1, 1, 20), np.full(200, 0.4)), "other": 0.0})
    table.loc[20:, "other"] = np.random.default_rng(0).permutation(200) + 1.5
    rows = np.concatenate([start(table, name, task, seed=seed)[0].query(25).rows for seed in range(2)])
    assert 85 < rows.mean() < 155
    assert len(set(rows)) > 25


@every_case
def test_the_batch_is_the_same_for_any_threads_and_parts(name, task):
    batches = []
    for n_jobs, part_rows in ((1, 400), (3, 67)):
        learner, _ = start(make_table(400), name, task)
        learner = changed(
            learner, pool=Pool.from_codes(snapshot_of(learner).pool.take(np.arange(400)), n_jobs, part_rows)
        )
        batches.append(learner.query(45, exclude=range(100, 210)))
    np.testing.assert_array_equal(batches[0].rows, batches[1].rows)
    np.testing.assert_allclose(batches[0].scores, batches[1].scores)


@every_case
def test_a_query_changes_no_state(name, task):
    table = make_table(100)
    (asked, labels), (untouched, _) = start(table, name, task), start(table, name, task)
    settings, first = pickle.dumps(vars(STRATEGIES[name])), asked.query(10).rows.tolist()
    assert asked.query(10).rows.tolist() == first
    for learner in (asked, untouched):
        learner.teach(first, labels[first])
    assert asked.query(10).rows.tolist() == untouched.query(10).rows.tolist()
    assert pickle.dumps(vars(STRATEGIES[name])) == settings
    pd.testing.assert_frame_equal(table, make_table(100))


@pytest.mark.parametrize(
    ("name", "task"), [c for c in CASES if c[0] in BY_NAME and c[0] not in ("auto", "random", "rare")]
)
def test_max_candidates_limits_the_choice_and_keeps_each_rows_score(name, task):
    table, closed = make_table(300), range(20, 150)
    everything = start(table, name, task)[0].query(300)
    learner, _ = start(table, replace(STRATEGIES[name], max_candidates=30), task)
    candidates, batch = learner.query(30, exclude=closed), learner.query(8, exclude=closed)
    assert len(batch) == 8
    assert set(batch.rows) < set(candidates.rows) < set(range(150, 300))
    score_of = dict(zip(everything.rows, everything.scores, strict=True))
    np.testing.assert_allclose(batch.scores, [score_of[row] for row in batch.rows], rtol=1e-6)
    assert len(learner.query(100, exclude=closed)) == 100


@pytest.mark.parametrize(("name", "task"), [case for case in CASES if case[0] in BY_NAME and case[0] != "random"])
def test_one_odd_label_on_a_row_with_many_copies_is_found_out(name, task):
    table = make_table(2500)
    table.iloc[1000:] = table.iloc[int(table["x"].argmin())].to_numpy()
    learner, labels = start(table, name, task, n_labels=40)
    learner.teach([1000], [labels[table["x"].argmax()]])
    asked = []
    for _ in range(4):
        batch = learner.query(10)
        learner.teach(batch, labels[batch.rows])
        asked += [row for row in batch.rows if row >= 1000]
    assert 2 <= len(asked) <= 4
    assert len(set(learner.query(50).rows) & set(range(1000, 2500))) == 0
    if task != "regression":
        assert learner.predict()[-1] == labels[-1]
