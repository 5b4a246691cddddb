"""The one path from raw rows to predictions, which our own models and a user's estimator share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import compress
from os import PathLike
from typing import Any, NamedTuple, Protocol, Self, cast

import numpy as np
from numpy.typing import NDArray

from queryforest import checks
from queryforest.engine.sparse import Block
from queryforest.engine.trees import Codes, Floats, Integers
from queryforest.errors import Action, Option, QueryForestError, Remedy, TableError
from queryforest.labels.classes import as_array, class_text, of_one_type, prediction_columns
from queryforest.models.spread import LEAST_ERRORS, Spread
from queryforest.reading.opening import open_rows
from queryforest.table.frames import Table
from queryforest.table.schema import Schema
from queryforest.wording import spare_name


class Predictor(Protocol):
    def predict(self, codes: Codes) -> Floats:
        """Probabilities as (rows, classes that had a label), or (rows, 1) for regression. It runs on one thread."""


class Cut(NamedTuple):
    """A class is the answer from this probability on, and never below it."""

    place: int
    value: float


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
    spread: Spread | None = None
    cut: Cut | None = None
    # What one caller asks for. Neither is saved.
    coverage: float | None = None  # The two ends of an interval then follow each number in the outputs.
    with_confidence: bool = False

    def asked_for(self, coverage: float | None = None, confidence: bool = False) -> Self:
        if confidence and not self.classes:
            remedy = Remedy("Ask for {}.", Option("interval", 0.9))
            raise QueryForestError("A predicted number has no confidence, but it can have an interval.", remedy)
        if coverage is not None:
            if checks.share("The coverage", coverage) == 1:
                raise QueryForestError("No interval is sure to hold. Give a coverage below 1, such as 0.9.")
            if self.classes:
                raise QueryForestError("Only numbers have intervals. A class has a probability instead.")
            if self.spread is None:
                raise QueryForestError(
                    f"This model has no intervals. They take its errors on at least {LEAST_ERRORS} rows that it did "
                    "not learn from. Save it from a job with more labels, or train it on more rows."
                )
            self.spread.warn_if_rough(coverage)
        return replace(self, coverage=coverage, with_confidence=confidence)

    @property
    def tag_cut(self) -> float | None:
        """If the classes are tags, each with a probability of its own, the one from which a row gets a tag."""
        return None

    @property
    def tags(self) -> bool:
        return self.tag_cut is not None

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
        return np.empty((0, max(len(self.classes), 1) if self.coverage is None else 3))

    def decide(self, outputs: Floats) -> NDArray[Any]:
        if self.tags:
            names = np.array(self.classes, object)
            return np.fromiter((names[own].tolist() for own in self.marks(outputs)), object, len(outputs))
        return as_array(self.classes)[self._places(outputs)] if self.classes else outputs[:, 0]

    def marks(self, outputs: Floats) -> NDArray[np.bool_]:
        """Which tags each row gets, as (rows, tags)."""
        return outputs >= cast("float", self.tag_cut)

    def guesses(self, outputs: Floats) -> tuple[Sequence[Any], Integers, Floats]:
        """Some labels, each row's place among them, and the chance that it is right: for tags, in every one."""
        if not self.tags:
            places = self._places(outputs)
            return self.classes, places, outputs[np.arange(len(places)), places]
        marks, sets = self.marks(outputs), {bytes(len(self.classes)): 0}
        places = np.array([sets.setdefault(own.tobytes(), len(sets)) for own in marks], np.int64)
        labels = [frozenset(compress(self.classes, own)) for own in sets]
        return labels, places, np.where(marks, outputs, 1 - outputs).prod(axis=1)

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
        columns, added = [*outputs.T], [] if self.coverage is None else ["low", "high"]
        if self.classes:
            labels, places, confidences = self.guesses(outputs)
            columns.insert(0, take([*map(class_text, labels)] if self.tags else of_one_type(labels), places))
            if self.with_confidence:
                columns.append(confidences)
                added.append("confidence")
        for name in added:
            names.append(spare_name(name, (*ids, *names)))
        return dict(zip(names, columns, strict=True))

    def _places(self, outputs: Floats) -> Integers:
        if self.cut is not None:
            outputs = outputs.copy()
            outputs[:, self.cut.place] = np.where(outputs[:, self.cut.place] >= self.cut.value, np.inf, -np.inf)
        return np.asarray(outputs.argmax(axis=1))

    def _with_ends(self, outputs: Floats, codes: Block) -> Floats:
        if self.spread is None or self.coverage is None:
            return outputs
        return np.hstack([outputs, self.spread.ends(codes, outputs[:, 0], self.coverage)])

    def _widened(self, own: Floats) -> Floats:
        """The predictor's own outputs, with a column of zeros for each class that had no label."""
        if not self.classes:
            return own
        shares = np.zeros((len(own), len(self.classes)))
        shares[:, self.taught] = own
        return shares
