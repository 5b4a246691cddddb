"""The one path from raw rows to predictions, which our own models and a user's estimator share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from queryforest.engine.trees import Codes, Floats, Integers
from queryforest.errors import Action, Option, QueryForestError, Remedy, TableError
from queryforest.labels.classes import as_array, of_one_type, prediction_columns
from queryforest.reading.opening import open_rows
from queryforest.table.frames import Table
from queryforest.table.schema import Schema


class Predictor(Protocol):
    def predict(self, codes: Codes) -> Floats:
        """Probabilities as (rows, classes that had a label), or (rows, 1) for regression. It runs on one thread."""


@dataclass(frozen=True, eq=False, repr=False)
class Predicting(ABC):
    """Its outputs have a line for each row, with each class's probability or with one number."""

    schema: Schema
    predictor: Any
    classes: tuple[Any, ...] = ()  # empty for regression
    taught: tuple[int, ...] = ()  # The place in `classes` of each of the predictor's outputs.
    target: str | None = None  # the name of what it predicts
    id_column: str | None = None
    n_jobs: int | None = None

    @property
    @abstractmethod
    def columns(self) -> list[str]:
        """Those that new rows must have."""

    @abstractmethod
    def _of_memory(self, table: Table) -> Floats:
        """The outputs for rows that are in this process's memory."""

    def check_file(self, table: Table) -> None:  # noqa: B027 (Only some models have something to say.)
        """Warn of what is amiss in a file of new rows."""

    @contextmanager
    def open(self, new: Any, *, whole: bool = False) -> Iterator[Table]:
        """New rows, read as those that the model was fitted to."""
        with open_rows(new, like=self.schema, whole=whole) as table:
            if isinstance(new, str | PathLike):
                self.check_file(table)
            yield table

    def read(self, new: Any) -> Table:
        with self.open(new, whole=True) as table:
            return table

    def of_new(self, new: Any) -> Floats:
        with self.open(new) as table:
            return self.outputs(table)

    def probabilities(self, new: Any) -> Floats:
        if not self.classes:
            raise QueryForestError("Regression has no class probabilities.", Remedy("Use {}.", Action("predict")))
        return self.of_new(new)

    def outputs(self, table: Table) -> Floats:
        if table.remote or table.streamed:
            model = replace(self, n_jobs=1) if table.remote else self
            return np.concatenate(list(table.pieces(model.outputs)))
        return self._of_memory(table)

    @property
    def no_outputs(self) -> Floats:
        return np.empty((0, max(len(self.classes), 1)))

    def decide(self, outputs: Floats) -> NDArray[Any]:
        return as_array(self.classes)[outputs.argmax(axis=1)] if self.classes else outputs[:, 0]

    def tabulate(
        self, outputs: Floats, ids: Sequence[Any], take: Callable[[list[Any], Integers], Any]
    ) -> dict[str, Any]:
        """The columns that follow those named `ids` in a table of predictions.

        `take` makes a column of the table's library from the classes and each row's place among them.
        """
        names = prediction_columns(self.target, self.classes)
        if twice := [name for name in names if [*ids, *names].count(name) > 1]:
            raise TableError(
                f'Two columns of the predictions would be named "{twice[0]}".',
                Remedy("Name another id with {}.", Option("id_column")),
            )
        decided = [take(of_one_type(self.classes), outputs.argmax(axis=1))] if self.classes else []
        return dict(zip(names, [*decided, *outputs.T], strict=True))

    def _widened(self, own: Floats) -> Floats:
        """The predictor's own outputs, with a column of zeros for each class that had no label."""
        if not self.classes:
            return own
        shares = np.zeros((len(own), len(self.classes)))
        shares[:, self.taught] = own
        return shares
