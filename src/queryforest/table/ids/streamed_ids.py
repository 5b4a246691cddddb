"""Ids that are on disk. They are checked and searched a block at a time, so their number costs no memory."""

from collections.abc import Iterable, Iterator
from typing import Any, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from queryforest.table import limits
from queryforest.table.ids.finder import SearchedIds, id_text
from queryforest.table.streaming.spill import pack, spill, unpack
from queryforest.table.streaming.stream import StreamedTable, numbered


def id_texts(ids: pl.Series) -> pl.Series:
    """`id_text` of a whole column."""
    if ids.dtype.is_integer() or ids.dtype in (pl.String, pl.Categorical, pl.Enum):
        return ids.cast(pl.String).str.strip_chars().fill_null("")
    return pl.Series(ids.name, [id_text(value) for value in ids], pl.String)


def buckets(blocks: Iterable[pl.Series], n_rows: int) -> Iterator[pl.DataFrame]:
    """Each "id" as text with its "row", in frames that fit in memory. Within each, the rows rise.

    Equal ids are in the same frame, and so are 7, 007 and 7.0. So a question about repeats can be put to each alone.
    """
    frames = (
        pl.DataFrame({"id": id_texts(ids), "row": np.arange(start, start + len(ids))})
        for start, ids in numbered(blocks)
    )
    if (count := -(-n_rows // limits.BUCKET_ROWS)) < 2:
        yield pl.concat(frames)
        return
    bucket = pl.col("id").str.strip_chars("0.").hash() % count

    def split(frame: pl.DataFrame) -> list[NDArray[Any]]:
        own = frame.with_columns(bucket=bucket).partition_by("bucket", as_dict=True, include_key=False)
        return [pack(own.get((number,), frame.clear())) for number in range(count)]

    for pieces in zip(*spill(map(split, frames)), strict=True):
        yield pl.concat(map(unpack, pieces))


def faults(blocks: Iterable[pl.Series], n_rows: int) -> tuple[int | None, str | None]:
    """The first position without an id, and the first id that occurs twice."""
    empty, twice = [], []
    for bucket in buckets(blocks, n_rows):
        ids = bucket["id"]
        empty += bucket["row"].filter(ids == "").head(1).to_list()
        if ids.hash().n_unique() < len(ids):  # Much quicker than comparing the texts.
            twice += bucket.filter(ids.is_duplicated()).select("row", "id").head(1).rows()
    return min(empty, default=None), min(twice)[1] if twice else None


class StreamedIds(SearchedIds):
    """The ids of a `StreamedTable`."""

    def blocks(self) -> Iterator[pl.Series]:
        return cast(StreamedTable, self._table).stream.column(str(self.id_column))

    def _search(self, wanted: set[str]) -> dict[str, int]:
        found: dict[str, int] = {}
        listed = pl.Series(list(wanted), dtype=pl.String).implode()
        for start, texts in numbered(map(id_texts, self.blocks())):
            places = texts.is_in(listed).arg_true()
            found.update(zip(texts.gather(places), (start + place for place in places), strict=True))
            if len(found) == len(wanted):
                break
        return found

    def _faults(self) -> tuple[int | None, Any]:
        return faults(self.blocks(), len(self._table))
