"""Figures and intervals for a population, from an audit of it and the model's scores on all of it.

The population is cut into strata by score, and each audit row stands for a share of its stratum (post-stratification).
The shares are drawn many times at random (Rubin's Bayesian bootstrap), and an interval is the middle of the results.
Each stratum also gets imagined rows of little weight, since a sample that shows no error does not prove that there is
none. With one stratum this is close to the mid-p binomial interval.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from queryforest.engine.trees import Floats
from queryforest.evaluation.ties import Ties

Flags = NDArray[np.bool_]

DRAWS = 2000
LEAST_ROWS = 5  # of the audit rows that a figure rests on, such as those of a class
TINY = 1e-300  # in place of a divisor of 0
_TAIL = 0.02  # A little under 2.5%, since small strata make the draws spread too little.
_BLOCK_CELLS = 2**21
_FIRST_STRATUM = 6  # audit rows
_DOUBT = 1.0  # imagined rows among those that the model calls yes, and among the others
_LOCAL_DOUBT = 0.6  # more of them in each stratum
_RANK_DOUBT = 0.7  # Their weight in the AUC, which one positive among the lowest scores moves far.
_ERROR_STRATA = 4
_THIN = 0.5  # of the unaudited rows that are expected around a score
_LEAST_WEIGHT = 0.01
_WORSE = 1.7  # The imagined error, over the largest seen.
_WORSE_MASS = 0.35


class Figure(NamedTuple):
    """An estimate with its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, draws: Floats) -> "Figure":
        """From the plain estimate followed by the random ones."""
        low, high = np.quantile(draws[1:], [_TAIL, 1 - _TAIL]).tolist()
        return cls(float(draws[0]), min(low, float(draws[0])), max(high, float(draws[0])))


class Imagined(NamedTuple):
    strata: NDArray[np.int64]
    masses: Floats  # (draws, rows), where an audit row has 1
    guesses: Floats  # their shares of a stratum without audit rows, for the plain estimate


@dataclass(frozen=True)
class Sample:
    """Audit rows in their strata."""

    weights: Floats  # in proportion to the unaudited rows that each stands for
    strata: NDArray[np.int64]
    sizes: Floats  # of the strata, in the population
    key: int  # Samples of the same rows with one key share their random draws, so their figures can be combined.
    question: int = 0  # Each has imagined rows of its own.
    ties: Ties | None = None

    def sums(self, values: Floats) -> Floats:
        return np.bincount(self.strata, values, len(self.sizes)).astype(np.float64)

    def draws(self, imagined: Imagined, figures: Callable[[Floats], Floats]) -> Floats:
        """`figures` of how many of the population's rows each audit row and imagined row stands for: (draws, rows)."""
        return np.concatenate([figures(block) for block in self._counts(imagined)], axis=-1)

    def _counts(self, imagined: Imagined) -> Iterator[Floats]:
        n, strata = len(self.weights), np.append(self.strata, imagined.strata)
        seen, member = self.sums(np.ones(n)), (strata[:, None] == np.arange(len(self.sizes))).astype(np.float64)
        typical = np.where(seen > 0, self.sums(self.weights**2) / np.maximum(self.sums(self.weights), TINY), 1.0)
        ties = self.ties or Ties(np.arange(n))
        # What the audit has missed would come a group at a time too.
        scales = np.append(self.weights, typical[imagined.strata] * (ties.effects.mean() if n else 1))

        def shares(amounts: Floats) -> Floats:
            return np.asarray(amounts / np.maximum(amounts @ member, TINY)[:, strata])

        plain = shares(np.append(self.weights, imagined.guesses * (seen[imagined.strata] == 0))[None])
        counts = (np.arange(len(strata)) < n) + plain * (self.sizes - seen)[strata]
        yield counts
        doubt = np.sqrt(self.sizes * (self.sizes - seen))[strata]  # An audit of every row leaves none.
        own, other = (np.random.default_rng([self.key, stream]) for stream in (0, 1 + self.question))
        for masses in np.array_split(imagined.masses, min(DRAWS * n // _BLOCK_CELLS + 1, DRAWS)):
            amounts = np.hstack([ties.draws(own, len(masses), len(self.sizes)), other.standard_gamma(masses)])
            yield np.maximum(counts + doubt * (shares(amounts * scales) - plain), 0)


def cell_bounds(keys: Floats, cuts: Floats) -> Floats:
    """Cuts that also give each of the audit's scores a cell of its own."""
    return np.union1d(cuts, _between(np.sort(keys), list(range(len(keys)))))


def standing_for(weights: Floats, cells: NDArray[np.int64], sizes: Floats) -> Floats:
    """The unaudited rows that each audit row stands for, from its cell and the cells' sizes in the population.

    Queries that came after an audit have taken rows out of the population, but none out of the audit. So an audit row
    counts for less where far fewer rows with its score are left than its weight says. No label plays a part in this.
    """
    others = np.maximum(weights * sizes.sum() / weights.sum() - 1, _LEAST_WEIGHT)
    left, expected = sizes - np.bincount(cells, None, len(sizes)), np.bincount(cells, others, len(sizes))
    near_left, near_expected = (np.convolve(each, np.ones(3))[cells + 1] for each in (left, expected))
    return np.asarray(others * np.clip(near_left / near_expected / _THIN, _LEAST_WEIGHT, 1))


def _between(ordered: Floats, places: list[int]) -> Floats:
    """A cut before each place of the sorted scores. Equal scores stay together."""
    at = np.unique(np.searchsorted(ordered, ordered[places]))
    at = at[at > 0]
    return np.asarray((ordered[at - 1] + ordered[at]) / 2)


def _growing(n: int, total: int) -> list[int]:
    """Where strata end among n rows. They start small, where the answer changes fastest, and double."""
    ends, size = [0], _FIRST_STRATUM
    while n - ends[-1] >= size + max(size // 2, _FIRST_STRATUM):
        ends.append(ends[-1] + size)
        size = min(2 * size, max(total // 4, _FIRST_STRATUM))
    return ends[1:]


def chance_cuts(keys: Floats) -> Floats:
    """Cuts for keys that are a probability, plus 2 where the model says yes. They do not depend on any label."""
    no, yes = np.sort(keys[keys < 2]), np.sort(keys[keys >= 2])
    below = _between(no, [len(no) - end for end in _growing(len(no), len(keys))])
    return np.concatenate([below, [1.5], _between(yes, _growing(len(yes), len(keys)))])


def quantity_cuts(keys: Floats) -> Floats:
    count = min(_ERROR_STRATA, len(keys) // 25)
    return _between(np.sort(keys), [len(keys) * place // count for place in range(1, count)])


class YesCounts(NamedTuple):
    """The plain estimate and then the draws, of a question with the answer yes or no."""

    present: Floats  # rows of the population for which it is yes
    hits: Floats  # those of them for which the model says so
    auc: Floats


def tally(
    sample: Sample, truth: Flags, chances: Floats, said: Flags, means: Floats, doubt: float | Floats
) -> YesCounts:
    """`chances` are the model's for the audit rows. `said` and the population's `means` of them are by stratum.

    `doubt` scales the imagined rows, of all draws or of each. In a mean over many classes they would add up, where
    chance errors cancel.
    """
    places = np.flatnonzero(sample.sizes)
    sizes, sides = sample.sizes[places], said[places].astype(np.int64)
    spread = _DOUBT * sizes / np.bincount(sides, sizes)[sides]
    # Each side leans to yes in half of the draws, and else to no.
    leans = (np.random.default_rng(sample.question).permutation(DRAWS)[:, None] >> sides) & 1
    local = _LOCAL_DOUBT * (sample.sums(sample.weights)[places] > 0)
    # The model's odds, moved to the level that the audit shows, say which answer is likely in a stratum.
    level = (np.sum(truth) + 0.5) / (np.sum(chances) + 0.5), (np.sum(~truth) + 0.5) / (np.sum(1 - chances) + 0.5)
    likely = level[0] * means[places] / (level[0] * means[places] + level[1] * (1 - means[places]))
    masses = np.hstack([spread * leans + local * likely, spread * (1 - leans) + local * (1 - likely)])
    strata, yes = np.tile(places, 2), np.concatenate([truth, np.repeat([True, False], len(places))])
    hit, scores = yes & said[np.append(sample.strata, strata)], np.append(chances, means[strata])
    positives, negatives = np.flatnonzero(yes), np.flatnonzero(~yes)[np.argsort(scores[~yes])]
    under, over = (np.searchsorted(scores[negatives], scores[positives], side) for side in ("left", "right"))

    ranked = np.append(np.ones(len(truth)), np.full(len(strata), _RANK_DOUBT))

    def figures(counts: Floats) -> Floats:
        present = counts[:, positives] * ranked[positives]
        lower = np.pad(np.cumsum(counts[:, negatives] * ranked[negatives], axis=1), ((0, 0), (1, 0)))
        pairs = np.sum(present * (lower[:, under] + lower[:, over]), axis=1) / 2
        return np.array([counts @ yes, counts @ hit, pairs / np.maximum(present.sum(axis=1) * lower[:, -1], TINY)])

    return YesCounts(*sample.draws(Imagined(strata, doubt * masses, np.append(likely, 1 - likely)), figures))


def errors(sample: Sample, sizes: Floats) -> tuple[Floats, Floats]:
    """The plain estimate and then the draws of the MAE and the RMSE, from the absolute errors of the audit rows."""
    worst = int(np.argmax(sizes))
    values = np.append(sizes, _WORSE * sizes[worst])

    def figures(counts: Floats) -> Floats:
        return np.array([counts @ values, counts @ values**2]) / float(sample.sizes.sum())

    masses = np.resize([0.0, _WORSE_MASS], (DRAWS, 1))
    absolute, squared = sample.draws(Imagined(sample.strata[[worst]], masses, np.zeros(1)), figures)
    return absolute, np.sqrt(squared)
