import naive
import numpy as np
import pytest

from queryforest import QueryForestError
from queryforest.strategies import Density
from queryforest.strategies.committee import grow_committee
from queryforest.strategies.round import Round
from queryforest.table.pool import Pool


def algorithm_2(committee, training, codes, n, n0, q0):
    """The paper's steps, on the whole trees x rows matrix. The labelled rows come first in `codes`."""
    leaves, q = naive.leaves(committee, codes), naive.disagreement(committee, training, codes)
    shared = (leaves[:, :, None] == leaves[:, None, :]).sum(axis=0)  # the trees in which two rows share a leaf
    labelled, s = list(range(len(training))), shared.sum(axis=1)
    while len(labelled) < len(training) + n:
        utility = q * s / shared[:, labelled].sum(axis=1)
        shortlist = [row for row in np.argsort(-utility) if row not in labelled][:n0]
        for _ in range(min(q0, len(shortlist))):
            labelled.append(max(shortlist, key=lambda row: q[row] / shared[row, labelled].sum()))
            shortlist.remove(labelled[-1])
    return labelled[len(training) :][:n], q


@pytest.mark.parametrize("n_classes", [0, 2, 4])
@pytest.mark.parametrize(("n0", "q0", "depth"), [(1000, 20, None), (25, 6, None), (4, 20, None), (25, 6, 30)])
def test_picks_are_those_of_the_papers_steps_in_their_order(n_classes, n0, q0, depth):
    training = naive.training_set(n_classes)
    strategy = Density(n_trees=60, max_depth=depth, shortlist=n0, picks_per_shortlist=q0)
    codes = naive.coded_rows(np.random.default_rng(7), training.n_codes, 300, gaps=0.02)
    committee = grow_committee(Round(Pool.from_codes(codes), training, np.arange(0), seed=0, job=None), 60, depth)
    # Rows that share all their leaves tie, and the paper does not say which comes first.
    apart = np.unique(naive.leaves(committee, codes), axis=1, return_index=True)[1]
    codes = np.hstack([training.codes, codes[:, apart]])
    round = Round(Pool.from_codes(codes, part_rows=150), training, np.arange(120), seed=0, job=None)
    expected, q = algorithm_2(committee, training, codes, 45, n0, q0)
    picks = strategy.pick(round, 45)
    assert picks.rows.tolist() == expected
    np.testing.assert_allclose(picks.scores, q[expected], rtol=1e-4)


@pytest.mark.parametrize("setting", [{"shortlist": 0}, {"shortlist": 10**6}, {"picks_per_shortlist": 1.5}])
def test_a_bad_setting_is_named(setting):
    with pytest.raises(QueryForestError, match=next(iter(setting))):
        Density(**setting)
