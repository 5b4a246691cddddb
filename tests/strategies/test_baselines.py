from dataclasses import replace
from types import SimpleNamespace

import naive
import numpy as np
import pytest
from scipy.stats import chisquare, entropy

from queryforest import QueryForestError
from queryforest.strategies import QBC, Entropy, Margin, Power, Uncertainty
from queryforest.strategies.committee import grow_committee
from queryforest.strategies.round import Round
from queryforest.table.pool import Pool

NONE = np.empty(0, np.int64)
SHARES = np.array([[0.5, 0.5, 0], [0.4, 0.3, 0.3], [0.45, 0.42, 0.13], [1, 0, 0], [0.52, 0.24, 0.24]])


def make_round(n_rows, n_classes=3, shares=None):
    """A round whose model gives these `shares`."""
    training = naive.training_set(n_classes)
    codes = naive.coded_rows(np.random.default_rng(7), training.n_codes, n_rows, gaps=0.02)
    job = SimpleNamespace(predictor=lambda: lambda codes, rows: shares[rows])
    return Round(Pool.from_codes(codes, part_rows=n_rows // 2), training, NONE, 0, job), codes


def assert_takes_the_top(strategy, round, expected):
    picks = strategy.pick(round, 25)
    np.testing.assert_allclose(picks.scores, expected[picks.rows], rtol=1e-4)
    np.testing.assert_allclose(picks.scores, np.sort(expected)[::-1][:25], rtol=1e-4)


@pytest.mark.parametrize(
    ("strategy", "rows", "scores"),
    [
        (Uncertainty(), [1, 2, 0, 4, 3], [0.6, 0.55, 0.5, 0.48, 0]),
        (Margin(), [0, 2, 1, 4, 3], [1, 0.97, 0.9, 0.72, 0]),
        (Entropy(), [1, 4, 2, 0, 3], [1.571, 1.479, 1.427, 1, 0]),
    ],
)
def test_rows_come_in_the_order_of_a_hand_calculation(strategy, rows, scores):
    picks = strategy.pick(make_round(5, shares=SHARES)[0], 5)
    assert picks.rows.tolist() == rows
    np.testing.assert_allclose(picks.scores, scores, atol=1e-3)


@pytest.mark.parametrize("n_classes", [2, 5, 40])
def test_qbc_takes_the_most_entropy_of_the_trees_votes(n_classes):
    (round, codes), strategy = make_round(200, n_classes), QBC(n_trees=30)
    committee = grow_committee(round, 30, None)
    shares = naive.leaf_values(committee, codes)
    winners = np.isclose(shares, shares.max(axis=2, keepdims=True))
    votes = (winners / winners.sum(axis=2, keepdims=True)).sum(axis=0)
    assert_takes_the_top(strategy, round, entropy(votes, base=2, axis=1))


@pytest.mark.parametrize("kind", [Uncertainty, Margin, Entropy, QBC])
def test_in_regression_doubt_is_the_deviation_of_the_trees_predictions(kind):
    (round, codes), strategy = make_round(200, 0), kind(n_trees=30)
    assert_takes_the_top(strategy, round, naive.disagreement(grow_committee(round, 30, None), round.training, codes))


@pytest.mark.parametrize("power", [0.5, 2])
def test_density_weighting_multiplies_by_a_power_of_the_pools_share_in_the_rows_leaves(power):
    shares = np.random.default_rng(0).dirichlet([1, 1, 1], 200)
    (round, codes), strategy = make_round(200, shares=shares), Uncertainty(n_trees=30, density_power=power)
    leaves = naive.leaves(grow_committee(round, 30, None), codes)
    density = (leaves[:, :, None] == leaves[:, None, :]).mean(axis=(0, 2))
    assert_takes_the_top(strategy, round, (1 - shares.max(axis=1)) * density**power)


@pytest.mark.parametrize("power", [1, 4])
def test_power_draws_in_proportion_to_a_power_of_the_margin_score(power):
    round, weights = make_round(5, shares=SHARES)[0], np.array([1, 0.9, 0.97, 0.72]) ** power
    round = replace(round, pool=Pool.from_codes(round.pool.take(np.arange(5))))
    counts = np.bincount([Power(power=power).pick(replace(round, seed=s), 1).rows[0] for s in range(700)], minlength=5)
    assert counts[3] == 0
    assert chisquare(np.delete(counts, 3), 700 * weights / weights.sum()).pvalue > 1e-3


@pytest.mark.parametrize(("kind", "setting"), [(Margin, "density_power"), (Power, "power"), (QBC, "n_trees")])
@pytest.mark.parametrize("value", [-1, np.nan, "2"])
def test_a_bad_setting_is_named(kind, setting, value):
    with pytest.raises(QueryForestError, match=setting):
        kind(**{setting: value})
