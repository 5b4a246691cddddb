"""A user's own scikit-learn estimator as a learner's model. It gets the original columns, if it takes them."""

from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np

from queryforest.engine.trees import Codes, Floats, Integers
from queryforest.errors import Action, ModelError, Option, QueryForestError, Remedy
from queryforest.labels.classes import Classes, as_array
from queryforest.models.as_numbers import AsNumbers
from queryforest.models.losses import link
from queryforest.models.predicting import Predicting
from queryforest.table.coding.coder import code_block, match_columns
from queryforest.table.coding.kinds import typed_kind
from queryforest.table.frames import ArrowTable, PolarsTable, Table
from queryforest.table.schema import Schema
from queryforest.table.wrapping import as_table

_ADVICE = "It gets the table's own columns, so put any encoding or imputing that it needs in a Pipeline."
_TAGS_ADVICE = "For tags it must take a 0/1 column for each tag. Wrap one that does not in OneVsRestClassifier."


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


@dataclass(frozen=True, eq=False, repr=False)
class Foreign(Predicting):
    """Its predictor is the estimator, or None while only one class has labels, which most estimators refuse."""

    coding: AsNumbers | None = None  # if it refused the original columns
    always: tuple[int, ...] | None = None  # In a job of tags, the places of those that every labelled row has.

    @property
    def tag_cut(self) -> float | None:
        return None if self.always is None else 0.5

    def save(self, path: Any) -> NoReturn:
        raise ModelError(
            "A model file holds only queryforest's own models.",
            Remedy("Fit your estimator on {}.", Action("labelled")),
            Remedy("{} writes a project's labelled rows to fit it on.", Action("export", Option("cells", True))),
        )

    @property
    def columns(self) -> list[str]:
        return [column.name for column in self.schema.columns if not column.ignored and column.kind != "identifier"]

    def inputs(self, table: Table) -> Any:
        return table.select(match_columns(self.schema, table, self.columns))

    def of_pool(self, table: Table, codes: Codes, rows: Integers) -> Floats:
        return self.outputs(table.subset(rows))

    def _of_memory(self, table: Table) -> Floats:
        outputs = self.of_inputs(self.inputs(table))
        return outputs if self.coverage is None else self._with_ends(outputs, code_block(self.schema, table, 1))

    def of_inputs(self, inputs: Any) -> Floats:
        name, n_rows = type(self.predictor).__name__, inputs.shape[0]
        width = len(self.taught) if self.classes else 1
        own = np.ones((n_rows, width))
        if self.predictor is not None and n_rows:
            try:
                own = np.concatenate([*map(self._predict, self.coding.blocks(inputs) if self.coding else [inputs])])
            except QueryForestError:
                raise
            except Exception as error:  # Each library has errors of its own.
                cause = f"{name} was fitted, but could not predict: {error}"
                raise QueryForestError(cause, None if self.coding else _ADVICE) from error
        if own.shape != (n_rows, width) or not np.isfinite(own).all():
            raise QueryForestError(
                f"{name} must give one finite number for each row{' and class' if self.classes else ''}. "
                "Check its settings, or use another model."
            )
        outputs = self._widened(own)
        outputs[:, self.always or []] = 1
        return outputs

    def _predict(self, inputs: Any) -> Floats:
        if not self.classes:
            return np.array(self.predictor.predict(inputs), np.float64).reshape(-1, 1)
        if hasattr(self.predictor, "predict_proba"):
            found = self.predictor.predict_proba(inputs)
            if self.tags and isinstance(found, list):  # For each tag, the chances of no and of yes.
                found = np.column_stack([each[:, 1] for each in found])
            return np.asarray(found, np.float64)[:, : len(self.taught) if self.tags else None]
        scores = np.asarray(self.predictor.decision_function(inputs), np.float64)
        if self.tags:
            return np.asarray((1 + np.tanh(scores[:, : len(self.taught)] / 2)) / 2)
        return link(scores.reshape(len(scores), -1).T, len(self.taught)).T


def _takes_as_they_are(classes: set[Any]) -> bool:
    """scikit-learn refuses classes of mixed types, and fractions. Others keep their names, for `class_weight`."""
    return len({type(name) for name in classes}) == 1 and all(
        isinstance(name, str) or (isinstance(name, int | float) and abs(name) < 2**53 and name % 1 == 0)
        for name in classes
    )


def _codings(estimator: Any, inputs: Any) -> tuple[bool, ...]:
    """Whether to give the columns as numbers, for each try. That suits models of trees, which take gaps."""
    steps = getattr(estimator, "steps", [])
    inner = steps[0][1] if len(steps) == 1 else estimator.get_params().get("estimator")
    if hasattr(inner, "get_params"):  # A search, or another wrapper, passes the columns on.
        return _codings(inner, inputs)
    table = as_table(inputs)
    takes_gaps = hasattr(estimator, "__sklearn_tags__") and estimator.__sklearn_tags__().input_tags.allow_nan
    if table.sparse or not takes_gaps:
        return (False,)
    # LightGBM does not refuse Arrow's other types, but aborts the process.
    aborts = isinstance(table, PolarsTable | ArrowTable) and hasattr(type(estimator), "booster_")
    if aborts and any(typed_kind(table.column(name)) != "numeric" for name in table.names):
        return (True,)
    return (False, True)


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
    """Fit a clone to the first form of the rows and labels that it takes."""
    model = Foreign(schema, None, classes, (), target, id_column)
    if labels and isinstance(labels[0], frozenset):
        marks = Classes(classes).marks(labels)
        varied = np.flatnonzero(marks.any(axis=0) & ~marks.all(axis=0))
        model = replace(model, taught=tuple(varied.tolist()), always=tuple(np.flatnonzero(marks.all(axis=0)).tolist()))
        # One column would be taken for two classes.
        forms = [marks[:, np.resize(varied, max(len(varied), 2))].astype(np.int64)]
        return _fitted(model, estimator, table, forms, key)[0] if len(varied) else model
    if not classes:
        return _fitted(model, estimator, table, [as_array(labels)], key)[0]
    taught, numbers = np.unique(Classes(classes).numbers(labels), return_inverse=True)
    if len(taught) == 1:
        return replace(model, taught=(int(taught[0]),))
    # XGBoost takes only the classes 0, 1, 2 and so on, without a hole.
    forms = [as_array(labels), numbers] if _takes_as_they_are(set(labels)) else [numbers]
    model, form = _fitted(model, estimator, table, forms, key)
    seen = np.asarray(model.predictor.classes_).tolist()
    return replace(model, taught=tuple(int(taught[own]) if form is numbers else classes.index(own) for own in seen))


def _fitted(model: Foreign, estimator: Any, table: Table, forms: list[Any], key: int) -> tuple[Foreign, Any]:
    """With the form of the labels that it took. No estimator says which it takes, but each refuses others at once."""
    inputs, failure = model.inputs(table), None
    for coded in _codings(estimator, inputs):
        coding = AsNumbers.of(model.schema, model.columns, inputs) if coded else None
        for form in forms:
            try:
                fitted = _seeded(estimator, key)
                fitted.fit(coding(inputs) if coding else inputs, form)
                return replace(model, predictor=fitted, coding=coding), form
            except Exception as error:  # Each library has errors of its own.
                failure = error
    raise QueryForestError(
        f"{type(estimator).__name__} could not be fitted to the {len(table):,} labelled rows: {failure}",
        _TAGS_ADVICE if model.tags else None,
        None if coded else _ADVICE,
    ) from failure


def _seeded(estimator: Any, key: int) -> Any:
    """A clone. Where it has no seed of its own, it follows the learner's."""
    from sklearn.base import clone

    fresh = clone(estimator)
    unseeded = [name for name, value in fresh.get_params().items() if name.endswith("random_state") and value is None]
    fresh.set_params(**dict.fromkeys(unseeded, key % 2**31))
    return fresh
