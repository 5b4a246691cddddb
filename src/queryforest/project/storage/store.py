"""`rows/`: the rows as they were read, in Parquet parts that never change."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from queryforest.engine.threads import spans, thread_map
from queryforest.errors import Action, ProjectError, Remedy, StorageError
from queryforest.table import limits
from queryforest.table.frames import Table, by_part, wrap_polars
from queryforest.table.streaming.stream import Stream, StreamedTable, as_types, compact

FOLDER = "rows"
_FEW_ROWS = 50
GROUP_ROWS = 4_000  # A batch's rows are fetched a group at a time.
_CHECKED_TO_FETCH = 2**26  # bytes. A larger table's checksums are tested only when all of it is read.


class DamagedRows(StorageError):
    """A file of `rows/` cannot be read."""


class PartFile(NamedTuple):
    file: str
    rows: int
    bytes: int
    checksum: int


class StoredTable(StreamedTable):
    """A project's rows. It reads only the columns and rows that are asked for."""

    def __init__(self, folder: Path, parts: Sequence[PartFile], names: Sequence[str], named: bool) -> None:
        Table.__init__(self, None, names)
        self.folder, self.parts, self.named = folder, tuple(parts), named
        self.starts = [0, *accumulate(part.rows for part in parts)]
        self._small = sum(part.bytes for part in parts) <= _CHECKED_TO_FETCH
        self._sound = set[int]()  # the parts whose checksums have held

    def __len__(self) -> int:
        return self.starts[-1]

    @property
    def stream(self) -> Stream:
        return Stream(self._types, len(self), self._blocks)

    def of_part(self, number: int, names: Sequence[str]) -> pl.DataFrame:
        """Some columns of one part, in the types that it has."""
        places = [self.position(name) for name in names]
        check = self._small or len(places) == len(self.names)
        return self._joined(lambda part: self._scan(part, places).collect(), [number], check)

    def part(self, number: int) -> Table:
        """One whole part, checked against its checksum."""
        with self._reading(number):
            return wrap_polars(pl.read_parquet(self._content(number)), self.named)

    @cached_property
    def _types(self) -> dict[str, pl.DataType]:
        """Rows that were added later can have wider ones. Parts that were written together have the same."""
        firsts = {part.file.partition("-")[0]: number for number, part in enumerate(self.parts)}
        places = list(range(len(self.names)))
        empty = self._joined(lambda part: self._scan(part, places).head(0).collect(), list(firsts.values()), False)
        return dict(empty.schema)

    def _blocks(self, names: list[str]) -> Iterator[pl.DataFrame]:
        row_bytes = limits.PACKING * max(part.bytes / part.rows for part in self.parts)
        step = max(limits.block_rows(len(names), row_bytes) // max(part.rows for part in self.parts), 1)
        for span in spans(len(self.parts), step):
            frames = thread_map(lambda part: self.of_part(part, names), range(*span), None)
            yield pl.concat(as_types(frame, self._types) for frame in frames)

    def _gather(self, rows: NDArray[np.int64], names: list[str]) -> pl.DataFrame:
        places, wanted = [self.position(name) for name in names], by_part(rows, self.starts)

        def fetch(part: int) -> pl.DataFrame:
            own, scan = wanted[part], self._scan(part, places)
            groups, which = np.unique(own // GROUP_ROWS, return_inverse=True)
            if 2 * len(groups) * GROUP_ROWS >= self.parts[part].rows:
                found = scan.collect()[own]
            else:
                slices = [scan.slice(group * GROUP_ROWS, GROUP_ROWS) for group in groups.tolist()] or [scan.head(0)]
                found = pl.concat(slices).collect()[which * GROUP_ROWS + own % GROUP_ROWS]
            return found if self._small else compact(found)

        # On the thread pool, a few rows would wait behind the tasks of a round.
        return self._joined(fetch, list(wanted), self._small, 1 if len(rows) <= _FEW_ROWS else None)

    def _path(self, part: int) -> Path:
        return self.folder / FOLDER / self.parts[part].file

    def _content(self, part: int) -> bytes:
        content = self._path(part).read_bytes()
        if zlib.crc32(content) != self.parts[part].checksum:
            raise self._damaged(part)
        self._sound.add(part)
        return content

    def _joined(
        self, read: Callable[[int], pl.DataFrame], parts: Sequence[int], check: bool, n_jobs: int | None = None
    ) -> pl.DataFrame:
        def guarded(part: int) -> pl.DataFrame:
            with self._reading(part):
                if check and part not in self._sound:  # Parquet itself gives a changed byte back as another value.
                    self._content(part)
                return read(part)

        return pl.concat(thread_map(guarded, parts, n_jobs), how="vertical_relaxed")

    def _scan(self, part: int, places: list[int]) -> pl.LazyFrame:
        return pl.scan_parquet(self._path(part), glob=False, hive_partitioning=False).select(pl.nth(places))

    @contextmanager
    def _reading(self, part: int) -> Iterator[None]:
        try:
            if self._path(part).stat().st_size != self.parts[part].bytes:
                raise self._damaged(part)
            yield
        except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise self._damaged(part) from error

    def _damaged(self, part: int) -> ProjectError:
        return DamagedRows(
            f"{self._path(part)} is missing or damaged.",
            "Restore it from a copy of the project. The labels are not affected.",
            Remedy("{} still writes them.", Action("export")),
        )
