import math
from dataclasses import dataclass, replace

import naive
import numpy as np
import pytest
from scipy.stats import chisquare

from queryforest import QueryForestError
from queryforest.strategies import SQBF, Random
from queryforest.strategies.committee import committee_depth, disagreement, grow_committee
from queryforest.strategies.ranking import _smallest, by_score, kth_highest, take_first
from queryforest.strategies.round import Round
from queryforest.table.pool import Pool

NONE = np.empty(0, np.int64)


@dataclass(frozen=True)
class Fixed(SQBF):
    """Algorithm 1 with a committee that stays the same while the seed varies."""

    committee: object = None

    def _committee(self, round):
        return self.committee


def make_round(n_rows, n_classes=2, closed=NONE, **pool):
    training = naive.training_set(n_classes)
    codes = naive.coded_rows(np.random.default_rng(7), training.n_codes, n_rows)
    return Round(Pool.from_codes(codes, **pool), training, closed, seed=0, job=None), codes


def fixed_committee(n_rows, **options):
    round, codes = make_round(n_rows, **options)
    committee = grow_committee(round, 40, None)
    return round, Fixed(committee=committee), naive.disagreement(committee, round.training, codes)


@pytest.mark.parametrize("n_classes", [0, 2, 3, 6, 40])
@pytest.mark.parametrize("depth", [None, 30])
def test_disagreement_is_the_deviation_of_the_trees_opinions(n_classes, depth):
    round, codes = make_round(700, n_classes, part_rows=300)
    committee = grow_committee(round, 30, depth)
    expected = naive.disagreement(committee, round.training, codes)
    np.testing.assert_allclose(np.concatenate(disagreement(round, committee)), expected, rtol=1e-4)


def test_depth_grows_from_two_to_six_with_the_labels():
    assert [committee_depth(n) for n in (2, 31, 32, 64, 255, 256, 10**6)] == [2, 2, 3, 4, 5, 6, 6]


def test_each_tree_of_the_committee_sees_three_fifths_of_the_labels():
    committee = grow_committee(make_round(5)[0], 9, None)
    assert committee.nodes["rows"][committee.roots[:-1]].tolist() == [72] * 9


def test_rows_are_drawn_in_proportion_to_l():
    round, strategy, q = fixed_committee(18, closed=np.array([0, 5, 17]))
    q[round.closed] = 0
    weight = np.maximum(q - np.sort(q)[-10], 0)
    p, draws = weight / weight.sum(), 1500
    picks = np.array([strategy.pick(replace(round, seed=seed), 2).rows for seed in range(draws)])
    second = p * (np.sum(p / (1 - p)) - p / (1 - p))  # without replacement
    for drawn, expected in zip(picks.T, (p, second), strict=True):
        counts = np.bincount(drawn, minlength=18)
        assert not counts[p == 0].any()
        assert chisquare(counts[p > 0], draws * expected[p > 0]).pvalue > 1e-3


@pytest.mark.parametrize("n", [19, 20, 26, 30])
def test_a_batch_is_filled_up_by_disagreement(n):
    round, strategy, q = fixed_committee(30, part_rows=7)
    picks = strategy.pick(round, n)
    assert set(picks.rows) == set(np.argsort(-q)[:n])
    np.testing.assert_allclose(picks.scores, q[picks.rows], rtol=1e-4)


def test_the_lowest_kept_disagreement_is_exact():
    rng = np.random.default_rng(0)
    near = 0.25 + np.arange(200) * 2.0**-25
    scores = rng.permutation(np.concatenate([near, near, rng.lognormal(0, 9, 200), np.zeros(50), -np.ones(50)]))
    scores, round = scores.astype(np.float32), make_round(700, part_rows=100)[0]
    for k in (*range(1, 650, 13), 650):
        assert kth_highest(round, np.split(scores, 7), k) == np.sort(scores)[-k]


@pytest.mark.parametrize(("length", "n"), [(0, 0), (5, 9), (20_000, 30), (20_000, 9_000)])
def test_the_smallest_keys_are_those_of_a_sort(length, n):
    keys = np.random.default_rng(0).integers(0, 3000, length) * 1.0
    keys[: length // 2 : 2] = np.inf
    last = max(sorted(keys[keys < np.inf])[:n], default=0)
    assert _smallest(keys, n).tolist() == np.flatnonzero(keys <= last).tolist()


def test_ties_do_not_go_by_row_order():
    round, scores = make_round(40, part_rows=10)[0], [np.ones(10, np.float32)] * 4
    picks = [take_first(replace(round, seed=seed), 4, scores, [by_score]).rows for seed in range(200)]
    assert chisquare(np.bincount(np.concatenate(picks), minlength=40)).pvalue > 1e-3


@pytest.mark.parametrize("labels", ["one class", "trees that agree"])
def test_the_draw_is_uniform_when_the_labels_say_nothing(labels):
    round, strategy = make_round(30)[0], SQBF(n_trees=1)
    if labels == "one class":
        round = replace(round, training=replace(round.training, targets=np.zeros(120), n_classes=1))
    picks = [strategy.pick(replace(round, seed=seed), 5).rows for seed in range(120)]
    assert chisquare(np.bincount(np.concatenate(picks), minlength=30)).pvalue > 1e-3


def test_random_is_uniform_over_open_rows_even_if_they_are_copies():
    round, codes = make_round(30, closed=np.array([0, 1, 14, 29]))
    codes[:, :20] = codes[:, :1]
    round = replace(round, pool=Pool.from_codes(codes))
    picks = [Random().pick(replace(round, seed=seed), 5).rows for seed in range(600)]
    counts = np.bincount(np.concatenate(picks), minlength=30)
    assert not counts[round.closed].any()
    assert chisquare(np.delete(counts, round.closed)).pvalue > 1e-3


@pytest.mark.parametrize("strategy", [SQBF(n_trees=30), SQBF(n_trees=30, max_candidates=400), Random()], ids=repr)
@pytest.mark.parametrize("distinct", [60, 1500])
def test_the_batch_is_the_same_for_any_threads_and_parts(strategy, distinct):
    round, codes = make_round(distinct, closed=np.arange(0, 1500, 9))
    codes = np.tile(codes, math.ceil(1500 / distinct))
    pools = [Pool.from_codes(codes, n_jobs, rows) for n_jobs, rows in ((1, 1500), (2, 257), (3, 31))]
    first, *others = (strategy.pick(replace(round, pool=pool), 80).rows.tolist() for pool in pools)
    assert others == [first, first]
    assert len(set(first) - set(round.closed)) == 80


@pytest.mark.parametrize("n", [900, 2900])
def test_a_large_batch_is_the_same_from_many_parts(n):
    round, codes = make_round(3000, closed=np.arange(0, 3000, 50))
    cut = replace(round, pool=Pool.from_codes(codes, part_rows=37))
    assert SQBF(n_trees=5).pick(cut, n).rows.tolist() == SQBF(n_trees=5).pick(round, n).rows.tolist()


def test_max_candidates_scores_only_that_many_rows(monkeypatch):
    round, strategy, q = fixed_committee(2000, closed=np.arange(1000))
    scored = []

    def watched(round, committee):
        scored.append(len(round.pool))
        return disagreement(round, committee)

    monkeypatch.setattr("queryforest.strategies.sqbf.disagreement", watched)
    for n in (10, 300):
        picks = replace(strategy, max_candidates=100).pick(round, n)
        assert len(set(picks.rows) - set(round.closed)) == n
        np.testing.assert_allclose(picks.scores, q[picks.rows], rtol=1e-4)
    assert scored == [100, 300]


@pytest.mark.parametrize(
    "setting", [{"alpha": 0}, {"alpha": 2}, {"n_trees": 0}, {"max_depth": 0}, {"max_candidates": 0}]
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(QueryForestError, match=next(iter(setting))):
        SQBF(**setting)
