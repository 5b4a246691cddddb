"""Telling identical rows from different ones."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from queryforest.engine.jit import inner, kernel
from queryforest.engine.sparse import Block, SparseCodes
from queryforest.engine.trees import Codes, Integers, plain

Prints = NDArray[np.uint64]


@inner
def _cell(column: Any, code: Any) -> Any:
    bits = (np.uint64(column) << np.uint64(32) | np.uint64(code)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
    return bits ^ (bits >> np.uint64(32))


@kernel
def _add_dense(codes: Codes, columns: Integers, out: Prints) -> None:
    """Column by column, so that reads are sequential and the rows' multiplications overlap."""
    for line in range(codes.shape[0]):
        for row in range(codes.shape[1]):
            out[row] += _cell(columns[line], codes[line, row])


@kernel
def _add_sparse(starts: Integers, inputs: Integers, codes: Codes, defaults: Codes, out: Prints) -> None:
    for row in range(len(out)):
        for at in range(starts[row], starts[row + 1]):
            out[row] += _cell(inputs[at], codes[at]) - _cell(inputs[at], defaults[inputs[at]])


def _of_dense(codes: Codes, columns: Integers) -> Prints:
    out = np.zeros(codes.shape[1], np.uint64)
    _add_dense(plain(codes), np.array(columns, np.int64), out)
    return out


def fingerprints(codes: Block) -> Prints:
    """A 64-bit hash of each row's codes. A collision could only put a row off until the distinct ones are used up.

    It is a sum over the cells, so a sparse row has the hash of its dense form at the cost of its filled cells.
    """
    if not isinstance(codes, SparseCodes):
        return _of_dense(codes, np.arange(len(codes)))
    others = np.delete(np.arange(len(codes)), codes.dense_inputs)
    out = _of_dense(codes.dense, codes.dense_inputs) + _of_dense(codes.defaults[others, None], others)
    _add_sparse(codes.starts, codes.inputs, codes.codes, codes.defaults, out)
    return out
