"""Writing rows to `rows/`, and their codes to `cache/`. They belong to the project once the database lists them."""

import os
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from io import BytesIO
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

from scipy.sparse import save_npz

from queryforest.atomic import sync_folder
from queryforest.engine.threads import thread_map
from queryforest.project.storage import cache
from queryforest.project.storage.sparse_intake import MatrixRows
from queryforest.project.storage.store import FOLDER, GROUP_ROWS, PartFile
from queryforest.table.coding.coder import code_block
from queryforest.table.frames import Table, wrap_polars
from queryforest.table.matrix import SparseTable
from queryforest.table.pool import PART_ROWS
from queryforest.table.remote.sections import on_workers
from queryforest.table.schema import Schema
from queryforest.table.streaming.stream import Stream, regrouped

if TYPE_CHECKING:
    from queryforest.table.remote.cluster import Cluster


def store_rows(folder: Path, rows: Stream, schema: Schema, n_jobs: int | None) -> list[PartFile]:
    """Write all of the rows and their codes, or none. Coding the rows shows that they fit the schema."""
    (folder / FOLDER).mkdir(exist_ok=True)
    stem, codes, parts = uuid4().hex[:16], cache.CodeCache(folder, schema), list[PartFile]()

    def write(numbered: tuple[int, Table]) -> tuple[PartFile, Table]:
        number, table = numbered
        return _write_part(folder / FOLDER / f"{stem}-{number:05}", table), table

    def code(written: tuple[PartFile, Table]) -> PartFile:
        part, table = written
        codes.keep(part, code_block(schema, table, n_jobs))
        return part

    try:
        for tables in _blocks_of_parts(rows):
            # In two passes, so that no thread is still writing rows when a bad cell has them discarded.
            parts += thread_map(code, thread_map(write, enumerate(tables, len(parts)), n_jobs), n_jobs)
    except BaseException:
        discard(folder, [path.name for path in (folder / FOLDER).glob(f"{stem}-*")])
        raise
    sync_folder(folder / FOLDER)
    return parts


def store_sections(folder: Path, sections: list[Stream], schema: Schema, cluster: "Cluster") -> list[PartFile]:
    """As `store_rows`, by the workers of a cluster."""
    cluster.require_files([folder])
    stored = on_workers(cluster, sections, lambda _, rows: store_rows(folder, rows, schema, 1))
    parts = list(chain.from_iterable(stored))
    discard(folder, unlisted(folder, {part.file for part in parts}))
    return parts


def unlisted(folder: Path, listed: Collection[str]) -> list[str]:
    """The parts that an `add` or a worker left behind when it was killed."""
    return [path.name for path in (folder / FOLDER).glob(f"{'[0-9a-f]' * 16}-*.*") if path.name not in listed]


def discard(folder: Path, names: Iterable[str]) -> None:
    """Delete these files of rows, which the database does not list, and their codes."""
    stems = {name.partition(".")[0] for name in names}
    for path in chain((folder / FOLDER).glob("*"), (folder / cache.FOLDER).glob("*")) if stems else ():
        if path.name.partition(".")[0] in stems:
            with suppress(OSError):
                path.unlink()


def _blocks_of_parts(rows: Stream) -> Iterator[list[Table]]:
    """As many parts at a time as may be in memory together."""
    if isinstance(rows, MatrixRows):
        return ([SparseTable.of(matrix)] for matrix in rows.parts())
    return ([wrap_polars(part, named=True) for part in block.iter_slices(PART_ROWS)] for block in regrouped(rows))


def _write_part(stem: Path, table: Table) -> PartFile:
    path, buffer = stem.with_suffix(".npz" if table.sparse else ".parquet"), BytesIO()
    if table.sparse:
        save_npz(buffer, table.data, compressed=False)  # Each batch reads it whole.
    else:
        table.data.write_parquet(buffer, compression="lz4", statistics=False, row_group_size=GROUP_ROWS)
    with path.open("xb") as file:
        file.write(content := buffer.getbuffer())
        file.flush()
        os.fsync(file.fileno())
    return PartFile(path.name, len(table), content.nbytes, zlib.crc32(content))
