"""`rows/`: the rows as they were read, in Parquet parts that never change."""

import os
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from io import BytesIO
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

import numpy as np
import polars as pl
from numpy.typing import NDArray

from queryforest.atomic import sync_folder
from queryforest.engine.threads import spans, thread_map
from queryforest.errors import Action, ProjectError, Remedy, StorageError
from queryforest.table import limits
from queryforest.table.frames import Table, by_part, wrap_polars
from queryforest.table.streaming.stream import Stream, StreamedTable, as_types, compact

FOLDER = "rows"
_FEW_ROWS = 50
_GROUP_ROWS = 4_000  # A batch's rows are fetched a group at a time.
_CHECKED_TO_FETCH = 2**26  # bytes. A larger table's checksums are tested only when all of it is read.


class DamagedRows(StorageError):
    """A file of `rows/` cannot be read."""


class PartFile(NamedTuple):
    file: str
    rows: int
    bytes: int
    checksum: int


def write_parts(folder: Path, frame: pl.DataFrame, n_jobs: int | None) -> list[PartFile]:
    """Put rows on disk for good. They belong to the project only once the database lists them."""
    from queryforest.table.pool import PART_ROWS  # It loads Numba, which `teach` does without.

    (folder / FOLDER).mkdir(exist_ok=True)
    stem = uuid4().hex[:16]

    def write(span: tuple[int, int]) -> PartFile:
        path, buffer = folder / FOLDER / f"{stem}-{span[0] // PART_ROWS:05}.parquet", BytesIO()
        frame[span[0] : span[1]].write_parquet(buffer, compression="lz4", statistics=False, row_group_size=_GROUP_ROWS)
        with path.open("xb") as file:
            file.write(buffer.getbuffer())
            file.flush()
            os.fsync(file.fileno())
        return PartFile(path.name, span[1] - span[0], buffer.getbuffer().nbytes, zlib.crc32(buffer.getbuffer()))

    try:
        parts = thread_map(write, spans(len(frame), PART_ROWS), n_jobs)
    except BaseException:
        for path in (folder / FOLDER).glob(f"{stem}-*"):
            path.unlink()
        raise
    sync_folder(folder / FOLDER)
    return parts


def unlisted(folder: Path, listed: Collection[str]) -> list[Path]:
    """The parts that an `add` left behind when it was killed."""
    return [path for path in (folder / FOLDER).glob(f"{'[0-9a-f]' * 16}-*.*") if path.name not in listed]


class StoredTable(StreamedTable):
    """A project's rows. It reads only the columns and rows that are asked for."""

    def __init__(self, folder: Path, parts: Sequence[PartFile], names: Sequence[str], named: bool) -> None:
        Table.__init__(self, None, names)
        self.folder, self.parts, self.named = folder, tuple(parts), named
        self.starts = [0, *accumulate(part.rows for part in parts)]
        self._small, self._sound = sum(part.bytes for part in parts) <= _CHECKED_TO_FETCH, set[int]()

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
            groups, which = np.unique(own // _GROUP_ROWS, return_inverse=True)
            if 2 * len(groups) * _GROUP_ROWS >= self.parts[part].rows:
                found = scan.collect()[own]
            else:
                slices = [scan.slice(group * _GROUP_ROWS, _GROUP_ROWS) for group in groups.tolist()] or [scan.head(0)]
                found = pl.concat(slices).collect()[which * _GROUP_ROWS + own % _GROUP_ROWS]
            return found if self._small else compact(found)

        # On the thread pool, a few rows would wait behind the tasks of a round.
        return self._joined(fetch, list(wanted), self._small, 1 if len(rows) <= _FEW_ROWS else None)

    def part(self, number: int) -> Table:
        """One whole part, checked against its checksum."""
        with self._reading(number) as path:
            return wrap_polars(pl.read_parquet(self._content(number, path)), self.named)

    def _content(self, part: int, path: Path) -> bytes:
        content = path.read_bytes()
        if zlib.crc32(content) != self.parts[part].checksum:
            raise self._damaged(part)
        self._sound.add(part)
        return content

    def _joined(
        self, read: Callable[[int], pl.DataFrame], parts: Sequence[int], check: bool, n_jobs: int | None = None
    ) -> pl.DataFrame:
        def guarded(part: int) -> pl.DataFrame:
            with self._reading(part) as path:
                if check and part not in self._sound:  # Parquet itself gives a changed byte back as another value.
                    self._content(part, path)
                return read(part)

        return pl.concat(thread_map(guarded, parts, n_jobs), how="vertical_relaxed")

    def _scan(self, part: int, places: list[int]) -> pl.LazyFrame:
        path = self.folder / FOLDER / self.parts[part].file
        return pl.scan_parquet(path, glob=False, hive_partitioning=False).select(pl.nth(places))

    @contextmanager
    def _reading(self, part: int) -> Iterator[Path]:
        path = self.folder / FOLDER / self.parts[part].file
        try:
            if path.stat().st_size != self.parts[part].bytes:
                raise self._damaged(part)
            yield path
        except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise self._damaged(part) from error

    def _damaged(self, part: int) -> ProjectError:
        return DamagedRows(
            f"{self.folder / FOLDER / self.parts[part].file} is missing or damaged.",
            "Restore it from a copy of the project. The labels are not affected.",
            Remedy("{} still writes them.", Action("export")),
        )
