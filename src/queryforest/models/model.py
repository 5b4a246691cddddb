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
from queryforest.labels.classes import as_array
from queryforest.reading.opening import open_rows, read_rows
from queryforest.table.coding.coder import code_blocks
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
    predictor: Predictor
    classes: tuple[Any, ...] = ()  # empty for regression
    taught: tuple[int, ...] = ()  # The place in `classes` of each of the predictor's outputs.
    target: str | None = None  # the name of what it predicts
    id_column: str | None = None
    n_jobs: int | None = None

    def __repr__(self) -> str:
        task = f"{len(self.classes)} classes" if self.classes else "regression"
        return f"Model({type(self.predictor).__name__}, {len(self.schema.inputs):,} inputs, {task})"

    def _repr_html_(self, title: str | None = None) -> str:
        from queryforest.display.summaries import model_card

        return model_card(self, title or f"Model ({type(self.predictor).__name__})")

    def __getstate__(self) -> dict[str, Any]:
        """A pickle leaves out what the predictor has cached, which is larger than the trees themselves."""
        predictor: Any = self.predictor
        return vars(self) | {"predictor": replace(predictor)}

    @property
    def classes_(self) -> NDArray[Any]:
        """The classes, in the order of `predict_proba`'s columns. Empty for regression."""
        return as_array(self.classes)

    def predict(self, new: Any) -> NDArray[Any]:
        """The likeliest class, or the predicted number, for each row of a file, frame or array."""
        return self.decide(self.of_new(new))

    def predict_proba(self, new: Any) -> NDArray[np.float64]:
        """Each class's probability for each row of a file, frame or array."""
        if not self.classes:
            raise QueryForestError("Regression has no class probabilities. Use predict.")
        return self.of_new(new)

    def predict_dask(self, frame: Any) -> Any:
        """As `ActiveLearner.predict_dask`."""
        from queryforest.models.lazy import lazy_predictions

        return lazy_predictions(self, frame)

    def save(self, path: str | PathLike[str]) -> None:
        """Write a file that `load_model` reads."""
        from queryforest.models.model_file import save_model

        save_model(self, path)

    def _read(self, new: Any) -> Table:
        return read_rows(new, like=self.schema)

    def of_new(self, new: Any) -> Floats:
        with open_rows(new, like=self.schema) as table:
            return self.outputs(table)

    def outputs(self, table: Table) -> Floats:
        if table.remote:
            return np.concatenate(list(table.pieces(replace(self, n_jobs=1).outputs)))
        if table.streamed:
            return np.concatenate(list(table.pieces(self.outputs)))
        outputs = []
        for codes in code_blocks(self.schema, table, self.n_jobs):
            step = max(-(-codes.shape[1] // thread_count(self.n_jobs)), _LEAST_ROWS)
            shares = [codes[:, start:stop] for start, stop in spans(codes.shape[1], step)]
            outputs += thread_map(self.of_codes, shares, self.n_jobs)
        return np.concatenate(outputs)

    def of_codes(self, codes: Block) -> Floats:
        outputs = self.predictor.predict(codes)
        if not self.classes:
            return outputs
        shares = np.zeros((len(outputs), len(self.classes)))
        shares[:, self.taught] = outputs / outputs.sum(axis=1, keepdims=True)
        return shares

    def decide(self, outputs: Floats) -> NDArray[Any]:
        return self.classes_[outputs.argmax(axis=1)] if self.classes else outputs[:, 0]
