"""Cuts and codes for the many columns of a matrix of numbers, at a cost that follows its filled cells."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from queryforest.engine.coding import code_cells
from queryforest.engine.sparse import SparseCodes
from queryforest.table.coding.cuts import choose_cuts, count_codes
from queryforest.table.schema import Input

Learned = tuple[NDArray[np.int64], NDArray[np.float64]]  # an input's counts and cuts


def learn_columns(sample: Any, max_bins: int | None) -> dict[int, Learned]:
    """The counts and cuts of each column of a sparse matrix that holds anything but 0, by its place."""
    cells, n_rows = sample.tocoo(), sample.shape[0]
    columns, values = cells.col[cells.data != 0], cells.data[cells.data != 0].astype(np.float64)
    places, filled = np.unique(columns, return_counts=True)
    if not len(places):
        return {}
    # Each column's zeros join its cells as one more, so that one sort finds every column's runs of equal values.
    weights = np.append(~np.isnan(values), n_rows - filled)
    columns, values = np.append(columns, places), np.append(values, np.zeros(len(places)))
    order = np.lexsort((values, columns))
    order = order[weights[order] > 0]
    columns, values = columns[order], values[order]
    first = np.flatnonzero(np.append(True, (columns[1:] != columns[:-1]) | (values[1:] != values[:-1])))[: len(order)]
    counts, values = np.add.reduceat(weights[order], first), values[first]
    bounds, learned = np.append(np.searchsorted(columns[first], places), len(first)).tolist(), {}
    known: dict[bytes, NDArray[np.float64]] = {}  # Columns of flags or counts mostly have the same few values.
    for place, start, stop in zip(places.tolist(), bounds, bounds[1:], strict=False):
        own, runs = values[start:stop], counts[start:stop]
        if len(own) <= min(max_bins or 8, 8):
            if (cuts := known.get(key := own.tobytes())) is None:
                cuts = known[key] = choose_cuts(own, runs, max_bins)
        else:
            cuts = choose_cuts(own, runs, max_bins)
        learned[place] = count_codes(own, runs, cuts, n_rows), cuts
    return learned


def joined_cuts(inputs: Sequence[Input]) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """All the inputs' cuts in one array, and where each input's begin."""
    cuts = np.concatenate([np.empty(0), *(each.cuts for each in inputs)])
    return cuts, np.cumsum([0, *(len(each.cuts) for each in inputs)], dtype=np.int64)


class Source(NamedTuple):
    """Something that fills many inputs at once."""

    matrix: Callable[[slice], Any]  # gives some rows as a CSR matrix
    targets: NDArray[np.int32]  # the input of each of its columns, or -1


class WideCoder:
    """Codes the filled cells of some sources."""

    def __init__(self, inputs: Sequence[Input], sources: Sequence[Source], dtype: Any) -> None:
        self._sources, self._dtype, (self._cuts, self._bounds) = sources, dtype, joined_cuts(inputs)
        self._targets = np.concatenate([source.targets for source in sources])
        self._defaults = self._codes(np.zeros(len(inputs)), np.arange(len(inputs), dtype=np.int32))

    def code(self, rows: slice, dense: NDArray[Any], dense_inputs: NDArray[np.int64]) -> SparseCodes:
        from scipy.sparse import hstack

        matrix = hstack([source.matrix(rows) for source in self._sources], format="csr")
        inputs = self._targets[matrix.indices]
        kept = inputs >= 0
        codes = self._codes(matrix.data[kept].astype(np.float64), inputs[kept])
        starts = np.append(0, np.cumsum(kept))[matrix.indptr]
        return SparseCodes(dense, dense_inputs, self._defaults, starts, inputs[kept], codes)

    def _codes(self, values: NDArray[np.float64], inputs: NDArray[np.int32]) -> NDArray[Any]:
        out = np.empty(len(values), self._dtype)
        code_cells(values, inputs, self._cuts, self._bounds, out)
        return out
