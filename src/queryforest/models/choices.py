"""The predictors that a learner can be given."""

from dataclasses import replace
from typing import Any

from queryforest import checks
from queryforest.engine.grower import Training
from queryforest.models.auto.embedding import Survey
from queryforest.models.predicting import Predictor

NAMES = ("auto", "forest", "boosting", "cv")


def check_model(model: Any, regression: bool) -> Any:
    """One of NAMES, or a user's estimator."""
    if isinstance(model, str | None):
        return checks.one_of("model", model, NAMES)
    from queryforest.models.foreign import check_estimator

    check_estimator(model, regression)
    return model


def fit_by_name(
    name: str, training: Training, taught: tuple[int, ...], n_classes: int, survey: Survey, key: int, n_jobs: int | None
) -> tuple[Predictor, tuple[int, ...]]:
    """The predictor, and which of the job's `n_classes` its outputs are. `training` numbers only the `taught` ones."""
    # Imported here because a query needs none of them, and SciPy is slow to load.
    from queryforest.models.auto.blend import fit_blend
    from queryforest.models.auto.member import Material
    from queryforest.models.boosting import fit_boosting
    from queryforest.models.forest import fit_forest
    from queryforest.models.selection import boosting_for, fit_by_cv

    if name == "auto":
        if len(taught) == 1:  # It ranks rows from one class alone, so it speaks for the others too.
            training, taught = (
                replace(training, targets=training.targets + taught[0], n_classes=n_classes),
                (*range(n_classes),),
            )
        return fit_blend(Material(training, survey, key, n_jobs)), taught
    if name == "boosting":
        return fit_boosting(training, boosting_for(training), key, n_jobs), taught
    return (fit_by_cv if name == "cv" else fit_forest)(training, key, n_jobs), taught
