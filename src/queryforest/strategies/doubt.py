"""A bounded set of open rows, each with the predictor's doubt of it. In a huge pool, rare classes get extra room."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from queryforest.engine.grower import Training, grow_trees
from queryforest.engine.randomness import uniform
from queryforest.engine.rules import Rules
from queryforest.engine.scoring import LeafSums
from queryforest.engine.sparse import Block, SparseCodes, joined
from queryforest.engine.threads import spans, thread_map
from queryforest.engine.trees import Floats, Trees
from queryforest.models.tagged import Tagged
from queryforest.strategies.committee import disagreement, grow_committee
from queryforest.strategies.round import Round, Rows
from queryforest.table.pool import Part, Pool

_MOST_ROWS, _FEWEST_ROWS = 40_000, 8_000
_MOST_CELLS, _MOST_OUTPUTS = 2**23, 2**22  # of those rows' dense codes, and of their probabilities
_BLOCK_OUTPUTS = 2**15
_SURVEYED = 2000  # rows, which tell the classes' shares and teach the screen
_SCREEN_TREES, _SCREEN_DEPTH = 16, 6
_FEW = 0.1  # of the rows. Picking out more of them costs as much as screening all.
_SPREAD_TREES, _SPREAD_DEPTH = 100, 12
_MOST_SPREAD = 9.0  # times the mean, lest the rows around one wild label take a whole batch


class Doubted(NamedTuple):
    rows: Rows
    codes: Block
    stands_for: Floats  # how many of the pool's rows
    doubt: Floats  # above 0: at most 1 for classes, and 1 on average for numbers
    of_labelled: Floats  # the doubt of each training row


def doubted_rows(round: Round) -> Doubted:
    training, n_classes = round.training, _n_classes(round)
    width = len(training.codes.dense if isinstance(training.codes, SparseCodes) else training.codes)
    most = min(_MOST_ROWS, _MOST_CELLS // max(width, 1), _MOST_OUTPUTS // max(n_classes, 1))
    size = max(most, _FEWEST_ROWS)
    if round.n_open > size and n_classes:
        rows, stands_for = _screened(round, size)
    else:
        rows = np.sort(round.sample_open(size, "candidates"))
        stands_for = np.ones(len(rows))
    codes = round.pool.take(rows)
    doubt = np.ones(len(rows) + len(training))
    if round.can_learn or n_classes:
        doubt = _doubt(round, joined([codes, training.codes]), stands_for)
    return _testing_hints(round, Doubted(rows, codes, stands_for, doubt[: len(rows)], doubt[len(rows) :]))


def _n_classes(round: Round) -> int:
    """Those that our own predictor tells apart."""
    classes = round.job.answers.classes
    if round.job.has_prior:
        return len(classes.names)
    return (len(classes.names) if classes.tags else round.training.n_classes) * round.can_learn


def _testing_hints(round: Round, found: Doubted) -> Doubted:
    """Only labels of the rows that meet a hint can overrule it, and the predictor is sure of those very rows.

    So until a hint has a few, its rows are in doubt, and those of all hints weigh as much as all the others.
    """
    if (hinted := round.job.hinted) is None:
        return found
    met, untested = hinted.met(found.codes), 1 / (1 + hinted.met(round.training.codes).sum(axis=1) / 4) ** 2
    doubt = np.maximum(found.doubt, (met * untested[:, None]).max(axis=0))
    extra = (untested / np.maximum(met @ found.stands_for, 1)) @ met * (doubt @ found.stands_for) / len(met)
    return found._replace(doubt=doubt, stands_for=found.stands_for * np.maximum(extra / doubt, 1))


def _doubt(round: Round, codes: Block, stands_for: Floats) -> Floats:
    n_classes = _n_classes(round)
    if not n_classes:
        return _spread(round, codes)
    if round.job.answers.classes.tags:
        doubt = _outputs(round, codes, lambda own: (own * (1 - own)).sum(axis=1))
        return np.asarray((doubt / max(doubt.max(), 1e-300) + 1e-4) ** 2)
    if n_classes == 2:  # Halfway to equal priors, which serves the AUC of a rare class.
        chances = _outputs(round, codes, lambda own: own)
        shares = np.average(chances[: len(stands_for)], axis=0, weights=stands_for)
        shifted = chances / np.sqrt(np.maximum(shares, 1e-4))
        return np.asarray(4 * shifted.prod(axis=1) / shifted.sum(axis=1) ** 2 + 1e-4)
    second, first = _outputs(round, codes, lambda own: np.partition(own, -2, axis=1)[:, -2:].copy()).T
    return np.asarray((2 * second / (first + second) + 1e-4) ** 2)


def _spread(round: Round, codes: Block) -> Floats:
    """The doubt of a number is the variance of deep trees' predictions."""
    alone = replace(round, pool=Pool.from_codes(codes, round.pool.n_jobs), closed=round.closed[:0])
    deviations = disagreement(alone, grow_committee(round, _SPREAD_TREES, _SPREAD_DEPTH))
    found = np.concatenate(alone.pool.map(lambda _, own: own, deviations), dtype=np.float64)
    return np.asarray(np.minimum((found / max(found.mean(), 1e-300)) ** 2, _MOST_SPREAD) + 1e-4)


def _outputs(round: Round, codes: Block, summary: Callable[[Floats], Floats]) -> Floats:
    """A `summary` of the predictor's outputs, which are never all held."""
    blend, step = round.job.blend(), max(_BLOCK_OUTPUTS // _n_classes(round), 512)
    blocks = [codes[:, start:stop] for start, stop in spans(codes.shape[1], step)]
    return np.concatenate(thread_map(lambda block: summary(blend.predict(block)), blocks, round.pool.n_jobs))


def _screened(round: Round, size: int) -> tuple[Rows, Floats]:
    """About `size` rows, and how many each stands for. Half are uniform, and half are like the rare classes.

    A few small trees pass over the whole pool. Each row decides by its own random number, so parts play no part.
    Where few rows have a number low enough for any chance, only those are read.
    """
    sample = round.pool.take(np.sort(round.sample_open(_SURVEYED, "screen")))
    trees, closed, key = _rarity(round, sample), round.closed, round.key("candidates")
    rarity, even = LeafSums(trees, trees.values / _SCREEN_TREES), size / 2 / round.n_open
    by_rarity = even / max(float(np.mean(rarity(sample) ** 2)), 1e-12)
    rarest = np.maximum.reduceat(np.where(trees.is_leaf, np.abs(trees.values[:, 0]), 0), trees.roots[:-1]).mean()
    highest = (even + by_rarity * float(rarest) ** 2) * (1 + 1e-6)  # of any row's chance, however it is rounded

    def in_part(part: Part) -> NDArray[Any]:
        rows = part.rows
        draws = part.mark(uniform(key, rows), closed, np.inf)
        if few := highest < _FEW:
            near = np.flatnonzero(draws < highest)
            rows, draws = rows[near], draws[near]
        if not len(rows):
            return np.zeros((0, 3))
        chances = even + by_rarity * rarity(part.take(rows) if few else part.block())[:, 0] ** 2
        kept = np.flatnonzero(draws < chances)
        return np.column_stack([rows[kept], chances[kept], draws[kept] / chances[kept]])

    def merge(found: list[NDArray[Any]]) -> NDArray[Any]:
        merged = np.concatenate(found)
        return merged if len(merged) <= 2 * size else merged[np.sort(np.argsort(merged[:, 2])[: 2 * size])]

    rows, chances, _ = round.pool.reduce(in_part, merge).T
    return rows.astype(np.int64), 1 / np.minimum(chances, 1)


def _rarity(round: Round, sample: Block) -> Trees:
    """Trees that guess how rare a row's class is, learned from the labels and from the predictor's view of a sample."""
    labelled, chances = round.training, _outputs(round, sample, lambda own: own)
    if isinstance(labelled, Tagged):
        shares = chances.sum(axis=0) + 1.0
        targets = np.vstack([labelled.marks, chances]) @ (shares.min() / shares)
    else:
        shares = np.bincount(chances.argmax(axis=1), minlength=chances.shape[1]) + 1.0
        of_class = shares.min() / shares
        of_taught = of_class[list(round.job.taught)] if round.job.has_prior else of_class
        targets = np.append(of_taught[labelled.targets.astype(np.int64)], chances @ of_class)
    training = Training(joined([labelled.codes, sample]), labelled.nominal, labelled.n_codes, targets, 0)
    rules = Rules(
        max_depth=_SCREEN_DEPTH, node_columns=2 * math.isqrt(len(sample)), bag_rows=len(training), replace=True
    )
    return grow_trees(training, rules, _SCREEN_TREES, round.key("screen"), round.pool.n_jobs)
