"""A table that is read a block of rows at a time, as often as needed, so that its length costs no memory."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from io import BytesIO
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from queryforest.table import limits
from queryforest.table.columns import Cells, PolarsCells, Rows
from queryforest.table.frames import Result, Table, wrap_polars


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
        return Stream({name: self.types[name] for name in names}, self.n_rows, self.blocks)

    def derive(self, recipes: Mapping[str, Recipe]) -> "Stream":
        """The stream of these columns."""

        def blocks(names: list[str]) -> Iterator[pl.DataFrame]:
            for block in self.blocks(list(dict.fromkeys(recipes[name].source for name in names))):
                made = (recipes[name].convert(block.get_column(recipes[name].source)) for name in names)
                yield pl.DataFrame([cells.alias(name) for name, cells in zip(names, made, strict=True)])

        return Stream({name: recipe.dtype for name, recipe in recipes.items()}, self.n_rows, blocks)

    def change(self, recipe: Recipe) -> "Stream":
        """The stream with one column converted."""
        return self.derive({name: Recipe(name, dtype) for name, dtype in self.types.items()} | {recipe.source: recipe})

    def keep(self, wanted: NDArray[np.bool_]) -> "Stream":
        def blocks(names: list[str]) -> Iterator[pl.DataFrame]:
            for start, block in numbered(self.blocks(names) if wanted.any() else ()):
                yield block.filter(pl.Series(wanted[start : start + len(block)]))

        return self if wanted.all() else Stream(self.types, int(np.count_nonzero(wanted)), blocks)

    def gather(self, rows: NDArray[np.int64]) -> pl.DataFrame:
        """Some rows, whose positions rise."""
        found = []
        for start, block in numbered(self):
            low, high = np.searchsorted(rows, [start, start + len(block)])
            # A copy, since gathered text would keep all of its block's text in memory.
            block[rows[low:high] - start].write_ipc(buffer := BytesIO())
            found.append(pl.read_ipc(buffer.getvalue()))
            if high == len(rows):
                break
        return pl.concat(found, rechunk=True)

    @property
    def is_small(self) -> bool:
        return self.n_rows <= limits.block_rows(len(self.types))

    def table(self, named: bool = True) -> Table:
        """A table to learn a schema from."""
        return wrap_polars(self.collect(), named) if self.is_small else StreamedTable(self, named)


class StreamedTable(Table):
    """`sample` and `scan` hold one block at a time. Whatever else is asked for is read whole."""

    def __init__(self, stream: Stream, named: bool) -> None:
        super().__init__(stream, stream.columns)
        self.named = named

    def sample(self, rows: Rows) -> tuple[Table, Rows]:
        if isinstance(rows, slice):
            return wrap_polars(self.data.collect(), self.named), rows
        return wrap_polars(self.data.gather(rows), self.named), np.arange(len(rows))

    def scan(self, name: str, summary: Callable[[Cells, slice], Result]) -> Iterator[Result]:
        return (summary(PolarsCells(name, cells), slice(0, len(cells))) for cells in self.data.column(name))

    def _column(self, position: int) -> Cells:
        return PolarsCells(self.names[position], self._select([position]).to_series())

    def _take(self, rows: NDArray[np.int64]) -> Any:
        wanted, order = np.unique(rows, return_inverse=True)
        return self.data.gather(wanted)[order]

    def _select(self, positions: list[int]) -> Any:
        return self.data.select(self.names[position] for position in positions).collect()

    def _append(self, name: str, values: Any) -> Any:
        return wrap_polars(self.data.collect(), self.named).with_column(name, values)


def only(frame: pl.DataFrame, names: Iterable[str]) -> pl.DataFrame:
    """As `select`, without the cost of a query plan over thousands of columns."""
    return pl.DataFrame([frame.get_column(name) for name in names])


def numbered(blocks: Iterable[Any]) -> Iterator[tuple[int, Any]]:
    """Each block with the position of its first row."""
    start = 0
    for block in blocks:
        yield start, block
        start += len(block)


def in_multiples(blocks: Iterable[pl.DataFrame], rows: int) -> Iterator[pl.DataFrame]:
    """The same rows, in blocks whose lengths are multiples of `rows`, but for the last."""
    held: list[pl.DataFrame] = []
    count = 0
    for block in blocks:
        held.append(block)
        count += len(block)
        if count >= rows:
            joined, count = pl.concat(held), count % rows
            held = [joined.tail(count)] if count else []
            yield joined.head(len(joined) - count)
    if count:
        yield pl.concat(held)


def common_types(frames: Sequence[pl.DataFrame]) -> pl.Schema:
    """The types that hold the cells of all these frames, which have the same columns."""
    return pl.concat([frame.clear() for frame in frames], how="vertical_relaxed").schema


def as_types(frame: pl.DataFrame, types: Mapping[str, pl.DataType]) -> pl.DataFrame:
    return pl.DataFrame([each if each.dtype == types[each.name] else each.cast(types[each.name]) for each in frame])
