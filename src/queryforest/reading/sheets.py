"""A sheet of an Excel workbook."""

import zipfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal
from xml.etree.ElementTree import ParseError

import fastexcel
import polars as pl

from queryforest.errors import Option, Remedy, TableError
from queryforest.reading import headers, layout, unpacking
from queryforest.reading.grids import Grid, filled_rows, row_numbers, spool, stripped
from queryforest.reading.merged_cells import filled_down, with_merged_names
from queryforest.reading.numbers import EXACT_DIGITS
from queryforest.reading.read_options import ReadOptions
from queryforest.reading.sheet_cells import Spelled, meaning, spell
from queryforest.reading.sheet_markup import Markup, read_markup
from queryforest.reading.trimming import trimmed
from queryforest.table.workbooks import GUIDE_SHEET
from queryforest.wording import listed

WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_CHOOSE = Remedy("Choose one with {}, by its name or its number from 1.", Option("sheet"))


class SeveralSheets(TableError):
    """A workbook has several sheets, and none was chosen."""

    names: tuple[str, ...] = ()


def read_sheet(path: Path, file: str, options: ReadOptions) -> Grid:
    try:
        book = _workbook(path, file)
        name = _only_sheet(book, file) if options.sheet is None else _named_sheet(book, file, options.sheet)
        cells, numbers, first_column = _cells(book, name)
        found = read_markup(path, name, meaning)
        markup = (found or Markup()).from_column(first_column)
    except (fastexcel.FastExcelError, ParseError, KeyError) as error:
        raise TableError(f"{file} is not a workbook that can be read.", "Save it again as xlsx or CSV.") from error
    cells, numbers = _blanked(cells, markup.uncomputed), _blanked(numbers, markup.uncomputed)
    head = _head(cells, numbers, markup, file, options)
    header = headers.read_header(head, range(1, len(head) + 1), f'{file}, sheet "{name}"', "row", options)
    start, names = header.start, header.names
    for number, column in enumerate(cells.slice(start).get_columns()[len(names) :], start=len(names) + 1):
        if column.count():
            at = column.is_not_null().arg_true()[0]
            raise TableError(
                f'{file}, row {start + at + 1}: column {number} holds "{column[at][:40]}" but has no name.'
            )
    labels = layout.labels_for(names)
    spelled = _spelled(labels, cells, numbers, markup.formatted, range(start, cells.height), options)
    body = pl.DataFrame({label: each.cells for label, each in spelled.items()})
    body = filled_down(body, start, markup.merges)
    grid = Grid(
        file,
        body.schema,
        spool(file, filled_rows([(body, row_numbers(start, cells.height))]), whole=True),
        {"format": "Excel", "sheet": name},
        unit="row",
        pointed=frozenset(label for label, each in spelled.items() if each.pointed),
        clocks={label: each.clock for label, each in spelled.items() if each.clock},
    )
    if found is None and not options.all_text:
        cause = f"{file} is a workbook but not xlsx, so merged cells, padded numbers and lengths of time are not seen."
        grid = grid.warn(cause, "If it has any, save it as xlsx.")
    return trimmed(_warned(grid, markup.uncomputed, labels), header, options)


def _spelled(
    names: list[str],
    cells: pl.DataFrame,
    numbers: pl.DataFrame,
    formatted: pl.DataFrame,
    rows: range,
    options: ReadOptions,
) -> dict[str, Spelled]:
    """These rows of the first columns, by their `names`."""
    formatted = formatted.filter(pl.col("row").is_between(rows.start, rows.stop, "left"))
    by_column = formatted.with_columns(pl.col("row") - rows.start).partition_by("column", as_dict=True)
    columns = zip(names, cells[rows.start : rows.stop], numbers[rows.start : rows.stop], strict=False)
    return {
        name: spell(name, texts, stored, by_column.get((at,)), options)
        for at, (name, texts, stored) in enumerate(columns)
    }


def _head(
    cells: pl.DataFrame, numbers: pl.DataFrame, markup: Markup, file: str, options: ReadOptions
) -> Sequence[Sequence[str]]:
    """The first rows, in which no number is padded. Merged cells show where the header ends, unless that was said."""
    top, given, merges = cells.head(headers.rows_needed(options)), options.header, markup.merges
    if not markup.formatted.is_empty():
        bare = ReadOptions(decimal=".", kinds=dict.fromkeys(top.columns, "numeric"))
        spelled = _spelled(top.columns, top, numbers, markup.formatted, range(top.height), bare)
        top = top.with_columns(each.cells for each in spelled.values() if each.clock)
    if not isinstance(given, tuple) and given is not False and options.earlier.header is None:
        return with_merged_names(top.fill_null("").rows(), merges, file)
    one_row = given[0] == given[1] if isinstance(given, tuple) else len(options.earlier.header or ()) == 1
    return (filled_down(top, 0, merges) if one_row else top).fill_null("").rows()


def _blanked(cells: pl.DataFrame, places: pl.DataFrame) -> pl.DataFrame:
    inside = places.filter(pl.col("row") < cells.height, pl.col("column") < cells.width)
    return cells.with_columns(cells[:, at].scatter(each["row"], None) for (at,), each in inside.group_by("column"))


def _warned(grid: Grid, uncomputed: pl.DataFrame, labels: list[str]) -> Grid:
    if uncomputed.is_empty():
        return grid
    columns = [f'"{labels[at]}"' if at < len(labels) else "no name" for at in uncomputed["column"].unique().sort()]
    return grid.warn(
        f"{grid.file}, row {uncomputed['row'][0] + 1}: formulas that were never computed have no value, and were read "
        f"as empty ({len(uncomputed):,} in {listed(columns, 5)}).",
        "Open the workbook in a spreadsheet program, have it recalculate, and save it.",
    )


def sheet_names(path: Path) -> list[str]:
    """Empty for a file that is no workbook, or a damaged one."""
    with suppress(TableError, fastexcel.FastExcelError):
        if unpacking.first_bytes(path, len(WORKBOOK_STARTS[0])).startswith(WORKBOOK_STARTS):
            return _workbook(path, path.name).sheet_names
    return []


def _workbook(path: Path, file: str) -> fastexcel.ExcelReader:
    if zipfile.is_zipfile(path):
        unpacking.check_archive(path, file)
    return fastexcel.read_excel(path.read_bytes())  # as bytes, so that the name's ending plays no part


def _only_sheet(book: fastexcel.ExcelReader, file: str) -> str:
    names = book.sheet_names
    if len(names) > 1:
        sheets = (book.load_sheet(name, header_row=None, dtypes="string") for name in names if name != GUIDE_SHEET)
        names = [sheet.name for sheet in sheets if sheet.visible == "visible" and sheet.height > 1] or names[:1]
    if len(names) != 1:
        error = SeveralSheets(f"{file} has several sheets ({_listed(names)}).", _CHOOSE)
        error.names = tuple(names)
        raise error
    return names[0]


def _named_sheet(book: fastexcel.ExcelReader, file: str, sheet: str | int) -> str:
    names = book.sheet_names
    if isinstance(sheet, str) and sheet in names:
        return sheet
    if str(sheet).isdecimal() and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    raise TableError(f'{file} has no sheet "{sheet}", only {_listed(names)}.', _CHOOSE)


def _listed(names: list[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)


def _cells(book: fastexcel.ExcelReader, name: str) -> tuple[pl.DataFrame, pl.DataFrame, int]:
    """Every cell as text, those that are stored as numbers, and how many empty columns stand before them."""

    def load(dtype: Literal["string", "float", "boolean"]) -> fastexcel.ExcelSheet:
        return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)

    sheet = load("string")
    texts, start = stripped(sheet.to_polars()), sheet.selected_columns[0].absolute_index if sheet.width else 0
    del sheet
    # fastexcel's text rounds a number to nine places, its floats include text such as "007", and its booleans don't.
    floats, truths = load("float").to_polars(), load("boolean").to_polars()
    columns, numbers = [], []
    for text, number, truth in zip(texts, floats, truths, strict=True):
        number = number.set(truth.is_null() | ~text.str.contains(r"^-?[0-9.]+$").fill_null(False), None)
        inexact = ((number != number.floor()) | (number.abs() >= 10.0**EXACT_DIGITS * 1e4)).fill_null(False)
        spelled = number.cast(pl.String).zip_with(inexact, text).alias(text.name)
        columns.append(spelled.str.replace(r"^1899-12-31 ([0-9:.]+)$|^([0-9-]{10}) 00:00:00$", "${1}${2}"))
        numbers.append(number)
    return pl.DataFrame(columns), pl.DataFrame(numbers), start
