"""Rows as points of a Gaussian process, and the ones whose labels would most lower its variance."""

from dataclasses import replace

import numpy as np

from queryforest.engine.sparse import Block
from queryforest.engine.trees import Floats, Integers
from queryforest.models.auto.embedding import Embedding
from queryforest.models.auto.hearing import hear
from queryforest.models.auto.likeness import Singles, nearness
from queryforest.models.auto.member import Material
from queryforest.strategies.round import Rows

_TREES = 60
_LEAF_SHARE = 0.7  # of the kernel


def kernel(material: Material, codes: Block, leaves: Integers | None) -> Singles:
    """How alike each two rows are: by their ordinary inputs and by their texts and vectors, as far as each tells."""
    survey = material.survey.plain
    plain = _plain_kernel(survey.embedding, codes, leaves)
    if not survey.views:
        return plain
    heard = hear(replace(material, survey=survey))
    grams = [share * view.gram(codes) for view, share in zip(survey.views, heard.shares.tolist(), strict=True)]
    return plain + heard.crowds / (heard.crowds + heard.plain) * (nearness(np.sum(grams, axis=0)) - plain)


def _plain_kernel(embedding: Embedding, codes: Block, leaves: Integers | None) -> Singles:
    """Near each other in the embedding, and in the same `leaves`, as (trees, rows)."""
    smooth = embedding.likeness(codes)
    if leaves is None or not len(leaves):
        return smooth
    trees, shared = leaves[:: -(-len(leaves) // _TREES)], np.zeros(smooth.shape, np.uint8)
    for tree in trees:
        reached, own = np.unique_inverse(tree)
        shared += (np.arange(len(reached), dtype=np.uint16)[:, None] == own.astype(np.uint16)).view(np.uint8)[own]
    return (1 - _LEAF_SHARE) * smooth + np.float32(_LEAF_SHARE / len(trees)) * shared


def most_telling(prior: Singles, noise: Floats, weights: Floats, n: int, prices: Floats | float = 1.0) -> Rows:
    """n candidates, each the one whose label most lowers the weighted sum of all candidates' variances, for its price.

    The candidates come first in `prior` and `noise`, and have `weights`. The rows after them are labelled.
    """
    m = len(weights)
    covariance, weights = prior[:m, :m], (weights / weights.max()).astype(np.float32)
    if len(prior) > m:
        lower = np.linalg.cholesky(prior[m:, m:] + np.diag(noise[m:]))
        explained = np.linalg.inv(lower).astype(np.float32) @ prior[m:, :m]
        covariance = covariance - explained.T @ explained
    variance, reach = np.diag(covariance) + noise[:m], (covariance**2 @ weights).astype(np.float64)
    # Each pick takes the outer product of one of these off the covariance, which is never written out.
    steps, picks = np.zeros((n, m), np.float32), np.zeros(n, np.int64)
    for count in range(n):
        picks[count] = pick = np.argmax(reach / variance / prices)
        earlier = steps[:count]
        steps[count] = step = (covariance[pick] - earlier[:, pick] @ earlier) / float(np.sqrt(variance[pick]))
        weighted = step * weights
        reach += step * (step * (step @ weighted) - 2 * (covariance @ weighted - (earlier @ weighted) @ earlier))
        variance -= step**2
        reach[pick] = -np.inf
    return picks
