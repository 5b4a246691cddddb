"""Each row's chance of being wrong or missed. It guides the work, and the proof does not rest on it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from queryforest.engine.trees import Floats
from queryforest.labels.goal import Claim
from queryforest.learner.snapshot import Snapshot

_LEAST_DOUBT = 1e-3
_MOST_FALL = 0.9  # of the finds, from one doubling of the labels to the next
_RECENT = 0.7  # of the labels, after which the finds set the present rate. Earlier ones were the easy cases.
_DROP = 0.25  # of the rate before, below which the recent finds have fallen off
FEWEST_FINDS = 5
_MANY_FINDS = 20  # With fewer, a lull is often followed by most of the finds.
_DECAY = 1.6  # The rate falls with this power of the labels: to a third when they double.


class Guesses(NamedTuple):
    """For each row of the pool. A doubt is the best other class's share of its own and the guess's probabilities."""

    places: NDArray[np.uint16]
    confidences: NDArray[np.float16]
    doubts: NDArray[np.float32]
    frozen_doubts: NDArray[np.float32]  # of a claim's guesses


def guesses_of(now: Snapshot, claim: Claim | None) -> Guesses:
    """One pass of the model over the pool."""
    predict, names = now.predictor(), now.answers.classes.names
    # A class that has lost its last label is given the column of zeros that is added below.
    moved = np.array([names.index(name) if name in names else -1 for name in (claim.classes if claim else ())])
    frozen = None if claim is None else claim.guesses

    def in_block(codes: Any, rows: NDArray[np.int64]) -> Guesses:
        chances = np.pad(predict(codes, rows), ((0, 0), (0, 1)))
        second, first = np.partition(chances, -2, axis=1)[:, -2:].T
        places = chances.argmax(axis=1)
        then = places if frozen is None else moved[frozen[rows]]
        own, other = chances[np.arange(len(rows)), then], np.where(then == places, second, first)
        doubts = np.array([second / (first + second), other / (own + other)], np.float32)
        return Guesses(places.astype(np.uint16), first.astype(np.float16), *doubts)

    parts = now.pool.map(lambda part: [in_block(*piece) for piece in part.pieces(len(names))])
    blocks = [block for own in parts for block in own]
    return Guesses(*map(np.concatenate, zip(*blocks, strict=True)))


def risks_of(doubts: NDArray[np.float32]) -> Floats:
    """A model that has learned from its most doubted rows is far too unsure of the others."""
    return np.where(doubts < 0.5, 4 * doubts**3, 1 - 4 * (1 - doubts) ** 3).astype(np.float64)


def with_total(risks: Floats, doubts: NDArray[Any], total: float) -> Floats:
    """The risks, moved to this sum. Errors that the model does not expect lie more evenly than those that it does."""
    if total <= risks.sum():
        return risks * (total / max(risks.sum(), 1e-12))
    spread = doubts.astype(np.float64) + _LEAST_DOUBT
    return np.asarray(np.minimum(risks + (total - risks.sum()) * spread / spread.sum(), 1))


def most_left(left: float) -> float:
    """Above a search's estimate of the rows that are left. It has no lower end, since finds can stop at once."""
    return 3 * left + 15


class Yield(NamedTuple):
    """A search's finds in the later half of its labels, in the quarter before, and in the most recent ones."""

    labels: int
    earlier: int
    later: int
    recent: int
    finds: int  # in all of them

    @classmethod
    def of(cls, found: list[bool]) -> "Yield":
        n = len(found)
        return cls(n, sum(found[n // 4 : n // 2]), sum(found[n // 2 :]), sum(found[int(_RECENT * n) :]), sum(found))

    @property
    def recent_labels(self) -> int:
        return self.labels - int(_RECENT * self.labels)

    @property
    def is_running_out(self) -> bool:
        """Checks wait for this. It shows later than a sharp drop does."""
        return self.later < _MOST_FALL * self.earlier or not self.later

    @property
    def is_falling(self) -> bool:
        return self.is_running_out or self.recent / (1 - _RECENT) < _DROP * (self.finds - self.recent) / _RECENT

    def tells_what_is_left(self, found: int) -> bool:
        return self.is_falling and found >= (_MANY_FINDS if self.later else FEWEST_FINDS)

    def risks(self, n_open: int) -> Floats:
        """For the rows in the search's order, if the rate of finds falls from its present level as is usual."""
        start, ends = _RECENT * self.labels, self.labels + np.arange(n_open + 1.0)
        shares = -np.diff(ends ** (1 - _DECAY)) / (start ** (1 - _DECAY) - self.labels ** (1 - _DECAY))
        return np.asarray(np.minimum((self.recent + 0.5) * shares, 1))
