"""A user's own scikit-learn estimator as a learner's model. It gets the original columns, not codes."""

from typing import Any, NoReturn

import numpy as np

from queryforest.engine.trees import Codes, Floats, Integers
from queryforest.errors import Action, ModelError, QueryForestError, Remedy
from queryforest.labels.classes import as_array
from queryforest.models.losses import link
from queryforest.models.predicting import Predicting
from queryforest.table.coding.coder import code_block, match_columns
from queryforest.table.frames import Table
from queryforest.table.schema import Schema

_ADVICE = "It gets the table's own columns, so put any encoding or imputing that it needs in a Pipeline."


def check_estimator(estimator: Any, regression: bool) -> None:
    from sklearn.base import is_classifier, is_regressor

    name = type(estimator).__name__
    if isinstance(estimator, type):
        raise QueryForestError(f"The model is the class {estimator.__name__}. Give an object, {estimator.__name__}().")
    if not all(hasattr(estimator, method) for method in ("fit", "predict", "get_params")):
        raise QueryForestError(f"The model must be a name or a scikit-learn estimator, and {name} is neither.")
    if hasattr(estimator, "__sklearn_tags__") and (is_classifier if regression else is_regressor)(estimator):
        raise QueryForestError(
            f"{name} does not fit the task, which is {'regression' if regression else 'classification'}."
        )
    if not (regression or hasattr(estimator, "predict_proba") or hasattr(estimator, "decision_function")):
        raise QueryForestError(f"{name} has neither predict_proba nor decision_function, so it cannot score rows.")


class Foreign(Predicting):
    """Its predictor is the estimator, or None while only one class has labels, which most estimators refuse."""

    def save(self, path: Any) -> NoReturn:
        raise ModelError(
            "A model file holds only queryforest's own models.", Remedy("Fit your estimator on {}.", Action("labelled"))
        )

    @property
    def columns(self) -> list[str]:
        return _wanted(self.schema)

    def inputs(self, table: Table) -> Any:
        return _inputs(self.schema, table)

    def of_pool(self, table: Table, codes: Codes, rows: Integers) -> Floats:
        return self.outputs(table.subset(rows))

    def _of_memory(self, table: Table) -> Floats:
        outputs = self.of_inputs(self.inputs(table))
        return outputs if self.coverage is None else self._with_ends(outputs, code_block(self.schema, table, 1))

    def of_inputs(self, inputs: Any) -> Floats:
        name, n_rows = type(self.predictor).__name__, inputs.shape[0]
        try:
            own = np.ones((n_rows, 1)) if self.predictor is None else self._predict(inputs)
        except (ValueError, TypeError) as error:
            raise QueryForestError(f"{name} was fitted, but could not predict: {error}\n{_ADVICE}") from error
        if own.shape != (n_rows, max(len(self.taught), 1)) or not np.isfinite(own).all():
            raise QueryForestError(
                f"{name} must give one finite number for each row{' and class' if self.classes else ''}. "
                "Check its settings, or use another model."
            )
        return self._widened(own)

    def _predict(self, inputs: Any) -> Floats:
        if not self.classes:
            return np.asarray(self.predictor.predict(inputs), np.float64).reshape(-1, 1)
        if hasattr(self.predictor, "predict_proba"):
            return np.asarray(self.predictor.predict_proba(inputs), np.float64)
        scores = np.asarray(self.predictor.decision_function(inputs), np.float64)
        return link(scores.reshape(len(scores), -1).T, len(self.taught)).T


def _takes_as_they_are(classes: set[Any]) -> bool:
    """scikit-learn refuses classes of mixed types, and fractions. Others keep their names, for `class_weight`."""
    return len({type(name) for name in classes}) == 1 and all(
        isinstance(name, str) or (isinstance(name, int | float) and abs(name) < 2**53 and name % 1 == 0)
        for name in classes
    )


def _wanted(schema: Schema) -> list[str]:
    return [column.name for column in schema.columns if not column.ignored and column.kind != "identifier"]


def _inputs(schema: Schema, table: Table) -> Any:
    return table.select(match_columns(schema, table, _wanted(schema)))


def fit_foreign(
    estimator: Any,
    schema: Schema,
    table: Table,
    labels: list[Any],
    classes: tuple[Any, ...],
    key: int,
    target: str | None,
    id_column: str | None,
) -> Foreign:
    """Fit a clone. Where it has no seed of its own, it follows the learner's."""
    from sklearn.base import clone

    if classes and len(set(labels)) == 1:
        return Foreign(schema, None, classes, (classes.index(labels[0]),), target, id_column)
    fitted = clone(estimator)
    unseeded = [name for name, value in fitted.get_params().items() if name.endswith("random_state") and value is None]
    fitted.set_params(**dict.fromkeys(unseeded, key % 2**31))
    numbers = {} if _takes_as_they_are(set(labels)) else {name: place for place, name in enumerate(classes)}
    try:
        fitted.fit(_inputs(schema, table), as_array([numbers.get(label, label) for label in labels]))
    except (ValueError, TypeError) as error:
        raise QueryForestError(
            f"{type(estimator).__name__} could not be fitted to the {len(labels):,} labelled rows: {error}\n{_ADVICE}"
        ) from error
    seen = np.asarray(fitted.classes_).tolist() if classes else []
    taught = tuple(own if numbers else classes.index(own) for own in seen)
    return Foreign(schema, fitted, classes, taught, target, id_column)
