"""The cheapest way to a proof: how many doubted rows to label first, and how many checks then follow."""

from typing import NamedTuple

import numpy as np
import scipy

from queryforest.engine.trees import Floats

_STEPS = 400
_UNSEEN = 0.1  # of the allowed errors, which are taken to be there beyond those that are expected
_MOST_HOPED, _MOST_STAKE = 0.8, 0.95


class Plan(NamedTuple):
    mend: int  # the most doubted rows
    checks: int
    stake: float  # for a check that is drawn now

    @property
    def labels(self) -> int:
        return self.mend + self.checks


class Forecast(NamedTuple):
    """The labels that are left."""

    low: int
    likely: int
    high: int


def cheapest(risks: Floats, allowed: int, evidence: float, learned: float = 0.0, reach: float = 0.0) -> Plan:
    """`risks` has each open row's chance of being wrong, and `evidence` is what the bet still needs.

    While the model learns, each of the next `reach` labels also settles `learned` other doubted rows.
    """
    n, most = len(risks), len(risks) - allowed
    if most <= 0:
        return Plan(0, 0, 0.0)
    tails = np.append(np.cumsum(np.sort(risks))[::-1], 0)
    mends = np.unique(np.geomspace(1, most + 1, _STEPS).round().astype(np.int64)) - 1
    left = tails[np.minimum(mends + (learned * np.minimum(mends, reach)).astype(np.int64), n)]
    ratios, claimed = np.minimum(_UNSEEN + left / (allowed + 1), 1), (allowed + 1) / (n - mends + 1)
    claimed = np.minimum(claimed, 0.999)
    growth = scipy.special.rel_entr(ratios * claimed, claimed) + scipy.special.rel_entr(
        1 - ratios * claimed, 1 - claimed
    )  # at Kelly's stake
    checks = np.minimum(np.ceil(evidence / np.maximum(growth, 1e-12)), most - mends)
    best = np.argmin((mends + checks) - 1e-9 * mends)  # Where all rows need a label, the doubted ones come first.
    stake = min((1 - min(ratios[0], _MOST_HOPED)) / (1 - claimed[0]), _MOST_STAKE)
    return Plan(int(mends[best]), int(checks[best]), float(stake))
