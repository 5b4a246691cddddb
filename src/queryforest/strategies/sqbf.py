"""Algorithm 1 of Borisov, Tuv and Runger: stochastic query by forest."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from queryforest import checks
from queryforest.engine.trees import Floats, Trees
from queryforest.strategies.committee import CommitteeStrategy, disagreement, q_bound, q_function
from queryforest.strategies.ranking import by_score, kth_highest, take_first, weighted_draw
from queryforest.strategies.rejection import accepted, affordable, sample_scores
from queryforest.strategies.round import Picks, Round

_KEPT = 6666  # rows of the sample lie above q0. The relative error of the share kept is about 1 / sqrt of this.


@dataclass(frozen=True)
class SQBF(CommitteeStrategy):
    """Draws rows at random, the more often the more a committee of trees disagrees on them.

    Args:
        alpha: The share of unlabelled rows, from the most disputed down, that can be drawn.
        n_trees: The size of the committee.
        max_depth: Its trees' depth. By default 2 to 6, growing with the number of labels.
        max_candidates: Choose among only this many random rows, so that no round has to score the whole pool.
            More are scored only if too many of them are copies to fill the batch.
    """

    name: ClassVar[str] = "sqbf"
    alpha: float = 2 / 3

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.share("alpha", self.alpha)

    def _choose(self, round: Round, n: int) -> Picks:
        # 1. Build the committee.
        committee = self._committee(round)
        # In a large pool, steps 2 to 4 seldom need more than a few rows' q.
        picks = self._by_rejection(round, n, committee)
        if len(picks.rows) == n:
            return picks
        # 2. Compute its disagreement on every unlabelled row.
        q = disagreement(round, committee)
        # 3. Keep the top share alpha. L = (q - q0) / (q1 - q0), whose divisor cancels in L / sum(L).
        q0 = kth_highest(round, q, max(1, math.ceil(self.alpha * round.n_open - 1e-9)))
        in_proportion_to_l = weighted_draw(round.key("draw"), lambda scores: np.subtract(scores, q0, out=scores))
        # 4. Draw the batch. If too few rows have L > 0, fill it up by q.
        return picks.then(take_first(round, n - len(picks.rows), q, [in_proportion_to_l, by_score], picks.rows))

    def _by_rejection(self, round: Round, n: int, committee: Trees) -> Picks:
        """The batch, or as much of its start as is cheap. q0 is that of a sample, and a bound stands in for q1."""
        if max(_KEPT / self.alpha, n) > affordable(round):
            return Picks.none()
        q, q1 = q_function(committee, round.training), q_bound(committee, round.training)
        sample = sample_scores(round, math.ceil(_KEPT / self.alpha), q)
        q0 = float(np.partition(sample, -_KEPT)[-_KEPT])
        if q0 >= q1:
            return Picks.none()

        def chance(scores: Floats) -> Floats:
            return np.maximum(scores - q0, 0) / (q1 - q0)

        return accepted(round, n, q, chance, float(chance(sample).mean()), round.closed[:0])
