"""Where a learner holds its rows, their ids and their codes: in memory, on disk or with Dask.

The imports wait until they are needed, since the disk needs polars and Dask is an extra.
"""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, cast

from queryforest.reading.opening import open_rows, read_rows
from queryforest.reading.read_options import ReadOptions
from queryforest.table.coding.coder import build_pool
from queryforest.table.frames import Table
from queryforest.table.ids.finder import RowFinder
from queryforest.table.pool import Pool
from queryforest.table.schema import Schema

if TYPE_CHECKING:
    from queryforest.table.remote.dask_table import DaskTable


def table_of(table: Any, kinds: Mapping[str, str] | None, as_text: list[str]) -> Table:
    if not isinstance(table, str | os.PathLike):
        return read_rows(table)
    from queryforest.table.streaming.spilled import kept

    with open_rows(table, ReadOptions(kinds=kinds or {}, as_text=tuple(as_text))) as rows:
        return kept(rows.data) if rows.streamed else rows


def finder_of(table: Table, id_column: str | None) -> RowFinder:
    if table.remote:
        from queryforest.table.ids.dask_ids import DaskIds

        return DaskIds(table, id_column)
    if table.streamed:
        from queryforest.table.ids.streamed_ids import StreamedIds

        return StreamedIds(table, id_column)
    return RowFinder(table, id_column)


def pool_of(schema: Schema, table: Table, n_jobs: int | None) -> Pool:
    if table.remote:
        from queryforest.table.remote.dask_pool import code_frame

        return code_frame(schema, cast("DaskTable", table), n_jobs)
    if table.streamed:
        from queryforest.table.streaming.spilled import mapped_pool

        return mapped_pool(schema, table, n_jobs)
    return build_pool(schema, table, n_jobs)
