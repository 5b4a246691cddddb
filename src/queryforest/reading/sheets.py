"""A sheet of an Excel workbook."""

import zipfile
from pathlib import Path
from typing import Literal

import fastexcel
import polars as pl

from queryforest.errors import Option, Remedy, TableError
from queryforest.reading import headers, layout, unpacking
from queryforest.reading.grids import Grid, spool
from queryforest.reading.numbers import EXACT_DIGITS
from queryforest.reading.read_options import ReadOptions
from queryforest.table.writing import GUIDE_SHEET

_CHOOSE = Remedy("Choose one with {}, by its name or its number from 1.", Option("sheet"))


class SeveralSheets(TableError):
    """A workbook has several sheets, and none was chosen."""

    names: tuple[str, ...] = ()


def read_sheet(path: Path, file: str, options: ReadOptions) -> Grid:
    sheet = options.sheet
    if zipfile.is_zipfile(path):
        unpacking.check_archive(path, file)
    try:
        book = fastexcel.read_excel(path.read_bytes())  # as bytes, so that the name's ending plays no part
        name = _only_sheet(book, file) if sheet is None else _named_sheet(book, file, sheet)
        cells, pointed = _cells(book, name)
    except fastexcel.FastExcelError as error:
        raise TableError(f"{file} is not a workbook that can be read.", "Save it again as xlsx or CSV.") from error
    head = cells.head(headers.rows_needed(options)).fill_null("").rows()
    header = headers.read_header(head, range(1, len(head) + 1), f'{file}, sheet "{name}"', "row", options)
    at, names = header.start - 1, header.names
    body = cells.slice(at + 1)
    for number, column in enumerate(body.get_columns()[len(names) :], start=len(names) + 1):
        if column.count():
            row = at + 2 + column.is_not_null().arg_true()[0]
            raise TableError(f'{file}, row {row}: column {number} holds "{column[row - at - 2][:40]}" but has no name.')
    labels = dict(zip(body.columns, layout.labels_for(names), strict=False))
    body, lines = body[list(labels)].rename(labels), pl.int_range(at + 2, cells.height + 1, eager=True)
    grid = Grid(
        file,
        body.schema,
        spool(file, layout.filled_rows([(body, lines)]), whole=True),
        {"format": "Excel", "sheet": name},
        unit="row",
        pointed=frozenset(labels[column] for column in pointed if column in labels),
    )
    return layout.tidied(grid, header, options)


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


def _cells(book: fastexcel.ExcelReader, name: str) -> tuple[pl.DataFrame, list[str]]:
    """Every cell as text, and the columns that hold fractions stored as numbers."""

    def load(dtype: Literal["string", "float", "boolean"]) -> pl.DataFrame:
        return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype).to_polars()

    # fastexcel's text rounds a number to nine places, its floats include text such as "007", and its booleans don't.
    texts, floats, truths = layout.stripped(load("string")), load("float"), load("boolean")
    columns, pointed = [], []
    for text, number, truth in zip(texts, floats, truths, strict=True):
        stored = truth.is_not_null() & text.str.contains(r"^-?[0-9.]+$")
        fraction = (stored & ((number != number.floor()) | (number.abs() >= 10.0**EXACT_DIGITS * 1e4))).fill_null(False)
        if fraction.any():
            pointed.append(text.name)
        spelled = number.cast(pl.String).zip_with(fraction, text).alias(text.name)
        columns.append(spelled.str.replace(r"^1899-12-31 ([0-9:.]+)$|^([0-9-]{10}) 00:00:00$", "${1}${2}"))
    return pl.DataFrame(columns), pointed
