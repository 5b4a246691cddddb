"""The ids of a project's rows. They are read from disk only when one has to be looked up."""

import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from queryforest.errors import LabelError, QueryForestWarning, TableError
from queryforest.labels import as_list
from queryforest.project.store import StoredTable
from queryforest.rows import RowFinder, Rows, id_text


def id_texts(ids: pl.Series) -> pl.Series:
    """`id_text` of a whole column."""
    if ids.dtype.is_integer() or ids.dtype in (pl.String, pl.Categorical, pl.Enum):
        return ids.cast(pl.String).str.strip_chars().fill_null("")
    return pl.Series(ids.name, [id_text(value) for value in ids], pl.String)


def exact_ids(ids: pl.Series) -> pl.Series:
    """Floats as whole numbers or as text. They would change their spelling when ids of another type join them."""
    if not ids.dtype.is_float():
        return ids
    whole = ids.cast(pl.Int64, strict=False)
    return whole if whole.cast(ids.dtype).equals(ids) else id_texts(ids)


def check_ids(ids: pl.Series) -> None:
    texts = id_texts(ids)
    if len(empty := (texts == "").arg_true()):
        raise TableError(f'The id column "{ids.name}" is empty in data row {empty[0] + 1}. Every row needs an id.')
    if texts.n_unique() < len(texts):
        twice = texts.filter(texts.is_duplicated())[0]
        raise TableError(f'The id column "{ids.name}" holds {twice} more than once. Ids must differ.')


def warn_of_lost_zeros(known: pl.Series, new: pl.Series) -> None:
    """A spreadsheet saves 007 as 7, which would pass for a new row."""
    padded, texts = known.filter(known.str.contains(r"^0[0-9]+$")), id_texts(new)
    bare = padded.str.replace(r"^0+([0-9])", "$1")
    if len(alike := bare.is_in(texts.implode()).arg_true()):
        warnings.warn(
            f"The id {bare[alike[0]]} is added as a new row, though the project has {padded[alike[0]]} "
            f"({len(alike):,} such in all). If a spreadsheet dropped the zeros, teach `skip` for the doubles.",
            QueryForestWarning,
            stacklevel=2,
        )


class StoredIds(RowFinder):
    def __init__(self, table: StoredTable, id_column: str | None) -> None:
        self._table, self._id_column = table, id_column  # They were checked when the rows came in.
        self._stored = table

    def series(self, name: str, rows: Sequence[int] | Rows | None = None) -> pl.Series:
        """The ids of some rows or of all, for a file. Without an id column they are the positions."""
        if self._id_column is not None:
            return self._stored.frame([self._id_column], rows).to_series().alias(name)
        return pl.Series(name, np.arange(len(self._stored)) if rows is None else rows, pl.Int64)

    @cached_property
    def texts(self) -> pl.Series:
        """Every row's id as text."""
        return id_texts(self.series("id"))

    def positions(self, texts: Sequence[str]) -> dict[str, int]:
        """The position of each of these ids that the project has."""
        rows = self.texts.is_in(pl.Series(texts, dtype=pl.String).implode()).arg_true()
        return dict(zip(self.texts.gather(rows), rows, strict=True))

    def _by_id(self, given: Any) -> Rows:
        texts = [id_text(each) for each in as_list(list(given) if isinstance(given, set | frozenset) else given, "ids")]
        found = self.positions(texts)
        if unknown := [text for text in texts if text not in found]:
            raise LabelError(f'No row has {unknown[0]!r} in the id column "{self._id_column}".')
        return np.array([found[text] for text in texts], np.int64)
