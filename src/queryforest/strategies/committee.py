"""The committee: a forest of shallow trees, and how much they disagree on each row."""

import math
from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from queryforest import checks
from queryforest.engine.grower import Training, grow_trees
from queryforest.engine.rules import Rules
from queryforest.engine.scoring import LeafSums
from queryforest.engine.trees import Floats, Trees
from queryforest.strategies.ranking import are_copies, take_any
from queryforest.strategies.rejection import Score
from queryforest.strategies.round import PerRow, Picks, Round, Strategy

N_TREES = 700
BAG_SHARE = 0.6


def committee_depth(n_labels: int) -> int:
    """The paper says 2 to 6, by the number of labels. The formula is ours."""
    return min(max(int(math.log2(n_labels)) - 2, 2), 6)


def grow_committee(round: Round, n_trees: int, max_depth: int | None) -> Trees:
    training = round.training
    rules = Rules(
        max_depth=max_depth or committee_depth(len(training)),
        node_columns=max(1, math.isqrt(len(training.codes))),
        bag_rows=math.ceil(BAG_SHARE * len(training)),
    )
    return grow_trees(training, rules, n_trees, round.key("committee"), round.pool.n_jobs)


def opinions(values: Floats, training: Training) -> Floats:
    """Each line's p': its class shares divided by the classes' shares of all labels, and summing to 1.

    For regression, its mean, measured from the labels' mean.
    """
    if not training.n_classes:
        return values - float(training.targets.mean())
    weighted = values / np.bincount(training.targets.astype(np.int64))
    return np.asarray(weighted / weighted.sum(axis=1, keepdims=True))


def disagreement(round: Round, committee: Trees) -> PerRow:
    """q of every row, or CLOSED."""
    return round.score(q_function(committee, round.training))


def q_bound(committee: Trees, training: Training) -> float:
    """No q is higher. A variance is at most the mean square about any point: equal shares, or the labels' mean."""
    if training.n_classes:
        return math.sqrt((1 - 1 / training.n_classes) / 2)
    squares = np.where(committee.is_leaf, opinions(committee.values, training)[:, 0] ** 2, 0)
    return math.sqrt(np.maximum.reduceat(squares, committee.roots[:-1]).mean())


def q_function(committee: Trees, training: Training) -> Score:
    """From codes to q, the standard deviation of the trees' opinions. For K classes, sqrt(sum of variances / 2)."""

    def with_squares(values: Floats) -> Floats:
        values = opinions(values, training)
        if values.shape[1] > 1:
            values = values[:, 1:] if values.shape[1] == 2 else values / math.sqrt(2)
        return np.column_stack([values, (values**2).sum(axis=1)])

    moments = LeafSums(committee, committee.mapped(with_squares) / len(committee))

    def deviation(means: Floats) -> Floats:
        squares, variance = means[:, -1], np.einsum("ij,ij->i", means[:, :-1], means[:, :-1])
        np.subtract(squares, variance, out=variance)
        squares *= 1e-12
        variance[variance < squares] = 0  # All that is left of trees that agree is rounding.
        return np.asarray(np.sqrt(variance, out=variance))

    return lambda codes: moments.reduce(codes, deviation)


@dataclass(frozen=True, kw_only=True)
class CommitteeStrategy(Strategy):
    """The settings and first steps that all strategies with a committee share."""

    n_trees: int = N_TREES
    max_depth: int | None = None
    max_candidates: int | None = None

    def __post_init__(self) -> None:
        checks.whole_number("n_trees", self.n_trees, most=100_000)
        if self.max_depth is not None:
            checks.whole_number("max_depth", self.max_depth, most=1_000)
        if self.max_candidates is not None:
            checks.whole_number("max_candidates", self.max_candidates)

    def _committee(self, round: Round) -> Trees:
        return grow_committee(round, int(self.n_trees), self.max_depth and int(self.max_depth))

    def pick(self, round: Round, n: int) -> Picks:
        size = max(self.max_candidates or round.n_open, n)
        while size < round.n_open:
            candidates = np.sort(round.sample_open(size, "candidates"))
            picks = self.pick(round.among(candidates), n)
            if not are_copies(round, candidates[picks.rows]).any():
                return Picks(candidates[picks.rows], picks.scores)
            size *= 8  # The candidates held too few distinct rows, and the pool may hold more.
        return self._choose(round, n) if round.can_learn else take_any(round, n)

    @abstractmethod
    def _choose(self, round: Round, n: int) -> Picks:
        """`pick`, where the labels differ."""
