from dataclasses import replace

import numpy as np
import pytest
from learners import changed
from scipy import sparse
from sklearn.dummy import DummyClassifier

import queryforest as qf
from queryforest.learner.snapshot import snapshot_of
from queryforest.strategies import doubt
from queryforest.strategies.variance import most_telling
from queryforest.table.pool import Pool

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(3000, 4))
Y = (X[:, 0] > 0).astype(int)


def taught(table=X, labels=Y, n=60, **settings):
    learner = qf.ActiveLearner(table, random_state=0, **settings)
    learner.teach(range(n), labels[:n])
    return learner


def test_each_pick_most_lowers_the_weighted_variance():
    points, m = np.random.default_rng(1).normal(size=(40, 3)), 30
    prior = np.exp(-((points[:, None] - points) ** 2).sum(axis=2) / 2)
    noise, weights = np.linspace(0.1, 1, 40), np.linspace(2, 1, m)

    def left(known):
        solved = np.linalg.solve(prior[np.ix_(known, known)] + np.diag(noise[known]), prior[known, :m])
        return weights @ (np.diag(prior)[:m] - (prior[known, :m] * solved).sum(axis=0))

    known = list(range(m, 40))
    for _ in range(8):
        known.append(min((row for row in range(m) if row not in known), key=lambda row: left([*known, row])))
    assert most_telling(prior.astype(np.float32), noise, weights, 8).tolist() == known[10:]


def test_the_first_batch_reaches_every_cluster():
    cluster = np.repeat(np.arange(8), 300)
    points = RANDOM.normal(size=(8, 12))[cluster] + 0.2 * RANDOM.normal(size=(2400, 12))
    assert set(cluster[qf.ActiveLearner(points, random_state=0).query(8).rows]) == set(range(8))


def test_later_batches_keep_to_the_border():
    assert np.abs(X[taught().query(30).rows, 0]).mean() < 0.4  # Random rows have 0.8.


def test_numbers_are_sought_where_they_change():
    numbers = np.where(X[:, 0] > 0.5, 10 * np.sin(3 * X[:, 1]), 0)
    assert np.mean(X[taught(labels=numbers, task="regression").query(30).rows, 0] > 0.3) > 0.7  # against 0.38


def test_the_batch_is_the_same_whatever_the_model():
    rows = [taught(model=model).query(10).rows.tolist() for model in ("auto", "forest", DummyClassifier())]
    assert rows[0] == rows[1] == rows[2]


def test_a_sparse_matrix_is_served_as_well():
    assert np.abs(X[taught(sparse.csr_array(np.pad(X, ((0, 0), (0, 300))))).query(30).rows, 0]).mean() < 0.4


def test_a_rare_class_is_found_in_a_pool_far_larger_than_the_rows_weighed(monkeypatch):
    monkeypatch.setattr(doubt, "_MOST_ROWS", 500)
    monkeypatch.setattr(doubt, "_FEWEST_ROWS", 500)
    table = np.random.default_rng(2).normal(size=(100_000, 4))
    rare = (table[:, 0] > 1.9) & (table[:, 1] > 1.9)  # 500 uniform rows would hold fewer than one.
    first = [*np.flatnonzero(rare)[:4], *np.flatnonzero(~rare)[:60]]
    learner = qf.ActiveLearner(table, random_state=0)
    learner.teach(first, rare[first])
    found = doubt.doubted_rows(snapshot_of(learner).round())
    assert len(found.rows) <= 1000
    assert rare[found.rows].sum() >= 10
    assert found.stands_for.sum() == pytest.approx(100_000, rel=0.2)
    split = changed(learner, pool=Pool.from_codes(snapshot_of(learner).pool.take(np.arange(100_000)), 3, 7001))
    assert split.query(20).rows.tolist() == learner.query(20).rows.tolist()
    assert len(set(learner.query(3000).rows)) == 3000


def test_the_advice_does_not_say_stop_while_many_copies_rest_on_one_label():
    table = np.vstack([X * [10, 0.01, 0.01, 0.01], np.tile([-3, 5, 5, 5], (1500, 1))])
    learner = taught(table, n=600)
    assert qf.advise(learner).verdict == "done"
    learner.teach([3000], [1])
    advice = qf.advise(learner)
    assert (advice.verdict, any("identical rows" in reason for reason in advice.reasons)) == ("continue", True)


def test_screening_only_the_rows_that_have_a_chance_finds_the_same_rows(monkeypatch):
    table = np.random.default_rng(2).normal(size=(30_000, 4))
    learner = qf.ActiveLearner(table, random_state=0)
    learner.teach(range(60), table[:60, 0] > 1)
    round, found = snapshot_of(learner).round(), []
    round = replace(round, pool=Pool.from_codes(round.pool.take(np.arange(30_000)), part_rows=97))
    for few in (0, np.inf):
        monkeypatch.setattr(doubt, "_FEW", few)
        found.append(doubt._screened(round, 100))
    np.testing.assert_array_equal(*found)
    assert len(found[0][0]) > 50
