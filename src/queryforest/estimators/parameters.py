"""Checking the parameters that trees and forests share."""

import math
from collections.abc import Callable
from numbers import Integral
from typing import Any

from queryforest import checks
from queryforest.engine.grower import Training
from queryforest.errors import QueryForestError
from queryforest.models.splitting import NOMINAL_SPLITS, criteria


def splitting_of(estimator: Any, training: Training) -> dict[str, Any]:
    """The fields of a `Splitting`."""
    criterion, depth, n_rows = estimator.criterion, estimator.max_depth, len(training)
    return {
        "criterion": None if criterion is None else checks.one_of("criterion", criterion, criteria(training)),
        "nominal_split": checks.one_of("nominal_split", estimator.nominal_split, NOMINAL_SPLITS),
        "max_depth": None if depth is None else checks.whole_number("max_depth", depth),
        "min_split": count("min_samples_split", estimator.min_samples_split, n_rows, math.ceil, least=2),
        "min_leaf": count("min_samples_leaf", estimator.min_samples_leaf, n_rows, math.ceil),
        "min_leaf_share": _leaf_share(estimator.min_weight_fraction_leaf),
        "min_decrease": checks.not_negative("min_impurity_decrease", estimator.min_impurity_decrease),
    }


def count(name: str, value: Any, total: int, rounded: Callable[[float], int], least: int = 1) -> int:
    """A whole number stands for itself, and any other for a share of `total`."""
    if isinstance(value, Integral):
        return checks.whole_number(name, value, least)
    return max(rounded(checks.share(f"{name}, unless a whole number,", value) * total), least)


def _leaf_share(value: Any) -> float:
    """A hair lower than it is given, since a leaf may equal it, but must exceed `Rules.min_weight`."""
    if checks.not_negative("min_weight_fraction_leaf", value) > 0.5:
        raise QueryForestError(f"min_weight_fraction_leaf must be from 0 to 0.5, not {value!r}.")
    return float(value) * (1 - 1e-9)
