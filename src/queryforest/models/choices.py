"""The predictors that a learner can be given."""

from typing import Any

from queryforest import checks
from queryforest.errors import Option, QueryForestError, Remedy
from queryforest.models.auto.member import Material
from queryforest.models.predicting import Predictor
from queryforest.models.tagged import Tagged

NAMES = ("auto", "forest", "boosting", "cv")


def check_model(model: Any, regression: bool, tags: bool) -> Any:
    """One of NAMES, or a user's estimator."""
    if tags and isinstance(model, str) and model != "auto":
        raise QueryForestError('Of our models, only "auto" predicts tags.', Remedy("Use {}.", Option("model", "auto")))
    if isinstance(model, str | None):
        return checks.one_of("model", model, NAMES)
    from queryforest.models.foreign import check_estimator

    check_estimator(model, regression)
    return model


def fit_by_name(name: str, material: Material) -> Predictor:
    # Imported here because a query needs none of them, and SciPy is slow to load.
    from queryforest.models.auto.blend import fit_blend
    from queryforest.models.auto.tag_blend import fit_tags
    from queryforest.models.boosting import fit_boosting
    from queryforest.models.forest import fit_forest
    from queryforest.models.selection import boosting_for, fit_by_cv

    training, key, n_jobs = material.training, material.key, material.n_jobs
    if isinstance(training, Tagged):
        return fit_tags(material)
    if name == "auto":
        return fit_blend(material)
    if name == "boosting":
        return fit_boosting(training, boosting_for(training), key, n_jobs)
    return (fit_by_cv if name == "cv" else fit_forest)(training, key, n_jobs)
