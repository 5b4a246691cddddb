import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from skactiveml.pool import RandomSampling, SubSamplingWrapper
from skactiveml.utils import call_func
from sklearn.base import clone

import queryforest as qf
from queryforest.integrations.skactiveml import ForestSampling

X = np.random.default_rng(0).normal(size=(120, 3))
KNOWN = np.arange(120) < 30
Y = np.where(KNOWN, X[:, 0] > 0, np.nan)


@pytest.mark.parametrize("candidates", [None, [90, 40, 77, 50, 61], [3, 4, 50, 51], X[100:] + 0.01, X[:4].tolist()])
def test_results_have_the_form_of_the_packages_own(candidates):
    given = {"candidates": candidates, "batch_size": 4, "return_utilities": True}
    picks, utilities = ForestSampling(random_state=0).query(X, Y, **given)
    their_picks, theirs = RandomSampling(random_state=0).query(X, Y, **given)
    assert (picks.shape, picks.dtype, utilities.shape) == (their_picks.shape, their_picks.dtype, theirs.shape)
    assert np.array_equal(np.isnan(utilities[0]), np.isnan(theirs[0]))
    assert np.array_equal(np.isnan(utilities).sum(axis=1), np.isnan(theirs).sum(axis=1))
    assert np.array_equal(np.nanargmax(utilities, axis=1), picks)
    assert len(set(picks)) == 4


@pytest.mark.parametrize("form", [np.array, sparse.csr_array, pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(
    ("y", "missing", "task"),
    [
        (X[:, 0] > 0, np.nan, "classification"),
        ((X[:, 0] > 0).astype(int), -1, "classification"),
        (np.where(X[:, 0] > 0, "b", "a"), "?", "classification"),
        (np.where(X[:, 0] > 0, "b", "a"), None, "classification"),
        (X[:, 0], np.nan, "regression"),
    ],
)
def test_the_batch_is_that_of_our_own_learner(form, y, missing, task):
    strategy = qf.strategies.Margin(n_trees=30) if task == "classification" else qf.strategies.QBC(n_trees=30)
    sampling, given = ForestSampling(strategy, missing_label=missing, random_state=0), np.where(KNOWN, y, missing)
    picks = sampling.query(form(X), given, batch_size=5)
    seed = RandomSampling(missing_label=missing, random_state=0)
    seed._validate_data(X, given, None, 1, False)
    own = qf.ActiveLearner(X, task=task, strategy=strategy, random_state=seed.random_state_)
    own.teach(range(30), y[:30])
    assert picks.tolist() == own.query(5).rows.tolist()


def test_raw_frames_as_rows_and_as_candidates():
    frame = pd.DataFrame({"x": X[:, 0], "kind": np.where(X[:, 1] > 0, "a", None)})
    others = pd.DataFrame({"kind": ["a", None, "a"], "x": [-3, 0.0, 3]})
    assert ForestSampling("margin", random_state=0).query(frame, Y, candidates=others).tolist() == [1]


def test_it_works_with_the_packages_tools():
    sampling = clone(ForestSampling(random_state=1))
    picks = call_func(sampling.query, X=X, y=np.full(120, np.nan), batch_size=3, clf=None)
    assert picks.tolist() == sampling.query(X, np.full(120, np.nan), batch_size=3).tolist()
    picks = SubSamplingWrapper(sampling, max_candidates=20, random_state=0).query(X, Y, batch_size=3)
    assert len(set(picks)) == 3
    assert np.isnan(Y[picks]).all()


def test_too_few_candidates_and_bad_input():
    with pytest.warns(UserWarning, match="batch_size=2"):
        assert sorted(ForestSampling().query(X[:32], Y[:32], batch_size=5)) == [30, 31]
    with pytest.warns(UserWarning, match="batch_size=0"):
        assert not len(ForestSampling().query(X[:30], Y[:30]))
    with pytest.raises(ValueError, match="inconsistent numbers"):
        ForestSampling().query(X, Y[:50])
    with pytest.raises(ValueError, match="3 columns and the other 2"):
        ForestSampling().query(X, Y, candidates=X[:, :2])


@pytest.mark.parametrize("candidates", [[-1, -2, 50], np.isin(np.arange(120), [50, 118, 119])])
def test_candidates_are_read_as_numpy_reads_them(candidates):
    assert sorted(ForestSampling().query(X, Y, candidates=candidates, batch_size=3)) == [50, 118, 119]


@pytest.mark.parametrize("candidates", [[120], [-121], [True, False]])
def test_candidates_beyond_the_rows_are_refused(candidates):
    with pytest.raises(qf.QueryForestError, match="does not fit the 120 rows"):
        ForestSampling().query(X, Y, candidates=candidates)


def test_tags_are_refused():
    with pytest.raises(qf.QueryForestError, match="has no tags"):
        ForestSampling(task="tags").query(np.eye(3), np.full(3, np.nan))
