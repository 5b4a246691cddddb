"""Active learning for raw tables."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from queryforest.errors import QueryForestError, QueryForestWarning

if TYPE_CHECKING:
    from queryforest import strategies
    from queryforest.estimators.decision_tree import DecisionTreeClassifier, DecisionTreeRegressor
    from queryforest.estimators.gradient_boosting import GradientBoostingClassifier, GradientBoostingRegressor
    from queryforest.estimators.random_forest import RandomForestClassifier, RandomForestRegressor
    from queryforest.evaluation.advice import advise
    from queryforest.evaluation.curves import alc
    from queryforest.evaluation.doubts import doubtful_labels
    from queryforest.evaluation.estimates import estimate
    from queryforest.evaluation.reasons import explain
    from queryforest.evaluation.simulation import simulate
    from queryforest.evaluation.thresholds import threshold
    from queryforest.learner.active import ActiveLearner
    from queryforest.learner.batch import Batch
    from queryforest.models.model import load_model
    from queryforest.project.project import Project
    from queryforest.reading.formats import read_table

__all__ = [
    "ActiveLearner",
    "Batch",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "GradientBoostingClassifier",
    "GradientBoostingRegressor",
    "Project",
    "QueryForestError",
    "QueryForestWarning",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "advise",
    "alc",
    "doubtful_labels",
    "estimate",
    "explain",
    "load_model",
    "read_table",
    "simulate",
    "strategies",
    "threshold",
]

# Names load on first use, so that `queryforest --help` imports neither Numba nor scikit-learn.
_HOMES = {
    "ActiveLearner": "learner.active",
    "Batch": "learner.batch",
    "Project": "project.project",
    "DecisionTreeClassifier": "estimators.decision_tree",
    "DecisionTreeRegressor": "estimators.decision_tree",
    "GradientBoostingClassifier": "estimators.gradient_boosting",
    "GradientBoostingRegressor": "estimators.gradient_boosting",
    "RandomForestClassifier": "estimators.random_forest",
    "RandomForestRegressor": "estimators.random_forest",
    "advise": "evaluation.advice",
    "alc": "evaluation.curves",
    "doubtful_labels": "evaluation.doubts",
    "estimate": "evaluation.estimates",
    "explain": "evaluation.reasons",
    "load_model": "models.model",
    "read_table": "reading.formats",
    "simulate": "evaluation.simulation",
    "threshold": "evaluation.thresholds",
}


def __getattr__(name: str) -> Any:
    if name == "strategies":
        return import_module("queryforest.strategies")
    if name == "__version__":
        return import_module("importlib.metadata").version("queryforest")
    if name in _HOMES:
        return getattr(import_module(f"queryforest.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'queryforest' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
