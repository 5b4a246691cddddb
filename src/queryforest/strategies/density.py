"""Algorithm 2 of Borisov, Tuv and Runger: query by committee, weighted by local density."""

from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from queryforest import checks
from queryforest.engine.scoring import LeafCounts, LeafSums
from queryforest.engine.trees import Floats, Integers, Trees
from queryforest.strategies.committee import CommitteeStrategy, disagreement
from queryforest.strategies.leaves import pool_counts, spread_out
from queryforest.strategies.ranking import by_score, take_first
from queryforest.strategies.round import PerRow, Picks, Round
from queryforest.table.pool import Part


@dataclass(frozen=True, kw_only=True)
class Density(CommitteeStrategy):
    """Takes disputed rows in crowded regions with few labels, and spreads the batch over the committee's leaves.

    Args:
        shortlist: The paper's n0, the number of rows that picks are made among.
        picks_per_shortlist: The paper's Q0. Each new shortlist is one more pass over the pool.

    The other arguments are `SQBF`'s.
    """

    name: ClassVar[str] = "density"
    shortlist: int = 1000
    picks_per_shortlist: int = 20

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.whole_number("shortlist", self.shortlist, most=100_000)
        checks.whole_number("picks_per_shortlist", self.picks_per_shortlist)

    def _choose(self, round: Round, n: int) -> Picks:
        # 1. Build the committee. q stays fixed for the batch.
        committee = self._committee(round)
        q = disagreement(round, committee)
        # 2. Count the labelled rows, l, and all rows, s, in every leaf.
        labelled, everyone = LeafCounts(committee)(round.training.codes) * 1.0, pool_counts(round, committee)
        rows = np.empty(0, np.int64)
        while len(rows) < n:
            # 3. Shortlist the rows with the highest q * s / l.
            utility = _utility(round, committee, q, everyone, labelled)
            listed = take_first(round, min(self.shortlist, round.n_open - len(rows)), utility, [by_score], rows).rows
            # 4 to 6. Take the one with the highest q / l, count it as labelled, and repeat.
            wanted = min(self.picks_per_shortlist, len(listed), n - len(rows))
            q_over_l = partial(_merit, round.gather(q, listed), labelled)
            places = spread_out(round, committee, listed, rows, wanted, labelled, q_over_l)
            rows = np.append(rows, listed[places])
        return Picks(rows, round.gather(q, rows))


def _merit(q: Floats, labelled: Floats, leaves: Integers) -> Floats:
    return np.asarray(q / labelled[leaves].sum(axis=0))


def _utility(round: Round, committee: Trees, q: PerRow, everyone: Floats, labelled: Floats) -> PerRow:
    counts = LeafSums(committee, np.column_stack([everyone, labelled]))

    def in_part(part: Part, own_q: NDArray[Any]) -> NDArray[Any]:
        sums = counts(part.block())
        return np.asarray(own_q * sums[:, 0] / sums[:, 1], np.float32)

    return round.pool.keep(in_part, q)
