"""The losses that boosting lowers: squared error, and log loss for two or K classes. Scores are (scores, rows)."""

import numpy as np

from queryforest.engine.grower import Training
from queryforest.engine.trees import Floats


def start(training: Training) -> Floats:
    """The best constant scores."""
    if not training.n_classes:
        return np.array([np.average(training.targets, weights=training.weights)])
    totals = np.bincount(training.targets.astype(np.int64), training.weights, training.n_classes)
    logs = np.log(np.maximum(totals / totals.sum(), 1e-12))
    return np.asarray(logs[1:] - logs[0] if training.n_classes == 2 else logs)


def _logistic(scores: Floats) -> Floats:
    """Worked out in one array, since boosting calls it for every tree."""
    shares = scores.clip(-500, 500)
    np.exp(np.negative(shares, out=shares), out=shares)
    shares += 1
    return np.asarray(np.divide(1, shares, out=shares))


def link(scores: Floats, n_classes: int) -> Floats:
    """Probabilities as (classes, rows). For regression, the scores themselves."""
    if not n_classes:
        return scores
    if n_classes == 2:
        second = _logistic(scores[0])
        return np.stack([1 - second, second])
    odds = np.exp(scores - scores.max(axis=0))
    return np.asarray(odds / odds.sum(axis=0))


def derivatives(training: Training, scores: Floats) -> tuple[Floats, Floats]:
    """Minus the gradient, and the second derivative, of each row's weighted loss."""
    n_classes = training.n_classes
    if n_classes == 2:
        shares = _logistic(scores)
        residuals, curvatures = training.targets - shares, np.multiply(shares, 1 - shares, out=shares)
    elif n_classes:
        shares = link(scores, n_classes)
        residuals = (training.targets == np.arange(n_classes)[:, None]) - shares
        # K scores move at once, so each takes (K - 1) / K of its own step (Friedman).
        curvatures = shares * (1 - shares) * (n_classes / max(n_classes - 1, 1))
    else:
        residuals, curvatures = training.targets - scores, np.ones_like(scores)
    if training.weights is None:
        return residuals, curvatures
    return residuals * training.weights, curvatures * training.weights


def loss(training: Training, scores: Floats) -> float:
    """The mean loss."""
    if not training.n_classes:
        return float(np.average((training.targets - scores[0]) ** 2, weights=training.weights))
    own = link(scores, training.n_classes)[training.targets.astype(np.int64), np.arange(len(training))]
    return float(np.average(-np.log(np.maximum(own, 1e-15)), weights=training.weights))


def merit(training: Training, outputs: Floats) -> float:
    """How good (rows, outputs) predictions are: the mean AUC of the classes that occur, or minus the squared error."""
    if not training.n_classes:
        return -float(np.mean((training.targets - outputs[:, 0]) ** 2))
    aucs = []
    for number in np.unique(training.targets).astype(np.int64):
        own = training.targets == number
        others, scores = np.sort(outputs[~own, number]), outputs[own, number]
        beaten = np.searchsorted(others, scores, "left") + np.searchsorted(others, scores, "right")
        aucs.append(beaten.mean() / (2 * len(others)))
    return float(np.mean(aucs))
