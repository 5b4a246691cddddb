"""Active learning for raw tables."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from queryforest.errors import QueryForestError, QueryForestWarning

if TYPE_CHECKING:
    from queryforest import strategies
    from queryforest.batch import Batch
    from queryforest.estimators.boosting import GradientBoostingClassifier, GradientBoostingRegressor
    from queryforest.estimators.forest import RandomForestClassifier, RandomForestRegressor
    from queryforest.estimators.tree import DecisionTreeClassifier, DecisionTreeRegressor
    from queryforest.evaluation.advice import advise
    from queryforest.evaluation.curves import alc
    from queryforest.evaluation.doubts import doubtful_labels
    from queryforest.evaluation.estimates import estimate
    from queryforest.evaluation.reasons import explain
    from queryforest.evaluation.simulation import simulate
    from queryforest.learner import ActiveLearner
    from queryforest.models.storage import load_model
    from queryforest.project.project import Project
    from queryforest.table.files.reading import read_table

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
]

# Names load on first use, so that `queryforest --help` imports neither Numba nor scikit-learn.
_HOMES = {
    "ActiveLearner": "learner",
    "Batch": "batch",
    "Project": "project.project",
    "DecisionTreeClassifier": "estimators.tree",
    "DecisionTreeRegressor": "estimators.tree",
    "GradientBoostingClassifier": "estimators.boosting",
    "GradientBoostingRegressor": "estimators.boosting",
    "RandomForestClassifier": "estimators.forest",
    "RandomForestRegressor": "estimators.forest",
    "advise": "evaluation.advice",
    "alc": "evaluation.curves",
    "doubtful_labels": "evaluation.doubts",
    "estimate": "evaluation.estimates",
    "explain": "evaluation.reasons",
    "load_model": "models.storage",
    "read_table": "table.files.reading",
    "simulate": "evaluation.simulation",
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
