"""A sheet stores a merged cell's value at its top left only, and shows it for all its rows and columns."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from queryforest.reading.dates import resembles_date
from queryforest.reading.layout import find_header
from queryforest.reading.numbers import resembles_number
from queryforest.reading.sheet_markup import Merge

_HEADER_ROWS = 4  # at most


def filled_down(body: pl.DataFrame, first_row: int, merges: list[Merge]) -> pl.DataFrame:
    """A row that has nothing of its own stays empty: it only makes the row above it higher."""
    sources: dict[int, np.ndarray] = {}
    for top, left, bottom, _ in merges:
        if first_row <= top < bottom and left < body.width:
            if left not in sources:
                sources[left] = np.arange(body.height)
            sources[left][top - first_row : bottom + 1 - first_row] = top - first_row
    if not sources:
        return body
    filled = body.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    return body.with_columns(body[:, at].gather(rows).set(~filled, None) for at, rows in sources.items())


def with_merged_names(head: Sequence[Sequence[str]], merges: list[Merge], file: str) -> Sequence[Sequence[str]]:
    """A sheet's first rows, in which a header of merged cells has become one row of names under empty ones.

    A name gets that of the group above it only where it would otherwise repeat.
    """
    merges = [each for each in merges if each.top < len(head) and each.left < len(head[0])]
    merges = [each for each in merges if head[each.top][each.left]]
    if not merges:
        return head
    last = at = find_header(head, file)
    while last + 1 < len(head) and any(
        each.top <= last <= each.bottom and _goes_on(head, last, each) for each in merges
    ):
        last += 1
    first = min([at, *(each.top for each in merges if each.top <= at <= each.bottom)])
    while any(each.bottom == first - 1 and each.left < each.right for each in merges):
        first = min(each.top for each in merges if each.bottom == first - 1)
    if first < last < len(head) - 2 and _names_index(head[first], head[last + 1]):
        last += 1
    rows = [list(row) for row in head[first : last + 1]]
    for top, left, bottom, right in merges:
        # A name that is merely wide has no cells under its other columns.
        used = [each for each in range(left, min(right + 1, len(head[0]))) if any(row[each] for row in head[top:])]
        for row in rows[max(top - first, 0) : max(bottom + 1 - first, 0)] if top <= last else ():
            for column in used if bottom < last else [left]:
                row[column] = head[top][left]
    parts = [list(dict.fromkeys(filter(None, column))) for column in zip(*rows, strict=True)]
    names = [next(filter(None, reversed(column[at - first :])), "") for column in zip(*rows, strict=True)]
    names = [" ".join(own) if name and names.count(name) > 1 else name for name, own in zip(names, parts, strict=True)]
    return [*head[:first], *[[""] * len(names)] * (last - first), names, *head[last + 1 :]]


def _goes_on(head: Sequence[Sequence[str]], row: int, merge: Merge) -> bool:
    """Whether a merged name in this row shows that the next row is part of the header."""
    if merge.bottom > row:
        return merge.bottom - merge.top < _HEADER_ROWS
    names, *below = (each[merge.left : merge.right + 1] for each in head[row + 1 : row + 1 + _HEADER_ROWS])
    return len(names) > 1 and all(names) and not _has_values(head[row + 1]) and any(map(_has_values, below))


def _names_index(top: Sequence[str], row: Sequence[str]) -> bool:
    """pandas gives the index's names a row of their own, to the left of the columns' groups."""
    start = next(at for at, cell in enumerate(top) if cell)
    return bool(row[0]) and not any(row[start:]) and not _has_values(row)


def _has_values(row: Sequence[str]) -> bool:
    return any(resembles_number(cell) or resembles_date(cell) for cell in row)
