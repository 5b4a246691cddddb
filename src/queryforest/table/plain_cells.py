"""Text for the cells that a CSV file or a database cannot hold."""

import json

import polars as pl

from queryforest.table.values import spelling


def plain(cells: pl.Series) -> pl.Series:
    """Lists, records, lengths of time and bytes as text, and other cells as they are."""
    if cells.dtype.is_nested() or cells.dtype in (pl.Duration, pl.Binary):
        return pl.Series(cells.name, [spelling(cell) or None for cell in cells.to_list()], pl.String)
    return cells


def lists_as_text(lists: pl.Series) -> pl.Series:
    """As JSON Lines holds them."""
    texts = (None if each is None else json.dumps(each, ensure_ascii=False, default=str) for each in lists.to_list())
    return pl.Series(lists.name, texts, pl.String)
