"""Counts over a column that is read a block at a time."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import polars as pl

MOST_DISTINCT = 2**20  # that are counted exactly. An estimate from so many has a standard error of 0.1%.


class Census(NamedTuple):
    missing: int
    distinct: int
    examples: list[Any]  # the first different cells

    @property
    def exact(self) -> bool:
        return self.distinct < MOST_DISTINCT


def take_census(blocks: Iterable[pl.Series], examples: int) -> Census:
    """Only the smallest hashes are kept. How close they lie tells how many different cells there are."""
    missing = filled = 0
    smallest, first = np.empty(0, np.uint64), None
    for block in blocks:
        cells = block.drop_nulls()
        missing, filled = missing + block.null_count(), filled + len(cells)
        if first is None or len(first) < examples:
            first = pl.concat([cells] if first is None else [first, cells]).unique(maintain_order=True).head(examples)
        hashes = cells.hash()
        hashes = hashes.filter(hashes < smallest[-1]) if len(smallest) == MOST_DISTINCT else hashes.unique()
        merged = np.sort(np.concatenate([smallest, hashes.to_numpy()]))
        smallest = merged[np.append(True, merged[1:] != merged[:-1])[: len(merged)]][:MOST_DISTINCT]
    distinct = len(smallest)
    if distinct == MOST_DISTINCT:
        distinct = min(max(round((distinct - 1) * 2**64 / int(smallest[-1])), distinct), filled)
    return Census(missing, distinct, [] if first is None else first.to_list())


def tally(blocks: Iterable[pl.Series], most: int) -> Counter[Any]:
    """How often each filled cell occurs, in the order of their first rows. It stops once it has over `most` of them."""
    counts = Counter[Any]()
    for block in blocks:
        found = block.drop_nulls().to_frame("cell").group_by("cell", maintain_order=True).len()
        counts.update(dict(found.iter_rows()))
        if len(counts) > most:
            break
    return counts
