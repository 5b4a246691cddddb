"""A query strategy for modAL."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone, is_regressor

from queryforest import checks
from queryforest.checks import as_list
from queryforest.errors import LabelError, QueryForestError
from queryforest.integrations.picking import pick, stack
from queryforest.labels.classes import as_array
from queryforest.labels.tag_cells import SEVERAL
from queryforest.table.wrapping import as_table
from queryforest.wording import suggestion

__all__ = ["forest_sampling", "teach"]

_SETTINGS = ("strategy", "task", "kinds", "ignore", "random_state", "n_jobs")


def forest_sampling(
    learner: Any, X: Any, n_instances: int = 1, random_tie_break: bool = False, **settings: Any
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """A `query_strategy`: the positions in `X` of the rows to label next, and their scores.

    It learns from the learner's `X_training` and `y_training`, or those of a committee's first member. The estimator
    plays no part, except that a regressor makes the task regression.

    Args:
        learner: A modAL `ActiveLearner`, `Committee` or `CommitteeRegressor`.
        X: The unlabelled rows: an array, a list, a pandas frame or a sparse matrix. Texts may come as a flat list,
            array or Series, and images as an array of more dimensions.
        n_instances: How many rows. A smaller pool is returned whole.
        random_tie_break: As modAL's own strategies take it. Ties are broken at random either way.
        settings: `ActiveLearner`'s `strategy`, `task`, `kinds`, `ignore`, `random_state` and `n_jobs`. With
            `task="tags"`, `y_training` has a column of 0 and 1 for each tag.
    """
    n = checks.whole_number("n_instances", n_instances)
    if unknown := sorted(settings.keys() - _SETTINGS):
        raise QueryForestError(f'forest_sampling has no setting "{unknown[0]}". {suggestion(unknown[0], _SETTINGS)}')
    learner = getattr(learner, "learner_list", [learner])[0]
    if not (size := X.shape[0] if hasattr(X, "shape") else len(X)):
        return np.zeros(0, np.int64), np.zeros(0)
    if isinstance(learner.estimator, BaseEstimator) and is_regressor(learner.estimator):
        settings.setdefault("task", "regression")
    labels = [] if learner.X_training is None else learner.y_training
    if settings.get("task") == "tags" and getattr(labels, "ndim", 1) == 2:
        labels = _tags_of(labels)
    elif getattr(labels, "ndim", 1) == 2 and (width := np.shape(labels)[1]) > 1:
        raise LabelError(f"Give y_training as one column, not {width}.", SEVERAL)
    labels = as_list(labels, "y_training", sets=settings.get("task") == "tags")
    table = stack(_as_rows(X), _as_rows(learner.X_training)) if labels else _as_rows(X)
    if _is_flat(X) and any(isinstance(cell, str) for cell in X):
        settings.setdefault("kinds", {"x0": "text"})
    batch = pick(table, np.arange(size, len(as_table(table))), labels, np.arange(size), n, **settings)
    return batch.rows, batch.scores


def teach(learner: Any, X: Any, y: Any) -> None:
    """Add labelled rows to a modAL learner, or to each of a committee's, and fit a fresh copy of its estimator.

    It stands in for modAL's own `teach`, which passes scikit-learn an argument that was removed.
    """
    labels, size = _targets(y, "the labels"), len(as_table(_as_rows(X)))
    if len(labels) != size:
        raise LabelError(f"There are {size:,} rows and {len(labels):,} labels. Nothing was taught.")
    members, taught = getattr(learner, "learner_list", [learner]), []
    for member in members:
        first = member.X_training is None
        rows = X if first else _joined(member.X_training, X)
        every = labels if first else [*_targets(member.y_training, "y_training"), *labels]
        targets = np.array(every) if every and isinstance(every[0], list) else as_array(every)
        estimator = clone(member.estimator, safe=False)
        estimator.fit(rows, targets)
        taught.append((rows, targets, estimator))
    for member, state in zip(members, taught, strict=True):  # Only now, so that a fit that fails changes nothing.
        member.X_training, member.y_training, member.estimator = state
    if hasattr(learner, "_set_classes"):
        learner._set_classes()  # noqa: SLF001 (A modAL committee has no public way to learn of new classes.)


def _targets(y: Any, what: str) -> list[Any]:
    """A label for each row or, for tags, its line of the matrix."""
    return (
        list(np.asarray(y).tolist())
        if getattr(y, "ndim", 1) == 2 and y.shape[1] > 1 and not hasattr(y, "toarray")
        else as_list(y, what)
    )


def _tags_of(indicators: Any) -> list[set[int]]:
    """scikit-learn's estimators take tags as a column of 0 and 1 for each."""
    marks = indicators.toarray() if hasattr(indicators, "toarray") else np.asarray(indicators)
    if not np.isin(marks, (0, 1)).all():
        raise LabelError("y_training must have a column of 0 and 1 for each tag, or a list of tags for each row.")
    return [set(np.flatnonzero(row).tolist()) for row in marks]


def _is_flat(X: Any) -> bool:
    """Whether each row is one value, as the texts are that a pipeline takes."""
    if isinstance(X, list | tuple):
        return bool(X) and not any(isinstance(row, list | tuple | np.ndarray) for row in X)
    return len(getattr(X, "shape", ())) == 1 and not hasattr(X, "toarray")


def _as_rows(X: Any) -> Any:
    """modAL leaves the shape of a row to the estimator, and a table has two dimensions."""
    if _is_flat(X):
        return np.fromiter(X, object, len(X))[:, None]
    return X.reshape(len(X), -1) if isinstance(X, np.ndarray) and X.ndim > 2 else X


def _joined(first: Any, second: Any) -> Any:
    """The rows of both, in the shape that the estimator takes."""
    rows = stack(_as_rows(first), _as_rows(second))
    if _is_flat(first):
        return rows[:, 0]
    return rows.reshape(-1, *first.shape[1:]) if isinstance(first, np.ndarray) and first.ndim > 2 else rows
