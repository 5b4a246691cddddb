"""The ids of a project's rows. They are read from disk only when one has to be looked up."""

import warnings
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from queryforest.engine.threads import spans
from queryforest.errors import QueryForestWarning, TableError
from queryforest.project.storage.store import StoredTable
from queryforest.table import limits
from queryforest.table.ids.finder import Rows
from queryforest.table.ids.streamed_ids import StreamedIds, buckets, faults, id_texts
from queryforest.table.streaming.stream import Stream


def exact_ids(ids: pl.Series) -> pl.Series:
    """Floats as whole numbers or as text. They would change their spelling when ids of another type join them."""
    if not ids.dtype.is_float():
        return ids
    whole = ids.cast(pl.Int64, strict=False)
    return whole if whole.cast(ids.dtype).equals(ids) else id_texts(ids)


def check_ids(rows: Stream, name: str) -> None:
    empty, twice = faults(rows.column(name), len(rows))
    if empty is not None:
        raise TableError(f'The id column "{name}" is empty in data row {empty + 1}. Every row needs an id.')
    if twice is not None:
        raise TableError(f'The id column "{name}" holds {twice} more than once. Ids must differ.')


def known_ids(old: Stream, new: Stream, name: str) -> NDArray[np.bool_]:
    """Which of the new rows have the id of an old one."""
    known, n_unpadded = np.zeros(len(new), bool), 0
    respelt, unpadded = list[tuple[Any, ...]](), list[tuple[Any, ...]]()
    for bucket in buckets(chain(old.column(name), new.column(name)), len(old) + len(new)):
        before, after = bucket.filter(pl.col("row") < len(old)), bucket.filter(pl.col("row") >= len(old))
        again = after["id"].is_in(before["id"].implode())
        known[after["row"].filter(again).to_numpy() - len(old)] = True
        # An export that writes the id 100 as 100.0 would put every known row in a second time.
        respelt += _alike(before, after.filter(~again), r"^([0-9]+)\.0+$").head(1).rows()
        # A spreadsheet saves 007 as 7, which would pass for a new row.
        padded = before.filter(pl.col("id").str.contains(r"^0[0-9]+$"))
        pairs = _alike(padded, after.filter(~again & ~pl.col("id").str.contains("^0.")), r"^0+([0-9]+)$")
        unpadded, n_unpadded = unpadded + pairs.head(1).rows(), n_unpadded + len(pairs)
    if respelt:
        _, spelt, first = min(respelt)
        raise TableError(
            f'The new rows have the id "{spelt}", and the project has "{first}". Spell the ids as before, so that no '
            "row is doubled. Nothing was added."
        )
    if unpadded:
        _, spelt, first = min(unpadded)
        warnings.warn(
            f"The id {spelt} is added as a new row, though the project has {first} "
            f"({n_unpadded:,} such in all). If a spreadsheet dropped the zeros, skip the doubles.",
            QueryForestWarning,
            stacklevel=2,
        )
    return known


def _alike(old: pl.DataFrame, new: pl.DataFrame, pattern: str) -> pl.DataFrame:
    """The row and id of each new id, and the old one, that are equal once both are cut to the pattern's group."""
    old, new = (each.with_columns(bare=pl.col("id").str.replace(pattern, "$1")) for each in (old, new))
    return new.join(old, on="bare").select("row", "id", "id_right").sort(pl.all())


class StoredIds(StreamedIds):
    """Without an id column they are the positions."""

    def __init__(self, table: StoredTable, id_column: str | None) -> None:
        self._stored = table
        super().__init__(table, id_column)

    def series(self, name: str, rows: Sequence[int] | Rows) -> pl.Series:
        """The ids of some rows, for a file."""
        if self.id_column is not None:
            return self._stored.frame([self.id_column], rows).to_series().alias(name)
        return pl.Series(name, rows, pl.Int64)

    def texts(self, rows: Sequence[int]) -> list[str]:
        return id_texts(self.series("id", rows)).to_list() if len(rows) else []

    def blocks(self) -> Iterator[pl.Series]:
        if self.id_column is not None:
            return super().blocks()
        return (pl.Series(np.arange(*span)) for span in spans(len(self._stored), limits.BLOCK_ROWS))

    def _search(self, wanted: set[str]) -> dict[str, int]:
        if self.id_column is not None:
            return super()._search(wanted)
        numbers = {text: int(text) for text in wanted if text.isdecimal() and len(text) < 19}
        return {text: row for text, row in numbers.items() if str(row) == text and row < len(self._stored)}

    def _faults(self) -> tuple[None, None]:
        return None, None  # They were checked when the rows came in.
