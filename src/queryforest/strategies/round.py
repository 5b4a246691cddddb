"""What a strategy is given, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from queryforest.engine.grower import Training
from queryforest.engine.randomness import generator, make_key
from queryforest.engine.trees import Codes, Floats
from queryforest.table.pool import Part, Pool

Rows = NDArray[np.int64]
PerRow = list[NDArray[Any]]  # one array beside each part of the pool
CLOSED = -1.0  # in place of the score of a row that cannot be picked


class Picks(NamedTuple):
    rows: Rows
    scores: NDArray[np.float64]


@dataclass(frozen=True)
class Round:
    """One query's view of the job."""

    pool: Pool
    training: Training  # Its classes are those that have a label.
    closed: Rows  # Sorted positions that may not be picked: labelled, skipped or excluded.
    seed: int

    @property
    def n_open(self) -> int:
        return len(self.pool) - len(self.closed)

    @property
    def can_learn(self) -> bool:
        """Whether there are two different labels."""
        return len(self.training) > 1 and bool(np.ptp(self.training.targets) > 0)

    def key(self, purpose: str) -> int:
        return make_key(self.seed, purpose, len(self.training))

    def close(self, part: Part, values: NDArray[Any], mark: float) -> NDArray[Any]:
        """Overwrite the closed rows' entries in a part's `values`."""
        values[part.locate(self.closed)] = mark
        return values

    def score(self, function: Callable[[Codes], Floats]) -> PerRow:
        """A function of the rows' codes, as float32 beside each part, with CLOSED for the closed rows."""
        return self.pool.map(lambda part: self.close(part, function(part.block()).astype(np.float32), CLOSED))

    def sample_open(self, n: int, purpose: str) -> Rows:
        """Up to n open rows, uniformly and in random order, at a cost that does not depend on the pool's size."""
        places = generator(self.key(purpose)).choice(self.n_open, min(n, self.n_open), replace=False)
        open_before = self.closed - np.arange(len(self.closed))
        return np.asarray(places + np.searchsorted(open_before, places, side="right"), np.int64)

    def among(self, rows: Rows) -> "Round":
        """The same round on a pool of these open rows alone."""
        return replace(self, pool=Pool.from_codes(self.pool.take(rows), self.pool.n_jobs), closed=rows[:0])


class Strategy(ABC):
    """A rule for choosing rows. It holds settings and no state."""

    name: ClassVar[str]

    @abstractmethod
    def _pick(self, round: Round, n: int) -> Picks:
        """Exactly n distinct open rows. n is at least 1 and at most `round.n_open`."""
