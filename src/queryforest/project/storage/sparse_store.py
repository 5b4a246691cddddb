"""`rows/` of a sparse project: parts of a SciPy matrix. People see a row as one text, which lists its filled cells."""

import zipfile
from collections.abc import Callable, Iterator, Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import vstack

from queryforest.project.storage.store import PartFile, StoredTable
from queryforest.reading.matrix_files import load_matrix
from queryforest.table.columns import Rows
from queryforest.table.frames import Result, Table, by_part
from queryforest.table.matrix import SparseTable, filled_texts
from queryforest.table.numbered import Names
from queryforest.table.streaming.stream import Stream

_MOST_SHOWN = 1_000  # cells of a row. Their text fits a spreadsheet's cell.


def shown_rows(name: str, matrix: Any) -> pl.Series:
    return pl.Series(name, filled_texts(matrix, _MOST_SHOWN), pl.String)


class SparseStore(StoredTable):
    """Its `names` are the matrix's columns. A frame can hold those, but by default it has only the text `shown`."""

    sparse = True

    def __init__(self, folder: Path, parts: Sequence[PartFile], width: int, shown: str) -> None:
        super().__init__(folder, parts, Names(width), named=False)
        self.shown = shown
        self._last: tuple[int, Any] = -1, None  # the part that was last read

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_last": (-1, None)}

    @property
    def stream(self) -> Stream:
        def blocks(names: list[str]) -> Iterator[pl.DataFrame]:
            return (self.of_part(number, names) for number in range(len(self.parts)))

        return Stream(dict.fromkeys(self.names, pl.Float64()), len(self), blocks)

    def filled(self, rows: Rows) -> Any:
        wanted, order = np.unique_inverse(np.arange(len(self))[rows] if isinstance(rows, slice) else rows)
        pieces = [self._matrix(at)[own] for at, own in by_part(wanted, self.starts).items()]
        return vstack(pieces, format="csr")[order]

    def frame(self, names: Sequence[str] | None = None, rows: ArrayLike | None = None) -> pl.DataFrame:
        matrix = self.filled(slice(None) if rows is None else np.asarray(rows, np.int64))
        return self._as_frame(matrix, [self.shown] if names is None else names)

    def of_part(self, number: int, names: Sequence[str]) -> pl.DataFrame:
        return self._as_frame(self._matrix(number), names)

    def part(self, number: int) -> Table:
        return SparseTable(self._matrix(number), self.names)

    def pieces(self, function: Callable[[Table], Result]) -> Iterator[Result]:
        return (function(self.part(number)) for number in range(len(self.parts)))

    def subset(self, rows: ArrayLike) -> Table:
        return SparseTable(self.take(rows), self.names)

    def sample(self, rows: Rows) -> tuple[Table, Rows]:
        table = SparseTable(self.filled(rows), self.names)
        return table, rows if isinstance(rows, slice) else np.arange(len(rows))

    def _take(self, rows: NDArray[np.int64]) -> Any:
        return self.filled(rows)

    def _as_frame(self, matrix: Any, names: Sequence[str]) -> pl.DataFrame:
        def column(name: str) -> pl.Series:
            if name == self.shown:
                return shown_rows(name, matrix)
            return pl.Series(name, matrix[:, [self.position(name)]].toarray()[:, 0] * 1.0, pl.Float64, nan_to_null=True)

        return pl.DataFrame([column(name) for name in names])

    def _matrix(self, number: int) -> Any:
        last, matrix = self._last
        if last != number:
            with self._reading(number):
                try:
                    matrix = load_matrix(BytesIO(self._content(number))).tocsr()
                except (ValueError, LookupError, EOFError, zipfile.BadZipFile) as error:
                    raise self._damaged(number) from error
            if matrix.shape != (self.parts[number].rows, len(self.names)):
                raise self._damaged(number)
            self._last = number, matrix
        return matrix
