"""The members of `auto` that judge a row by its distances from anchor points."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from queryforest.engine.randomness import generator
from queryforest.engine.sparse import Block, SparseCodes
from queryforest.engine.trees import Floats
from queryforest.models.auto.axes import main_axes
from queryforest.models.auto.embedding import Embedding
from queryforest.models.auto.likeness import likeness, weighted_means, weighted_sums
from queryforest.models.auto.member import Joining, Material, Member
from queryforest.models.auto.neighbourhoods import SQUARINGS, shares
from queryforest.models.auto.ridge import best_ridge, class_targets
from queryforest.models.folds import shared_groups
from queryforest.models.soundness import check_array, require
from queryforest.table.schema import Schema

_MOST_LABELS = 250  # With more, the labels say more than the pool's shape does.
_CLUSTER_PENALTY = 0.03
_RARE_IS_SPARSE = 0.4

_ANCHORS = 256
_AXES = 32
_LENGTH = 8**0.5  # where the features' variances sum to 1
_KERNEL_WEIGHT = 0.85  # beside 1 for all the trees
_PENALTIES = (0.03, 0.15)
_LEAST_RELEVANCE = 0.3  # of the mean
_LARGEST = 1e15  # Its square fits a float32.


@dataclass(frozen=True)
class AnchoredMember(Member):
    axes: Floats  # (features + 1, axes)
    anchors: Floats  # (anchors, axes)
    values: Floats  # (anchors, outputs)

    def directions(self, embedding: Embedding) -> Floats:
        return self.axes

    def check(self, embedding: Embedding, schema: Schema, n_classes: int) -> None:
        check_array(self.axes, "axes", np.float64, len(embedding.columns) + 1, None)
        check_array(self.anchors, "anchors", np.float64, None, self.axes.shape[1])
        check_array(self.values, "anchors' values", np.float64, len(self.anchors), max(n_classes, 1))
        for numbers in (self.axes, self.anchors, self.values):
            require(np.abs(numbers) < _LARGEST, "the anchors are out of range")


@dataclass(frozen=True)
class NeighbourMember(AnchoredMember):
    """What the pool's shape says of the classes, while labels are few.

    With many classes, a label speaks for its cluster: that is kernel ridge regression on rows that were averaged over
    their neighbours. Of two classes, the rarer is taken to lie where rows are sparse.
    """

    kind: ClassVar[str] = "neighbour member"

    @classmethod
    def fit(cls, material: Material) -> Joining | None:
        training, embedding = material.training, material.survey.embedding
        if not training.n_classes or len(training) > _MOST_LABELS or not embedding.axes.size:
            return None
        by_rarity = training.n_classes == 2 or material.one_class
        if not by_rarity and isinstance(training.codes, SparseCodes):  # Texts cluster by their commonest words.
            return None
        pool, scarcity = material.survey.neighbourhoods, material.scarcity
        own = shares(embedding.project(training.codes, pool.directions)[1], pool.anchors)
        targets, weights, rarity = class_targets(training)
        if by_rarity:
            values = pool.sparseness[:, None]
            centre, spread = pool.standardised(values)
            values = (values - centre) / spread * rarity
            weight = _RARE_IS_SPARSE * (0.3 if material.one_class else 0.55 * scarcity + 0.075)
            return Joining(cls(pool.directions, pool.anchors, values), weight, lambda: own @ values)
        reach = pool.kinship @ own.T
        inverse = np.linalg.inv(own @ reach + np.diag(_CLUSTER_PENALTY / weights))
        duals = inverse @ targets
        values, held_out = reach @ duals, targets - duals / np.diag(inverse)[:, None]
        for rows in shared_groups(training):
            held_out[rows] = targets[rows] - np.linalg.solve(inverse[np.ix_(rows, rows)], duals[rows])
        centre, spread = pool.standardised(values)
        member = cls(pool.directions, pool.anchors, (values - centre) / spread)
        return Joining(member, 1.2 * scarcity, lambda: (held_out - centre) / spread)

    def scores(self, codes: Block, products: Floats) -> Floats:
        return weighted_means(products, self.anchors, self.values, SQUARINGS)


@dataclass(frozen=True)
class KernelMember(AnchoredMember):
    """Kernel ridge regression of a number, on features that are stretched by how much the linear member uses them.

    The anchors are some of the labelled rows (Nyström's method), so the cost is linear in the labels.
    """

    kind: ClassVar[str] = "kernel member"

    @classmethod
    def fit(cls, material: Material) -> Joining | None:
        training, embedding = material.training, material.survey.embedding
        if training.n_classes or material.slopes is None or not material.slopes.any():
            return None
        chosen = np.sort(generator(material.key).permutation(len(training))[:_ANCHORS])
        factors = _stretches(material.slopes, material.survey.variances)
        rows, lifted = embedding.coordinates(training.take(chosen).codes, factors)
        rows = rows[:, :-1] - rows[:, :-1].mean(axis=0)
        axes = main_axes(rows.dot, rows.T.dot, rows.shape[1], _AXES).astype(np.float64)
        axes = lifted(np.pad(axes / np.linalg.norm(axes, axis=0), ((0, 1), (0, 0)))) / _LENGTH
        points = embedding.project(training.codes, axes)[1]
        alike = likeness(points, points[chosen])
        whitening = np.linalg.inv(np.linalg.cholesky(alike[chosen] + 1e-4 * np.eye(len(chosen)))).T
        features, targets = alike @ whitening, training.targets[:, None] - training.targets.mean()
        coefficients, held_out = best_ridge(features, targets, _PENALTIES, shared_groups(training))
        return Joining(cls(axes, points[chosen], whitening @ coefficients), _KERNEL_WEIGHT, lambda: held_out)

    def scores(self, codes: Block, products: Floats) -> Floats:
        return weighted_sums(products, self.anchors, self.values)


def _stretches(slopes: Floats, variances: Floats) -> Floats:
    """A factor for each feature, which leaves the sum of their variances as it is."""
    relevance = np.abs(slopes) / np.sqrt(np.maximum(variances, 1e-9))
    relevance += _LEAST_RELEVANCE * (relevance @ variances)
    return np.asarray(np.sqrt(relevance / (relevance @ variances)))
