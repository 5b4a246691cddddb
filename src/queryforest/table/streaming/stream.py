"""A table that is read a block of rows at a time, as often as needed, so that its length costs no memory."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from io import BytesIO
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from queryforest.table import limits
from queryforest.table.columns import Cells, PolarsCells, Rows
from queryforest.table.frames import Result, Table, wrap_polars
from queryforest.table.origin import Reading


class Recipe(NamedTuple):
    """How a column is made from one of another stream."""

    source: str
    dtype: pl.DataType
    convert: Callable[[pl.Series], pl.Series] = lambda cells: cells


@dataclass(frozen=True)
class Stream:
    """Every block has the same types. Where the blocks end must not matter to a reader."""

    types: Mapping[str, pl.DataType]
    n_rows: int
    blocks: Callable[[list[str]], Iterable[pl.DataFrame]]  # of these columns, in this order
    reading: Reading | None = field(default=None, kw_only=True)  # of its file

    @classmethod
    def of(cls, frame: pl.DataFrame) -> "Stream":
        return cls(frame.schema, frame.height, lambda names: [only(frame, names)])

    def __len__(self) -> int:
        return self.n_rows

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return iter(self.blocks(self.columns))

    @property
    def columns(self) -> list[str]:
        return list(self.types)

    def column(self, name: str) -> Iterator[pl.Series]:
        return (block.to_series() for block in self.blocks([name]))

    def collect(self) -> pl.DataFrame:
        return pl.concat(self)

    def select(self, names: Iterable[str]) -> "Stream":
        return Stream({name: self.types[name] for name in names}, self.n_rows, self.blocks, reading=self.reading)

    def derive(self, recipes: Mapping[str, Recipe]) -> "Stream":
        """The stream of these columns."""

        def blocks(names: list[str]) -> Iterator[pl.DataFrame]:
            for block in self.blocks(list(dict.fromkeys(recipes[name].source for name in names))):
                made = (recipes[name].convert(block.get_column(recipes[name].source)) for name in names)
                yield pl.DataFrame([cells.alias(name) for name, cells in zip(names, made, strict=True)])

        return Stream(
            {name: recipe.dtype for name, recipe in recipes.items()}, self.n_rows, blocks, reading=self.reading
        )

    def change(self, recipe: Recipe) -> "Stream":
        """The stream with one column converted."""
        return self.derive({name: Recipe(name, dtype) for name, dtype in self.types.items()} | {recipe.source: recipe})

    def keep(self, wanted: NDArray[np.bool_]) -> "Stream":
        def blocks(names: list[str]) -> Iterator[pl.DataFrame]:
            for start, block in numbered(self.blocks(names) if wanted.any() else ()):
                yield block.filter(pl.Series(wanted[start : start + len(block)]))

        return self if wanted.all() else Stream(self.types, int(np.count_nonzero(wanted)), blocks, reading=self.reading)

    def extended(self, other: "Stream") -> "Stream":
        """With more rows of the same columns, in the types that hold both."""
        types = common_types([pl.DataFrame(schema=each.types) for each in (self, other)])

        def blocks(names: list[str]) -> Iterator[pl.DataFrame]:
            return (as_types(block, types) for each in (self, other) for block in each.blocks(names))

        return Stream(types, self.n_rows + other.n_rows, blocks, reading=self.reading)

    def gather(self, rows: NDArray[np.int64]) -> pl.DataFrame:
        """Some rows, whose positions rise."""
        found = []
        for start, block in numbered(self):
            low, high = np.searchsorted(rows, [start, start + len(block)])
            found.append(compact(block[rows[low:high] - start]))
            if high == len(rows):
                break
        return pl.concat(found, rechunk=True)

    def table(self, named: bool = True) -> Table:
        """In memory, if that takes about as much as one block."""
        if self.n_rows > limits.block_rows(len(self.types)):
            return StreamedTable(self, named)
        held, size = [], 0
        for block in self:
            if size > limits.BLOCK_BYTES:  # Long texts.
                return StreamedTable(self, named)
            held.append(block)
            size += int(block.estimated_size())
        return wrap_polars(pl.concat(held), named, self.reading)


class StreamedTable(Table):
    """Only a whole column, or all rows, are read whole. Rows come back as polars frames."""

    streamed = True

    def __init__(self, stream: Stream, named: bool) -> None:
        super().__init__(stream, stream.columns)
        self.named, self.reading = named, stream.reading

    @property
    def stream(self) -> Stream:
        rows: Stream = self.data
        return rows

    def frame(self, names: Sequence[str] | None = None, rows: ArrayLike | None = None) -> pl.DataFrame:
        """Some columns of some rows, in the order given. None means all."""
        columns = list(self.names) if names is None else [self.names[self.position(name)] for name in names]
        if rows is None:
            return pl.concat(self.stream.blocks(columns))
        wanted, order = np.unique(np.asarray(rows, np.int64), return_inverse=True)
        return self._gather(wanted, columns)[order]

    def cells(self, name: str, rows: ArrayLike | None = None) -> NDArray[Any]:
        return PolarsCells(name, self.frame([name], rows).to_series()).original(slice(None))

    def subset(self, rows: ArrayLike) -> Table:
        return wrap_polars(self.frame(None, rows), self.named, self.reading)

    def without(self, names: Collection[str]) -> Table:
        return StreamedTable(self.stream.select(name for name in self.names if name not in names), self.named)

    def select(self, names: Sequence[str]) -> Any:
        return self.frame(names)

    def sample(self, rows: Rows) -> tuple[Table, Rows]:
        if isinstance(rows, slice):
            return wrap_polars(self.frame(), self.named), rows
        return self.subset(rows), np.arange(len(rows))

    def scan(self, name: str, summary: Callable[[Cells, slice], Result]) -> Iterator[Result]:
        return (summary(PolarsCells(name, cells), slice(0, len(cells))) for cells in self.stream.column(name))

    def pieces(self, function: Callable[[Table], Result]) -> Iterator[Result]:
        return (function(wrap_polars(block, self.named)) for block in regrouped(self.stream))

    def _gather(self, rows: NDArray[np.int64], names: list[str]) -> pl.DataFrame:
        """The rows rise."""
        return self.stream.select(names).gather(rows)

    def _column(self, position: int) -> Cells:
        return PolarsCells(self.names[position], self._select([position]).to_series())

    def _take(self, rows: NDArray[np.int64]) -> Any:
        return self.frame(None, rows)

    def _select(self, positions: list[int]) -> Any:
        return self.frame([self.names[position] for position in positions])


def compact(frame: pl.DataFrame) -> pl.DataFrame:
    """Gathered text would keep all of its block's text in memory, and this copy does not."""
    if not any(dtype in (pl.String, pl.Binary) or dtype.is_nested() for dtype in frame.dtypes):
        return frame
    frame.write_ipc(buffer := BytesIO())
    return pl.read_ipc(buffer.getvalue())


def only(frame: pl.DataFrame, names: Iterable[str]) -> pl.DataFrame:
    """As `select`, without the cost of a query plan over thousands of columns."""
    return pl.DataFrame([frame.get_column(name) for name in names])


def without_nan(cells: pl.Series) -> pl.Series:
    return cells.fill_nan(None) if cells.dtype.is_float() and cells.is_nan().any() else cells


def numbered(blocks: Iterable[Any]) -> Iterator[tuple[int, Any]]:
    """Each block with the position of its first row."""
    start = 0
    for block in blocks:
        yield start, block
        start += len(block)


def regrouped(blocks: Iterable[pl.DataFrame], rows: int | None = None) -> Iterator[pl.DataFrame]:
    """The same rows, `rows` or a full block at a time. Wide rows come in shorter blocks, and so do the last."""
    held: list[pl.DataFrame] = []
    count = size = 0
    for block in blocks:
        held.append(block)
        count, size = count + len(block), size + int(block.estimated_size())
        step = limits.block_rows(block.width, size / max(count, 1))
        step = min(rows or step, step)
        if count >= step:
            joined, rest = pl.concat(held), count % step
            yield from (joined.slice(start, step) for start in range(0, count - rest, step))
            held, size, count = [joined.tail(rest)] if rest else [], size * rest // count, rest
    if count:
        yield pl.concat(held)


def common_types(frames: Sequence[pl.DataFrame]) -> pl.Schema:
    """The types that hold the cells of all these frames, which have the same columns."""
    return pl.concat([frame.clear() for frame in frames], how="vertical_relaxed").schema


def as_types(frame: pl.DataFrame, types: Mapping[str, pl.DataType]) -> pl.DataFrame:
    return pl.DataFrame([each if each.dtype == types[each.name] else each.cast(types[each.name]) for each in frame])
