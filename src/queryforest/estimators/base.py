"""What all six estimators share: scikit-learn's conventions around a `Model`."""

import warnings
from dataclasses import replace
from os import PathLike
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_regressor
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import estimator_html_repr
from sklearn.utils.validation import check_is_fitted

from queryforest import checks
from queryforest.engine.randomness import make_key
from queryforest.engine.sparse import Block
from queryforest.engine.trees import Floats
from queryforest.errors import LabelError, TableError
from queryforest.labels.classes import as_array
from queryforest.models.fitted import Fitted
from queryforest.models.fitting import Labelled, prepare
from queryforest.models.importance import impurity_importance
from queryforest.models.model import card_of, public_model
from queryforest.reading.opening import read_rows
from queryforest.reading.read_options import ReadOptions
from queryforest.table.coding.coder import code_block
from queryforest.table.frames import Table


class TableEstimator(BaseEstimator):  # type: ignore[misc]
    """A subclass has the parameters `max_bins`, `kinds` and `random_state`, and gives `_fit`."""

    max_bins: int | None
    kinds: Any
    random_state: Any

    def _fit(self, labelled: Labelled, key: int) -> Fitted:
        """Check the subclass's own parameters, and fit."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from a frame, an array or a file as it is, with text, dates and gaps. Rows of weight 0 play no part."""
        return self._fit_table(X, y, sample_weight)

    def _fit_table(self, X: Any, y: Any, sample_weight: Any, **extra: Any) -> Self:
        """`fit`, for a subclass whose own takes more. `extra` goes to `_fit`."""
        key = make_key(checks.seed(self.random_state), "model")
        table = read_rows(_checked(X), ReadOptions(kinds=self.kinds or {}))
        labelled = prepare(
            table,
            self._labels(y),
            regression=is_regressor(self),
            weights=sample_weight,
            class_weight=getattr(self, "class_weight", None),
            max_bins=self.max_bins,
            kinds=self.kinds,
            keep_counters=True,
            target=name if isinstance(name := getattr(y, "name", None), str) and name else None,
            n_jobs=self._n_jobs,
        )
        self._fitted = self._fit(labelled, key, **extra)
        self.model_ = public_model(self._fitted)
        self.n_features_in_ = len(table.names)
        self.__dict__.pop("feature_names_in_", None)
        if table.named and table.names != tuple(map(str, range(len(table.names)))):  # pandas' default is no name
            self.feature_names_in_ = np.array(table.names, object)
        return self

    def _labels(self, y: Any) -> Any:
        if y is None:
            raise LabelError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        y = _unwrapped(y)
        if getattr(getattr(y, "dtype", None), "kind", None) == "c":
            raise LabelError("Complex data not supported: the labels are complex numbers, which have no order.")
        if getattr(y, "shape", ())[1:] == (1,):
            message = "A column-vector y was passed when a 1d array was expected. Its one column is used."
            warnings.warn(message, DataConversionWarning, stacklevel=4)
        return y

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class, or the predicted number, of each row. A frame's columns are found by name."""
        return self._model.decide(self._model.of_new(self._table(X)))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model to a file that `load_model` and `queryforest predict` read."""
        self._model.save(path)

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the gain of all splits, in the order of the columns that `fit` was given."""
        return self._by_column(impurity_importance(self._model.predictor, self._model.schema))

    @property
    def _n_jobs(self) -> int | None:
        return checks.jobs(getattr(self, "n_jobs", None))

    @property
    def _model(self) -> Fitted:
        """The fitted model, on as many threads as `n_jobs` now says."""
        check_is_fitted(self, "model_")
        return replace(self._fitted, n_jobs=self._n_jobs)

    def _table(self, X: Any) -> Table:
        model = self._model
        table = model.read(_checked(X))
        if not (table.named and model.schema.named) and len(table.names) != self.n_features_in_:
            raise TableError(
                f"X has {len(table.names)} features, but {type(self).__name__} is expecting {self.n_features_in_} "
                "features as input. An array's columns are matched by position."
            )
        return table

    def _codes(self, X: Any) -> Block:
        return code_block(self._model.schema, self._table(X), self._n_jobs)

    def _by_column(self, per_input: Floats) -> Floats:
        """One value for each column of the training table, summed over its inputs if it has several."""
        schema = self._model.schema
        values = schema.column_sums(per_input)
        return np.array([values.get(column.name, 0.0) for column in schema.columns])

    def _repr_html_(self) -> str:
        if not hasattr(self, "model_"):
            return str(estimator_html_repr(self))
        return card_of(self._fitted, " ".join(repr(self).split()))

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        """Jupyter asks for this first, and scikit-learn's would give its diagram of the parameters."""
        html = {"text/html": self._repr_html_()} if get_config()["display"] == "diagram" else {}
        return {"text/plain": repr(self), **html}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


class TableClassifier(ClassifierMixin, TableEstimator):  # type: ignore[misc]
    @property
    def classes_(self) -> NDArray[Any]:
        """The sorted classes, in the order of `predict_proba`'s columns."""
        return as_array(self._model.classes)

    def predict_proba(self, X: Any) -> Floats:
        """Each class's probability for each row. The columns follow `classes_`."""
        return self._model.of_new(self._table(X))

    def _labels(self, y: Any) -> Any:
        y = super()._labels(y)
        numbers = np.asarray(y)
        if numbers.dtype.kind == "f" and len(odd := numbers[np.isinf(numbers) | (np.floor(numbers) < numbers)]):
            raise LabelError(
                f"Unknown label type: continuous. {odd[0]} is a measurement, not a class. "
                "Use a regressor, or give the labels as text."
            )
        return y


class TableRegressor(RegressorMixin, TableEstimator):  # type: ignore[misc]
    pass


def _unwrapped(data: Any) -> Any:
    """An object that only knows how to become an array, as that array."""
    return np.asarray(data) if hasattr(data, "__array__") and not hasattr(data, "shape") else data


def _checked(X: Any) -> Any:
    X = _unwrapped(X)
    shape = getattr(X, "shape", ())
    if shape[1:] == (0,):
        raise TableError(f"X has 0 feature(s) (shape={shape}) while a minimum of 1 is required.")
    return X
