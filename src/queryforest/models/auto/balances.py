"""How loudly each text or vector column may speak in the linear model, beside the other columns."""

from dataclasses import replace

import numpy as np

from queryforest.engine.sparse import Block
from queryforest.engine.trees import Floats
from queryforest.models.auto.embedding import Embedding, Survey

_PAIRED_ROWS = 400
_LIKENESS = 0.25  # The size that two rows' product is raised to, over the crowd's variance.
_MOST_GAIN = 25.0
_LOUD, _QUIET = 1.5, 0.08


def balances(survey: Survey) -> Floats:
    """(balances, features) factors: first with all groups alike, then with each group above the others.

    The first group is the ordinary inputs. Each other one is a crowd: the words of a text, or the places of a vector.
    """
    schema, embedding, sample = survey.schema, survey.embedding, survey.sample
    if schema.crowd is None:
        return np.ones((1, len(embedding.columns)))
    groups = np.zeros(len(schema.inputs), np.int64)
    for number, places in enumerate(schema.by_column.values(), 1):
        groups[places] = number * schema.crowd[places]
    groups, paired = groups[embedding.columns], sample[:, :: -(-sample.shape[1] // _PAIRED_ROWS)]
    gains, members = np.ones(len(groups)), {number: groups == number for number in np.unique(groups).tolist()}
    for own in (own for number, own in members.items() if number):
        gains[own] = _gain(replace(embedding, columns=embedding.columns[own], lookup=embedding.lookup[own]), paired)
    leads = [np.where(own, _LOUD if number else 1.0, _QUIET) for number, own in members.items() if len(members) > 1]
    return np.sqrt([gains, *(gains * lead for lead in leads)])


def favour_a_crowd(shares: Floats) -> bool:
    """Whether these shares of the balances put the crowds above the ordinary inputs."""
    return bool(shares[2:].sum() > shares[1:2].sum())


def _gain(crowd: Embedding, sample: Block) -> float:
    """Two texts share few words, so words must be louder than numbers to make rows as much alike."""
    rows = crowd.coordinates(sample, np.ones(len(crowd.columns)))[0][:, :-1]
    products = rows @ rows.T
    variance = np.trace(products) / len(rows)
    np.fill_diagonal(products, 0)
    return float(np.clip(_LIKENESS * variance / max(np.sqrt(np.mean(products**2)), 1e-12), 1, _MOST_GAIN))
