"""A pool on Dask workers. Each holds a share of the rows, and a pass over the pool is one task a share.

So the number of tasks, and what is sent for them, follows the workers and not the rows.
"""

import pickle
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sized
from dataclasses import dataclass, field
from functools import cached_property, partial
from io import BytesIO
from itertools import accumulate, chain, pairwise
from typing import TYPE_CHECKING, Any, TypeVar

import cloudpickle
import numpy as np
from dask.sizeof import sizeof
from distributed import get_worker
from numpy.typing import NDArray

from queryforest.engine.sparse import Block, joined
from queryforest.engine.threads import spans
from queryforest.table.coding.coder import code_block
from queryforest.table.frames import Table
from queryforest.table.pool import PART_ROWS, Part, Pool, total
from queryforest.table.remote.cluster import Cluster
from queryforest.table.schema import Schema
from queryforest.table.wrapping import as_table

if TYPE_CHECKING:
    from queryforest.table.remote.dask_table import DaskTable

Result = TypeVar("Result")

_SENT_ONCE = 2**16  # bytes. A larger function, such as one with a committee, goes on from worker to worker.


@dataclass
class Share:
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
    table: Any = field(default=None, repr=False)  # the `DaskTable` that it was coded from

    def __len__(self) -> int:
        return self.shares[-1].stop

    def map(self, function: Callable[..., Result], *beside: Any) -> list[Result]:
        return list(chain.from_iterable(self.cluster.gather(self._submit(_map, function, beside))))

    def keep(self, function: Callable[..., Any], *beside: Any) -> Sized:
        return Kept(self._submit(_map, function, beside), sum(share.n_parts for share in self.shares))

    def reduce(self, function: Callable[..., Result], merge: Callable[[list[Result]], Result], *beside: Any) -> Result:
        return merge(self.cluster.gather(self._submit(_reduce, (function, merge), beside)))

    def take(self, rows: NDArray[np.int64]) -> Block:
        places = [np.flatnonzero((share.start <= rows) & (rows < share.stop)) for share in self.shares]
        asked = [(own, share) for own, share in zip(places, self.shares, strict=True) if len(own)]
        if not asked:
            return self.no_rows
        futures = [self.cluster.submit(_take, share.parts, rows[own], near=share.home) for own, share in asked]
        return joined(self.cluster.gather(futures)).take(np.argsort(np.concatenate(places)), axis=1)

    @cached_property
    def no_rows(self) -> Block:
        """Codes without rows, in the form that the others have."""
        first = self.shares[0]
        return self.cluster.gather([self.cluster.submit(_take, first.parts, np.zeros(0, np.int64), near=first.home)])[0]

    def _submit(self, task: Callable[..., Any], work: Any, beside: tuple[Kept, ...]) -> list[Any]:
        if not beside:  # Else the values of an earlier pass would have to move too.
            self._rehouse()
        pickler = _Pickler(self.table)
        content, futures = pickler.dumps(work), []
        sent = self.cluster.submit(bytes, content) if len(content) > _SENT_ONCE else content
        for share, *values in zip(self.shares, *(each.futures for each in beside), strict=True):
            frames = self.table.between(share.start, share.stop) if pickler.needs_rows else {}
            futures.append(self.cluster.submit(task, sent, frames, share.parts, *values, near=share.home))
        return futures

    def _rehouse(self) -> None:
        """A worker that replaces a dead one takes over its share. Until then, one of the others does double work."""
        alive, homes = self.cluster.threads(), {share.home for share in self.shares}
        homeless = (share for share in self.shares if share.home not in alive)
        for share, spare in zip(homeless, (worker for worker in alive if worker not in homes), strict=False):
            share.home = spare


def code_frame(schema: Schema, table: "DaskTable", n_jobs: int | None) -> Pool:
    """Rows are coded where they are. Only the codes move: to their share's worker or, without a cluster, here."""
    if not isinstance(cluster := table.tasks, Cluster):
        blocks = list(chain.from_iterable(table.pieces(partial(_blocks, schema))))
        return Pool.from_blocks(blocks, n_jobs)
    sent, shares = cluster.send(schema), []
    for home, start, stop in _divide(len(table), cluster):
        pieces, n_parts = [], 0
        for first, frame in table.between(start, stop).items():
            low, high = max(start, first), min(stop, table.starts[bisect_right(table.starts, first)])
            pieces.append(cluster.submit(_code, sent, frame, first, low, high))
            n_parts += len(spans(high - low, PART_ROWS))
        shares.append(Share(start, stop, n_parts, home, cluster.submit(_join, pieces, near=home)))
    pool = DaskPool(n_jobs=n_jobs, cluster=cluster, shares=tuple(shares), table=table)
    pool.reduce(len, total)  # A cell that cannot be coded is reported now.
    return pool


def share_out(pool: Pool, cluster: Cluster) -> DaskPool:
    """A pool whose parts are files that the workers can read for themselves."""
    shares = []
    for home, low, high in _divide(len(pool.parts), cluster):
        own = list(pool.parts[low:high])
        shares.append(Share(own[0].start, own[-1].start + len(own[-1]), len(own), home, cluster.send(own, home)))
    return DaskPool(n_jobs=pool.n_jobs, cluster=cluster, shares=tuple(shares))


def _divide(length: int, cluster: Cluster) -> Iterator[tuple[str, int, int]]:
    """Each worker's stretch of range(length), in proportion to its threads. None is empty."""
    threads = cluster.threads() or {"": 1}  # The last worker has just died.
    edges = [length * before // sum(threads.values()) for before in accumulate(threads.values(), initial=0)]
    return ((worker, low, high) for worker, (low, high) in zip(threads, pairwise(edges), strict=True) if high > low)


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


def _blocks(schema: Schema, rows: Table) -> list[Block]:
    return [code_block(schema, as_table(rows.data.iloc[a:b]), 1) for a, b in spans(len(rows), PART_ROWS)]


def _code(schema: Schema, frame: Any, first: int, start: int, stop: int) -> list[Part]:
    blocks = _blocks(schema, as_table(frame.iloc[start - first : stop - first]))
    return list(map(Part, range(start, stop, PART_ROWS), blocks))


def _join(pieces: list[list[Part]]) -> list[Part]:
    return list(chain.from_iterable(pieces))


def _pool(parts: list[Part]) -> Pool:
    return Pool(tuple(parts), get_worker().state.nthreads)


def _map(content: bytes, frames: dict[int, Any], parts: list[Part], *beside: Any) -> list[Any]:
    return _pool(parts).map(_Unpickler(content, frames).load(), *beside)


def _reduce(content: bytes, frames: dict[int, Any], parts: list[Part], *beside: Any) -> Any:
    function, merge = _Unpickler(content, frames).load()
    return _pool(parts).reduce(function, merge, *beside)


def _take(parts: list[Part], rows: NDArray[np.int64]) -> Block:
    return _pool(parts).take(rows)
