"""The linear part of `auto`: ridge regression on the embedding, of the target or of the classes' indicators."""

import numpy as np

from queryforest.engine.grower import Training
from queryforest.engine.randomness import generator
from queryforest.engine.trees import Floats
from queryforest.models.embedding import MOST_CELLS, Embedding

_PENALTY = 2.0  # Strong, for features whose variances sum to 1. Few labels cannot choose it.
_REGRESSION_PENALTIES = (2.0, 0.5, 0.1)
_REMOTENESS_SIZE = 0.22  # Remoteness holds a twentieth of the features' variance.
_RARE_IS_REMOTE = 0.015  # Its prior coefficient for a rare class, which labels soon overrule.


def _solve(rows: Floats, targets: Floats, penalty: float) -> tuple[Floats, Floats]:
    """The coefficients, and each row's leave-one-out prediction."""
    n, width = rows.shape
    if n < width:
        solver = np.linalg.solve(rows @ rows.T + penalty * np.eye(n), rows).T
    else:
        solver = np.linalg.solve(rows.T @ rows + penalty * np.eye(width), rows.T)
    coefficients, leverage = solver @ targets, np.einsum("ij,ji->i", rows, solver)[:, None]
    return coefficients, targets - (targets - rows @ coefficients) / (1 - leverage)


def _class_targets(training: Training) -> tuple[Floats, Floats, Floats]:
    """Centred indicators, the rows' weights, and each class's prior coefficient of remoteness."""
    indicators = training.targets[:, None] == np.arange(training.n_classes)
    counts = indicators.sum(axis=0)
    if np.count_nonzero(counts) == 1:  # The pool stands in for the other classes, since the features are centred on it.
        return indicators / 2, np.ones(len(training)), _RARE_IS_REMOTE * (counts > 0)
    shares = (counts + 1) / (len(training) + len(counts))
    weights = (len(training) / (len(counts) * counts[training.targets.astype(np.int64)])) ** 0.5
    rarity = np.clip(3 * (1 - 2 * shares), -1, 1) if len(counts) == 2 else np.zeros(len(counts))
    return indicators - (counts + 0.5) / (len(training) + len(counts) / 2), weights, _RARE_IS_REMOTE * rarity


def fit_ridge(training: Training, embedding: Embedding, key: int) -> tuple[Floats, Floats]:
    """(features + 1, outputs) coefficients, and each row's outputs by a fit without that row. Neither has a level."""
    most = max(MOST_CELLS // 4 // (len(embedding.columns) + 1), 1000)
    used = np.sort(generator(key).permutation(len(training))[:most])
    fitted = training.take(used)
    rows, lifted = embedding.coordinates(fitted.codes)
    rows[:, -1] *= _REMOTENESS_SIZE
    if training.n_classes:
        targets, weights, prior = _class_targets(fitted)
        roots, expected = np.sqrt(weights)[:, None], rows[:, -1:] * prior / _REMOTENESS_SIZE
        coefficients, held_out = _solve(rows * roots, (targets - expected) * roots, _PENALTY)
        coefficients[-1] += prior / _REMOTENESS_SIZE
        held_out = held_out / roots + expected
    else:
        centre, targets = rows.mean(axis=0), fitted.targets[:, None] - fitted.targets.mean()
        fits = [_solve(rows - centre, targets, penalty) for penalty in _REGRESSION_PENALTIES]
        coefficients, held_out = min(fits, key=lambda fit: float(np.sum((fit[1] - targets) ** 2)))
        held_out += centre @ coefficients
    coefficients[-1] *= _REMOTENESS_SIZE
    coefficients = lifted(coefficients)
    if len(used) == len(training):
        return coefficients, held_out
    outputs = embedding.project(training.codes, coefficients)[1]
    outputs[used] = held_out
    return coefficients, outputs
