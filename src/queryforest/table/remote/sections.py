"""A Parquet table in sections, which the workers of a cluster read for themselves."""

from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from numpy.typing import NDArray

from queryforest.table.columns import Cells
from queryforest.table.frames import Result
from queryforest.table.streaming.stream import Stream, StreamedTable

if TYPE_CHECKING:
    from queryforest.table.remote.cluster import Cluster


def on_workers(cluster: "Cluster", sections: list[Stream], work: Callable[[int, Stream], Result]) -> Iterator[Result]:
    """`work` of each section's number and the section, in order."""
    return cluster.each(lambda number: work(number, sections[number]), range(len(sections)))


class SectionedTable(StreamedTable):
    """The workers gather its rows and scan its columns. `rows` is some of the columns of the `sections`."""

    def __init__(self, rows: Stream, sections: list[Stream], cluster: "Cluster") -> None:
        super().__init__(rows, named=True)
        self._sections, self._cluster = sections, cluster

    def scan(self, name: str, summary: Callable[[Cells, slice], Result]) -> Iterator[Result]:
        def scanned(_: int, section: Stream) -> list[Result]:
            return list(StreamedTable(section, named=True).scan(name, summary))

        return (each for found in on_workers(self._cluster, self._sections, scanned) for each in found)

    def _gather(self, rows: NDArray[np.int64], names: list[str]) -> pl.DataFrame:
        starts = list(accumulate(map(len, self._sections), initial=0))

        def gathered(number: int, section: Stream) -> pl.DataFrame:
            low, high = np.searchsorted(rows, starts[number : number + 2])
            return section.select(names).gather(rows[low:high] - starts[number])

        return pl.concat(on_workers(self._cluster, self._sections, gathered), rechunk=True)
