"""A Dask frame as a table. Its partitions stay on the workers, and only the rows that are asked for leave them."""

import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from typing import Any

import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.dataframe.dispatch import concat
from numpy.typing import ArrayLike, NDArray

from queryforest.errors import TableError
from queryforest.table.columns import Cells, Rows, pandas_cells
from queryforest.table.frames import Result, Table, by_part, wrap_pandas
from queryforest.table.remote.cluster import Tasks

Stamp = tuple[int, int]  # a partition's length, and a hash of some of its rows

_STAMPED_ROWS = 64


class DaskTable(Table):
    """Rows count through the partitions in order, whatever the index. They come back as pandas frames."""

    remote = True

    def __init__(self, data: Any, names: Iterable[str]) -> None:
        super().__init__(data, names)
        self.tasks = tasks = Tasks.current()
        held = tasks.partitions(data)
        stamps = tasks.gather([tasks.submit(_stamp, each, self.names) for each in held])
        filled = [(each, stamp) for each, stamp in zip(held, stamps, strict=True) if stamp[0]]
        self.partitions = [tasks.submit(_unchanged, each, self.names, stamp) for each, stamp in filled]
        self.starts = [0, *accumulate(stamp[0] for _, stamp in filled)]

    def __len__(self) -> int:
        return self.starts[-1]

    def between(self, start: int, stop: int) -> dict[int, Any]:
        """The partitions that hold these rows, each under its first row's position."""
        numbers = range(bisect_right(self.starts, start) - 1, bisect_left(self.starts, stop))
        return {self.starts[number]: self.partitions[number] for number in numbers}

    def cells(self, name: str, rows: ArrayLike | None = None) -> NDArray[Any]:
        return pandas_cells(name, self._fetch(rows, [self.position(name)]).iloc[:, 0]).original(slice(None))

    def sample(self, rows: Rows) -> tuple[Table, Rows]:
        return self.subset(np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else rows), slice(None)

    def subset(self, rows: ArrayLike) -> Table:
        return wrap_pandas(self.take(rows))

    def pieces(self, function: Callable[[Table], Result]) -> Iterator[Result]:
        return self.tasks.each(lambda frame: function(wrap_pandas(frame)), self.partitions)

    def fetched(self) -> Iterator[Table]:
        """Each partition, brought here when its turn comes."""
        return (wrap_pandas(self.tasks.gather([each])[0]) for each in self.partitions)

    def scan(self, name: str, summary: Callable[[Cells, slice], Result]) -> Iterator[Result]:
        self.position(name)
        return self.pieces(lambda piece: summary(piece.column(name), slice(0, len(piece))))

    def repeated(self, name: str, keys: Callable[[NDArray[Any]], Any]) -> Any:
        """One of the `keys` of a column's cells that occurs twice, or None. Equal keys are sent to one worker."""
        frames = [self.tasks.submit(_keys, each, name, keys) for each in self.partitions]
        meta = self.tasks.gather([self.tasks.submit(_no_rows, frames[0])])[0]
        shuffled = dd.from_delayed(frames, meta, verify_meta=False).shuffle("key")
        return min(self.tasks.compute(shuffled.map_partitions(_first_repeat, meta=meta))["key"], default=None)

    def _fetch(self, rows: ArrayLike | None, columns: list[int] | None = None) -> Any:
        wanted, order = np.unique(np.arange(len(self)) if rows is None else np.asarray(rows), return_inverse=True)
        places = by_part(wanted.astype(np.int64), self.starts)
        numbers, fetched, arrived = list(places), [], list[NDArray[np.int64]]()
        for group in self.tasks.together([self.partitions[n] for n in numbers]):
            own = [numbers[at] for at in group]
            fetched.append(
                self.tasks.submit(_rows, [self.partitions[n] for n in own], [places[n] for n in own], columns)
            )
            arrived += (places[n] + self.starts[n] for n in own)
        return _joined(self.tasks.gather(fetched)).take(np.argsort(np.concatenate(arrived))[order])

    def _column(self, position: int) -> Cells:
        return pandas_cells(self.names[position], self._fetch(None, [position]).iloc[:, 0])

    def _take(self, rows: NDArray[np.int64]) -> Any:
        return self._fetch(rows)

    def _select(self, positions: list[int]) -> Any:
        return self.data.iloc[:, positions]


def _joined(frames: list[Any]) -> Any:
    """Unlike pandas' own, this keeps a column categorical whose categories differ between the frames."""
    return concat(frames, uniform=True, ignore_order=True)


def _stamp(frame: Any, names: tuple[str, ...]) -> Stamp:
    if not len(frame):
        return 0, 0
    if (own := tuple(map(str, frame.columns))) != names:
        raise TableError(
            f"A partition has the columns {list(own)}, but the frame declares {list(names)}.", "Correct its `meta`."
        )
    some = frame.take(np.linspace(0, len(frame) - 1, _STAMPED_ROWS).astype(np.int64))
    texts = [repr(row) for row in some.to_numpy(object).tolist()]
    return len(frame), zlib.crc32("".join(texts).encode())


def _unchanged(frame: Any, names: tuple[str, ...], stamp: Stamp) -> Any:
    """A partition that is not held, or was lost, is computed again. If it differed, labels would go astray."""
    if _stamp(frame, names) != stamp:
        raise TableError(
            "A partition had other rows or another order when it was computed again, as after a shuffle or a change "
            "to its file.",
            "Write the frame to Parquet, and make a new learner from that.",
        )
    return frame


def _rows(frames: list[Any], rows: list[NDArray[np.int64]], columns: list[int] | None) -> Any:
    pairs = zip(frames, rows, strict=True)
    return _joined([(frame if columns is None else frame.iloc[:, columns]).take(own) for frame, own in pairs])


def _keys(frame: Any, name: str, keys: Callable[[NDArray[Any]], Any]) -> Any:
    return pd.DataFrame({"key": keys(wrap_pandas(frame).cells(name))})


def _no_rows(frame: Any) -> Any:
    return frame.iloc[:0].copy()


def _first_repeat(frame: Any) -> Any:
    return frame[frame["key"].duplicated()].head(1)
