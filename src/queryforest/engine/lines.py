"""A table of numbers with a line for each node, held by the cells that are not zero."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Lines:
    """Line i has numbers[starts[i] : starts[i + 1]] at the same stretch of `places`. It reads as an array does."""

    starts: NDArray[np.int64]
    places: NDArray[np.int32]
    numbers: NDArray[np.float64]
    width: int

    @classmethod
    def of_cells(cls, lines: NDArray[Any], places: NDArray[Any], numbers: NDArray[Any], *shape: int) -> "Lines":
        """From each cell's line, place and number. The lines may come in any order."""
        order, starts = np.argsort(lines, kind="stable"), np.cumsum(np.bincount(lines + 1, minlength=shape[0] + 1))
        return cls(starts.astype(np.int64), places[order].astype(np.int32), numbers[order], shape[1])

    @classmethod
    def stacked(cls, groups: Sequence["Lines"]) -> "Lines":
        starts = np.cumsum(np.concatenate([[0], *(np.diff(group.starts) for group in groups)]), dtype=np.int64)
        places = np.concatenate([group.places for group in groups])
        return cls(starts, places, np.concatenate([group.numbers for group in groups]), groups[0].width)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.starts) - 1, self.width

    def __truediv__(self, divisor: float) -> "Lines":
        return replace(self, numbers=self.numbers / divisor)

    def __getitem__(self, lines: NDArray[Any]) -> NDArray[np.float64]:
        """These lines, with their zeros."""
        table = np.zeros((len(lines), self.width))
        owners, places, numbers = self.cells(lines)
        table[owners, places] = numbers
        return table

    def cells(self, lines: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.int32], NDArray[np.float64]]:
        """For each cell of these lines: which of them it is in, its place and its number."""
        firsts = self.starts[lines]
        sizes = self.starts[lines + 1] - firsts
        owners = np.repeat(np.arange(len(lines)), sizes)
        at = np.arange(len(owners)) + (firsts - np.cumsum(sizes) + sizes)[owners]
        return owners, self.places[at], self.numbers[at]


Entries = NDArray[np.float64] | Lines  # (nodes, width), in either form


def add_lines(entries: Entries, lines: NDArray[Any], sums: NDArray[np.float64], rows: NDArray[Any]) -> None:
    """sums[rows] += entries[lines], for rows that differ."""
    if isinstance(entries, Lines):
        owners, places, numbers = entries.cells(lines)
        sums[rows[owners], places] += numbers
    else:
        sums[rows] += entries[lines]
