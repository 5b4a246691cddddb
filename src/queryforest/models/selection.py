"""The paper's predictor: a forest while labels are few, then the winner of a two-fold cross-validation."""

from collections import deque
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from queryforest.engine.grower import Training
from queryforest.engine.threads import thread_map
from queryforest.engine.trees import Floats
from queryforest.models.boosting import Boosting, BoostingSettings, boost, fit_boosting
from queryforest.models.folds import assign_folds
from queryforest.models.forest import Forest, fit_forest
from queryforest.models.losses import link, merit

FEW_LABELS = 50  # Ours. Halves of fewer cannot tell the candidates apart.
DEPTHS = (2, 3, 4, 5, 6)
SHRINKAGES = (0.03, 0.1, 0.3)


def boosting_for(training: Training) -> BoostingSettings:
    """The paper's boosting, with feature selection, and with leaves as small as few labels need."""
    return BoostingSettings(
        min_leaf=min(max(len(training) // 40, 1), 10), l2=1.0, level_cost=0.0, subsample=0.8, feature_selection=True
    )


def held_out_outputs(
    training: Training, held: NDArray[np.bool_], settings: BoostingSettings | None, key: int
) -> Floats:
    """The `held` rows' predictions from the others, by boosting or, without settings, by the forest."""
    rest = training.without(np.flatnonzero(held))
    if settings is None:
        return fit_forest(rest, key, 1).predict(training.codes[:, held])
    settings = replace(settings, surrogates=0) if training.codes.all() else settings  # No gap would use them.
    _, scores = deque(boost(rest, settings, key, 1), maxlen=1)[0]
    return link(scores[:, held], training.n_classes).T


def choose_settings(training: Training, key: int, n_jobs: int | None) -> BoostingSettings | None:
    """The best boosting, or None where the forest is as good or cross-validation cannot tell."""
    folds = assign_folds(training, [0.5, 0.5], key)
    halves = [np.flatnonzero(folds == fold) for fold in (0, 1)]
    if len(training) < FEW_LABELS or any(len(np.unique(training.targets[half])) < 2 for half in halves):
        return None
    base = boosting_for(training.take(halves[0]))
    grid = [None, *(replace(base, max_depth=depth, shrinkage=rate) for depth in DEPTHS for rate in SHRINKAGES)]

    def judge(settings: BoostingSettings | None) -> float:
        outputs = [held_out_outputs(training, folds == fold, settings, key) for fold in (0, 1)]
        return sum(merit(training.take(half), own) for half, own in zip(halves, outputs, strict=True))

    return grid[int(np.argmax(thread_map(judge, grid, n_jobs)))]


def fit_by_cv(training: Training, key: int, n_jobs: int | None) -> Forest | Boosting:
    settings = choose_settings(training, key, n_jobs)
    return fit_forest(training, key, n_jobs) if settings is None else fit_boosting(training, settings, key, n_jobs)
