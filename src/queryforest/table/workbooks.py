"""Write a table as an Excel workbook, which may be a form to fill in."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from io import BytesIO
from pathlib import Path
from traceback import clear_frames
from typing import Any

import polars as pl

from queryforest.atomic import folder_beside
from queryforest.errors import TableError
from queryforest.table.streaming.stream import Stream

GUIDE_SHEET = "What the classes mean"
_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CELL = 1_048_575, 16_384, 32_767  # Excel's limits, the header aside
_SHEET_DIGITS = 10**15  # Excel rounds whole numbers from here on.
_MEASURED_ROWS = 200
_WIDEST, _WRAPPED_WIDTH = 50, 70  # characters
_WRAPPED_ROWS = 10_000  # A longer table is not for reading, and is written faster without.
_LINE, _HIGHEST = 15, 409  # points: a line of text, and Excel's limit for a row


@dataclass(frozen=True)
class Form:
    """Makes a table one that a person fills in. In a workbook, the cells of `column` offer the `choices`."""

    column: str
    choices: Sequence[str] = ()
    closed: bool = False  # whether nothing else may be typed
    guide: Sequence[tuple[str, str]] = ()  # choices with what each means, for a sheet of their own
    prompt: str = ""  # how to type several choices, which a cell shows when it is selected


def write_workbook(rows: Stream, path: Path, form: Form | None) -> None:
    """The library's temporary files lie beside the workbook, so that they go even if it fails."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    if len(rows) > _SHEET_ROWS or len(rows.columns) > _SHEET_COLUMNS:
        raise TableError(
            f"A sheet holds {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns, and this table has "
            f"{len(rows):,} and {len(rows.columns):,}.",
            "Write .csv or .parquet.",
        )
    frame = rows.collect()
    settings = {"constant_memory": True, "remove_timezone": True, "use_zip64": True}
    with folder_beside(path) as scratch:
        workbook = Workbook(packed := BytesIO(), settings | {"tmpdir": scratch})
        _fill_workbook(workbook, frame, form)
        try:
            workbook.close()
        except FileCreateError as error:
            cause: OSError = error.args[0]
            clear_frames(cause.__traceback__)  # The half-made archive would complain when it is collected.
            raise cause from None
    path.write_bytes(packed.getbuffer())


def _fill_workbook(workbook: Any, frame: pl.DataFrame, form: Form | None) -> None:
    sheet = workbook.add_worksheet()
    sheet.freeze_panes(1, frame.get_column_index(form.column) + 1 if form else 0)
    shown = {pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm:ss", pl.String: "@"}
    long = [cells for cells in frame if _is_long(cells)] if form or frame.height <= _WRAPPED_ROWS else []
    top = {"valign": "top"} if long else {}  # A label then stands beside its text's first line.
    formats = {dtype: workbook.add_format({"num_format": pattern} | top) for dtype, pattern in shown.items()}
    other = workbook.add_format(top) if long else None
    wrapped = workbook.add_format({"num_format": "@", "text_wrap": True} | top)
    for column, (name, dtype) in enumerate(frame.schema.items()):
        sample = form.choices if form and name == form.column else frame[:_MEASURED_ROWS, column]
        width = (
            50 if form and form.prompt and name == form.column else max(len(str(cell)) for cell in (name, *sample)) + 3
        )
        if any(cells.name == name for cells in long):
            sheet.set_column(column, column, _WRAPPED_WIDTH, wrapped)
        else:
            sheet.set_column(column, column, min(max(width, 10), _WIDEST), formats.get(dtype.base_type(), other))
        _write_cell(sheet, 0, column, name)
    heights = _heights(long, _WRAPPED_WIDTH) if long else []
    for row, cells in enumerate(frame.iter_rows(), 1):
        if heights:
            sheet.set_row(row, heights[row - 1])
        for column, cell in enumerate(cells):
            if cell is not None:
                _write_cell(sheet, row, column, cell)
    if form and form.guide:
        _write_guide(workbook, form)
    if form and form.choices:
        _offer_choices(workbook, sheet, frame, form)


def _is_long(cells: pl.Series) -> bool:
    return cells.dtype == pl.String and ((cells.str.len_chars() > _WIDEST) | cells.str.contains("\n")).any()


def _heights(columns: list[pl.Series], width: int) -> list[int]:
    """Of rows with these wrapped cells, since LibreOffice does not fit them. It errs on the high side."""
    lines = [
        # A character of three bytes is mostly twice as wide, and words leave a line's end empty.
        (cells.str.len_chars() + cells.str.len_bytes()) // int(1.8 * width) + cells.str.count_matches("\n") + 1
        for cells in columns
    ]
    return (pl.DataFrame(lines).max_horizontal().fill_null(1) * _LINE).clip(upper_bound=_HIGHEST).to_list()


def _write_guide(workbook: Any, form: Form) -> None:
    sheet = workbook.add_worksheet(GUIDE_SHEET)
    wrapped = workbook.add_format({"num_format": "@", "text_wrap": True, "valign": "top"})
    sheet.set_column(0, 0, 30, wrapped)
    sheet.set_column(1, 1, 100, wrapped)
    heights = _heights([pl.Series([meaning for _, meaning in form.guide])], 100)
    for row, (choice, meaning) in enumerate(form.guide):
        sheet.set_row(row, heights[row])
        _write_cell(sheet, row, 0, choice)
        _write_cell(sheet, row, 1, meaning[:_SHEET_CELL])


def _offer_choices(workbook: Any, sheet: Any, frame: pl.DataFrame, form: Form) -> None:
    """They stand on a hidden sheet, since a list inside the rule holds 255 characters and no comma."""
    listed = workbook.add_worksheet("choices")
    listed.hide()
    for row, choice in enumerate(form.choices):
        _write_cell(listed, row, 0, choice)
    column = frame.get_column_index(form.column)
    rule = {"validate": "list", "source": f"=choices!$A$1:$A${len(form.choices)}", "show_error": form.closed}
    sheet.data_validation(1, column, frame.height, column, rule | {"input_message": form.prompt})


def _write_cell(sheet: Any, row: int, column: int, cell: Any) -> None:
    if isinstance(cell, bool):
        sheet.write_boolean(row, column, cell)
    elif (isinstance(cell, int) and abs(cell) < _SHEET_DIGITS) or (isinstance(cell, float) and math.isfinite(cell)):
        sheet.write_number(row, column, cell)
    elif isinstance(cell, date) and cell.year > 1900:
        sheet.write_datetime(row, column, cell)
    elif len(text := str(cell)) > _SHEET_CELL:
        raise TableError(f'A sheet\'s cell holds {_SHEET_CELL:,} characters, and "{text:.30}" has more.', "Write .csv.")
    elif text.startswith("<r>"):  # XlsxWriter would take it for ready-made XML.
        sheet.write_rich_string(row, column, "<", "r", text[2:])
    else:
        sheet.write_string(row, column, text)
