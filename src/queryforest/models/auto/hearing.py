"""Which of a table's parts the labels bear out: its ordinary columns, each view of a text or vector, and examples.

A guess names the parts that tell something. It is judged by how likely a Gaussian process on those parts makes the
labels, and the guesses are averaged.
"""

from typing import NamedTuple

import numpy as np

from queryforest.engine.randomness import generator
from queryforest.engine.sparse import joined
from queryforest.engine.trees import Floats
from queryforest.models.auto.embedding import Survey
from queryforest.models.auto.member import Material
from queryforest.models.tagged import Tagged, marks_of
from queryforest.table import comparison

_MOST_JUDGED = 256  # labels, and as many examples
_NOISES = (0.03, 0.3, 1.5)
# The odds, before any label, that only the ordinary inputs tell, that only the crowds do, and that both do.
_ODDS, _ODDS_OF_MEASURES = (8.0, 1.0, 1.0), (0.2, 1.0, 0.5)  # the latter if they only measure a text
_TRUST = 0.8  # before any label
_TRUST_POWER = 3  # on the evidence for the examples. A wrong one harms a classifier more than the process expects.
_NEIGHBOURS_LEAD, _HALF_AT = 8.0, 32  # over a column's other views, and the labels at which half of that is left


class Heard(NamedTuple):
    plain: float  # the chance that the ordinary inputs tell something
    crowds: float  # and that any text or vector does
    shares: Floats  # of the views, in what those tell
    crowds_share: float  # of all that is told
    trust: float  # the chance that the examples are like their classes' rows
    noise: float  # the variance of a label that is not explained, over that which is


def hear(material: Material) -> Heard:
    """For a survey that is `plain` and has views."""
    survey = material.survey
    guesses, prior = _guesses(survey)
    columns = np.array([survey.schema.inputs[view.crowd.inputs[0]].column for view in survey.views])
    lead = _NEIGHBOURS_LEAD * _HALF_AT / (_HALF_AT + len(material.training))
    if isinstance(material.training, Tagged):  # A row's tags add up, so they make no clusters.
        lead = 0.0
    together, usual = columns[:, None] == columns, 1 + lead * np.array([v.basis is not None for v in survey.views])
    usual /= together @ usual
    shares = guesses * np.append(1, usual)
    shares /= shares.sum(axis=1, keepdims=True)
    evidence, trusts = _evidence(material, shares), np.array([1 - _TRUST, _TRUST])
    chances = np.exp(evidence - evidence.max()) * prior[:, None, None] * trusts + 1e-300
    chances /= chances.sum()
    trusts = (chances.sum(axis=(0, 1)) / trusts) ** _TRUST_POWER * trusts
    of_guess = chances.sum(axis=(1, 2))
    told = of_guess @ shares[:, 1:]
    # With many classes, the evidence gives all to one of a column's views, which predicts worse than their mix.
    judged = max(marks_of(material.training).shape[1] - 1, 1) ** -0.5
    told = judged * told + (1 - judged) * (together @ told) * usual
    return Heard(
        plain=float(of_guess @ guesses[:, 0]),
        crowds=float(of_guess @ guesses[:, 1:].any(axis=1)),
        shares=told / told.sum(),
        crowds_share=float(told.sum()),
        trust=float(trusts[1] / trusts.sum()),
        noise=float(np.exp(chances.sum(axis=(0, 2)) @ np.log(_NOISES))),
    )


def _guesses(survey: Survey) -> tuple[Floats, Floats]:
    """(guesses, 1 + views) marks, the ordinary inputs' first, and odds. A guess has one part, all but one, or all."""
    parts = len(survey.views) + survey.has_plain
    guesses = np.unique(np.vstack([np.eye(parts), 1 - np.eye(parts), np.ones(parts)]), axis=0)
    guesses = np.pad(guesses[guesses.any(axis=1)], ((0, 0), (1 - survey.has_plain, 0)))
    kinds = (guesses[:, 0] + 2 * guesses[:, 1:].any(axis=1)).astype(np.int64) - 1
    measures = all(survey.schema.inputs[place].role in ("measure", comparison.ROLE) for place in survey.inputs)
    return guesses, np.array(_ODDS_OF_MEASURES if measures else _ODDS)[kinds] / np.bincount(kinds)[kinds]


def _evidence(material: Material, shares: Floats) -> Floats:
    """The labels' log likelihood for each guess and each noise, without the examples and given them."""
    training, survey, evidence = material.training, material.survey, np.zeros((len(shares), len(_NOISES), 2))
    if len(np.unique(training.targets)) < 2:
        return evidence
    given = [training] if material.examples is None else [material.examples, training]
    given = [each.take(generator(material.key).permutation(len(each))[:_MOST_JUDGED]) for each in given]
    codes = joined([each.codes for each in given])
    truth = np.vstack([marks_of(each) if training.n_classes else each.targets[:, None] for each in given])
    first = len(truth) - len(given[-1])
    truth = truth[:, truth.any(axis=0)].astype(np.float64) if training.n_classes else truth
    truth = truth - truth[first:].mean(axis=0)
    truth /= np.abs(truth).max() or 1.0
    plain = np.eye(len(truth))  # To the ordinary inputs, an example is like no other row.
    if survey.has_plain:
        plain[first:, first:] = survey.embedding.likeness(given[-1].codes)
    kernels = np.array([plain, *(view.gram(codes) for view in survey.views)])
    for guess, own in enumerate(shares):
        told = np.tensordot(own, kernels, 1)
        for level, noise in enumerate(_NOISES):
            covariance = told + noise * np.eye(len(truth))
            evidence[guess, level] = _log_likelihood(covariance[first:, first:], truth[first:], 0)
            if first:
                evidence[guess, level, 1] = _log_likelihood(covariance, truth, first)
    return np.asarray(evidence * max(truth.shape[1] - 1, 1) ** 0.5)  # Classes' indicators are far from independent.


def _log_likelihood(covariance: Floats, truth: Floats, first: int) -> float:
    """Of the rows from the `first` on, given those before. It is for one output, at the best scale."""
    from scipy.linalg import solve_triangular  # SciPy is slow to load.

    lower = np.linalg.cholesky(covariance)
    surprises = solve_triangular(lower, truth, lower=True, check_finite=False)[first:]
    return float(-len(surprises) / 2 * np.log(np.sum(surprises**2) + 1e-300) - np.log(np.diag(lower)[first:]).sum())
