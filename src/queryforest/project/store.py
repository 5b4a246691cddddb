"""`rows/`: the rows as they were read, in Parquet parts that never change."""

import os
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from queryforest.atomic import sync_folder
from queryforest.engine.threads import spans, thread_map
from queryforest.errors import ProjectError
from queryforest.table.columns import Cells, PolarsCells
from queryforest.table.frames import Table, wrap_polars
from queryforest.table.pool import PART_ROWS

FOLDER = "rows"
_FEW_ROWS = 50
_GROUP_ROWS = 4_000  # A batch's rows are fetched a group at a time.
_CHECKED_TO_FETCH = 2**26  # bytes. A larger table's checksums are tested only when all of it is read.


class PartFile(NamedTuple):
    file: str
    rows: int
    bytes: int
    checksum: int


def write_parts(folder: Path, frame: pl.DataFrame, n_jobs: int | None) -> list[PartFile]:
    """Put rows on disk for good. They belong to the project only once the database lists them."""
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


def discard(folder: Path, parts: Sequence[PartFile]) -> None:
    for part in parts:
        (folder / FOLDER / part.file).unlink(missing_ok=True)


def unlisted(folder: Path, listed: Collection[str]) -> list[Path]:
    """The parts that an `add` left behind when it was killed."""
    return [path for path in (folder / FOLDER).glob(f"{'[0-9a-f]' * 16}-*.parquet") if path.name not in listed]


class StoredTable(Table):
    """A project's rows. It reads only the columns and rows that are asked for, and gives them as polars frames."""

    def __init__(self, folder: Path, parts: Sequence[PartFile], names: Sequence[str], named: bool) -> None:
        super().__init__(None, names)
        self.folder, self.parts, self.named = folder, tuple(parts), named
        self.starts = [0, *accumulate(part.rows for part in parts)]
        self._small, self._sound = sum(part.bytes for part in parts) <= _CHECKED_TO_FETCH, set[int]()

    def __len__(self) -> int:
        return self.starts[-1]

    def cells(self, name: str, rows: ArrayLike | None = None) -> NDArray[Any]:
        return PolarsCells(name, self.frame([name], rows).to_series()).original(slice(None))

    def subset(self, rows: ArrayLike) -> Table:
        return wrap_polars(self.take(rows), self.named)

    def frame(self, names: Sequence[str] | None = None, rows: ArrayLike | None = None) -> pl.DataFrame:
        """Some columns of some rows, in the order given. None means all."""
        places = list(range(len(self.names))) if names is None else [self.position(name) for name in names]
        if rows is None:
            every = range(len(self.parts))
            return self._joined(lambda part: self._scan(part, places).collect(), every, self._small or names is None)
        wanted, order = np.unique(np.asarray(rows, np.int64), return_inverse=True)
        bounds = np.searchsorted(wanted, self.starts)

        def fetch(part: int) -> pl.DataFrame:
            own, scan = wanted[bounds[part] : bounds[part + 1]] - self.starts[part], self._scan(part, places)
            groups, which = np.unique(own // _GROUP_ROWS, return_inverse=True)
            if 2 * len(groups) * _GROUP_ROWS >= self.parts[part].rows:
                return scan.collect()[own]
            slices = [scan.slice(group * _GROUP_ROWS, _GROUP_ROWS) for group in groups.tolist()] or [scan.head(0)]
            return pl.concat(slices).collect()[which * _GROUP_ROWS + own % _GROUP_ROWS]

        parts = np.flatnonzero(np.diff(bounds)).tolist() or [0]
        # On the thread pool, a few rows would wait behind the tasks of a round.
        return self._joined(fetch, parts, self._small, 1 if len(wanted) <= _FEW_ROWS else None)[order]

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
        return ProjectError(
            f"{self.folder / FOLDER / self.parts[part].file} is missing or damaged. Restore it from a copy of the "
            "project. The labels are not affected: they are in project.db."
        )

    def _column(self, position: int) -> Cells:
        return PolarsCells(self.names[position], self.frame([self.names[position]]).to_series())

    def _take(self, rows: NDArray[np.int64]) -> Any:
        return self.frame(None, rows)

    def _select(self, positions: list[int]) -> Any:
        return self.frame([self.names[position] for position in positions])

    def _append(self, name: str, values: Any) -> Any:
        return wrap_polars(self.frame(), self.named).with_column(name, values)
