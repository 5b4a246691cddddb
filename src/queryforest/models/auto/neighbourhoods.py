"""The pool's shape, told by some anchors: which of them lie in one cluster, and where rows are sparse."""

from dataclasses import dataclass

import numpy as np

from queryforest.engine.randomness import generator
from queryforest.engine.threads import spans
from queryforest.engine.trees import Floats, Integers
from queryforest.models.auto.likeness import likeness, squared_distances

SQUARINGS = 2  # A row then belongs almost wholly to its few nearest anchors.

_ANCHORS = 128
_NEIGHBOURS = 10
_AVERAGINGS = 10
_MEANS_STEPS = 4
_LENGTH = 2.0  # of the Matérn kernel, where the averaged rows' variances sum to 1


@dataclass(frozen=True)
class Neighbourhoods:
    """A row has what its anchors have, by its `shares` in them."""

    directions: Floats  # (features + 1, axes), which give a row's point
    anchors: Floats  # (anchors, axes)
    sizes: Floats  # the pool's mean share in each anchor
    overlap: Floats  # (anchors, anchors): the mean product of a row's shares in two
    kinship: Floats  # (anchors, anchors): a Matérn 3/2 kernel of where averaging over neighbours takes them
    sparseness: Floats  # the distance to the nearest rows

    def standardised(self, values: Floats) -> tuple[Floats, float]:
        """The mean of each of (anchors, k) values over the pool's rows, and their common spread."""
        centred = values - self.sizes @ values
        variance = np.sum(centred * (self.overlap @ centred)) / values.shape[1]
        return self.sizes @ values, float(np.sqrt(max(variance, 1e-8)))


def shares(points: Floats, anchors: Floats, squarings: int = SQUARINGS) -> Floats:
    weights = likeness(points, anchors, squarings)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def find_neighbourhoods(points: Floats, directions: Floats) -> Neighbourhoods:
    """From a sample's points along these directions."""
    anchors = cluster_means(points, min(_ANCHORS, -(-len(points) // 4)))
    unit = np.sqrt(max(squared_distances(points, anchors).min(axis=1).mean() / 4, 1e-4))
    own = shares(points / unit, anchors / unit)
    nearest, distances = _nearest(points)
    averaged = points
    for _ in range(_AVERAGINGS):
        averaged = averaged[nearest].mean(axis=1)
    means = own.T / own.sum(axis=0)[:, None]
    places = means @ averaged
    apart = np.sqrt(3 * squared_distances(places, places) / max((own @ places).var(axis=0).sum(), 1e-6)) / _LENGTH
    kinship, overlap = (1 + apart) * np.exp(-apart), own.T @ own / len(own)
    return Neighbourhoods(directions / unit, anchors / unit, own.mean(axis=0), overlap, kinship, means @ distances)


def cluster_means(points: Floats, count: int) -> Floats:
    """A few steps of k-means."""
    means = points[generator(0).permutation(len(points))[:count]]
    for _ in range(_MEANS_STEPS):
        cluster, sums = squared_distances(points, means).argmin(axis=1), np.zeros_like(means)
        np.add.at(sums, cluster, points)
        sizes = np.bincount(cluster, minlength=count)[:, None]
        means = np.where(sizes > 0, sums / np.maximum(sizes, 1), means)
    return means


def _nearest(points: Floats) -> tuple[Integers, Floats]:
    """Each point's nearest ones, itself among them, and their root mean squared distance from it."""
    count = min(_NEIGHBOURS, len(points))
    blocks = (squared_distances(points[start:stop], points) for start, stop in spans(len(points), 256))
    nearest = np.vstack([block.argpartition(count - 1, axis=1)[:, :count].copy() for block in blocks])
    return nearest, np.sqrt(np.mean(np.sum((points[nearest] - points[:, None]) ** 2, axis=2), axis=1))
