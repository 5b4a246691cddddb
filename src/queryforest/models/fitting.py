"""A raw table and its labels, checked and coded for any model's grower."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from queryforest import checks
from queryforest.checks import as_list
from queryforest.engine.grower import Training
from queryforest.engine.trees import Floats
from queryforest.errors import LabelError, QueryForestError
from queryforest.labels.classes import LARGEST_NUMBER, Classes, checked_number, label_key
from queryforest.models.fitted import Fitted
from queryforest.models.predicting import Predictor
from queryforest.reading.opening import read_rows
from queryforest.reading.read_options import ReadOptions
from queryforest.table.coding.coder import code_block
from queryforest.table.coding.inference import learn_schema
from queryforest.table.frames import Table
from queryforest.table.language.text_model import TextModel
from queryforest.table.schema import Schema


@dataclass(frozen=True)
class Labelled:
    """`table` and `training` hold the rows that have weight, and `kept` says which of the given rows those are."""

    table: Table
    schema: Schema
    training: Training
    classes: tuple[Any, ...]  # Sorted, and numbered as in `training`. Empty for regression.
    kept: NDArray[np.bool_]
    target: str | None = None
    n_jobs: int | None = None

    def model(self, predictor: Predictor, schema: Schema | None = None) -> Fitted:
        """The model around a predictor of these rows. A `schema` replaces the one that they were coded with."""
        taught = tuple(range(len(self.classes)))
        return Fitted(schema or self.schema, predictor, self.classes, taught, self.target, n_jobs=self.n_jobs)


def prepare(
    table: Any,
    labels: Any,
    *,
    regression: bool,
    weights: Any = None,
    class_weight: Any = None,
    max_bins: int | None = 255,
    ignore: Collection[str] = (),
    kinds: Mapping[str, str] | None = None,
    text_model: TextModel | None = None,
    keep_counters: bool = False,
    target: str | None = None,
    n_jobs: int | None = None,
) -> Labelled:
    """Rows of weight 0 are dropped first, so that they do not even move a cut. Their classes stay."""
    table = read_rows(table, ReadOptions(kinds=kinds or {}))
    classes, targets = ((), _numbers(labels)) if regression else _classes(labels)
    if len(targets) != len(table):
        raise LabelError(f"There are {len(table):,} rows and {len(targets):,} labels. Give one label for each row.")
    if weights is not None or class_weight is not None:
        weights = np.ones(len(table)) if weights is None else _row_weights(weights, len(table))
        if class_weight is not None:
            totals = np.bincount(targets, weights).astype(np.float64)
            weights = weights * _class_weights(class_weight, classes, totals)[targets]
    kept = np.ones(len(table), np.bool_) if weights is None else weights > 0
    if not kept.any():
        raise QueryForestError("Every row's weight is zero. Give some rows a weight above zero.")
    if not kept.all():
        table, targets, weights = table.subset(np.flatnonzero(kept)), targets[kept], weights[kept]
    schema = learn_schema(
        table,
        ignore=ignore,
        kinds=kinds,
        text_model=text_model,
        max_bins=max_bins,
        keep_counters=keep_counters,
        allow_constant=True,
        n_jobs=n_jobs,
    )
    codes = code_block(schema, table, n_jobs)
    numbers = targets.astype(np.float64)
    training = Training(codes, schema.nominal, schema.n_codes, numbers, len(classes), weights, schema.crowd)
    return Labelled(table, schema, training, classes, kept, target, n_jobs)


def _plain(labels: Any) -> NDArray[Any] | None:
    """The labels as an array, if they are one of finite numbers, which need no look at each."""
    dtype = getattr(labels, "dtype", None)
    if not isinstance(dtype, np.dtype) or dtype.kind not in "biuf" or labels.ndim != 1 or np.ma.is_masked(labels):
        return None
    array = np.asarray(labels)
    return array if (np.abs(array.astype(np.float64)) <= LARGEST_NUMBER).all() else None


def _filled(labels: Any) -> list[Any]:
    values = as_list(labels, "the labels")
    if gaps := {value for value in set(values) if label_key(value) is None}:
        row = next(row for row, value in enumerate(values) if value in gaps)
        raise LabelError(f"The label of row {row} is missing (None, NaN or empty). Leave out the rows that have none.")
    return values


def _numbers(labels: Any) -> NDArray[Any]:
    array = _plain(labels)
    return np.array([checked_number(label) for label in _filled(labels)]) if array is None else array


def _classes(labels: Any) -> tuple[tuple[Any, ...], NDArray[Any]]:
    if (array := _plain(labels)) is not None:
        names, numbers = np.unique(array, return_inverse=True)
        return Classes.of(names.tolist()).names, numbers
    values = _filled(labels)
    classes = Classes.of(values)
    return classes.names, classes.numbers(values)


def _row_weights(given: Any, n_rows: int) -> Floats:
    try:
        weights = np.asarray(given).astype(np.float64)
    except (TypeError, ValueError):
        raise QueryForestError("sample_weight must be numbers, one for each row.") from None
    if weights.shape not in ((), (n_rows,)):
        raise QueryForestError(f"sample_weight has the shape {weights.shape}, and there are {n_rows:,} rows.")
    if not ((weights >= 0) & (weights <= LARGEST_NUMBER)).all():
        raise QueryForestError(f"Each sample_weight must be a number from 0 to {LARGEST_NUMBER:g}.")
    return weights * np.ones(n_rows)


def _class_weights(given: Any, classes: tuple[Any, ...], totals: Floats) -> Floats:
    if isinstance(given, str) and given == "balanced":
        return np.asarray(totals.sum() / max(np.count_nonzero(totals), 1) / np.where(totals > 0, totals, np.inf))
    if not isinstance(given, Mapping):
        raise QueryForestError(f'class_weight must be None, "balanced" or a dict of class to weight, not {given!r}.')
    # A fold of a cross-validation may lack a class, so a spare key is a mistake only if a class is left without one.
    spare = [name for name in given if name not in classes]
    if spare and any(name not in given for name in classes):
        raise QueryForestError(f"class_weight names {spare[0]!r}, which is not one of the classes {classes[:20]}.")
    return np.array([checks.not_negative(f"The class_weight of {name!r}", given.get(name, 1)) for name in classes])
