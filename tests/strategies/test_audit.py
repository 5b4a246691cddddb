import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from learners import changed, keep_model, restarted
from scipy import stats

import queryforest as qf
from queryforest.learner.snapshot import snapshot_of
from queryforest.table.pool import Pool

X = np.random.default_rng(0).normal(size=(3000, 3))
Y = np.where(X[:, 0] > 2, "rare", "usual")
TAUGHT = np.append(np.flatnonzero(Y == "rare")[:10], np.flatnonzero(Y == "usual")[:190])


@pytest.fixture
def learner():
    learner = qf.ActiveLearner(X, model="forest", random_state=0, n_jobs=1)
    learner.teach(TAUGHT, Y[TAUGHT])
    return learner


def redraws(learner, times):
    """Copies with other seeds and the same fitted model."""
    learner.predict()
    for seed in range(times):
        other = changed(learner, seed=seed)
        keep_model(other, snapshot_of(learner).model())
        yield other


@pytest.mark.parametrize("stratify", [None, True])
def test_audit_rows_are_never_trained_on_nor_handed_out_again(learner, stratify):
    before, first = learner.predict_proba(), learner.audit(300, stratify=stratify)
    learner.teach(first.rows[:200], ["rare"] * 200)
    learner.skip(first.rows[200:250])
    learner = pickle.loads(pickle.dumps(learner))
    np.testing.assert_array_equal(learner.predict_proba(), before)
    assert len(learner.labelled()[1]) == 200
    second = learner.audit(100, stratify=stratify)
    assert sorted([*TAUGHT, *first.rows, *second.rows, *learner.query(3000).rows]) == list(range(3000))


def test_a_draw_is_uniform_also_among_identical_rows():
    blank = qf.ActiveLearner(np.append(np.zeros(30), np.arange(10))[:, None])
    counts = np.zeros(40)
    for seed in range(600):
        learner = restarted(blank, seed=seed)
        learner.teach([0, 39], ["a", "b"])
        counts[learner.audit(5, exclude=[1]).rows] += 1
    assert counts[[0, 1, 39]].sum() == 0
    assert stats.chisquare(counts[2:39]).pvalue > 0.01


def test_a_draw_is_independent_of_a_random_query():
    blank, shared = qf.ActiveLearner(X[:100], strategy="random"), 0
    for seed in range(200):
        learner = restarted(blank, seed=seed)
        shared += len(np.intersect1d(learner.query(10).rows, learner.audit(10).rows))
    assert stats.binomtest(shared, 2000, 0.1).pvalue > 0.01


def test_a_stratified_draw_finds_more_of_a_rare_class_and_its_weights_undo_that(learner):
    batches = [other.audit(100, stratify="Rare") for other in redraws(learner, 60)]
    np.testing.assert_allclose([batch.scores.sum() for batch in batches], 2800)
    rare = np.sum(Y == "rare") - 10
    assert np.mean([np.sum(Y[batch.rows] == "rare") for batch in batches]) > 3 * rare / 28
    for values in (Y == "rare", X[:, 0], X[:, 1] ** 2):
        totals = [batch.scores @ values[batch.rows] for batch in batches]
        assert stats.ttest_1samp(totals, np.delete(values, TAUGHT).sum()).pvalue > 0.001
    halves = np.mean([batch.scores.reshape(2, 50).mean(axis=1) for batch in batches], axis=0)
    np.testing.assert_allclose(halves, 28, rtol=0.05)  # The order does not tell the strata.


@pytest.mark.parametrize("stratify", [None, True])
def test_a_draw_and_its_estimate_are_the_same_for_any_parts_and_threads(learner, stratify):
    other = changed(learner, pool=Pool.from_codes(snapshot_of(learner).pool.take(np.arange(3000)), 3, 257))
    one, two = (each.audit(150, stratify=stratify) for each in (learner, other))
    np.testing.assert_array_equal([one.rows, one.scores], [two.rows, two.scores])
    for each in (learner, other):
        each.teach(one, Y[one.rows])
    np.testing.assert_allclose(*(list(qf.estimate(each).values()) for each in (learner, other)))


def test_threads_never_draw_the_same_row(learner):
    with ThreadPoolExecutor(4) as threads:
        rows = np.concatenate([batch.rows for batch in threads.map(learner.audit, [200] * 8)])
    assert len(set(rows)) == 1600


@pytest.mark.parametrize("stratify", [None, True])
def test_a_draw_takes_what_is_left_and_then_nothing(learner, stratify):
    assert learner.audit(5000, stratify=stratify).scores.tolist() == [1] * 2800
    assert len(learner.audit(5, stratify=stratify)) == 0


@pytest.mark.parametrize("n", [1, 2, 7, 8])
def test_a_tiny_stratified_draw_still_stands_for_every_row(learner, n):
    batch = learner.audit(n, stratify=True)
    assert (len(batch), batch.scores.sum()) == (n, pytest.approx(2800))


def test_the_preview_is_the_models_expectation_and_draws_nothing(learner):
    expected = 200 * np.delete(learner.predict_proba(), TAUGHT, axis=0).mean(axis=0)
    np.testing.assert_allclose(list(learner.preview_audit(200).values()), expected)
    assert learner.preview_audit(200, stratify=True)["rare"] > 2 * expected[0]
    assert len(learner.query(3000)) == 2800


def test_stratifying_says_what_it_lacks(learner):
    with pytest.raises(qf.QueryForestError, match=r"'odd' is not one of the classes \('rare', 'usual'\)\.$"):
        learner.audit(10, stratify="odd")
    with pytest.raises(qf.QueryForestError, match="no labels yet"):
        qf.ActiveLearner(X).audit(10, stratify=True)
    with pytest.raises(qf.QueryForestError, match="Regression has no classes"):
        qf.ActiveLearner(X, task="regression").audit(10, stratify=True)
