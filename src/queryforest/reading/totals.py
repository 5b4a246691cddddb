"""A row of totals at either end of a table, in whichever column and language it is named."""

import re
from dataclasses import replace

import polars as pl

from queryforest.reading.grids import Grid
from queryforest.reading.numbers import read_numbers, resembles_number
from queryforest.table.values import is_gap_word

_TOTAL = re.compile(r"(?i)(?:grand )?(?:totals?|sum|summe|gesamt):?")
_SUBTOTAL = r"(?i)^(?:sub-?totals?|zwischensumme|sous-total)\b| (?:total|ergebnis):?$"
_STATISTIC = re.compile(r"(?i)(?:average|avg|mean|median|min|max|count|mittelwert|durchschnitt|moyenne|media):?")
_JUDGED_ROWS, _JUDGED_COLUMNS = 200, 50
_ROWS_BELOW = 5  # of means and notes
_SUMMED_ROWS = 100_000  # of a column with both signs, under which nothing else marks a total


def start_of_totals(grid: Grid, cells: pl.DataFrame, by_sums: bool) -> int:
    """Where the totals start among `cells`, the first rows of the last block. If there are none, at their end."""
    *rest, last = grid.blocks
    for at in range(cells.height - 1, max(0, cells.height - 2 - _ROWS_BELOW * by_sums), -1):
        above = replace(grid, blocks=[*rest, last.cut(0, at)])
        if _is_total(cells[: at + 1].tail(_JUDGED_ROWS), above, by_sums, expected=at == cells.height - 1):
            while at > 1 and _STATISTIC.fullmatch(first_cell(cells, at - 1)):
                at -= 1
            return at
        if None not in cells.row(at) and not _STATISTIC.fullmatch(first_cell(cells, at)):
            break  # An ordinary row, so a sum above it is a subtotal.
    return cells.height


def starts_with_total(grid: Grid, cells: pl.DataFrame) -> bool:
    """`cells` are those of the first block."""
    first, *rest = grid.blocks
    below = replace(grid, blocks=[first.cut(1, first.rows), *rest])
    return _is_total(cells.head(_JUDGED_ROWS).reverse(), below, by_sums=True, expected=False)


def with_subtotals_reported(grid: Grid) -> Grid:
    """For a table that had a total. They stay, since only their names tell of them."""
    for name in [name for name, dtype in grid.types.items() if dtype == pl.String][:3]:
        for block in grid.blocks:
            for at in (cells := block.column(name)).str.contains(_SUBTOTAL).arg_true()[:1]:
                cause = f'{grid.place(block, at)}: "{cells[at][:40]}" looks like a subtotal, but was read as a row.'
                return grid.warn(cause, "If it is one, remove the subtotals from the file.")
    return grid


def first_cell(cells: pl.DataFrame, row: int) -> str:
    return next((str(cell)[:40] for cell in cells.row(row) if cell is not None), "")


def _is_total(tail: pl.DataFrame, others: Grid, by_sums: bool, expected: bool) -> bool:
    """Whether the last of these rows is named as a total or holds the others' sums.

    Where no total is `expected`, it must hold the sums, and also be named or stand out.
    """
    tail = tail[:, sorted({*range(tail.width)[: _JUDGED_COLUMNS // 2], *range(tail.width)[-_JUDGED_COLUMNS // 2 :]})]
    row = {name: cell for name, cell in tail.row(-1, named=True).items() if cell is not None}
    words = {name: cell for name, cell in row.items() if not _is_number(cell)}

    def is_new(name: str) -> bool:
        return not any((cells == row[name]).any() for cells in others.cells.column(name))

    def is_level(name: str) -> bool:
        return not is_gap_word(str(row[name])) and tail[name].n_unique() > 1 and row[name] in tail[name][:-1]

    first = next(iter(row), None)
    named = first in words and _TOTAL.fullmatch(str(words[first])) is not None and is_new(first)
    if named and expected and not any(map(is_level, words)):  # With a level, it may be the company of that name.
        return True
    # A row stands out by a gap in a full column, or by a word under numbers.
    marked = any(
        all(map(_is_number, cells[:-1])) if cells.name in words else cells.name not in row and cells.null_count() == 1
        for cells in tail
    )
    if not by_sums or not (expected or named or marked):
        return False
    numbers = [name for name in row if name not in words]
    addends = [count for name in numbers if (count := _addends(others, tail[name], named or marked))]
    # Among small counts a sum may come about by chance, the more easily the more columns there are.
    small = all(len(str(row[name])) < 2 for name in numbers)
    fewest = 2 if named or (marked and words and expected) else 3 + small
    if not addends or 4 * len(addends) < len(numbers) or sum(addends) < fewest:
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
