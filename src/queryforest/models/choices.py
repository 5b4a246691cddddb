"""The predictors that a learner can be given by name."""

from collections.abc import Callable

from queryforest.engine.grower import Training
from queryforest.models.boosting import fit_boosting
from queryforest.models.forest import fit_forest
from queryforest.models.model import Predictor
from queryforest.models.selection import boosting_for, fit_by_cv


def _boosting(training: Training, key: int, n_jobs: int | None) -> Predictor:
    return fit_boosting(training, boosting_for(training), key, n_jobs)


BY_NAME: dict[str, Callable[[Training, int, int | None], Predictor]] = {
    "auto": fit_forest,
    "forest": fit_forest,
    "boosting": _boosting,
    "cv": fit_by_cv,
}
