"""Where the table lies among a file's rows: under a title, above a footer, between empty rows."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import median_high

import polars as pl

from queryforest.errors import Option, QueryForestWarning, Remedy, TableError
from queryforest.reading import totals
from queryforest.reading.dates import resembles_date
from queryforest.reading.grids import Block, Grid, Piece, spool
from queryforest.reading.numbers import resembles_number
from queryforest.reading.read_options import ReadOptions
from queryforest.table import limits
from queryforest.table.origin import HeaderCells
from queryforest.table.values import MISSING

HEAD_ROWS = 200  # the header is looked for among so many filled rows
_FOOTER_ROWS = 10
_PATTERN = re.compile(r"\*|\^.*\$")
_UNIT = re.compile(r"\([^\d()][^()]*\)|\[[^\d\[\]][^\[\]]*\]|[$€£¥%]|°[CF]")
YEAR = re.compile(r"(?:19|20)\d\d")


@dataclass(frozen=True)
class Header:
    names: list[str]  # "" for a column that has none
    line: int | None
    start: int  # the position of the first row under it
    cells: HeaderCells | None  # to know it by in a later file, unless it was found by its looks
    warnings: tuple[QueryForestWarning, ...]


def stripped(cells: pl.DataFrame) -> pl.DataFrame:
    """Text without the spaces around it, and null where none is left."""
    return cells.with_columns(pl.col(pl.String).str.strip_chars().replace("", None))


def find_header(rows: Sequence[Sequence[str]], file: str) -> int:
    """The position of the row of names among a file's first rows."""
    counts = {at: count for at, row in enumerate(rows) if (count := sum(bool(cell.strip()) for cell in row))}
    if not counts:
        raise TableError(f"{file} is empty.")
    first = next(iter(counts))
    usual = median_high([count for count in counts.values() if count > 1] or [1])
    for at, count in counts.items():
        if count < usual and _is_title(rows, at, counts, usual):
            continue
        # A short header above data is a fault to report, and no title.
        return first if at != first and at - 1 in counts and is_data(rows[at]) else at
    return first


def is_data(row: Sequence[str]) -> bool:
    """Whether half of a row's cells are numbers or dates, which names seldom are. Years often are."""
    cells = [cell.strip() for cell in row if cell.strip()]
    values = sum((resembles_number(cell) or resembles_date(cell)) and not YEAR.fullmatch(cell) for cell in cells)
    return 2 * values >= len(cells)


def _is_title(rows: Sequence[Sequence[str]], at: int, counts: dict[int, int], usual: int) -> bool:
    count, row = counts[at], rows[at]
    below = [each for each in counts if each > at]
    if sum(counts[each] > count for each in below) * 2 < len(below) and count > 1:
        return False
    if count == usual - 1 and not row[0].strip() and at + 1 in counts and rows[at + 1][0].strip():
        return False  # names above an unnamed index column
    full = next((each for each in below if counts[each] >= usual), at)
    if count == 1 and full != at and full == below[-1] and len(below) > 1:
        return False  # one column, and a last line with too many cells
    set_apart = any(each not in counts for each in range(at, full)) and not is_data(rows[full])
    return 2 * count <= usual or set_apart or row[0].startswith("#")


def column_names(header: Sequence[str], place: str) -> list[str]:
    """The names up to the last one given, with "" for a column that has none."""
    names = [re.sub(r"\s*\n\s*|\u00a0", " ", cell.strip()) for cell in header]
    while names and not names[-1]:
        names.pop()
    limits.check_columns(len(names), place)
    seen: dict[str, int] = {}
    for number, name in enumerate(names, start=1):
        if name and seen.setdefault(name, number) != number:
            remedy = "The file needs a first row of names." if is_data(names) else "Rename one of them."
            raise TableError(f'{place}: columns {seen[name]} and {number} are both named "{name}". {remedy}')
    return names


def labels_for(names: Sequence[str]) -> list[str]:
    """The names, with `column_3` for a third column that has none, and `_` after polars' patterns."""
    taken = set(names)
    labels = []
    for number, name in enumerate(names, start=1):
        label = name or f"column_{number}"
        while (label != name and label in taken) or _PATTERN.fullmatch(label):
            label += "_"
        labels.append(label)
    return labels


def too_many_cells(place: str, found: int, named: int, *remedies: Remedy) -> TableError:
    return TableError(
        f"{place} has {found} cells, but the header names {named}.",
        "Name every column, and put quotes around a cell that holds the separator.",
        Remedy("If another character separates the cells, give it as {}.", Option("separator")),
        Remedy("If the names are on another line, give it as {}.", Option("header")),
        *remedies,
    )


def filled_rows(pieces: Iterable[Piece]) -> Iterator[Piece]:
    for cells, lines in pieces:
        if all(column.has_nulls() for column in cells):
            filled = cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
            yield cells.filter(filled), lines.filter(filled)
        else:
            yield cells, lines


def tidied(grid: Grid, header: Header, options: ReadOptions, whole: bool = True) -> Grid:
    """Without empty unnamed columns, repeats of the header, a row of units and the footer.

    The grid holds only `filled_rows`.
    """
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


def are_units(row: Sequence[object], below: Sequence[object]) -> bool:
    """Cells such as `(kg)`, `[m]` or `%` above numbers, or nothing but the dashes that stand for no unit."""
    filled = [(str(unit).strip(), cell) for unit, cell in zip(row, below, strict=False) if unit not in (None, "")]
    if not (pairs := [(unit, cell) for unit, cell in filled if unit.strip("-")]):
        return len(row) > 1
    bracketed = all(_UNIT.fullmatch(unit) for unit, _ in pairs)
    return bracketed and any(cell and resembles_number(str(cell)) for _, cell in pairs)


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
    return replace(grid, blocks=[first.cut(1, first.rows), *rest]).warn(message)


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
    grid = replace(grid, blocks=[*rest, last.cut(0, start)])
    grid = grid.warn(f"{cause}, which was left out of the table.", "If it is a row, move it higher up in the file.")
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
