"""A SciPy sparse matrix as a table. It gets the schema and the codes of its dense form, from its filled cells alone."""

from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from queryforest.errors import TableError
from queryforest.table.columns import ArrayCells, Cells, Rows
from queryforest.table.frames import Table
from queryforest.table.limits import MAX_SPARSE_COLUMNS
from queryforest.table.numbered import Names


def filled_texts(matrix: Any, most: int) -> list[str]:
    """Each row of a CSR matrix for people to read: its first `most` cells that are not 0."""
    texts = []
    for start, stop in pairwise(matrix.indptr.tolist()):
        filled = start + np.flatnonzero(matrix.data[start:stop])
        cells = zip(matrix.indices[filled[:most]].tolist(), matrix.data[filled[:most]].tolist(), strict=True)
        listed = ", ".join(f"x{index}={_number_text(value)}" for index, value in cells)
        texts.append(f"{listed} and {len(filled) - most:,} more" if len(filled) > most else listed or "all zero")
    return texts


def _number_text(value: float) -> str:
    return "missing" if value != value else f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.6g}"


class SparseTable(Table):
    """A cell that is not stored is 0, and NaN is a gap. `data` is in CSR form."""

    named, sparse = False, True
    labels: NDArray[Any] | None = None  # those of its file

    @classmethod
    def of(cls, matrix: Any, labels: NDArray[Any] | None = None) -> "SparseTable":
        if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
            raise TableError(f"A sparse table has 2 dimensions and real numbers, not {matrix.ndim} and {matrix.dtype}.")
        if matrix.shape[1] > MAX_SPARSE_COLUMNS:
            raise TableError(f"The matrix has {matrix.shape[1]:,} columns, and the limit is {MAX_SPARSE_COLUMNS:,}.")
        rows = matrix.tocsr()
        if not rows.has_canonical_format:
            rows = rows.copy()
            rows.sum_duplicates()
        table = cls(rows, Names(matrix.shape[1]))
        table.labels = labels
        return table

    def __len__(self) -> int:
        return int(self.data.shape[0])

    def filled(self, rows: Rows) -> Any:
        return self.data[rows]

    @cached_property
    def _by_column(self) -> Any:
        return self.data.tocsc()

    def _column(self, position: int) -> Cells:
        return ArrayCells(self.names[position], self._by_column[:, [position]].toarray()[:, 0])

    def _take(self, rows: NDArray[np.int64]) -> Any:
        return self.data[rows]

    def _select(self, positions: list[int]) -> Any:
        return self.data[:, positions]
