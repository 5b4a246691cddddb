"""The scale on which `auto` fits a number: wild labels are tamed, and a long tail is drawn in by a logarithm."""

from dataclasses import dataclass, replace

import numpy as np

from queryforest.engine.grower import Training
from queryforest.engine.trees import Floats
from queryforest.labels.odd import find_odd
from queryforest.models.forest import ForestSettings, grow_forest
from queryforest.models.out_of_bag import out_of_bag_outputs

_SKEW = 0.5  # Up to this, the labels stay as they are.
_CLUSTER_SKEW = 1.2  # More after a logarithm comes from a second cluster, such as all that is not 0, and not a tail.
_BENDS = [0.25 * 1.5**step for step in range(80)]
_MOST_BEND = 20.0  # for the median label. More would only blow up the gaps between the smallest.
_MARGIN = 0.25  # of the labels' range: how far predictions may leave it
_TREES, _BORNE_OUT = 100, 0.15  # the share of odd labels among a row's neighbours in those trees
_KNOTS = 257
_RESIDUALS = 200


def tamed(training: Training, key: int, n_jobs: int | None) -> Floats:
    """The labels, with each odd one moved to the nearer end of the others, unless rows like its own are odd too."""
    labels, odd = training.targets, find_odd(training.targets)
    if odd.sum() > 1:
        marked, settings = replace(training, targets=odd.astype(np.float64)), ForestSettings(_TREES)
        forest = grow_forest(marked, settings, key, n_jobs)
        odd &= ~(out_of_bag_outputs(forest, marked, settings, key, 1)[:, 0] > _BORNE_OUT)
    return labels.clip(labels[~odd].min(), labels[~odd].max())


@dataclass(frozen=True)
class TargetScale:
    """With u = (label - origin) / unit, from 0 to 1, it is log(1 + bend · u) / log(1 + bend), or without a bend u."""

    origin: float  # the labels' short end
    unit: float  # negative if the tail points down
    bend: float = 0.0

    @classmethod
    def of(cls, labels: Floats) -> "TargetScale":
        """The least bend that leaves the labels about symmetric. If none comes near that, no bend."""
        straight = cls(float(labels.min()), float(np.ptp(labels)) or 1.0)
        if _skew(straight.forward(labels)) < 0:
            straight = cls(float(labels.max()), -straight.unit)
        scale, distances = straight, straight.forward(labels)
        for bend in _BENDS:
            if _skew(scale.forward(labels)) <= _SKEW or bend * np.median(distances[distances > 0]) > _MOST_BEND:
                break
            scale = replace(straight, bend=bend)
        return scale if _skew(scale.forward(labels)) <= _CLUSTER_SKEW else straight

    def forward(self, labels: Floats) -> Floats:
        distances = (labels - self.origin) / self.unit
        return np.log1p(self.bend * distances) / np.log1p(self.bend) if self.bend else distances

    def _backward(self, scores: Floats) -> Floats:
        distances = np.expm1(scores * np.log1p(self.bend)) / self.bend if self.bend else scores
        return self.origin + self.unit * distances

    def curve(self, labels: Floats, residuals: Floats) -> Floats:
        """(2, knots): scores, and the predictions that they stand for.

        A prediction is the mean over the held-out residuals (Duan's smearing), or it would be a median, and too low.
        """
        low, high = labels.min(), labels.max()
        least, most = low - _MARGIN * (high - low), high + _MARGIN * (high - low)
        if low >= 0:  # Labels of one sign give predictions of that sign.
            least = max(least, low / 2)
        if high <= 0:
            most = min(most, high / 2)
        scores = np.linspace(-_MARGIN, 1 + _MARGIN, _KNOTS)
        spread = np.quantile(residuals, (np.arange(_RESIDUALS) + 0.5) / _RESIDUALS) if len(residuals) else np.zeros(1)
        means = self._backward(scores[:, None] + spread - spread.mean()).mean(axis=1)
        return np.array([scores, means.clip(least, most)])


def _skew(values: Floats) -> float:
    deviation = values.std()
    return float(np.mean(((values - values.mean()) / deviation) ** 3)) if deviation else 0.0
