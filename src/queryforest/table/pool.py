"""The pool: a table's codes, one byte a cell, as a sequence of parts."""

from collections.abc import Callable, Iterator, Sequence, Sized
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from queryforest.engine.sparse import Block, SparseCodes, joined
from queryforest.engine.threads import spans, thread_count, thread_map

Result = TypeVar("Result")

# Enough work to hide a task's cost, and short enough for Ctrl-C. With a power of two, columns would share cache sets.
PART_ROWS = 64_000
_UNMERGED = 32  # results held for each thread
_TASK_PARTS = 64  # for each task of `take`. So a few rows are read on the caller's thread, not behind a round.
_MOST_OUTPUTS = 2**18  # of a model, for one piece of a part


class Part:
    """Consecutive rows of a pool. Kernels reach the codes only through `block` and `take`."""

    def __init__(self, start: int, codes: Block) -> None:
        self.start, self.shape = start, codes.shape
        self._codes = codes  # (inputs, rows), C order. Code 0 is a gap.

    def __len__(self) -> int:
        return int(self.shape[1])

    @property
    def rows(self) -> NDArray[np.int64]:
        """The positions of this part's rows in the table."""
        return np.arange(self.start, self.start + len(self))

    def block(self) -> Block:
        """The codes of all its rows, as (inputs, rows): an array, or `SparseCodes`."""
        return self._codes

    def pieces(self, n_outputs: int) -> Iterator[tuple[Block, NDArray[np.int64]]]:
        """The codes and positions of as many rows at a time as can hold so many of a model's outputs each."""
        codes, rows = self.block(), self.rows
        for start, stop in spans(len(self), max(_MOST_OUTPUTS // max(n_outputs, 1), 256)):
            yield codes[:, start:stop], rows[start:stop]

    def take(self, rows: NDArray[np.int64]) -> Block:
        """The codes of some of its rows, given by their positions in the table."""
        return self.block().take(rows - self.start, axis=1)

    def locate(self, rows: NDArray[np.int64]) -> NDArray[np.int64]:
        """Where in this part those of the sorted positions `rows` lie that belong to it."""
        low, high = np.searchsorted(rows, [self.start, self.start + len(self)])
        return rows[low:high] - self.start

    def mark(self, values: NDArray[Any], rows: NDArray[np.int64], mark: float) -> NDArray[Any]:
        """Overwrite the entries of the sorted positions `rows` in this part's `values`."""
        values[self.locate(rows)] = mark
        return values


def total(arrays: list[Any]) -> Any:
    """The merge of counts."""
    return np.sum(arrays, axis=0)


@dataclass(frozen=True)
class Pool:
    """Strategies and models map a function over the parts and merge small results. They never see how it is run.

    The function may be sent to another machine, so it must refer only to what it needs, and never to a pool.
    """

    parts: tuple[Part, ...]
    n_jobs: int | None = None
    _samples: dict[tuple[int, int], Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    @classmethod
    def from_codes(cls, codes: Block, n_jobs: int | None = None, part_rows: int = PART_ROWS) -> "Pool":
        """A pool of the (inputs, rows) array `codes`."""
        starts = range(0, codes.shape[1], part_rows)
        own = (lambda block: block) if isinstance(codes, SparseCodes) else np.ascontiguousarray
        return cls.from_blocks([own(codes[:, s : s + part_rows]) for s in starts], n_jobs)

    @classmethod
    def from_blocks(cls, blocks: Sequence[Block], n_jobs: int | None) -> "Pool":
        """A pool with one part for each of these consecutive blocks."""
        return cls(tuple(map(Part, accumulate((block.shape[1] for block in blocks), initial=0), blocks)), n_jobs)

    def __len__(self) -> int:
        return self.parts[-1].start + len(self.parts[-1]) if self.parts else 0

    @property
    def nbytes(self) -> int:
        return int(self.reduce(lambda part: part.block().nbytes, total))

    def map(self, function: Callable[..., Result], *beside: Any) -> list[Result]:
        """`function(part, *values)` for each part. Each of `beside` is the result of a `keep`, such as q."""
        return thread_map(lambda arguments: function(*arguments), zip(self.parts, *beside, strict=True), self.n_jobs)

    def keep(self, function: Callable[..., Any], *beside: Any) -> Sized:
        """As `map`, for results that stay beside their parts."""
        return self.map(function, *beside)

    def reduce(self, function: Callable[..., Result], merge: Callable[[list[Result]], Result], *beside: Any) -> Result:
        """`merge` of a `map`'s results, in order. It is also given its own results, so that few are held or sent."""
        arguments, merged = list(zip(self.parts, *beside, strict=True)), list[Result]()
        for low, high in spans(len(arguments), _UNMERGED * thread_count(self.n_jobs)):
            merged = [merge(merged + thread_map(lambda own: function(*own), arguments[low:high], self.n_jobs))]
        return merged[0]

    def sample(self, key: int, size: int) -> tuple[NDArray[np.int64], Block]:
        """Random positions and their codes. The last sample is kept, since on disk it touches nearly every part."""
        from queryforest.engine.randomness import generator  # It loads Numba, which `take` does without.

        if (found := self._samples.get((key, size))) is None:
            rows = generator(key).choice(len(self), size, replace=False)
            self._samples.clear()
            found = self._samples[key, size] = rows, self.take(rows)
        return found

    def take(self, rows: NDArray[np.int64]) -> Block:
        """The codes of the given positions, in their order, as (inputs, rows)."""
        order = np.argsort(rows, kind="stable")
        bounds = np.searchsorted(rows[order], [part.start for part in self.parts] + [len(self)])
        touched = np.flatnonzero(np.diff(bounds)).tolist()

        def read(span: tuple[int, int]) -> Block:
            return joined(
                [self.parts[at].take(rows[order[bounds[at] : bounds[at + 1]]]) for at in touched[slice(*span)]]
            )

        pieces = thread_map(read, spans(len(touched), _TASK_PARTS), self.n_jobs)
        return joined(pieces or [self.parts[0].take(rows)]).take(np.argsort(order), axis=1)
