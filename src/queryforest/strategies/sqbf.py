"""Algorithm 1 of Borisov, Tuv and Runger: stochastic query by forest."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from queryforest import checks
from queryforest.strategies.committee import CommitteeStrategy, disagreement
from queryforest.strategies.ranking import by_score, kth_highest, take_first, weighted_draw
from queryforest.strategies.round import Picks, Round


@dataclass(frozen=True)
class SQBF(CommitteeStrategy):
    """Draws rows at random, the more often the more a committee of trees disagrees on them.

    Args:
        alpha: The share of unlabelled rows, from the most disputed down, that can be drawn.
        n_trees: The size of the committee.
        max_depth: Its trees' depth. By default 2 to 6, growing with the number of labels.
        max_candidates: Score only this many random rows, so that a round's time does not depend on the pool.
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
        # 2. Compute its disagreement on every unlabelled row.
        q = disagreement(round, committee)
        # 3. Keep the top share alpha. L = (q - q0) / (q1 - q0), whose divisor cancels in L / sum(L).
        q0 = kth_highest(round, q, max(1, math.ceil(self.alpha * round.n_open - 1e-9)))
        in_proportion_to_l = weighted_draw(round.key("draw"), lambda scores: np.subtract(scores, q0, out=scores))
        # 4. Draw the batch. If too few rows have L > 0, fill it up by q.
        return take_first(round, n, q, [in_proportion_to_l, by_score])
