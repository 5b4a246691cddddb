"""Codes of which most are their input's default, such as those of a sparse matrix or of words."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from queryforest.engine.threads import spans
from queryforest.engine.trees import Codes, Integers, Trees

_TILE_CELLS = 2**21
_LEAST_ROWS = 256


@dataclass(frozen=True, eq=False)
class SparseCodes:
    """Stands in for an (inputs, rows) array. `[:, rows]` stays sparse, and `[input]` is an array.

    Row r has the code codes[i] for input inputs[i], for i in starts[r] : starts[r + 1], and else the default.
    """

    dense: Codes  # (dense inputs, rows)
    dense_inputs: Integers  # Rising. The others are sparse. Only ordered inputs can be.
    defaults: Codes  # of every input
    starts: Integers  # int64
    inputs: Integers  # int32
    codes: Codes

    def __len__(self) -> int:
        return len(self.defaults)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.defaults), len(self.starts) - 1

    @property
    def nbytes(self) -> int:
        return int(self.dense.nbytes + self.starts.nbytes + self.inputs.nbytes + self.codes.nbytes)

    @property
    def cell_rows(self) -> Integers:
        """The row of each stored cell."""
        return np.repeat(np.arange(self.shape[1], dtype=np.int32), np.diff(self.starts))

    def __getitem__(self, index: Any) -> Any:
        if not isinstance(index, tuple):
            return self._line(index)
        if not isinstance(index[1], slice) or index[1].step is not None:
            return self.take(np.arange(self.shape[1])[index[1]])
        start, stop, _ = index[1].indices(self.shape[1])
        starts = self.starts[start : max(start, stop) + 1]
        own = slice(starts[0], starts[-1])
        dense = self.dense[:, start:stop]
        return replace(self, dense=dense, starts=starts - starts[0], inputs=self.inputs[own], codes=self.codes[own])

    def __iter__(self) -> Iterator[Codes]:
        return map(self._line, range(len(self)))

    def __array__(self, dtype: Any = None, copy: Any = None) -> Codes:
        return np.asarray(self.select(np.arange(len(self)), np.arange(self.shape[1])), dtype)

    def take(self, rows: Integers, axis: int = 1) -> "SparseCodes":
        lengths = self.starts[rows + 1] - self.starts[rows]
        starts = np.append(0, np.cumsum(lengths))
        cells = np.repeat(self.starts[rows] - starts[:-1], lengths) + np.arange(starts[-1])
        dense = self.dense.take(rows, axis=1)
        return replace(self, dense=dense, starts=starts, inputs=self.inputs[cells], codes=self.codes[cells])

    def all(self) -> bool:
        """Whether there is no gap."""
        return bool(self.dense.all() and self.codes.all())

    @cached_property
    def by_input(self) -> tuple[Integers, Integers, Codes]:
        """The cells that differ from their default, sorted by input: where each input's start, their rows and codes."""
        cells = np.flatnonzero(self.codes != self.defaults[self.inputs])
        cells = cells[np.argsort(self.inputs[cells], kind="stable")]
        starts = np.append(0, np.cumsum(np.bincount(self.inputs[cells], minlength=len(self))))
        return starts, self.cell_rows[cells], self.codes[cells]

    def _line(self, index: int) -> Codes:
        line = self.dense_inputs.searchsorted(index)
        if line < len(self.dense) and self.dense_inputs[line] == index:
            return np.asarray(self.dense[line])
        (starts, rows, codes), out = self.by_input, np.full(self.shape[1], self.defaults[index])
        out[rows[starts[index] : starts[index + 1]]] = codes[starts[index] : starts[index + 1]]
        return out

    def select(self, inputs: Integers, rows: Integers) -> Codes:
        """Some inputs of some rows, as an array."""
        from queryforest.engine.scatter import scatter

        lines = np.full(len(self), -1, np.int32)
        lines[inputs] = np.arange(len(inputs))
        out = np.repeat(self.defaults[inputs, None], len(rows), axis=1)
        wanted = np.flatnonzero(lines[self.dense_inputs] >= 0)
        out[lines[self.dense_inputs[wanted]]] = self.dense[np.ix_(wanted, rows)]
        scatter(self.starts, self.inputs, self.codes, lines, np.array(rows, np.int64), out)
        return out

    def extended(self, more: Codes) -> "SparseCodes":
        """With these dense inputs after all others."""
        return replace(
            self,
            dense=np.vstack([self.dense, more]),
            dense_inputs=np.append(self.dense_inputs, len(self) + np.arange(len(more))),
            defaults=np.pad(self.defaults, (0, len(more))),
        )

    def tiles(self, inputs: Integers) -> Iterator[Codes]:
        """These inputs of all rows, as arrays of a few rows each."""
        for start, stop in spans(self.shape[1], max(_TILE_CELLS // len(inputs) // 256 * 256, _LEAST_ROWS)) or [(0, 0)]:
            yield self.select(inputs, np.arange(start, stop))


Block = Any  # Codes or SparseCodes


def joined(blocks: Sequence[Block]) -> Block:
    """The rows of all the blocks, which have one form."""
    if not isinstance(blocks[0], SparseCodes):
        return np.hstack(blocks)
    return replace(
        blocks[0],
        dense=np.hstack([block.dense for block in blocks]),
        starts=np.cumsum(np.concatenate([[0], *(np.diff(block.starts) for block in blocks)])),
        inputs=np.concatenate([block.inputs for block in blocks]),
        codes=np.concatenate([block.codes for block in blocks]),
    )


def lines_of(codes: Block, inputs: Integers) -> Codes:
    """Some distinct inputs of all rows, as an array."""
    return codes.select(inputs, np.arange(codes.shape[1])) if isinstance(codes, SparseCodes) else codes[inputs]


def spliced(codes: SparseCodes, others: SparseCodes, from_others: Callable[[Integers, Integers], Any]) -> SparseCodes:
    """`codes`, but with the cells of `others` where `from_others(inputs, rows)` holds. Both have one form."""
    kept, taken = ~from_others(codes.inputs, codes.cell_rows), from_others(others.inputs, others.cell_rows)
    rows = np.append(codes.cell_rows[kept], others.cell_rows[taken])
    order, every = np.argsort(rows, kind="stable"), np.arange(codes.shape[1])
    return replace(
        codes,
        dense=np.where(from_others(codes.dense_inputs[:, None], every), others.dense, codes.dense),
        starts=np.append(0, np.cumsum(np.bincount(rows, minlength=len(every)))),
        inputs=np.append(codes.inputs[kept], others.inputs[taken])[order],
        codes=np.append(codes.codes[kept], others.codes[taken])[order],
    )


def shuffled(codes: Block, inputs: Sequence[int], order: Integers) -> Block:
    """A copy in which row r has, for these inputs, the codes of row order[r]."""
    if isinstance(codes, SparseCodes):
        return spliced(codes, codes.take(order), lambda own, _: np.isin(own, inputs))
    changed = codes.copy()
    changed[inputs] = codes[inputs][:, order]
    return changed


def recoded(codes: Block, tables: Sequence[Integers]) -> Block:
    """Code c of input i becomes the byte tables[i][c]."""
    if not isinstance(codes, SparseCodes):
        return np.array([own[line] for own, line in zip(tables, codes, strict=True)], np.uint8).reshape(codes.shape)
    flat, firsts = np.concatenate(tables).astype(np.uint8), np.cumsum([0, *map(len, tables[:-1])])
    return replace(
        codes,
        dense=recoded(codes.dense, [tables[index] for index in codes.dense_inputs]),
        defaults=flat[firsts + codes.defaults],
        codes=flat[firsts[codes.inputs] + codes.codes],
    )


def varying(codes: Block) -> Integers:
    """The inputs that have two different codes, gaps aside."""
    if not isinstance(codes, SparseCodes):
        # Subtracting 1 wraps a gap round to the top, out of the way of the lowest known code.
        return np.flatnonzero(codes.max(axis=1) > (codes - 1).min(axis=1).astype(np.int64) + 1)
    starts, _, own = codes.by_input
    counts = np.diff(starts)
    some, usual = np.flatnonzero(counts), codes.defaults * (counts < codes.shape[1])
    highest = np.maximum(np.maximum.reduceat(own, starts[some]), usual[some])
    lowest = np.minimum(np.minimum.reduceat(own - 1, starts[some]), usual[some] - 1).astype(np.int64) + 1
    return np.union1d(some[highest > lowest], codes.dense_inputs[varying(codes.dense)])


def narrowed(trees: Trees) -> tuple[Trees, Integers]:
    """The trees as they would be on a table of only the inputs that they read, and those inputs."""
    nodes, surrogates = trees.nodes.copy(), trees.surrogates.copy()
    inputs = np.unique(np.concatenate([np.maximum(nodes["column"], 0), surrogates["column"]]))
    nodes["column"] = np.where(trees.is_leaf, -1, np.searchsorted(inputs, nodes["column"]))
    surrogates["column"] = np.searchsorted(inputs, surrogates["column"])
    return replace(trees, nodes=nodes, surrogates=surrogates, n_codes=trees.n_codes[inputs]), inputs
