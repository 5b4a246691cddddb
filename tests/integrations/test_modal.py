from functools import partial

import numpy as np
import pandas as pd
import pytest
from modAL.models import ActiveLearner, Committee
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import queryforest as qf
from queryforest.integrations.modal import forest_sampling, teach

X = np.random.default_rng(0).normal(size=(200, 3))
Y = np.where(X[:, 0] > 0, "high", "low")
SAMPLING = partial(forest_sampling, random_state=0)


@pytest.mark.parametrize(
    "form", [np.array, np.ndarray.tolist, sparse.csr_matrix, partial(pd.DataFrame, columns=[*"abc"])]
)
@pytest.mark.parametrize(
    ("estimator", "y", "task"), [(LogisticRegression(), Y, "classification"), (Ridge(), X[:, 0], "regression")]
)
def test_the_batch_is_that_of_our_own_learner(form, estimator, y, task):
    learner = ActiveLearner(estimator, SAMPLING, X_training=form(X[170:]), y_training=y[170:])
    positions, rows, scores = learner.query(form(X[:170]), n_instances=5, return_metrics=True)
    own = qf.ActiveLearner(X, task=task, random_state=0)
    own.teach(range(170, 200), y[170:])
    assert positions.tolist() == own.query(5).rows.tolist()
    assert scores == pytest.approx(own.query(5).scores)
    assert np.array_equal(rows.toarray() if sparse.issparse(rows) else rows, X[positions])


def test_a_loop_from_no_labels_learns_a_raw_frame():
    frame = pd.DataFrame({"x": X[:, 0], "kind": np.where(X[:, 1] > 0, "a", None)}, index=np.arange(200)[::-1])
    truth, pool = pd.Series(Y, frame.index), frame
    learner = ActiveLearner(qf.RandomForestClassifier(20, random_state=0), SAMPLING)
    for _ in range(3):
        _, rows = learner.query(pool, n_instances=10)
        teach(learner, rows[["kind", "x"]], truth[rows.index])
        pool = pool.drop(rows.index)
    assert learner.X_training.index.nunique() == 30
    assert learner.score(frame, Y) > 0.9


def test_a_committee_is_queried_and_taught():
    members = [ActiveLearner(LogisticRegression(C=c), X_training=X[:20], y_training=Y[:20]) for c in (1, 9)]
    committee = Committee(members, SAMPLING)
    positions, rows = committee.query(X[20:], n_instances=4)
    teach(committee, rows, Y[20:][positions])
    assert [len(member.y_training) for member in committee] == [24, 24]
    assert committee.score(X, Y) > 0.8


def test_small_pools_and_bad_input():
    learner = ActiveLearner(LogisticRegression(), SAMPLING, X_training=X[:20], y_training=Y[:20])
    assert sorted(learner.query(X[20:23], n_instances=5)[0]) == [0, 1, 2]
    assert not len(learner.query(X[:0])[0])
    with pytest.raises(qf.QueryForestError, match="2 columns and the other 3"):
        learner.query(X[:, :2])
    with pytest.raises(qf.QueryForestError, match='Did you mean "strategy"'):
        learner.query(X, stratgy="margin")
    with pytest.raises(ValueError, match="NaN"):
        teach(learner, np.full((1, 3), np.nan), ["low"])
    assert len(learner.X_training) == len(learner.y_training) == 20


@pytest.mark.parametrize("form", [list, np.array, pd.Series])
def test_a_pipeline_is_taught_flat_texts(form):
    texts = [f"{label} {row % 7}" for row, label in enumerate(Y)]
    estimator = make_pipeline(CountVectorizer(), LogisticRegression())
    learner = ActiveLearner(estimator, SAMPLING, X_training=form(texts[170:]), y_training=Y[170:])
    positions, _ = forest_sampling(learner, form(texts[:170]), 5, random_state=0)
    own = qf.ActiveLearner(pd.DataFrame({"text": texts}), kinds={"text": "text"}, random_state=0)
    own.teach(range(170, 200), Y[170:])
    assert positions.tolist() == own.query(5).rows.tolist()
    teach(learner, form([texts[at] for at in positions]), Y[positions])
    assert list(learner.X_training) == texts[170:] + [texts[at] for at in positions]
    assert learner.score(texts, Y) == 1


def test_images_keep_their_shape():
    images = X.reshape(200, 1, 3)
    estimator = make_pipeline(FunctionTransformer(lambda rows: rows[:, 0, :]), LogisticRegression())
    learner = ActiveLearner(estimator, SAMPLING, X_training=images[170:], y_training=Y[170:])
    flat = ActiveLearner(LogisticRegression(), SAMPLING, X_training=X[170:], y_training=Y[170:])
    positions, rows = learner.query(images[:170], n_instances=5, random_tie_break=True)
    assert positions.tolist() == flat.query(X[:170], n_instances=5)[0].tolist()
    teach(learner, rows, Y[positions])
    assert np.array_equal(learner.X_training, images[[*range(170, 200), *positions]])


def test_tags_are_columns_of_0_and_1():
    marks = (X[:, :2] > 0).astype(int)
    learner = ActiveLearner(KNeighborsClassifier(), partial(SAMPLING, task="tags"))
    for rows in (slice(170, 190), slice(190, 200)):
        teach(learner, X[rows], marks[rows])
    own = qf.ActiveLearner(X, task="tags", random_state=0)
    own.teach(range(170, 200), [set(np.flatnonzero(row)) for row in marks[170:]])
    assert learner.query(X[:170], n_instances=5)[0].tolist() == own.query(5).rows.tolist()
    with pytest.raises(qf.QueryForestError, match='task="tags"'):
        SAMPLING(learner, X)
