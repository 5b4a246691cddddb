"""How like one row the others are, as `auto` sees them. It needs no label."""

from collections.abc import Callable
from functools import partial

import numpy as np

from queryforest.engine.sparse import Block
from queryforest.engine.trees import Floats
from queryforest.models.auto.crowds import Crowd, Places, Words, find_crowds
from queryforest.models.auto.embedding import Embedding, Survey

Scorer = Callable[[Block], Floats]

_CROWD_COLUMNS = 8  # A text or a vector counts as so many columns, and all the others together as at most so many.


def resemblance(survey: Survey, row: Block, *, by_angle: bool) -> Scorer:
    """Gives 1 for a copy of the row, and about 0 for a row at random.

    Texts and vectors are compared by their angle, since a short one lies near all others. `by_angle` does the same
    for the ordinary columns, which suits a sparse matrix.
    """
    schema, crowds = survey.schema, find_crowds(survey.schema)
    kinds: list[type[Words] | type[Places]] = [Words if schema.inputs[own[0]].is_word else Places for own in crowds]
    scorers = [_in_crowd(kind.of(schema, own), row) for kind, own in zip(kinds, crowds, strict=True)]
    weights = [float(_CROWD_COLUMNS)] * len(scorers)
    if survey.has_plain:
        embedding = survey.plain.embedding
        scorers.append(partial(_in_embedding, embedding, embedding.features(row)[:-1, 0].astype(float), by_angle))
        # A text's length says little of what it is about.
        ordinary = sum(schema.inputs[place].role in ("", "place") for place in survey.plain.inputs)
        weights.append(min(max(ordinary, 0.1), _CROWD_COLUMNS))
    return lambda codes: np.average([scorer(codes) for scorer in scorers], axis=0, weights=weights)


def _in_crowd(crowd: Crowd, row: Block) -> Scorer:
    def cosines(codes: Block) -> Floats:
        features = crowd.features(codes)
        return _cosines(features @ own, np.sqrt((features * features).sum(axis=1)), own)

    own = crowd.features(row).sum(axis=0)
    return cosines


def _in_embedding(embedding: Embedding, own: Floats, by_angle: bool, codes: Block) -> Floats:
    directions = np.zeros((len(own) + 1, 2))
    directions[:-1, 0], directions[-1, 1] = own, 1
    products, remoteness = embedding.project(codes, directions)[1].T
    lengths = embedding.length_mean + remoteness * embedding.length_spread
    return _cosines(products, lengths, own) if by_angle else 1 + products - (lengths**2 + own @ own) / 2


def _cosines(products: Floats, lengths: Floats, own: Floats) -> Floats:
    return np.asarray(products / np.maximum(lengths * np.linalg.norm(own), 1e-12))
