"""A strategy that a user has written, as a function."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from queryforest.engine.randomness import generator
from queryforest.errors import QueryForestError
from queryforest.strategies.committee import N_TREES, disagreement, grow_committee
from queryforest.strategies.ranking import by_score, take_any, take_first
from queryforest.strategies.round import Picks, Round, Rows, Strategy


class Candidates:
    """The rows that a strategy of your own may choose from. All that is per row follows the order of `rows`."""

    def __init__(self, round: Round) -> None:
        self._round = round

    def __len__(self) -> int:
        return self._round.n_open

    @cached_property
    def rows(self) -> Rows:
        """Their positions in the table."""
        rows = np.delete(np.arange(len(self._round.pool)), self._round.closed)
        rows.flags.writeable = False  # Scores are matched to rows by this order.
        return rows

    @cached_property
    def table(self) -> Any:
        """The rows as they were given."""
        return self._round.job.table.take(self.rows)

    @cached_property
    def random(self) -> np.random.Generator:
        """A generator that follows the learner's seed."""
        return generator(self._round.key("custom"))

    def predictions(self) -> NDArray[np.float64]:
        """By the learner's model: the classes' probabilities or, for regression, one number a row."""
        predict = self._round.job.predictor()
        outputs = np.concatenate(self._round.pool.map(lambda part: predict(part.block(), part.rows)))[self.rows]
        return outputs if self._round.training.n_classes else outputs[:, 0]

    def disagreement(self) -> NDArray[np.float64]:
        """The q of the default committee."""
        q = disagreement(self._round, grow_committee(self._round, N_TREES, None))
        return np.concatenate(self._round.pool.map(lambda _, own: own, q), dtype=np.float64)[self.rows]


@dataclass(frozen=True)
class Custom(Strategy):
    """`function(candidates)` gives each a score, and the highest are taken."""

    function: Callable[[Candidates], Any]
    serves_tags: ClassVar[bool] = True

    @property
    def name(self) -> str:  # type: ignore[override]
        return str(getattr(self.function, "__name__", type(self.function).__name__))

    def pick(self, round: Round, n: int) -> Picks:
        if not round.can_learn:
            return take_any(round, n)
        candidates = Candidates(round)
        returned = np.asarray(self.function(candidates))
        if returned.shape != (len(candidates),) or returned.dtype.kind not in "biuf":
            raise QueryForestError(
                f"The strategy {self.name} must return one number for each of the {len(candidates):,} "
                f"candidates. It returned {returned.dtype} values of shape {returned.shape}."
            )
        if not (finite := np.isfinite(returned)).all():
            raise QueryForestError(
                f"The strategy {self.name} gave row {candidates.rows[finite.argmin()]} the score "
                f"{returned[finite.argmin()]}. Scores must be finite, so fill any gaps."
            )
        scores = np.zeros(len(round.pool))
        scores[candidates.rows] = returned
        return take_first(round, n, round.pool.keep(lambda part: scores[part.rows]), [by_score])
