"""Shapley values of any function of a row, from walks that turn a reference row into it, one input at a time."""

import math
from collections.abc import Callable
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from queryforest.engine.threads import spans
from queryforest.engine.trees import Floats, Integers

# From (inputs, mixtures) flags of what the row gives, and the reference that gives the rest, to each one's output.
Mixer = Callable[[NDArray[np.bool_], Integers], Floats]

_MOST_EXACT = 4  # players, up to which every order is walked
_MOST_CELLS = 2**24  # of the mixtures that are held at once


def shapley(mix: Mixer, players: Integers, n_references: int, random: np.random.Generator) -> tuple[float, Floats]:
    """The references' mean output, and each player's contribution. `players` numbers each input's player from 0.

    A walk's steps add up to the row's output less the reference's, so the sum is exact however few orders are drawn.
    Each order is also walked backwards, which makes the shares exact too where inputs interact only in pairs.
    """
    n = int(players.max()) + 1
    if n <= _MOST_EXACT:
        turns = np.tile(list(permutations(range(n))), (n_references, 1))
        references = np.repeat(np.arange(n_references), math.factorial(n))
    else:
        drawn = random.permuted(np.tile(np.arange(n), (n_references, 1)), axis=1)
        turns, references = np.vstack([drawn, n - 1 - drawn]), np.tile(np.arange(n_references), 2)
    outputs = []
    for start, stop in spans(len(turns), max(_MOST_CELLS // (len(players) * (n + 1)), 1)):
        moved = (turns[start:stop].T[:, :, None] < np.arange(n + 1)).reshape(n, -1)
        outputs.append(mix(moved[players], np.repeat(references[start:stop], n + 1)).reshape(-1, n + 1))
    walks = np.vstack(outputs)
    return float(walks[:, 0].mean()), np.take_along_axis(np.diff(walks, axis=1), turns, axis=1).mean(axis=0)
