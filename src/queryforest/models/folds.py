"""Dividing labelled rows, for cross-validation and for held-out sets."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from queryforest.engine.grower import Training
from queryforest.engine.randomness import generator, make_key

ALWAYS_TRAINED = -1


def assign_folds(training: Training, shares: Sequence[float], key: int) -> NDArray[np.int64]:
    """Each row's fold. Every class is divided in the given shares, and fold 0 gets at least one of its rows.

    A class's only row is ALWAYS_TRAINED, since holding it out would remove the class, and so is a row of no weight.
    """
    folds, random = np.full(len(training), ALWAYS_TRAINED), generator(make_key(key, "folds"))
    strata = np.where(training.row_weights > 0, training.targets if training.n_classes else 0, -1)
    for stratum in np.unique(strata[strata >= 0]):
        rows = random.permutation(np.flatnonzero(strata == stratum))
        if len(rows) > 1:
            folds[rows] = np.searchsorted(np.cumsum(shares)[:-1], (np.arange(len(rows)) + 0.5) / len(rows))
            folds[rows[0]] = 0
    return folds
