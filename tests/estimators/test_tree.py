import numpy as np
import pytest
from sklearn import tree as peer
from sklearn.exceptions import NotFittedError

from queryforest.errors import QueryForestError
from queryforest.estimators.decision_tree import DecisionTreeClassifier, DecisionTreeRegressor


@pytest.mark.parametrize(
    "stop",
    [
        {"max_depth": 3},
        {"min_samples_leaf": 25},
        {"min_samples_split": 0.2},
        {"min_impurity_decrease": 0.012},
        {"min_weight_fraction_leaf": 0.05},
    ],
    ids=str,
)
@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
def test_early_stopping_gives_the_tree_of_scikit_learn(criterion, stop):
    rng = np.random.default_rng(0)
    rows, new = rng.normal(size=(2, 600, 4)).astype(np.float32)
    signal, weights = rows[:, 0] + rows[:, 1] ** 2 + rng.normal(size=600), rng.uniform(0.5, 2, 600)
    kind, labels = (
        (DecisionTreeRegressor, signal) if criterion == "squared_error" else (DecisionTreeClassifier, signal > 1)
    )
    ours = kind(criterion=criterion, **stop).fit(rows, labels, weights)
    theirs = getattr(peer, kind.__name__)(criterion=criterion, random_state=0, **stop).fit(rows, labels, weights)
    assert (ours.get_depth(), ours.get_n_leaves()) == (theirs.get_depth(), theirs.get_n_leaves())
    np.testing.assert_allclose(ours.predict(new), theirs.predict(new))
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-9)


@pytest.mark.parametrize(
    "wrong", [{"min_samples_split": 1}, {"min_samples_leaf": 2.5}, {"max_depth": 0}, {"pruning": "yes"}], ids=str
)
def test_a_wrong_parameter_is_named(wrong):
    with pytest.raises(QueryForestError, match=next(iter(wrong))):
        DecisionTreeClassifier(**wrong).fit([[1], [2]], [0, 1])


def test_a_tree_cannot_be_read_before_it_is_fitted():
    with pytest.raises(NotFittedError):
        DecisionTreeClassifier().to_text()
