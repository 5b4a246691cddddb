"""Two things that `auto` learns from any numbers: the normal scores of their ranks, and their main directions."""

from collections.abc import Callable
from statistics import NormalDist
from typing import Any

import numpy as np

from queryforest.engine.randomness import generator
from queryforest.engine.trees import Floats, Integers
from queryforest.models.auto.likeness import Singles


def normal_scores(counts: Integers) -> Floats:
    """Of each code's mid-rank, from how often an ordered input has each. A gap gets 0."""
    known = counts[1:]
    ranks, places = np.unique((np.cumsum(known) - known / 2 + 0.5) / (known.sum() + 1), return_inverse=True)
    return np.append(0.0, np.array([*map(NormalDist().inv_cdf, ranks.tolist())])[places])  # SciPy is slow to load.


def main_axes(times: Callable[[Any], Any], combined: Callable[[Any], Any], n_features: int, count: int) -> Singles:
    """The first principal axes of a centred (rows, features) matrix, by subspace iteration.

    `times` multiplies by the matrix, and `combined` by its transpose.
    """
    basis = generator(0).standard_normal((n_features, min(2 * count, n_features)), np.float32)
    for _ in range(3):
        basis = np.linalg.qr(combined(times(basis)))[0]
    scores = times(basis)
    variances, rotation = np.linalg.eigh(scores.T @ scores / len(scores))
    kept = np.flatnonzero(variances > 1e-5)[::-1][:count]
    return np.asarray(basis @ rotation[:, kept] / np.sqrt(variances[kept]), np.float32)
