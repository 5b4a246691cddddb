import math
from dataclasses import dataclass, replace

import naive
import numpy as np
import pytest
from scipy.stats import chi2_contingency, chisquare

from queryforest import QueryForestError
from queryforest.engine.fingerprints import fingerprints
from queryforest.strategies import SQBF, Random, rejection
from queryforest.strategies.committee import committee_depth, disagreement, grow_committee, q_bound
from queryforest.strategies.ranking import _smallest, by_score, kth_highest, take_any, take_first, weighted_draw
from queryforest.strategies.round import Round
from queryforest.table.pool import Part, Pool

NONE = np.empty(0, np.int64)
LARGE = 120_000  # rows, which are drawn by rejection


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


@pytest.fixture(scope="module")
def large():
    return scored_pool(LARGE)


def scored_pool(n_rows, n_classes=2):
    """As `fixed_committee`, with the engine's q, since the naive one is slow."""
    round, codes = make_round(n_rows, n_classes, closed=np.arange(0, n_rows, 7))
    strategy = fixed_committee(5, n_classes=n_classes)[1]
    return round, strategy, np.concatenate(disagreement(round, strategy.committee)).astype(np.float64), codes


@pytest.fixture
def reads(monkeypatch):
    """The number of rows of each read of a part."""
    counts, block = [], Part.block
    monkeypatch.setattr(Part, "block", lambda part: counts.append(len(part)) or block(part))
    monkeypatch.setattr(
        Part, "take", lambda part, rows: counts.append(len(rows)) or block(part).take(rows - part.start, axis=1)
    )
    return counts


@pytest.mark.parametrize("n_classes", [0, 2, 3, 40])
@pytest.mark.parametrize("depth", [1, 30])
def test_no_disagreement_passes_the_bound(n_classes, depth):
    round, codes = make_round(300, n_classes)
    for n_trees in (2, 9):
        committee = grow_committee(round, n_trees, depth)
        assert naive.disagreement(committee, round.training, codes).max() <= q_bound(committee, round.training) + 1e-9


@pytest.mark.parametrize("affordable", [10**6, 9], ids=["to the end", "finished by keys"])
def test_each_place_of_the_batch_has_the_chances_of_a_draw_without_replacement(monkeypatch, affordable):
    monkeypatch.setattr(rejection, "affordable", lambda _: affordable)
    round, codes = make_round(12, closed=np.array([0, 5]))
    weights, draws = np.array([0, 1, 0, 0.1, 0.2, 0, 0.9, 0.05, 0.3, 0, 0.1, 0.4]), 1500
    weight_of = dict(zip(fingerprints(codes), np.where(np.isin(range(12), round.closed), 1, weights), strict=True))

    def score(codes):
        return np.array([weight_of[each] for each in fingerprints(codes)])

    def batch(round):
        first = rejection.accepted(round, 2, score, np.asarray, 1.0, NONE)
        by_keys = [weighted_draw(round.key("draw"), np.asarray)]
        return len(first.rows), *first.then(take_first(round, 2 - len(first.rows), [weights], by_keys, first.rows)).rows

    lengths, *picks = np.array([batch(replace(round, seed=seed)) for seed in range(draws)]).T
    assert set(lengths) == ({0, 1, 2} if affordable == 9 else {2})
    p = weights / weights.sum()
    for drawn, expected in zip(picks, (p, p * (np.sum(p / (1 - p)) - p / (1 - p))), strict=True):
        counts = np.bincount(drawn, minlength=12)
        assert not counts[p == 0].any()
        assert chisquare(counts[p > 0], draws * expected[p > 0]).pvalue > 1e-3


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_a_large_pool_gives_the_rows_that_scoring_all_gives(monkeypatch, reads, n_classes):
    round, strategy, q, _ = scored_pool(LARGE, n_classes)

    def drawn():
        picks = [strategy.pick(replace(round, seed=seed), 200) for seed in range(25)]
        rows = np.concatenate([each.rows for each in picks])
        assert np.array_equal(np.concatenate([each.scores for each in picks]), q[rows])
        assert round.is_open(rows).all()
        return rows

    reads.clear()
    few = drawn()
    assert sum(reads) < 25 * LARGE / 6
    monkeypatch.setattr(rejection, "_SMALL", LARGE)
    every = drawn()
    for of_row in (q, np.arange(LARGE)):
        edges = np.quantile(of_row[every], np.arange(1, 12) / 12)
        assert chi2_contingency([np.bincount(np.digitize(of_row[rows], edges)) for rows in (few, every)]).pvalue > 1e-3


@pytest.mark.parametrize("alpha", [2 / 3, 0.3])
def test_the_share_that_is_kept_is_within_the_stated_error(monkeypatch, large, alpha):
    round, strategy, q, _ = large
    shares = []

    def watched(round, n, score, chance, *others):
        shares.append(np.mean(chance(q[q >= 0]) > 0))
        return rejection.accepted(round, n, score, chance, *others)

    monkeypatch.setattr("queryforest.strategies.sqbf.accepted", watched)
    for seed in range(20):
        replace(strategy, alpha=alpha).pick(replace(round, seed=seed), 1)
    assert len(shares) == 20
    np.testing.assert_allclose(shares, alpha, rtol=0.04 * math.sqrt(1 - alpha))


@pytest.mark.parametrize("pick", [SQBF(n_trees=20).pick, take_any], ids=["sqbf", "uniform"])
def test_the_batch_is_the_same_for_any_threads_parts_and_length(large, pick):
    round, _, _, codes = large
    pools = [Pool.from_codes(codes, n_jobs, rows) for n_jobs, rows in ((1, LARGE), (2, 25_700), (3, 997))]
    first, *others = (pick(replace(round, pool=pool), 80).rows.tolist() for pool in pools)
    assert others == [first, first]
    assert pick(round, 7).rows.tolist() == first[:7]


def test_closing_a_batch_gives_the_rest_of_the_same_draw(large):
    rows = take_any(large[0], 40).rows
    assert take_any(replace(large[0], closed=np.union1d(large[0].closed, rows[:20])), 20).rows.tolist() == [*rows[20:]]


def test_a_second_round_reads_about_as_many_rows_as_it_needs(large, reads):
    round, strategy = replace(large[0], closed=NONE), large[1]
    strategy.pick(round, 10)
    reads.clear()
    strategy.pick(round, 10)
    take_any(round, 10)
    assert sum(reads) < 1000


@pytest.mark.parametrize("pick", [SQBF(n_trees=20).pick, take_any], ids=["sqbf", "uniform"])
def test_copies_come_last_even_if_other_rows_are_too_rare_to_be_proposed(large, pick):
    round, _, _, distinct = large
    codes = np.tile(np.column_stack([distinct[:, :10], round.training.codes[:, :10]]), LARGE // 20)
    codes[:, 1:6] = distinct[:, 100:105]
    rows = pick(replace(round, pool=Pool.from_codes(codes)), 30).rows
    assert len(set(rows)) == 30
    assert set(fingerprints(codes.take(rows[:15], axis=1))) == set(
        fingerprints(distinct[:, [*range(10), *range(100, 105)]].copy())
    )


def test_trees_that_agree_still_fill_the_batch(large):
    assert len(set(SQBF(n_trees=1).pick(large[0], 30).rows) - set(large[0].closed)) == 30
