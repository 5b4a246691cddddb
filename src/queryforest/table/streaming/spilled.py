"""A large file's rows and codes in temporary files, for a learner that has no project to keep them."""

from collections.abc import Iterator
from dataclasses import fields, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from queryforest.engine.sparse import Block, SparseCodes
from queryforest.table.coding.coder import build_pool
from queryforest.table.coding.meaning import embed_table
from queryforest.table.frames import Table, by_part
from queryforest.table.pool import Pool
from queryforest.table.schema import Schema
from queryforest.table.streaming.spill import Packed, spill, spill_frames, unpack
from queryforest.table.streaming.stream import Stream, StreamedTable, compact, regrouped

_GROUP_ROWS = 16_000  # A batch's rows are fetched a group at a time.


def kept(rows: Stream) -> Table:
    """A copy of a file's rows, so that the file may change: in memory if they are few, and else on disk."""
    table = rows.table()
    return SpilledTable(rows) if table.streamed else table


def mapped_pool(schema: Schema, table: Table, n_jobs: int | None) -> Pool:
    """The pool of a streamed table, with its codes on disk."""
    embed_table(schema, table, n_jobs)
    pools = table.pieces(lambda piece: build_pool(schema, piece, n_jobs))
    stored = spill(_arrays(part.block()) for pool in pools for part in pool.parts)
    blocks = [arrays[0] if len(arrays) == 1 else SparseCodes(*arrays) for arrays in stored]
    return Pool.from_blocks(blocks, n_jobs)


class SpilledTable(StreamedTable):
    """It reads only the groups that hold the rows asked for."""

    def __init__(self, rows: Stream) -> None:
        self._starts = [0]

        def counted(group: pl.DataFrame) -> pl.DataFrame:
            self._starts.append(self._starts[-1] + len(group))
            return group

        self._groups = spill_frames(map(counted, regrouped(rows, _GROUP_ROWS)))
        super().__init__(replace(rows, blocks=partial(_blocks, self._groups, rows.columns)), named=True)

    def _gather(self, rows: NDArray[np.int64], names: list[str]) -> pl.DataFrame:
        places = [self.position(name) for name in names]
        found = (compact(unpack(self._groups[at], places)[own]) for at, own in by_part(rows, self._starts).items())
        return pl.concat(found, rechunk=True)


def _blocks(groups: list[Packed], columns: list[str], names: list[str]) -> Iterator[pl.DataFrame]:
    places = {name: place for place, name in enumerate(columns)}
    return regrouped(map(partial(unpack, places=[places[name] for name in names]), groups))


def _arrays(codes: Block) -> list[NDArray[Any]]:
    return [getattr(codes, field.name) for field in fields(codes)] if isinstance(codes, SparseCodes) else [codes]
