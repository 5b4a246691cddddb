"""Codes of which most are their input's default, such as those of a sparse matrix or of words."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from queryforest.engine.jit import kernel
from queryforest.engine.threads import spans
from queryforest.engine.trees import Codes, Integers, Trees

_TILE_CELLS = 2**21
_LEAST_ROWS = 256


@kernel
def _scatter(starts: Integers, inputs: Integers, codes: Codes, lines: Integers, rows: Integers, out: Codes) -> None:
    """out[lines[input], i] becomes each stored code of rows[i]. A line of -1 is not wanted."""
    for i in range(len(rows)):
        for at in range(starts[rows[i]], starts[rows[i] + 1]):
            if lines[inputs[at]] >= 0:
                out[lines[inputs[at]], i] = codes[at]


@dataclass(frozen=True, eq=False)
class SparseCodes:
    """Stands in for an (inputs, rows) array. `[:, start:stop]` stays sparse, and `take` gives an array.

    Row r has the code codes[i] for input inputs[i], for i in starts[r] : starts[r + 1], and else the default.
    """

    dense: Codes  # (dense inputs, rows)
    dense_inputs: Integers  # The others are sparse. Only ordered inputs can be.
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

    def __getitem__(self, index: tuple[slice, slice]) -> "SparseCodes":
        start, stop, _ = index[1].indices(self.shape[1])
        starts = self.starts[start : max(start, stop) + 1]
        own = slice(starts[0], starts[-1])
        dense = self.dense[:, start:stop]
        return replace(self, dense=dense, starts=starts - starts[0], inputs=self.inputs[own], codes=self.codes[own])

    def take(self, rows: Integers, axis: int = 1) -> Codes:
        return self.select(np.arange(len(self)), rows)

    def select(self, inputs: Integers, rows: Integers) -> Codes:
        """Some inputs of some rows, as an array."""
        lines = np.full(len(self), -1, np.int32)
        lines[inputs] = np.arange(len(inputs))
        out = np.repeat(self.defaults[inputs, None], len(rows), axis=1)
        wanted = np.flatnonzero(lines[self.dense_inputs] >= 0)
        out[lines[self.dense_inputs[wanted]]] = self.dense[np.ix_(wanted, rows)]
        _scatter(self.starts, self.inputs, self.codes, lines, np.array(rows, np.int64), out)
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


def narrowed(trees: Trees) -> tuple[Trees, Integers]:
    """The trees as they would be on a table of only the inputs that they read, and those inputs."""
    nodes, surrogates = trees.nodes.copy(), trees.surrogates.copy()
    inputs = np.unique(np.concatenate([np.maximum(nodes["column"], 0), surrogates["column"]]))
    nodes["column"] = np.where(trees.is_leaf, -1, np.searchsorted(inputs, nodes["column"]))
    surrogates["column"] = np.searchsorted(inputs, surrogates["column"])
    return replace(trees, nodes=nodes, surrogates=surrogates, n_codes=trees.n_codes[inputs]), inputs
