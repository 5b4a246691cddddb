"""Precision and recall at each cut of a class's probability, with bounds, from weighted audit rows.

A share is a / (a + b), where each sum of weights is taken as a gamma variable. For a bound, the side that works against
it gets one imagined row, as heavy as any there. With equal weights this is Clopper and Pearson's exact interval.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from queryforest.engine.trees import Floats
from queryforest.evaluation.intervals import Figure, Flags

# Each bound's risk. Recall only falls as the cut rises, so choosing a cut by its bound adds none. Precision can pass at
# any of many cuts by luck.
_TAILS = {"precision": 0.01, "recall": 0.025}
_STEPS = 10**6  # A cut has six decimals, so that it can be typed.


class Band(NamedTuple):
    value: Floats
    low: Floats
    high: Floats

    def at(self, place: int) -> Figure:
        return Figure(*(float(each[place]) for each in self))


class _Sums(NamedTuple):
    """Of some of the rows on one side of each cut."""

    weights: Floats
    squares: Floats
    heaviest: Floats  # of all rows on that side

    def gamma(self, imagined: bool) -> tuple[Floats, Floats]:
        """Shape and scale."""
        mean, variance = self.weights + imagined * self.heaviest, self.squares + imagined * self.heaviest**2
        with np.errstate(invalid="ignore"):
            return mean**2 / variance, variance / mean


@dataclass(frozen=True)
class Tradeoff:
    scores: Floats
    truth: Flags
    weights: Floats
    top_weights: Floats  # for the precision, which rests on the high scores alone
    outrun: bool = False  # The rows were drawn before a search, and so are like new rows, not like those that are left.
    effects: Floats | float = 1.0  # by which each row's group raises its variance

    @property
    def cuts(self) -> Floats:
        """Just under each positive row's score, rising. Any other cut flags more rows and finds no more."""
        return np.unique(np.maximum(np.ceil(self.scores[self.truth] * _STEPS - 1e-3) - 1, 0) / _STEPS)

    def bands(self, cuts: Floats, times: float = 1) -> dict[str, Band]:
        """As if each row were there so many `times`. Precision is 0 to 1 at a cut that flags no audit row."""
        order = np.argsort(self.scores)
        truth, under = self.truth[order], np.searchsorted(self.scores[order], cuts)

        def sums(weights: Floats, rows: Flags, step: int) -> _Sums:
            own, count = (weights[order] * rows)[::step], under if step > 0 else len(order) - under
            lumps = (weights * self.effects)[order][::step]
            heaviest = np.append(lumps.max(), np.maximum.accumulate(lumps))
            total, squares = (times * np.append(0, np.cumsum(each))[count] for each in (own, own * lumps))
            return _Sums(total, squares, heaviest[count])

        sides = {
            "precision": (sums(self.top_weights, truth, -1), sums(self.top_weights, ~truth, -1)),
            "recall": (sums(self.weights, truth, -1), sums(self.weights, truth, 1)),
        }
        return {name: _share(*own, _TAILS[name]) for name, own in sides.items()}


def _share(yes: _Sums, no: _Sums, tail: float) -> Band:
    total = yes.weights + no.weights
    return Band(yes.weights / np.where(total > 0, total, 1), _least(yes, no, tail), 1 - _least(no, yes, tail))


def _least(yes: _Sums, no: _Sums, tail: float) -> Floats:
    (a, a_scale), (b, b_scale) = yes.gamma(imagined=False), no.gamma(imagined=True)
    plain = betaincinv(a, b, tail)
    return np.asarray(np.nan_to_num(a_scale * plain / (a_scale * plain + b_scale * (1 - plain))))
