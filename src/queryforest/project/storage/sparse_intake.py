"""A sparse file or matrix as a project takes it in. The file's labels count as its column "label"."""

import os
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from queryforest.engine.threads import spans
from queryforest.errors import Action, Option, QueryForestWarning, Remedy, TableError
from queryforest.labels.classes import Classes, label_key
from queryforest.project.settings import Settings
from queryforest.project.storage.intake import Intake, first_labels
from queryforest.project.storage.sparse_store import shown_rows
from queryforest.project.teaching import Lesson
from queryforest.reading.matrix_files import LABELS, SparseFile, is_sparse_file, read_sparse
from queryforest.table.frames import Table
from queryforest.table.matrix import SparseTable
from queryforest.table.pool import PART_ROWS
from queryforest.table.schema import Schema
from queryforest.table.streaming.stream import Stream

_STAND_INS = (0, -1)  # for no label, in SVMlight and in scikit-learn


@dataclass(frozen=True)
class MatrixRows(Stream):
    """As a stream it is the one column of text that people see."""

    matrix: Any

    @classmethod
    def around(cls, matrix: Any, shown: str) -> "MatrixRows":
        def blocks(names: list[str]) -> Iterator[pl.DataFrame]:
            return (shown_rows(shown, part).to_frame() for part in rows.parts())

        rows = cls({shown: pl.String()}, matrix.shape[0], blocks, matrix)
        return rows

    def parts(self) -> Iterator[Any]:
        return (self.matrix[start:stop] for start, stop in spans(len(self), PART_ROWS))

    def after(self, table: Table) -> "MatrixRows":
        """All of a sparse table's rows, and then these."""
        return self.around(vstack([table.filled(slice(None)), self.matrix], format="csr"), *self.columns)

    def keep(self, wanted: NDArray[np.bool_]) -> "MatrixRows":
        return self.around(self.matrix[np.flatnonzero(wanted)], *self.columns)

    def gather(self, rows: NDArray[np.int64]) -> pl.DataFrame:
        return shown_rows(self.columns[0], self.matrix[rows]).to_frame()

    def table(self, named: bool = False) -> Table:
        return SparseTable.of(self.matrix)


class _SparseIntake(Intake):
    def lesson(self, start: int, classes: Classes | None) -> Lesson:
        """svmlight wants a number on every line, so people write 0 or -1 where they have no label."""
        if self.cells is None or not len(self.cells):
            return Lesson()
        cells = self.cells.collect().to_series()
        for number in _stand_ins(cells, classes) if cells.dtype.is_numeric() else ():
            marked = cells == number
            message = f"{number} counts as no label, in {marked.sum():,} rows of {self.path and self.path.name}."
            remedy = Remedy("If it is a label, give those with {}.", Action("teach"))
            warnings.warn(QueryForestWarning(message, remedy), stacklevel=2)
            cells = cells.set(marked, None)
        return first_labels(Stream.of(cells.to_frame()), start, classes, self.path)


def _stand_ins(cells: pl.Series, classes: Classes | None) -> list[int]:
    known = {label_key(name) for name in classes.names} if classes else set()
    strangers = [number for number in _STAND_INS if (cells == number).any() and label_key(number) not in known]
    if cells.n_unique() == 1:  # A file of only 0 is a pool, even where 0 is a class.
        return [0] if cells[0] == 0 else strangers
    if classes is None:
        return []
    if classes.fixed:
        return strangers
    if set(cells.drop_nulls().unique()) == {-1, 0, 1} and strangers:
        remedy = Remedy("If one means no label, name the others in {}.", Option("classes"))
        warnings.warn(QueryForestWarning("The labels -1, 0 and 1 are taken as three classes.", remedy), stacklevel=2)
    return []


def take_in_sparse(data: Any, settings: Settings, schema: Schema | None = None) -> Intake:
    """With the `schema` of a project that exists, the rows come in its columns."""
    if schema is not None and not settings.sparse_columns:
        raise TableError(
            "The new rows are sparse, and the project's are not. Give a table as before. Nothing was added."
        )
    refuse_ids(settings)
    path = Path(data).expanduser() if isinstance(data, str | os.PathLike) else None
    table = _read(data, schema is not None).table(schema)
    if not len(table):
        raise TableError("The table is empty: it has 0 rows.")
    if settings.target in table.names:
        raise TableError(
            f'"{settings.target}" is a column of the matrix, and the target of a sparse project cannot be. '
            f'Give the target another name: "{LABELS}" takes the labels of the file.'
        )
    cells = None
    if table.labels is not None and settings.target == LABELS:
        cells = Stream.of(pl.Series(LABELS, table.labels, nan_to_null=True).to_frame())
    elif table.labels is not None:
        message = f'The labels in {path and path.name} are left out, since only the target "{LABELS}" takes them.'
        warnings.warn(message, QueryForestWarning, stacklevel=2)
    shown = "filled" if settings.target.casefold() == "cells" else "cells"
    return _SparseIntake(MatrixRows.around(table.data, shown), False, cells, path)


def refuse_ids(settings: Settings) -> None:
    if settings.id_column is not None:
        raise TableError("The rows of a sparse project are named by their numbers, from 0. Leave out the id column.")


def _read(data: Any, adding: bool) -> SparseFile:
    if is_sparse_file(data):
        return read_sparse(data)
    if adding and isinstance(data, np.ndarray) and data.ndim == 2 and data.dtype.kind in "biuf":
        data = csr_array(data)
    if not hasattr(data, "tocsr"):
        raise TableError("The project is sparse, so new rows must be svmlight, .npz or a matrix. Nothing was added.")
    return SparseFile("The matrix", "npz", SparseTable.of(data).data, None)
