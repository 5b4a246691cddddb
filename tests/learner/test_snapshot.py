import pickle
from dataclasses import dataclass, field

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression

import queryforest as qf
from queryforest.learner.snapshot import snapshot_of
from queryforest.models import choices
from queryforest.strategies import Random

GROUP = np.arange(200) % 2
TABLE = np.random.default_rng(0).normal(size=(200, 4)) + 8 * GROUP[:, None]


@dataclass(frozen=True)
class Looking(Random):
    """Notes the features and the leaves of four rows, of alternating groups."""

    seen: list = field(default_factory=list)

    def pick(self, round, n):
        codes = round.pool.take(np.arange(100, 104))
        self.seen.append((round.job.survey.embedding.features(codes), round.job.blend().leaves(codes)))
        return super().pick(round, n)


@pytest.fixture
def fits(monkeypatch):
    """The names of the models that have been fitted."""
    names, fit = [], choices.fit_by_name
    monkeypatch.setattr(choices, "fit_by_name", lambda name, *rest: names.append(name) or fit(name, *rest))
    return names


@pytest.mark.parametrize("table", [TABLE, csr_array(TABLE)], ids=["dense", "sparse"])
@pytest.mark.parametrize("model", ["auto", "forest", LogisticRegression()], ids=str)
def test_a_strategy_reaches_our_embedding_and_leaves_with_any_model_and_one_fit(table, model, fits):
    learner = qf.ActiveLearner(table, model=model, strategy=(strategy := Looking()), random_state=0)
    learner.teach(range(20), GROUP[:20])
    for row in (50, 51):
        learner.query(3)
        learner.predict()
        learner.skip([row])
    assert fits == (["auto", "forest"] if model == "forest" else ["auto"])
    features, leaves = strategy.seen[0]
    assert features[:, 0] @ features[:, 2] > 0 > features[:, 0] @ features[:, 1]
    assert leaves.shape == (300, 4)
    assert np.mean(leaves[:, 0] == leaves[:, 2]) > 0.5 > np.mean(leaves[:, 0] == leaves[:, 1])


def test_a_strategy_that_does_not_look_costs_no_fit(fits):
    learner = qf.ActiveLearner(TABLE, strategy="sqbf", random_state=0)
    learner.teach(range(20), GROUP[:20])
    learner.query(3)
    assert fits == []


def test_it_is_recorded_whether_a_query_chose_the_first_labels():
    def first_queried(learner, rows):
        learner = pickle.loads(pickle.dumps(learner))
        learner.teach(rows, GROUP[rows])
        return snapshot_of(learner).answers.first_queried

    learner = qf.ActiveLearner(TABLE, random_state=0)
    learner.skip(learner.query(1))
    asked = learner.query(9, exclude=range(100)).rows
    brought = np.setdiff1d(np.arange(200), asked)[:9]
    assert first_queried(learner, asked[-1:])
    assert first_queried(learner, [*asked[:3], *brought[:2]])
    assert not first_queried(learner, [*asked[:2], *brought[:3]])
    assert not first_queried(learner, brought)
