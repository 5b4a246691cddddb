"""A SciPy sparse matrix as a table. It gets the schema and the codes of its dense form, from its filled cells alone."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import hstack

from queryforest.errors import TableError
from queryforest.table.columns import ArrayCells, Cells
from queryforest.table.frames import Table
from queryforest.table.limits import MAX_SPARSE_COLUMNS


class SparseTable(Table):
    """A cell that is not stored is 0, and NaN is a gap. `data` is in CSR form."""

    named, sparse = False, True

    @classmethod
    def of(cls, matrix: Any) -> "SparseTable":
        if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
            raise TableError(f"A sparse table has 2 dimensions and real numbers, not {matrix.ndim} and {matrix.dtype}.")
        if matrix.shape[1] > MAX_SPARSE_COLUMNS:
            raise TableError(f"The matrix has {matrix.shape[1]:,} columns, and the limit is {MAX_SPARSE_COLUMNS:,}.")
        rows = matrix.tocsr()
        if not rows.has_canonical_format:
            rows = rows.copy()
            rows.sum_duplicates()
        return cls(rows, (f"x{position}" for position in range(matrix.shape[1])))

    def __len__(self) -> int:
        return int(self.data.shape[0])

    def filled(self, rows: slice | NDArray[np.int64]) -> Any:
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

    def _append(self, name: str, values: Any) -> Any:
        last = np.asarray(values)
        if last.dtype.kind not in "biuf":
            raise TableError(f'A sparse matrix holds only numbers, so it cannot take "{name}" as a column.')
        return hstack([self.data, last[:, None]], format="csr")
