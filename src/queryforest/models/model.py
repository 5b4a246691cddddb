"""A fitted model: a predictor on codes, with the schema and the classes that make it work on raw tables."""

from dataclasses import dataclass, replace
from os import PathLike
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from queryforest.engine.sparse import Block
from queryforest.engine.threads import spans, thread_count, thread_map
from queryforest.engine.trees import Codes, Floats
from queryforest.errors import QueryForestError
from queryforest.labels import as_array
from queryforest.table.coding.coder import code_blocks
from queryforest.table.files.opening import new_rows, opened
from queryforest.table.frames import Table
from queryforest.table.schema import Schema

_LEAST_ROWS = 2048  # of one thread's task


class Predictor(Protocol):
    def predict(self, codes: Codes) -> Floats:
        """Probabilities as (rows, classes that had a label), or (rows, 1) for regression. It runs on one thread."""


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Predicts new rows. `load_model` returns one."""

    schema: Schema
    _predictor: Predictor
    _classes: tuple[Any, ...] = ()  # empty for regression
    _taught: tuple[int, ...] = ()  # The place in `_classes` of each of the predictor's outputs.
    target: str | None = None  # the name of what it predicts
    id_column: str | None = None
    n_jobs: int | None = None

    def __repr__(self) -> str:
        task = f"{len(self._classes)} classes" if self._classes else "regression"
        return f"Model({type(self._predictor).__name__}, {len(self.schema.inputs):,} inputs, {task})"

    def _repr_html_(self, title: str | None = None) -> str:
        from queryforest.notebook.summaries import model_card

        return model_card(self, title or f"Model ({type(self._predictor).__name__})")

    def __getstate__(self) -> dict[str, Any]:
        """A pickle leaves out what the predictor has cached, which is larger than the trees themselves."""
        predictor: Any = self._predictor
        return vars(self) | {"_predictor": replace(predictor)}

    @property
    def classes_(self) -> NDArray[Any]:
        """The classes, in the order of `predict_proba`'s columns. Empty for regression."""
        return as_array(self._classes)

    def predict(self, new: Any) -> NDArray[Any]:
        """The likeliest class, or the predicted number, for each row of a file, frame or array."""
        return self._decide(self._of_new(new))

    def predict_proba(self, new: Any) -> NDArray[np.float64]:
        """Each class's probability for each row of a file, frame or array."""
        if not self._classes:
            raise QueryForestError("Regression has no class probabilities. Use predict.")
        return self._of_new(new)

    def predict_dask(self, frame: Any) -> Any:
        """As `ActiveLearner.predict_dask`."""
        from queryforest.models.lazy import lazy_predictions

        return lazy_predictions(self, frame, self.id_column, self.target)

    def save(self, path: str | PathLike[str]) -> None:
        """Write a file that `load_model` reads."""
        from queryforest.models.storage import save_model

        save_model(self, path)

    def _read(self, new: Any) -> Table:
        return new_rows(new, self.schema)

    def _of_new(self, new: Any) -> Floats:
        with opened(new, self.schema) as table:
            return self._outputs(table)

    def _outputs(self, table: Table) -> Floats:
        if table.remote:
            return np.concatenate(list(table.pieces(replace(self, n_jobs=1)._outputs)))
        if table.streamed:
            return np.concatenate(list(table.pieces(self._outputs)))
        outputs = []
        for codes in code_blocks(self.schema, table, self.n_jobs):
            step = max(-(-codes.shape[1] // thread_count(self.n_jobs)), _LEAST_ROWS)
            shares = [codes[:, start:stop] for start, stop in spans(codes.shape[1], step)]
            outputs += thread_map(self._of_codes, shares, self.n_jobs)
        return np.concatenate(outputs)

    def _of_codes(self, codes: Block) -> Floats:
        outputs = self._predictor.predict(codes)
        if not self._classes:
            return outputs
        shares = np.zeros((len(outputs), len(self._classes)))
        shares[:, self._taught] = outputs / outputs.sum(axis=1, keepdims=True)
        return shares

    def _decide(self, outputs: Floats) -> NDArray[Any]:
        return self.classes_[outputs.argmax(axis=1)] if self._classes else outputs[:, 0]
