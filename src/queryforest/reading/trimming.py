"""Leave out what surrounds a table's rows: units, totals, notes, repeats of the header and empty columns."""

import re
from dataclasses import replace

import polars as pl

from queryforest.reading import totals
from queryforest.reading.dates import resembles_date
from queryforest.reading.grids import Block, Grid, Piece, spool
from queryforest.reading.headers import Header
from queryforest.reading.layout import HEAD_ROWS, are_units
from queryforest.reading.numbers import resembles_number
from queryforest.reading.read_options import ReadOptions
from queryforest.table.values import MISSING
from queryforest.wording import counted

_FOOTER_ROWS = 10
# Both ends are searched, and the last one several rows deep.
_KEEP = "If it is an ordinary row, move it to the middle of the file."


def trimmed(grid: Grid, header: Header, options: ReadOptions, whole: bool = True) -> Grid:
    """The grid must hold only `filled_rows`. In a file of labels, which is all text, sums and numbers say nothing."""
    unnamed = [label for label, name in zip(grid.types, header.names, strict=True) if not name]
    empty = {label for label in unnamed if not any(cells.count() for cells in grid.cells.column(label))}
    grid = replace(
        grid,
        types={label: dtype for label, dtype in grid.types.items() if label not in empty},
        warnings=(*grid.warnings, *header.warnings),
        header_line=header.line,
        header_cells=header.cells,
        width=None if header.line else len(header.names),
    )
    by_numbers = not options.all_text
    return _without_footer(_without_first_row(_without_repeated_header(grid, whole), by_numbers), by_numbers)


def _without_repeated_header(grid: Grid, whole: bool) -> Grid:
    names = list(grid.types)
    if len(names) < 2 or set(grid.types.values()) != {pl.String}:
        return grid
    if not any((cells == names[-1]).any() for cells in grid.cells.column(names[-1])):
        return grid
    differs = pl.any_horizontal(pl.nth(at).ne_missing(pl.lit(name)) for at, name in enumerate(names))

    def others(block: Block) -> Piece:
        cells = block.cells(names)
        kept = cells.select(differs).to_series()
        return cells.filter(kept), block.lines().filter(kept)

    return replace(grid, blocks=spool(grid.file, map(others, grid.blocks), whole))


def _without_first_row(grid: Grid, by_numbers: bool) -> Grid:
    """If it holds units or totals."""
    if not grid.types or grid.blocks[0].rows < 2:
        return grid
    first, *rest = grid.blocks
    units = are_units(*(cells := first.cells(list(grid.types))).head(2).rows())
    if not units and not (by_numbers and totals.starts_with_total(grid, cells)):
        return grid
    what = "units" if units else "totals"
    message = f"{grid.place(first, 0)} was taken for a row of {what}, and left out of the table."
    return replace(grid, blocks=[first.cut(1, first.rows), *rest]).warn(message, _KEEP)


def _without_footer(grid: Grid, by_numbers: bool) -> Grid:
    names, (*rest, last) = list(grid.types), grid.blocks
    if len(names) < 2 or last.rows < 2:
        return grid
    cells = last.cells(names)
    end = _start_of_notes(grid, cells) if grid.types[names[0]] == pl.String else last.rows
    end = min(end, _start_of_scattered_notes(cells)) if by_numbers else end
    if (start := totals.start_of_totals(grid, cells[:end], by_numbers)) == last.rows:
        return grid
    what = "a footer of totals" if start < end else "a footer"
    cause = f'{grid.place(last, start)}: "{totals.first_cell(cells, start)}" starts {what}'
    cause += f", which was left out of the table ({counted(last.rows - start, 'row')})."
    grid = replace(grid, blocks=[*rest, last.cut(0, start)]).warn(cause, _KEEP)
    return totals.with_subtotals_reported(grid) if start < end else grid


def _start_of_notes(grid: Grid, cells: pl.DataFrame) -> int:
    """Notes are last rows with words in the first cell alone, set apart by an empty row or by being no numbers.

    `cells` are those of the last block, from whose start the result counts.
    """
    *rest, last = grid.blocks
    start = cells.height
    while start > max(1, cells.height - _FOOTER_ROWS) and _is_note(cells.row(start - 1)):
        start -= 1
    if start == cells.height:
        return start
    above: list[str] = []
    for block in (last.cut(0, start), *reversed(rest)):
        if len(above) < HEAD_ROWS:
            above += block.column(cells.columns[0]).drop_nulls().tail(HEAD_ROWS - len(above)).to_list()
    if above and all(resembles_number(cell) or resembles_date(cell) for cell in above):
        return start
    lines, unbroken = last.lines(), grid.blocks[0].lines()[0] + sum(block.rows for block in rest)
    for row in range(start, cells.height):
        first_gap = lines[row - 1] == unbroken + row - 1 and lines[row] > unbroken + row
        if first_gap or re.match(r"# |```|\(\d+ rows?\b", cells[row, 0]):
            broken_cell = any(isinstance(cell, str) and "\n" in cell for cell in cells.row(row - 1))
            return cells.height if broken_cell else row
    return cells.height


def _start_of_scattered_notes(cells: pl.DataFrame) -> int:
    """Several last rows that are mostly empty and hold only words, some of them under numbers or dates."""

    def is_loose(row: tuple[object, ...]) -> bool:
        filled = [cell for cell in row if cell is not None]
        return 2 * len(filled) <= len(row) and all(_is_note((cell,)) for cell in filled)

    start = cells.height
    while start > max(2, cells.height - _FOOTER_ROWS) and is_loose(cells.row(start - 1)):
        start -= 1
    for column in cells if start < cells.height - 1 else ():
        above = column[:start].tail(HEAD_ROWS).drop_nulls()
        words = {cell.lower() for cell in column[start:].drop_nulls()} - MISSING
        if words and len(above) > 1 and not any(_is_note((cell,)) for cell in above):
            return start
    return cells.height


def _is_note(row: tuple[object, ...]) -> bool:
    first = row[0]
    worded = isinstance(first, str) and not resembles_number(first) and not resembles_date(first)
    return worded and all(cell is None for cell in row[1:])
