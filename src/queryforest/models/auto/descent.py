"""Fitting a penalised linear model by its duals: how much of each training row is in the coefficients."""

from collections.abc import Callable
from typing import Any

import numpy as np

from queryforest.engine.randomness import generator
from queryforest.models.auto.likeness import Singles

_MOST_STEPS = 150


def descend(
    times: Callable[[Singles], Singles], truth: Any, pulls: Any, link: Callable[[Singles], Singles], slope: float
) -> Singles:
    """The duals by Nesterov's method.

    `times` multiplies by the rows' Gram matrix, `pulls` weigh the errors, and `slope` is the steepest that `link` gets.
    """
    truth, pulls = truth.astype(np.float32), pulls.astype(np.float32)
    curvature = 1 + slope * _largest_eigenvalue(lambda own: pulls * times(own), *pulls.shape)
    momentum = (curvature**0.5 - 1) / (curvature**0.5 + 1)
    duals = ahead = np.zeros_like(truth)
    for _ in range(min(int(3 * np.max(curvature) ** 0.5) + 5, _MOST_STEPS)):
        duals, last = ahead + (pulls * (truth - link(times(ahead))) - ahead) / curvature, duals
        ahead = duals + momentum * (duals - last)
    return np.asarray(duals)


def _largest_eigenvalue(times: Callable[[Singles], Singles], size: int, width: int) -> Any:
    """One for each output, if there is a `width` of them that are multiplied differently."""
    vectors: Any = generator(0).standard_normal((size, width if width > 1 else 4), np.float32)
    lengths = np.ones(1, np.float32)
    for _ in range(12):
        vectors = times(vectors / np.maximum(lengths, 1e-20))
        lengths = np.linalg.norm(vectors, axis=0)
    return lengths if width > 1 else float(lengths.max())
