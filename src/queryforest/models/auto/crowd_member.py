"""The member of `auto` for texts and vectors: a linear model of their views, each as far as the labels bear it out."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
import scipy

from queryforest.engine.grower import Training
from queryforest.engine.sparse import Block, joined, recoded
from queryforest.engine.trees import Floats
from queryforest.models.auto.crowds import Crowd, View, centred_gram
from queryforest.models.auto.descent import descend
from queryforest.models.auto.embedding import Embedding, Survey
from queryforest.models.auto.hearing import Heard, hear
from queryforest.models.auto.likeness import Singles
from queryforest.models.auto.member import Joining, Material, Member
from queryforest.models.folds import assign_folds
from queryforest.models.soundness import check_array, require
from queryforest.models.tagged import Tagged, marks_of
from queryforest.table.schema import Schema

_LOOSENESS = 15.0  # scikit-learn's C, for rows of unit length
_WEIGHT = 2.0  # if only the crowds tell something
_EXAMPLE_WEIGHT = 1.5  # in labels, if it is trusted
_LEAST_SAY, _LEAST_HEARD = 0.1, 0.02  # From there, many labels can still raise a weight.
_LEAST_SHARE = 0.02  # Of the largest. A view with less is left out.
_LABELS_FOR_TREES = 10  # for each class
_SAY_WITH_CROWDS = 0.6  # at least, once the trees read them
_FOLDS = 4
_MOST_PAIRED = 1500  # rows, up to which a Gram matrix is quicker than the rows themselves


class _Part(NamedTuple):
    """The taught rows as one view sees them, or as the embedding of the ordinary inputs does."""

    rows: Any
    centre: Singles
    share: Any  # a number or, where no `gram` is needed, one for each feature and output

    def gram(self) -> Singles:
        return np.asarray(self.share * centred_gram(self.rows, self.centre))

    def coefficients(self, duals: Singles) -> Singles:
        return np.asarray(self.share * (self.rows.T @ duals - np.outer(self.centre, duals.sum(axis=0))))

    def times(self, duals: Singles) -> Singles:
        """Its `gram` times the duals."""
        coefficients = self.coefficients(duals)
        return np.asarray(self.rows @ coefficients - self.centre @ coefficients)


@dataclass(frozen=True)
class CrowdMember(Member):
    """Logistic regression with balanced classes, or ridge regression of a number. It also learns from `examples`."""

    kind: ClassVar[str] = "crowd member"
    needs_labels: ClassVar[bool] = False
    crowds: tuple[Crowd, ...]
    coefficients: tuple[Floats, ...]  # (features, outputs) for each
    slopes: Floats  # (features + 1, outputs) of the ordinary inputs, which are fitted along with them
    bias: Floats

    @classmethod
    def fit(cls, material: Material) -> Joining | None:
        training = material.training
        if not (len(training) or material.examples) or not material.survey.views:
            return None
        heard, taught = hear(material), with_examples(material)
        views, parts = parts_of(material.survey, heard, taught.codes)
        weights = np.where(np.arange(len(taught)) < len(training), 1.0, _EXAMPLE_WEIGHT * heard.trust)
        times, looseness = kernel_of(parts), _LOOSENESS if training.n_classes else 1 / heard.noise
        duals = _duals(times, taught, weights, looseness)

        def held_out() -> Floats:
            folds, scores = assign_folds(training, [1 / _FOLDS] * _FOLDS, material.key), np.full(duals.shape, np.nan)
            for fold in range(_FOLDS):
                out = np.pad(folds == fold, (0, len(taught) - len(training)))
                scores[out] = times(_duals(times, taught, weights * ~out, looseness))[out]
            return scores[: len(training)]

        return Joining(
            cls.of(views, parts, duals),
            _WEIGHT * max(heard.crowds_share, _LEAST_HEARD),
            held_out,
            material=for_others(material, heard),
        )

    @classmethod
    def of(cls, views: list[View], parts: list[_Part], duals: Singles) -> "CrowdMember":
        *found, slopes = (part.coefficients(duals).astype(np.float64) for part in parts)
        coefficients, bias = [], np.zeros(duals.shape[1])
        for view, own in zip(views, found, strict=True):
            coefficients.append(own if view.basis is None else view.basis @ own)
            bias -= view.centre @ own
        return cls(tuple(view.crowd for view in views), tuple(coefficients), slopes, bias)

    def directions(self, embedding: Embedding) -> Floats:
        return self.slopes

    def scores(self, codes: Block, products: Floats) -> Floats:
        parts = (crowd.times(codes, own) for crowd, own in zip(self.crowds, self.coefficients, strict=True))
        return np.asarray(sum(parts, products + self.bias))

    def check(self, embedding: Embedding, schema: Schema, n_classes: int) -> None:
        require(len(self.crowds) == len(self.coefficients) > 0, "the coefficients do not fit the crowds")
        check_array(self.bias, "biases", np.float64, max(n_classes, 1))
        check_array(self.slopes, "slopes", np.float64, len(embedding.columns) + 1, len(self.bias))
        for crowd, own in zip(self.crowds, self.coefficients, strict=True):
            check_array(own, "coefficients", np.float64, crowd.checked_width(schema), len(self.bias))
            require(np.abs(own) < 1e15, "the coefficients are out of range")


def parts_of(survey: Survey, heard: Heard, codes: Block) -> tuple[list[View], list[_Part]]:
    """The views that are heard, and a part for each. The ordinary inputs have the last part."""
    used = np.flatnonzero(heard.shares >= _LEAST_SHARE * heard.shares.max())
    views = [survey.views[at] for at in used]
    shares, plain = heard.crowds_share * heard.shares[used], _plain_rows(survey, codes)
    parts = [_Part(view.rows(codes), view.centre, share) for view, share in zip(views, shares.tolist(), strict=True)]
    return views, [*parts, _Part(plain, np.zeros(plain.shape[1], np.float32), 1 - heard.crowds_share)]


def with_examples(material: Material) -> Training:
    training, examples = material.training, material.examples
    if examples is None:
        return training
    codes, targets = joined([training.codes, examples.codes]), np.append(training.targets, examples.targets)
    both = replace(training, codes=codes, targets=targets)
    return Tagged.of(both, np.vstack([both.marks, marks_of(examples)])) if isinstance(both, Tagged) else both


def _plain_rows(survey: Survey, codes: Block) -> Singles:
    """Their features, without remoteness. If there are no ordinary inputs, the embedding only repeats the crowds."""
    features = survey.embedding.features(codes) * survey.has_plain
    features[-1] = 0
    return features.T


def for_others(material: Material, heard: Heard) -> Material:
    """Trees get the crowds if those tell something and labels are enough. Else the crowds are made constant."""
    training, say = material.training, max(heard.plain, _LEAST_SAY)
    if heard.crowds > 0.5 and len(training) >= _LABELS_FOR_TREES * max(training.n_classes, 2):
        crowd = training.crowd if heard.plain > 0.5 else None  # Without it, nodes draw all inputs alike.
        return replace(material, training=replace(training, crowd=crowd), say=max(say, _SAY_WITH_CROWDS))
    if material.survey.has_plain:
        tables = [np.ones(256, np.int64)] * len(training.n_codes)
        for place in material.survey.inputs.tolist():
            tables[place] = np.arange(256)
        training = replace(training, codes=recoded(training.codes, tables))
    return replace(material, training=training, say=say)


def kernel_of(parts: list[_Part]) -> Callable[[Singles], Singles]:
    """What multiplies by the sum of the views' Gram matrices, each times its share."""
    if parts[0].rows.shape[0] <= _MOST_PAIRED:
        return partial(np.dot, np.sum([part.gram() for part in parts], axis=0))
    return lambda duals: np.sum([part.times(duals) for part in parts], axis=0)


def _duals(times: Callable[[Singles], Singles], taught: Training, weights: Floats, looseness: float) -> Singles:
    """How much of each row is in the coefficients of each output."""
    if taught.n_classes:
        classes = taught.targets.astype(np.int64)
        counts = np.bincount(classes, weights).clip(1)
        weights = weights / counts[classes] * (counts[classes] @ weights / max(weights.sum(), 1e-9))
        return descend(
            times, marks_of(taught), looseness * weights[:, None], partial(scipy.special.softmax, axis=1), 0.5
        )
    truth = taught.targets[:, None] - taught.targets.mean()
    return descend(times, truth, looseness * weights[:, None], lambda scores: scores, 1.1)
