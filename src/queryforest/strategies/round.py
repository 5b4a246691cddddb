"""What a strategy is given, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sized
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from queryforest.engine.grower import Training
from queryforest.engine.randomness import generator, make_key
from queryforest.engine.sparse import Block, SparseCodes
from queryforest.engine.trees import Codes, Floats
from queryforest.errors import Option, QueryForestError, Remedy
from queryforest.labels.answers import Answers
from queryforest.labels.classes import Classes
from queryforest.models.auto.embedding import Survey
from queryforest.table.frames import Table
from queryforest.table.groups import Groups
from queryforest.table.pool import Part, Pool
from queryforest.table.schema import Schema

if TYPE_CHECKING:
    from queryforest.models.auto.blend import Blend  # It loads SciPy, which is slow.
    from queryforest.models.auto.hint_member import HintMember

Rows = NDArray[np.int64]
PerRow = Sized  # One array beside each part of the pool. Only the pool's own methods can reach them.
CLOSED = -1.0  # in place of the score of a row that cannot be picked
_FREE, _DEAREST = 0.01, 1e12  # prices. Free rows have one too, so that their gains still order them.
_SAMPLE_ROWS, _SAMPLE_CELLS = 10_000, 2**20


class Picks(NamedTuple):
    rows: Rows
    scores: NDArray[np.float64]

    @classmethod
    def none(cls) -> "Picks":
        return cls(np.zeros(0, np.int64), np.zeros(0))

    def then(self, more: "Picks") -> "Picks":
        return Picks(np.append(self.rows, more.rows), np.append(self.scores, more.scores))


class Background(Protocol):
    """The job behind a round, which only some strategies look at. Nothing is fitted until it is asked for."""

    @property
    def table(self) -> Table: ...

    @property
    def schema(self) -> Schema: ...

    @property
    def survey(self) -> Survey:
        """It has the embedding of our own predictor, which needs no labels."""

    @property
    def groups(self) -> Groups | None: ...

    @property
    def answers(self) -> Answers: ...

    @property
    def taught(self) -> tuple[int, ...]:
        """The place among the job's classes of each of the training set's."""

    @property
    def has_prior(self) -> bool:
        """Whether our own predictor tells classes apart without a label."""

    @property
    def hinted(self) -> "HintMember | None":
        """The hints, as far as the labels bear them out."""

    def predictor(self) -> Callable[[Codes, Rows], Floats]:
        """A function from some rows' codes and positions to the outputs of the learner's model."""

    def blend(self) -> "Blend":
        """Our own predictor, with its outputs and leaves, whatever the learner's model is."""


@dataclass(frozen=True)
class Round:
    """One query's view of the job."""

    pool: Pool
    training: Training  # Its classes are those that have a label.
    closed: Rows  # Sorted positions that may not be picked: labelled, skipped or excluded.
    seed: int
    job: Background
    origin: Rows | None = None  # If the pool is a sample, the position of each of its rows in the table.
    costs: Floats | None = None  # of each row of the table
    pending: Rows = field(default_factory=lambda: np.zeros(0, np.int64))  # closed rows whose labels are to come

    @property
    def n_open(self) -> int:
        return len(self.pool) - len(self.closed)

    @property
    def can_learn(self) -> bool:
        """Whether there are two different labels."""
        return len(self.training) > 1 and bool(np.ptp(self.training.targets) > 0)

    def key(self, purpose: str) -> int:
        return make_key(self.seed, purpose, len(self.training))

    def prices(self, rows: Rows) -> Floats:
        """What to divide these rows' gains by: their costs, where the lowest above 0 counts as 1."""
        costs = np.ones(len(rows)) if self.costs is None else self.costs[rows]
        paid = costs[costs > 0]
        return np.clip(costs / paid.min(), _FREE, _DEAREST) if len(paid) else np.ones(len(rows))

    def score(self, function: Callable[[Codes], Floats]) -> PerRow:
        """A function of the rows' codes, as float32 beside each part, with CLOSED for the closed rows."""
        closed = self.closed
        return self.pool.keep(lambda part: part.mark(function(part.block()).astype(np.float32), closed, CLOSED))

    def score_predictions(self, summary: Callable[[Floats], Floats]) -> PerRow:
        """As `score`, for a function of the outputs of the learner's model."""
        predict, width, closed, origin = self.job.predictor(), self.training.n_classes, self.closed, self.origin

        def in_part(part: Part) -> NDArray[Any]:
            scores = [
                summary(predict(codes, rows if origin is None else origin[rows])) for codes, rows in part.pieces(width)
            ]
            return part.mark(np.concatenate(scores), closed, CLOSED)

        return self.pool.keep(in_part)

    def gather(self, scores: PerRow, rows: Rows) -> Floats:
        """The scores of some rows, in their order."""
        ordered = np.sort(rows)
        found = self.pool.reduce(lambda part, own: own[part.locate(ordered)], np.concatenate, scores)
        return np.asarray(found, np.float64)[np.searchsorted(ordered, rows)]

    def is_open(self, rows: Rows) -> NDArray[np.bool_]:
        return np.asarray(np.searchsorted(self.closed, rows) == np.searchsorted(self.closed, rows, side="right"))

    def sample(self) -> tuple[Rows, Block]:
        """Random rows, open or not, and their codes. They are the same in every round, and so are read once."""
        codes = self.training.codes
        width = len(codes.dense if isinstance(codes, SparseCodes) else codes)
        size = min(len(self.pool), _SAMPLE_ROWS, max(_SAMPLE_CELLS // max(width, 1), 1000))
        return self.pool.sample(make_key(self.seed, "copies"), size)

    def sample_open(self, n: int, purpose: str) -> Rows:
        """Up to n open rows, uniformly and in random order, at a cost that does not depend on the pool's size."""
        places = generator(self.key(purpose)).choice(self.n_open, min(n, self.n_open), replace=False)
        open_before = np.arange(len(self.closed))
        np.subtract(self.closed, open_before, out=open_before)  # Nearly all rows may be closed.
        return np.asarray(places + np.searchsorted(open_before, places, side="right"), np.int64)

    def after(self, rows: Rows) -> "Round":
        """The same round once these rows are picked."""
        return replace(self, closed=np.union1d(self.closed, rows), pending=np.append(self.pending, rows))

    def among(self, rows: Rows) -> "Round":
        """The same round on a pool of these open rows alone."""
        return replace(self, pool=Pool.from_codes(self.pool.take(rows), self.pool.n_jobs), closed=rows[:0], origin=rows)


class Strategy(ABC):
    """A rule for choosing rows. It holds settings and no state."""

    name: ClassVar[str]
    uniform: ClassVar[bool] = False  # Every open row has the same chance, so nothing may be added to its picks.
    serves_tags: ClassVar[bool] = False
    weighs_costs: ClassVar[bool] = False  # Its own ranking is by gain for cost.

    def check(self, regression: bool, classes: Classes) -> None:
        """Refuse a job that the strategy cannot serve."""
        if classes.tags and not self.serves_tags:
            remedy = Remedy("Use {} or {}.", Option("strategy", "auto"), Option("strategy", "random"))
            raise QueryForestError(
                f'The strategy "{self.name}" takes one class a row, so it cannot serve tags.', remedy
            )

    def worth(self, picks: Picks) -> Floats:
        """What each place of its ranking gains, to be set against the cost. The tenth gains a tenth of the first."""
        return 1 / np.arange(1.0, len(picks.rows) + 1)

    def follow_ups(self, round: Round, n: int) -> Picks:
        """Up to n open rows that are wanted for the labels in their groups, and so lead a batch that is spread."""
        return Picks.none()

    @abstractmethod
    def pick(self, round: Round, n: int) -> Picks:
        """Exactly n distinct open rows. n is at least 1 and at most `round.n_open`.

        The first k of them must be a good batch of k, since the page deals a long ranking one row at a time.
        """
