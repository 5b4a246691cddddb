"""A table from any library behind one interface. The caller's object is neither changed nor copied whole."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from queryforest.engine.threads import spans
from queryforest.errors import TableError
from queryforest.table.columns import ArrayCells, ArrowCells, Cells, PolarsCells, Rows, pandas_cells
from queryforest.table.numbered import Names, Positions
from queryforest.table.origin import Reading
from queryforest.wording import suggestion

Result = TypeVar("Result")

_SCAN_ROWS = 262_144


class Table(ABC):
    """Rows by position and columns by name. Make one with `as_table`."""

    named = True  # An array's names are made up, so its columns are matched by position.
    sparse = False
    remote = False  # Its rows are with Dask, and it is a `DaskTable`.
    streamed = False  # Its rows are on disk, and it is a `StreamedTable`.
    reading: Reading | None = None  # of its file

    def __init__(self, data: Any, names: Iterable[str]) -> None:
        self.data = data
        self.names: Sequence[str]
        self._positions: Mapping[str, int]
        if isinstance(names, Names):
            self.names, self._positions = names, Positions(len(names))
        else:
            self.names = tuple(names)
            self._positions = {name: position for position, name in enumerate(self.names)}

    def __len__(self) -> int:
        return len(self.data)

    def position(self, name: str) -> int:
        """Where a column is, or an error that suggests a near match."""
        if name not in self._positions:
            self.refuse_index(name)
            raise TableError(f'The table has no column "{name}". {suggestion(str(name), self.names)}')
        return self._positions[name]

    def refuse_index(self, name: str) -> None:
        """Tell who names a frame's index, and no column, how to make it one."""
        if name not in self._positions and getattr(getattr(self.data, "index", None), "name", None) == name:
            raise TableError(f'"{name}" is the index of the frame.', "Make it a column with `reset_index()`.")

    def column(self, name: str) -> Cells:
        """A reader of one column."""
        return self._column(self.position(name))

    def cells(self, name: str, rows: ArrayLike | None = None) -> NDArray[Any]:
        """A column's original values. Whole numbers stay whole, and a gap is None, NaN or NaT."""
        return self.column(name).original(slice(None) if rows is None else np.asarray(rows, np.int64))

    def sample(self, rows: Rows) -> tuple["Table", Rows]:
        """A table and rows of it that are these sorted rows. One that is not in memory fetches them, once."""
        return self, rows

    def scan(self, name: str, summary: Callable[[Cells, slice], Result]) -> Iterator[Result]:
        """`summary` of each of some stretches that cover a column, in order. Where they end must not matter."""
        cells = self.column(name)
        return (summary(cells, slice(*span)) for span in spans(len(self), _SCAN_ROWS))

    def pieces(self, function: Callable[["Table"], Result]) -> Iterator[Result]:
        """`function` of each of some tables in memory that make up this one, in order, run where they are."""
        yield function(self)

    def filled(self, rows: Rows) -> Any:
        """Some rows of a `sparse` table, as a CSR matrix."""
        raise NotImplementedError

    def take(self, rows: ArrayLike) -> Any:
        """The rows at these positions, in the caller's own type."""
        return self._take(np.asarray(rows, np.int64))

    def subset(self, rows: ArrayLike) -> "Table":
        """The table of the rows at these positions."""
        return self._alike(self.take(rows), self.names)

    def without(self, names: Collection[str]) -> "Table":
        """The table of all the other columns."""
        dropped = {self.position(name) for name in names}
        kept = [position for position in range(len(self.names)) if position not in dropped]
        return self._alike(self._select(kept), [self.names[position] for position in kept]) if dropped else self

    def select(self, names: Sequence[str]) -> Any:
        """These columns, in the caller's own type."""
        return self.data if tuple(names) == self.names else self._select([self.position(name) for name in names])

    def _alike(self, data: Any, names: Iterable[str]) -> "Table":
        table = type(self)(data, names)
        table.reading = self.reading
        return table

    @abstractmethod
    def _column(self, position: int) -> Cells: ...

    @abstractmethod
    def _take(self, rows: NDArray[np.int64]) -> Any: ...

    @abstractmethod
    def _select(self, positions: list[int]) -> Any: ...


class ArrayTable(Table):
    named = False

    def _column(self, position: int) -> Cells:
        return ArrayCells(self.names[position], self.data[:, position])

    def _take(self, rows: NDArray[np.int64]) -> Any:
        return self.data[rows]

    def _select(self, positions: list[int]) -> Any:
        return self.data[:, positions]


class _PandasTable(Table):
    def _column(self, position: int) -> Cells:
        label = self.data.columns[position]
        series = self.data[label] if isinstance(label, str) else self.data.iloc[:, position]  # The first is quicker.
        return pandas_cells(self.names[position], series)

    def _take(self, rows: NDArray[np.int64]) -> Any:
        return self.data.take(rows)

    def _select(self, positions: list[int]) -> Any:
        return self.data.iloc[:, positions]


class PolarsTable(Table):
    def _column(self, position: int) -> Cells:
        return PolarsCells(self.names[position], self.data.to_series(position))

    def _take(self, rows: NDArray[np.int64]) -> Any:
        return self.data[rows]

    def _select(self, positions: list[int]) -> Any:
        return self.data.select(self.data.to_series(position) for position in positions)


class ArrowTable(Table):
    def _column(self, position: int) -> Cells:
        return ArrowCells(self.names[position], self.data.column(position))

    def _take(self, rows: NDArray[np.int64]) -> Any:
        arrow = sys.modules["pyarrow"]
        if not any(arrow.types.is_string_view(field.type) for field in self.data.schema):
            return self.data.take(rows)
        # Arrow cannot take rows from string views.
        return arrow.concat_tables([self.data.slice(0, 0), *(self.data.slice(row, 1) for row in rows)])

    def _select(self, positions: list[int]) -> Any:
        return self.data.select(positions)


def by_part(rows: NDArray[np.int64], starts: Sequence[int]) -> dict[int, NDArray[np.int64]]:
    """Where rising positions lie within each part that has any. `starts` ends with the table's length.

    Without rows the first part is named all the same, since an empty result needs its types.
    """
    bounds = np.searchsorted(rows, starts)
    return {
        at: rows[bounds[at] : bounds[at + 1]] - starts[at] for at in np.flatnonzero(np.diff(bounds)).tolist() or [0]
    }


def wrap_polars(frame: Any, named: bool, reading: Reading | None = None) -> Table:
    """A polars frame of our own, which needs no checks. It is not `named` if its rows came from an array."""
    table = PolarsTable(frame, frame.columns)
    table.named, table.reading = named, reading
    return table


def wrap_pandas(frame: Any) -> Table:
    """A pandas frame, without checks. It may be empty."""
    return _PandasTable(frame, map(str, frame.columns))
