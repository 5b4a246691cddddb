import numpy as np
import pytest

import queryforest as qf

TABLE = np.random.default_rng(0).normal(size=(80, 3))


def start(strategy, **options):
    learner = qf.ActiveLearner(TABLE, strategy=strategy, model="forest", random_state=0, **options)
    learner.teach(range(0, 80, 4), (TABLE[::4, 0] > 0).astype(int))
    return learner


def test_the_highest_scores_are_taken_even_if_they_are_negative():
    batch = start(lambda candidates: candidates.table[:, 1] - 100).query(10)
    assert batch.rows.tolist() == [row for row in np.argsort(-TABLE[:, 1]) if row % 4][:10]
    np.testing.assert_array_equal(batch.scores, TABLE[batch.rows, 1] - 100)


def test_candidates_give_the_learners_predictions_and_the_committees_disagreement():
    learner = start(lambda candidates: candidates.predictions()[:, 1])
    batch = learner.query(60)
    np.testing.assert_allclose(batch.scores, learner.predict_proba()[batch.rows, 1])
    own, sqbf = (start(strategy).query(60) for strategy in (lambda candidates: candidates.disagreement(), "sqbf"))
    np.testing.assert_allclose(own.scores[np.argsort(own.rows)], sqbf.scores[np.argsort(sqbf.rows)])


def test_the_candidates_generator_follows_the_learners_seed():
    learner = start(lambda candidates: candidates.random.random(len(candidates)))
    assert learner.query(10).rows.tolist() == learner.query(10).rows.tolist()


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda candidates: candidates.rows[:5], r"each of the 60 candidates.*shape \(5,\)"),
        (lambda candidates: None, "one number for each"),
        (lambda candidates: candidates.predictions(), r"shape \(60, 2\)"),
        (lambda candidates: np.where(candidates.rows == 7, np.nan, 1), "row 7 the score nan"),
    ],
)
def test_scores_that_cannot_be_ranked_are_refused(function, message):
    with pytest.raises(qf.QueryForestError, match=message):
        start(function).query(5)
