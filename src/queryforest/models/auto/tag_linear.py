"""The linear members of `auto` for tags: a logistic regression for each tag, all fitted in one descent.

A tag mostly hangs on a few words or columns. So a feature is held back less for the tags that it goes with.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import scipy

from queryforest.engine.grower import Training
from queryforest.engine.randomness import generator
from queryforest.engine.sparse import SparseCodes
from queryforest.engine.trees import Floats
from queryforest.models.auto.crowd_member import CrowdMember, for_others, kernel_of, parts_of, with_examples
from queryforest.models.auto.descent import descend
from queryforest.models.auto.embedding import MOST_CELLS
from queryforest.models.auto.hearing import hear
from queryforest.models.auto.likeness import Singles
from queryforest.models.auto.member import Joining, Material
from queryforest.models.auto.ridge import RidgeMember
from queryforest.models.folds import assign_folds
from queryforest.models.tagged import marks_of, usual_shares

Times = Callable[[Any], Any]  # multiplies duals by a kernel

_FOLDS, _ENOUGH_HELD_OUT = 5, 500
_LOOSENESS, _PLAIN_LOOSENESS = 12.0, 2.0  # scikit-learn's C
_RELEVANCE = 30.0  # how much looser a feature is that has a correlation of 1 with a tag
_EXAMPLE_WEIGHT = 4.0  # in labels, if it is trusted
_WEIGHT, _PLAIN_WEIGHT = 1.3, 0.5


def fit_crowds(material: Material) -> Joining | None:
    """On the views of texts and vectors. It also learns from `examples`."""
    training = material.training
    if not (len(training) or material.examples) or not material.survey.views:
        return None
    heard, taught = hear(material), with_examples(material)
    views, parts = parts_of(material.survey, heard, taught.codes)
    marks, shared = marks_of(taught), kernel_of([part for part in parts if not scipy.sparse.issparse(part.rows)])

    def parts_for(weights: Floats) -> list[Any]:
        return [
            part._replace(share=part.share * _of_words(part.rows, marks, weights))
            if scipy.sparse.issparse(part.rows)
            else part
            for part in parts
        ]

    def kernel_for(weights: Floats) -> Times:
        words = [part for part in parts_for(weights) if scipy.sparse.issparse(part.rows)]
        return lambda duals: sum((part.times(duals) for part in words), shared(duals))

    weights = np.where(np.arange(len(taught)) < len(training), 1.0, _EXAMPLE_WEIGHT * heard.trust)
    duals, held_out = _fit(training, marks, weights, _LOOSENESS, kernel_for, material.key)
    member, weight = CrowdMember.of(views, parts_for(weights), duals), _WEIGHT * max(heard.crowds_share, 0.02)
    return Joining(member, weight, held_out, material=for_others(material, heard))


def fit_plain(material: Material) -> Joining | None:
    """On the embedding of the ordinary inputs."""
    training, embedding = material.training, material.survey.embedding
    if not len(training) or not material.survey.has_plain:
        return None
    most = max(MOST_CELLS // 16 // (len(embedding.columns) + 1), 2000)
    used = np.sort(generator(material.key).permutation(len(training))[:most])
    fitted = training.take(used)
    marks, variances = marks_of(fitted), np.maximum(material.survey.variances, 1e-9)[:, None]
    times: Times
    combined: Times
    if isinstance(fitted.codes, SparseCodes):
        rows = embedding.sparse_features(fitted.codes)
        times, combined = rows.times, rows.combined
    else:
        features = embedding.features(fitted.codes)[:-1]
        times, combined = features.T.dot, features.dot

    def relevance(weights: Floats) -> Singles:
        errors, spreads = _standardised(marks, weights)
        correlations = combined(errors) / np.sqrt(variances * (weights.sum() + 1)) / spreads
        return np.asarray(1 + _RELEVANCE * correlations.clip(-1, 1) ** 2, np.float32)

    def kernel_for(weights: Floats) -> Times:
        own = relevance(weights)
        return lambda duals: times(own * combined(duals))

    weights = np.ones(len(fitted))
    duals, judged = _fit(fitted, marks, weights, _PLAIN_LOOSENESS, kernel_for, material.key)
    coefficients = np.pad(relevance(weights) * combined(duals), ((0, 1), (0, 0))).astype(np.float64)

    def held_out() -> Floats:
        scores = embedding.project(training.codes, coefficients)[1]
        scores[used] = judged()
        return scores

    return Joining(RidgeMember(coefficients), _PLAIN_WEIGHT * material.say, held_out)


def _fit(
    training: Training,
    marks: Any,
    weights: Floats,
    looseness: float,
    kernel_for: Callable[[Floats], Times],
    key: int,
) -> tuple[Singles, Callable[[], Floats]]:
    """The duals, and the training rows' held-out scores. In `marks` and `weights`, examples follow those rows."""

    def solved(weights: Floats) -> tuple[Singles, Times]:
        start = scipy.special.logit(usual_shares(marks_of(training)[weights[: len(training)] > 0])).astype(np.float32)
        times, pulls = kernel_for(weights), np.broadcast_to(looseness * weights[:, None], marks.shape)
        return descend(times, marks, pulls, lambda scores: scipy.special.expit(scores + start), 0.27), times

    def held_out() -> Floats:
        folds = assign_folds(replace(training, n_classes=0), [1 / _FOLDS] * _FOLDS, key)  # Most sets have one row.
        scores = np.full(marks.shape, np.nan)
        for fold in range(_FOLDS):
            if fold in folds and np.count_nonzero(folds < fold) < _ENOUGH_HELD_OUT:
                out = np.pad(folds == fold, (0, len(marks) - len(training)))
                duals, times = solved(weights * ~out)
                scores[out] = times(duals)[out]
        return scores[: len(training)]

    return solved(weights)[0], held_out


def _standardised(marks: Any, weights: Floats) -> tuple[Floats, Floats]:
    """The weighted marks less their usual shares, and the length that each tag's are expected to have."""
    shares = usual_shares(marks[weights > 0])
    return weights[:, None] * (marks - shares), np.sqrt(shares * (1 - shares) * (weights.sum() + 1))


def _of_words(rows: Any, marks: Any, weights: Floats) -> Singles:
    """(words, tags) relevances. That a text lacks a word says little, so only a word that goes with a tag counts."""
    has, (errors, spreads) = (rows > 0).T, _standardised(marks, weights)
    counts = (has @ weights)[:, None]
    correlations = has @ errors / np.sqrt((counts + 1) * (1 - counts / (weights.sum() + 1))) / spreads
    return np.asarray(1 + _RELEVANCE * correlations.clip(0, 1) ** 2, np.float32)
