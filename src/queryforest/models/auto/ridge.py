"""The linear member of `auto`: ridge regression on the embedding, of the target or of the classes' indicators."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from queryforest.engine.grower import Training
from queryforest.engine.randomness import generator
from queryforest.engine.sparse import Block
from queryforest.engine.trees import Floats, Integers
from queryforest.models.auto.embedding import MOST_CELLS, Embedding
from queryforest.models.auto.member import Joining, Material, Member
from queryforest.models.folds import Grouped, shared_groups
from queryforest.models.soundness import check_array
from queryforest.table.schema import Schema

_PENALTY = 2.0  # Strong, for features whose variances sum to 1. Few labels cannot choose it.
_TWO_CLASS_PENALTY = 5.0
_REGRESSION_PENALTIES = (2.0, 0.5, 0.1)
_REMOTENESS_SIZE = 0.22  # Remoteness holds a twentieth of the features' variance.
_RARE_IS_REMOTE = 0.02  # Its prior coefficient for a rare class, which labels soon overrule.


@dataclass(frozen=True)
class RidgeMember(Member):
    """It leads while labels are few. For classes, its scores have a spread of 1 over the pool."""

    kind: ClassVar[str] = "ridge member"
    coefficients: Floats  # (features + 1, outputs)

    @classmethod
    def fit(cls, material: Material) -> Joining:
        training, survey, embedding = material.training, material.survey, material.survey.embedding
        coefficients, held_out = _fit_ridge(training, embedding, material.key)
        scarcity, n_classes = material.scarcity, training.n_classes
        if not n_classes:
            level = float(embedding.project(training.codes, coefficients)[1].mean())
            material = replace(material, slopes=coefficients[:-1, 0])
            return Joining(cls(coefficients), 0.5 * scarcity + 0.17, lambda: held_out, level, material)
        spread = max(float(np.sqrt(np.mean(embedding.project(survey.sample[:, ::3], coefficients)[1] ** 2))), 1e-9)
        weight = 0.3 if material.one_class else (1.1 * scarcity + 0.15) * (n_classes - 1) / n_classes
        return Joining(cls(coefficients / spread), weight, lambda: held_out / spread)

    def directions(self, embedding: Embedding) -> Floats:
        return self.coefficients

    def scores(self, codes: Block, products: Floats) -> Floats:
        return products

    def check(self, embedding: Embedding, schema: Schema, n_classes: int) -> None:
        check_array(self.coefficients, "coefficients", np.float64, len(embedding.columns) + 1, max(n_classes, 1))


def solve_ridge(
    rows: Floats, targets: Floats, penalty: float, groups: Sequence[Integers] = ()
) -> tuple[Floats, Floats]:
    """The coefficients, and each row's prediction by a fit without it. The rows of each of `groups` leave together."""
    n, width = rows.shape
    if n < width:
        solver = np.linalg.solve(rows @ rows.T + penalty * np.eye(n), rows).T
    else:
        solver = np.linalg.solve(rows.T @ rows + penalty * np.eye(width), rows.T)
    coefficients, leverage = solver @ targets, np.einsum("ij,ji->i", rows, solver)[:, None]
    residuals = targets - rows @ coefficients
    misses = residuals / (1 - leverage)
    for group in groups:
        own, back, left = rows[group], solver[:, group], residuals[group]
        if len(group) <= width:
            misses[group] = np.linalg.solve(np.eye(len(group)) - own @ back, left)
        else:  # The same by Woodbury's identity, without a matrix of rows by rows.
            misses[group] = left + own @ np.linalg.solve(np.eye(width) - back @ own, back @ left)
    return coefficients, targets - misses


def best_ridge(
    rows: Floats, targets: Floats, penalties: Sequence[float], groups: Sequence[Integers]
) -> tuple[Floats, Floats]:
    """`solve_ridge` with the penalty whose held-out predictions are best."""
    fits = (solve_ridge(rows, targets, penalty, groups) for penalty in penalties)
    return min(fits, key=lambda fit: float(np.sum((fit[1] - targets) ** 2)))


def class_targets(training: Training) -> tuple[Floats, Floats, Floats]:
    """Centred indicators, the rows' weights, and how rare each class is, from -1 to 1."""
    indicators = training.targets[:, None] == np.arange(training.n_classes)
    counts = indicators.sum(axis=0)
    if np.count_nonzero(counts) == 1:  # The pool stands in for the other classes, since the features are centred on it.
        return indicators / 2, np.ones(len(training)), 1.0 * (counts > 0)
    shares = (counts + 1) / (len(training) + len(counts))
    centred = indicators - (counts + 0.5) / (len(training) + len(counts) / 2)
    if len(counts) == 2:  # More weight on a rare class's few rows would drown the prior, which serves it better.
        return centred, np.ones(len(training)), np.clip(3 * (1 - 2 * shares), -1, 1)
    weights = (len(training) / (len(counts) * counts[training.targets.astype(np.int64)])) ** 0.5
    return centred, weights, np.zeros(len(counts))


def _fit(rows: Floats, training: Training) -> tuple[Floats, Floats]:
    """`rows` has remoteness last."""
    rows[:, -1] *= _REMOTENESS_SIZE
    groups = shared_groups(training)
    if training.n_classes:
        targets, weights, rarity = class_targets(training)
        two = training.n_classes == 2 and np.ptp(training.targets) > 0
        prior = _RARE_IS_REMOTE * rarity
        roots, expected = np.sqrt(weights)[:, None], rows[:, -1:] * prior / _REMOTENESS_SIZE
        rows, targets = rows * roots, (targets - expected) * roots
        coefficients, held_out = solve_ridge(rows, targets, _TWO_CLASS_PENALTY if two else _PENALTY, groups)
        coefficients[-1] += prior / _REMOTENESS_SIZE
        held_out = held_out / roots + expected
    else:
        centre, targets = rows.mean(axis=0), training.targets[:, None] - training.targets.mean()
        coefficients, held_out = best_ridge(rows - centre, targets, _REGRESSION_PENALTIES, groups)
        held_out += centre @ coefficients
    coefficients[-1] *= _REMOTENESS_SIZE
    return coefficients, held_out


def _fit_ridge(training: Training, embedding: Embedding, key: int) -> tuple[Floats, Floats]:
    """(features + 1, outputs) coefficients, and each row's outputs by a fit without that row. Neither has a level."""
    most = max(MOST_CELLS // 4 // (len(embedding.columns) + 1), 1000)
    used = np.sort(generator(key).permutation(len(training))[:most])
    fitted = training.take(used)
    rows, lifted = embedding.coordinates(fitted.codes, np.ones(len(embedding.columns)))
    coefficients, held_out = _fit(rows, fitted)
    coefficients = lifted(coefficients)
    if len(used) == len(training):
        return coefficients, held_out
    outputs = embedding.project(training.codes, coefficients)[1]
    if isinstance(training, Grouped):
        outputs[np.isin(training.groups, training.groups[used])] = np.nan
    outputs[used] = held_out
    return coefficients, outputs
