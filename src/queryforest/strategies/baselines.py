"""The usual strategies that the paper compares itself with. Each scores every row by one measure of doubt."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from queryforest import checks
from queryforest.engine.scoring import LeafSums
from queryforest.engine.trees import Floats
from queryforest.models.forest import votes
from queryforest.strategies.committee import CommitteeStrategy, disagreement
from queryforest.strategies.leaves import pool_counts
from queryforest.strategies.ranking import by_score, take_first, weighted_draw
from queryforest.strategies.round import PerRow, Picks, Round


def _entropy(shares: Floats) -> Floats:
    """In bits. Rounded, so that rows that tie are not set apart by the order of a sum."""
    return np.asarray(np.round(-(shares * np.log2(np.maximum(shares, 1e-300))).sum(axis=1), 9).clip(0))


def _closeness(shares: Floats) -> Floats:
    """1 minus the gap between the two likeliest classes."""
    top = np.partition(shares, -2, axis=1)
    return np.asarray(1 - (top[:, -1] - top[:, -2]))


@dataclass(frozen=True, kw_only=True)
class _Doubt(CommitteeStrategy):
    def _doubt(self, round: Round) -> PerRow:
        """Regression has no probabilities or votes, so there doubt is the committee's disagreement."""
        return self._of_classes(round) if round.training.n_classes else disagreement(round, self._committee(round))

    @abstractmethod
    def _of_classes(self, round: Round) -> PerRow: ...


@dataclass(frozen=True, kw_only=True)
class _Greedy(_Doubt):
    density_power: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.not_negative("density_power", self.density_power)

    def _choose(self, round: Round, n: int) -> Picks:
        scores = self._doubt(round)
        if self.density_power:
            # U(x) * D(x)^p, where D is the mean share of the pool that lies in the row's leaves.
            committee = self._committee(round)
            shares = LeafSums(committee, pool_counts(round, committee)[:, None] / (len(committee) * len(round.pool)))
            scores = round.pool.keep(lambda part, own: own * shares(part.block())[:, 0] ** self.density_power, scores)
        return take_first(round, n, scores, [by_score])


@dataclass(frozen=True, kw_only=True)
class Uncertainty(_Greedy):
    """Takes the rows whose likeliest class, by the learner's model, is least likely.

    `density_power=p` multiplies each score by the pool's density at the row, to the power p.
    """

    name: ClassVar[str] = "uncertainty"

    def _of_classes(self, round: Round) -> PerRow:
        return round.score_predictions(lambda shares: 1 - shares.max(axis=1))


@dataclass(frozen=True, kw_only=True)
class Margin(_Greedy):
    """Takes the rows whose two likeliest classes, by the learner's model, are closest. Settings as `Uncertainty`."""

    name: ClassVar[str] = "margin"

    def _of_classes(self, round: Round) -> PerRow:
        return round.score_predictions(_closeness)


@dataclass(frozen=True, kw_only=True)
class Entropy(_Greedy):
    """Takes the rows whose probabilities, by the learner's model, have most entropy. Settings as `Uncertainty`."""

    name: ClassVar[str] = "entropy"

    def _of_classes(self, round: Round) -> PerRow:
        return round.score_predictions(_entropy)


@dataclass(frozen=True, kw_only=True)
class QBC(_Greedy):
    """Query by committee: takes the rows on which the trees' votes have most entropy. Settings as `Uncertainty`."""

    name: ClassVar[str] = "qbc"

    def _of_classes(self, round: Round) -> PerRow:
        committee = self._committee(round)
        tally = LeafSums(committee, committee.mapped(votes))
        n_trees = len(committee)
        return round.score(lambda codes: tally.reduce(codes, lambda counts: _entropy(counts / n_trees)))


@dataclass(frozen=True, kw_only=True)
class Power(_Doubt):
    """Draws rows at random, in proportion to `Margin`'s score to the given `power`."""

    name: ClassVar[str] = "power"
    power: float = 4.0

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.not_negative("power", self.power)

    def _of_classes(self, round: Round) -> PerRow:
        return round.score_predictions(_closeness)

    def _choose(self, round: Round, n: int) -> Picks:
        scores = self._doubt(round)
        highest = max(float(round.pool.reduce(lambda _, own: own.max(), lambda tops: max(tops), scores)), 1e-30)
        draw = weighted_draw(round.key("draw"), lambda own: (own.clip(0) / highest) ** self.power)
        return take_first(round, n, scores, [draw, by_score])
