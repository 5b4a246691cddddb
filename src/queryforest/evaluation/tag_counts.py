"""Tags as they are judged: which of them a model gives a row, and how many of those are right."""

from collections.abc import Callable
from functools import partial

import numpy as np

from queryforest.engine.trees import Floats
from queryforest.evaluation.intervals import DRAWS, Flags, Imagined, Sample
from queryforest.learner.snapshot import Snapshot

Rule = Callable[[Floats], Flags]  # A model's outputs in, and the tags that it gives out, as (rows, tags).

_IMAGINED = 1.0  # rows, which are wholly right in every other draw, and else wholly wrong


def rule_of(snapshot: Snapshot) -> Rule:
    """Without a model, no row gets a tag."""
    return snapshot.model().marks if snapshot.has_model else partial(np.zeros_like, dtype=np.bool_)


def f1(hits: Floats, present: Floats, said: Floats | int) -> Floats:
    return np.asarray(2 * hits / np.maximum(present + said, 1e-9))


def micro_f1(truth: Floats | Flags, said: Flags, weights: Floats) -> float:
    """`truth` is (rows, tags), of indicators or of probabilities."""
    return float(f1(*(np.asarray(np.sum(weights @ each)) for each in (truth * said, truth, said))))


def tag_keys(rule: Rule, chances: Floats) -> Floats:
    """For each tag, whether a row has it. Last, whether the model is right about all of the row's."""
    said = rule(chances)
    return np.vstack([(chances + 2 * said).T, np.where(said, chances, 1 - chances).prod(axis=1) + 2])


def micro_figures(sample: Sample, truth: Flags, said: Flags) -> Floats:
    """The plain estimate and then the draws of the F1, precision and recall of all tags together.

    A row's tags are drawn as one, since its errors come together.
    """
    own = np.array([truth & said, truth, said]).sum(axis=2)
    places = np.flatnonzero(sample.sizes)
    usual = max(own[1:].mean(), 1)
    values = np.hstack([own, usual * np.repeat([[1, 0], [1, 1], [1, 1]], len(places), axis=1)])
    masses = np.kron(np.resize(np.eye(2), (DRAWS, 2)), _IMAGINED * sample.sizes[places] / sample.sizes.sum())

    def figures(counts: Floats) -> Floats:
        hits, present, given = values @ counts.T
        return np.array([f1(hits, present, given), hits / np.maximum(given, 1e-9), hits / np.maximum(present, 1e-9)])

    return sample.draws(Imagined(np.tile(places, 2), masses, np.zeros(2 * len(places))), figures)
