"""A counter-based generator: each number is a function of a key and a counter, such as a row or a tree.

No state passes between rows or trees, so results do not depend on threads, parts or workers.
"""

import hashlib

import numpy as np
from numpy.typing import NDArray

from queryforest.engine.jit import inner, kernel


def make_key(*parts: int | str) -> int:
    """A 63-bit key from, say, a seed, a purpose and the number of labels so far."""
    text = "/".join(str(part) for part in parts)
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), "little") >> 1


def generator(key: int) -> np.random.Generator:
    """For draws that happen in one place, such as a sample of positions."""
    return np.random.Generator(np.random.Philox(key=key))


@inner
def mix(key: int, counter: int) -> int:
    """63 random bits: output number `counter` of the SplitMix64 stream that starts at `key`."""
    bits = np.uint64(key) + np.uint64(counter + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(1))  # type: ignore[return-value]


@inner
def below(key: int, counter: int, bound: int) -> int:
    """A whole number from 0 to bound - 1, for a bound under 2**31."""
    return ((mix(key, counter) >> 31) * bound) >> 32


@kernel
def _fill_uniform(key: int, rows: NDArray[np.int64], out: NDArray[np.float64]) -> None:
    for i in range(len(rows)):
        out[i] = ((mix(key, rows[i]) >> 11) + 0.5) * 2.0**-52


def uniform(key: int, rows: NDArray[np.int64]) -> NDArray[np.float64]:
    """One number strictly between 0 and 1 for each row position."""
    out = np.empty(len(rows))
    _fill_uniform(key, np.ascontiguousarray(rows, np.int64), out)
    return out
