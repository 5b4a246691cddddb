import tracemalloc
from dataclasses import replace

import naive
import numpy as np
import pytest

from queryforest.engine import booster
from queryforest.engine.booster import Booster
from queryforest.engine.grower import Training
from queryforest.engine.rules import Rules
from queryforest.engine.stepwise import Signal
from queryforest.engine.surrogates import SAMPLE_ROWS
from queryforest.engine.trees import NO_SIDE

RULES = Rules(max_depth=4, min_leaf=7, l2=0.5, min_gain=1e-300)
SHRINKAGE = 0.3


def grown(n_rows, form, threads=1, rules=RULES):
    """Dense codes, what a tree was fitted to, the tree, and the scores that it added."""
    rng, n_codes = np.random.default_rng(n_rows), (256, 40, 7, 5, 3, *[30] * 15)
    training = naive.training_set(0, n_rows, n_codes, gaps=0.05)
    codes = training.codes
    codes[5:][rng.random(codes[5:].shape) < 0.7] = 9
    codes[19] = np.where(rng.random(n_rows) < 0.8, np.where(codes[0] > 150, 3, 9), codes[19])  # a good surrogate
    if form == "sparse":
        training = replace(training, codes=naive.as_sparse(codes, np.arange(5), 9))
    residuals = (training.targets - training.targets.mean()) / 1e3 + 2 * (codes[6] > 12)
    signal = Signal(residuals, rng.uniform(0.1, 1, n_rows), rng.random(n_rows) < 0.8, np.arange(1.0, 21))
    grower, scores = Booster(training, rules, 5, threads), np.zeros(n_rows)
    grower.grow(signal._replace(residuals=residuals[::-1].copy()), rules, 1.0, 1, scores.copy())  # It leaves no trace.
    return replace(training, codes=codes), signal, grower.grow(signal, rules, SHRINKAGE, 0, scores), scores


def newton_gain(signal, rows, left):
    parts = (rows, rows[left], rows[~left])
    whole, *sides = (signal.residuals[own].sum() ** 2 / (signal.curvatures[own].sum() + RULES.l2) for own in parts)
    return sum(sides) - whole if min(map(len, parts)) >= RULES.min_leaf else 0.0


def best_gain(training, signal, rows):
    """Of all cuts. Levels are cut in the order of their own steps, which is exact but for the limits on a leaf."""
    best = 0.0
    for column, nominal in zip(training.codes, training.nominal, strict=True):
        known = rows[column[rows] > 0]
        seen = np.unique(column[known])
        if nominal:
            residuals, curvatures = (np.bincount(column[known], each[known])[seen] for each in signal[:2])
            seen = seen[np.argsort(residuals / (curvatures + RULES.l2))]
        for size in range(1, len(seen)):
            best = max(best, newton_gain(signal, known, np.isin(column[known], seen[:size])))
    return best


def best_agreement(column, nominal, sides):
    known = column > 0
    if nominal:
        return sum(np.bincount(sides[column == code]).max() for code in np.unique(column[known]))
    same = [np.sum((column[known] > cut) == sides[known]) for cut in range(column.max() + np.int64(1))]
    return max(max(same), known.sum() - min(same))


@pytest.mark.parametrize("form", ["dense", "sparse"])
@pytest.mark.parametrize("n_rows", [150, 4000])  # The larger subtracts histograms.
def test_every_node_has_the_best_split_and_the_newton_step_of_its_bagged_rows(n_rows, form):
    training, signal, tree, scores = grown(n_rows, form)
    for at, depth, rows in naive.visits(tree, 0, training.codes, np.flatnonzero(signal.bag)):
        node, step = tree.nodes[at], signal.residuals[rows].sum() / (signal.curvatures[rows].sum() + RULES.l2)
        assert (node["rows"], tree.values[at, 0]) == (len(rows), pytest.approx(SHRINKAGE * step))
        assert node["gain"] == pytest.approx(best_gain(training, signal, rows) if depth < RULES.max_depth else 0)
        if node["column"] >= 0:
            known = rows[training.codes[node["column"], rows] > 0]
            left = naive.row_sides(tree, at, training.codes[:, known]) == 0
            assert newton_gain(signal, known, left) == pytest.approx(node["gain"])
    np.testing.assert_array_equal(scores, naive.leaf_values(tree, training.codes)[0, :, 0])


@pytest.mark.parametrize("form", ["dense", "sparse"])
@pytest.mark.parametrize("n_rows", [300, 1500])  # The larger is judged on a sample.
def test_surrogates_are_the_best_five_that_beat_the_larger_child(n_rows, form):
    training, signal, tree, _ = grown(n_rows, form)
    assert {2, 3} & set(tree.surrogates["column"])
    assert 19 in tree.surrogates["column"]
    for at, _, rows in naive.visits(tree, 0, training.codes, np.flatnonzero(signal.bag)):
        if (primary := tree.nodes[at]["column"]) < 0:
            continue
        sample = rows[np.unique(np.arange(SAMPLE_ROWS) * len(rows) // SAMPLE_ROWS)]
        codes = training.codes[:, sample[training.codes[primary, sample] > 0]]
        sides = naive.row_sides(tree, at, codes)
        others = [best_agreement(codes[c], training.nominal[c], sides) for c in range(20) if c != primary]
        expected = sorted((count for count in others if count > np.bincount(sides).max()), reverse=True)[:5]
        found = []
        for surrogate in tree.surrogates[tree.surrogates["node"] == at]:
            own = naive.surrogate_sides(tree, surrogate, codes)
            undecided = np.sum((own == NO_SIDE) & (codes[surrogate["column"]] > 0))  # levels with an even vote
            found.append(np.sum(own == sides) + undecided // 2)
        assert found == expected


@pytest.mark.parametrize("form", ["dense", "sparse"])
def test_threads_share_a_tree_of_any_depth_and_do_not_change_it(form, monkeypatch):
    monkeypatch.setattr(booster, "_SHARED_CELLS", 0)
    rules = Rules(node_columns=9, min_gain=1e-300)
    (training, _, alone, expected), (*_, shared, scores) = (grown(3000, form, threads, rules) for threads in (1, 3))
    assert alone.is_leaf.sum() > 1000
    np.testing.assert_array_equal(shared.nodes, alone.nodes)
    np.testing.assert_array_equal(scores, expected)
    np.testing.assert_array_equal(scores, naive.leaf_values(shared, training.codes)[0, :, 0])


def test_a_deep_tree_s_memory_does_not_grow_with_leaves_times_codes():
    codes = naive.coded_rows(np.random.default_rng(0), [256] * 50, 1000)
    training = Training(codes, np.zeros(50, bool), np.full(50, 256, np.int32), np.zeros(1000), 0)
    tracemalloc.start()
    Booster(training, Rules(), 5, 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1000 * 50 * 256 / 3
