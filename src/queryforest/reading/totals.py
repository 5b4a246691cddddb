"""A last row of totals, in whichever column and language it is named."""

import re
from dataclasses import replace

import polars as pl

from queryforest.reading.grids import Grid
from queryforest.reading.numbers import read_numbers, resembles_number

_TOTAL = re.compile(r"(?i)(?:grand )?(?:totals?|sum|summe|gesamt):?")
_JUDGED_ROWS, _JUDGED_COLUMNS = 200, 50
_SUMMED_ROWS = 100_000  # of a column with both signs, under which nothing else marks a total


def is_total(grid: Grid, end: int, by_sums: bool) -> bool:
    """Whether the row before this position in the last block is named as a total, or holds its columns' sums."""
    *rest, last = grid.blocks
    names = list(grid.types)
    names = list(dict.fromkeys(names[: _JUDGED_COLUMNS // 2] + names[-_JUDGED_COLUMNS // 2 :]))
    tail = last.cells(names)[max(0, end - _JUDGED_ROWS) : end]
    above = replace(grid, blocks=[*rest, last.cut(0, end - 1)])
    row = {name: cell for name, cell in tail.row(-1, named=True).items() if cell is not None}
    words = {name: cell for name, cell in row.items() if not _is_number(cell)}

    def is_new(name: str) -> bool:
        return not any((cells == row[name]).any() for cells in above.cells.column(name))

    first = next(iter(row), None)
    if first in words and _TOTAL.fullmatch(str(words[first])) and is_new(first):
        return True
    if not by_sums:
        return False
    # A row stands out by a gap in a full column, or by a word under numbers.
    marked = any(
        all(map(_is_number, cells[:-1])) if cells.name in words else cells.name not in row and cells.null_count() == 1
        for cells in tail
    )
    numbers = [name for name in row if name not in words]
    addends = [count for name in numbers if (count := _addends(above, tail[name], marked))]
    # Among small counts a sum may come about by chance, the more easily the more columns there are.
    small = all(len(str(row[name])) < 2 for name in numbers)
    if not addends or 4 * len(addends) < len(numbers) or sum(addends) < (2 if marked and words else 3 + small):
        return False
    return any(map(is_new, words)) if words else marked or len(addends) == len(numbers) > 1


def _is_number(cell: object) -> bool:
    return resembles_number(cell) if isinstance(cell, str) else isinstance(cell, int | float)


def _addends(above: Grid, tail: pl.Series, marked: bool) -> int:
    """How many cells that are not 0 add up to the column's last one. 0 if they do not, or if they are a lone one."""
    for mark in ".," if tail.dtype == pl.String else ".":
        values = _values(tail, mark)
        total, near = values[-1], values[:-1].drop_nulls()
        if not total or near.is_empty():
            continue
        if (near * total >= 0).all():
            hopeless = abs(near.sum()) > 1.01 * abs(total) + 1
        else:
            hopeless = not marked and len(above.cells) > (_JUDGED_ROWS if tail.dtype == pl.String else _SUMMED_ROWS)
        if hopeless:  # so a clean file's column is seldom read
            continue
        found, count, whole = 0.0, 0, True
        for cells in (_values(each, mark) for each in above.cells.column(tail.name)):
            found, count = found + float(cells.sum()), count + int((cells != 0).sum())
            whole = whole and (cells == cells.floor()).all()
        places = max(len(f"{each:.9f}".rstrip("0").partition(".")[2]) for each in (total, *near[-5:]))
        rounding = 0 if whole else min(10.0**-places * count**0.5, 1e-3 * abs(total))
        if count > 1 and abs(found - total) <= rounding + 1e-12 * abs(total):
            return count
    return 0


def _values(cells: pl.Series, mark: str) -> pl.Series:
    return read_numbers(cells).floats(mark) if cells.dtype == pl.String else cells.cast(pl.Float64)
