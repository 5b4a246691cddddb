"""Telling identical rows from different ones."""

import numpy as np
from numpy.typing import NDArray

from queryforest.engine.jit import kernel
from queryforest.engine.trees import Codes, plain


@kernel
def _hash_rows(codes: Codes, out: NDArray[np.uint64]) -> None:
    """Column by column, so that reads are sequential and the rows' multiplications overlap."""
    for column in range(codes.shape[0]):
        for row in range(codes.shape[1]):
            bits = (out[row] ^ np.uint64(codes[column, row])) * np.uint64(0x9E3779B97F4A7C15)
            out[row] = bits ^ (bits >> np.uint64(29))


def fingerprints(codes: Codes) -> NDArray[np.uint64]:
    """A 64-bit hash of each row's codes. A collision could only put a row off until the distinct ones are used up."""
    out = np.full(codes.shape[1], 0x243F6A8885A308D3, np.uint64)
    _hash_rows(plain(codes), out)
    return out
