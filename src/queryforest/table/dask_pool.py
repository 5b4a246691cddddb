"""A pool on Dask workers. Each holds an equal share of the rows, and a pass over the pool is one task a share.

So the number of tasks, and what is sent for them, follows the workers and not the rows.
"""

import pickle
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sized
from dataclasses import dataclass, field
from io import BytesIO
from itertools import chain, pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from queryforest.table.cluster import Cluster, distributed
from queryforest.table.coding import code_block
from queryforest.engine.threads import spans
from queryforest.table.frames import Table, as_table
from queryforest.table.pool import PART_ROWS, Part, Pool
from queryforest.table.schema import Schema

import cloudpickle  # isort: skip  # After `cluster`, which says what to install.
from dask.sizeof import sizeof  # isort: skip

Result = TypeVar("Result")


class Share(NamedTuple):
    start: int
    stop: int
    n_parts: int
    home: str  # a worker's address
    parts: Any  # a future of the list


@dataclass(frozen=True)
class Kept:
    """One future for each share, of a value for each of its parts."""

    futures: list[Any]
    n_parts: int

    def __len__(self) -> int:
        return self.n_parts


@dataclass(frozen=True, kw_only=True)
class DaskPool(Pool):
    """`n_jobs` is for the work on the client, such as growing trees. A worker uses the threads that it has."""

    parts: tuple[Part, ...] = ()  # None are here.
    cluster: Cluster
    shares: tuple[Share, ...]
    n_inputs: int
    table: Any = field(default=None, repr=False)  # the `DaskTable` that it was coded from

    def __len__(self) -> int:
        return self.shares[-1].stop

    def map(self, function: Callable[..., Result], *beside: Any) -> list[Result]:
        return list(chain.from_iterable(self.cluster.gather(self._submit(_map, function, beside))))

    def keep(self, function: Callable[..., Any], *beside: Any) -> Sized:
        return Kept(self._submit(_map, function, beside), sum(share.n_parts for share in self.shares))

    def reduce(self, function: Callable[..., Result], merge: Callable[[list[Result]], Result], *beside: Any) -> Result:
        return merge(self.cluster.gather(self._submit(_reduce, (function, merge), beside)))

    def take(self, rows: NDArray[np.int64]) -> NDArray[np.uint8]:
        places = [np.flatnonzero((share.start <= rows) & (rows < share.stop)) for share in self.shares]
        asked = [(own, share) for own, share in zip(places, self.shares, strict=True) if len(own)]
        futures = [self.cluster.submit(_take, share.parts, rows[own], near=share.home) for own, share in asked]
        codes = np.empty((self.n_inputs, len(rows)), np.uint8)
        for (own, _), found in zip(asked, self.cluster.gather(futures), strict=True):
            codes[:, own] = found
        return codes

    def _submit(self, task: Callable[..., Any], work: Any, beside: tuple[Kept, ...]) -> list[Any]:
        pickler = _Pickler(self.table)
        content, futures = pickler.dumps(work), []
        for share, *values in zip(self.shares, *(each.futures for each in beside), strict=True):
            frames = _frames_between(self.table, share.start, share.stop) if pickler.needs_rows else {}
            futures.append(self.cluster.submit(task, content, frames, share.parts, *values, near=share.home))
        return futures


def code_on_workers(schema: Schema, table: Any, n_jobs: int | None) -> DaskPool:
    """The pool of a `DaskTable`. Rows are coded where they are, and only the codes move to their share's worker."""
    cluster, workers = table.cluster, table.cluster.workers()
    sent, shares = cluster.submit(_schema, pickle.dumps(schema)), []
    for home, (start, stop) in zip(workers, _even(len(table), len(workers)), strict=False):
        pieces, n_parts = [], 0
        for first, frame in _frames_between(table, start, stop).items():
            low, high = max(start, first), min(stop, table.starts[bisect_right(table.starts, first)])
            pieces.append(cluster.submit(_code, sent, frame, first, low, high))
            n_parts += len(spans(high - low, PART_ROWS))
        shares.append(Share(start, stop, n_parts, home, cluster.submit(_join, pieces, near=home)))
    pool = DaskPool(n_jobs=n_jobs, cluster=cluster, shares=tuple(shares), n_inputs=len(schema.inputs), table=table)
    pool.reduce(len, sum)  # A cell that cannot be coded is reported now.
    return pool


def share_out(pool: Pool, cluster: Cluster) -> DaskPool:
    """A pool whose parts are files that the workers can read for themselves."""
    workers, shares = cluster.workers(), []
    for home, (low, high) in zip(workers, _even(len(pool.parts), len(workers)), strict=False):
        own = pool.parts[low:high]
        parts = cluster.submit(_open, pickle.dumps(own), near=home)
        shares.append(Share(own[0].start, own[-1].start + len(own[-1]), len(own), home, parts))
    return DaskPool(n_jobs=pool.n_jobs, cluster=cluster, shares=tuple(shares), n_inputs=pool.parts[0].shape[0])


def _even(length: int, most: int) -> list[tuple[int, int]]:
    count = min(length, most)
    return list(pairwise(length * number // count for number in range(count + 1)))


def _frames_between(table: Any, start: int, stop: int) -> dict[int, Any]:
    """The partitions that hold these rows, each under its first row's position."""
    numbers = range(bisect_right(table.starts, start) - 1, bisect_left(table.starts, stop))
    return {table.starts[number]: table.partitions[number] for number in numbers}


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """A user's estimator reads the table itself. On a worker, the share's own rows then stand in for it."""

    def __init__(self, table: Table | None) -> None:
        self._buffer, self._table, self.needs_rows = BytesIO(), table, False
        super().__init__(self._buffer)

    def persistent_id(self, value: Any) -> str | None:
        if value is None or value is not self._table:
            return None
        self.needs_rows = True
        return "table"

    def dumps(self, value: Any) -> bytes:
        self.dump(value)
        return self._buffer.getvalue()


class _Unpickler(pickle.Unpickler):
    def __init__(self, content: bytes, frames: dict[int, Any]) -> None:
        super().__init__(BytesIO(content))
        self._frames = frames

    def persistent_load(self, _: Any) -> "_Unpickler":
        return self

    def subset(self, rows: NDArray[np.int64]) -> Table:
        """As `Table.subset`, for rows of one part. No part spans two partitions."""
        first = max(start for start in self._frames if start <= rows[0])
        return as_table(self._frames[first]).subset(rows - first)


# What follows runs on the workers.


@sizeof.register(Part)  # type: ignore[untyped-decorator]
def _held_bytes(part: Part) -> int:
    """Dask decides by this what to spill and what to move. A part of another type is a file."""
    return int(part.block().nbytes) if type(part) is Part else 0


def _schema(content: bytes) -> Any:
    return pickle.loads(content)


def _open(content: bytes) -> list[Part]:
    return list(pickle.loads(content))


def _code(schema: Schema, frame: Any, first: int, start: int, stop: int) -> list[Part]:
    rows = frame.iloc[start - first : stop - first]
    return [Part(start + a, code_block(schema, as_table(rows.iloc[a:b]), 1)) for a, b in spans(len(rows), PART_ROWS)]


def _join(pieces: list[list[Part]]) -> list[Part]:
    return list(chain.from_iterable(pieces))


def _pool(parts: list[Part]) -> Pool:
    return Pool(tuple(parts), distributed.get_worker().state.nthreads)


def _map(content: bytes, frames: dict[int, Any], parts: list[Part], *beside: Any) -> list[Any]:
    return _pool(parts).map(_Unpickler(content, frames).load(), *beside)


def _reduce(content: bytes, frames: dict[int, Any], parts: list[Part], *beside: Any) -> Any:
    function, merge = _Unpickler(content, frames).load()
    return _pool(parts).reduce(function, merge, *beside)


def _take(parts: list[Part], rows: NDArray[np.int64]) -> NDArray[np.uint8]:
    return _pool(parts).take(rows)
