"""Write a table in the format that its file's ending names. A spreadsheet that opens it runs no cell as a formula."""

import json
import math
import re
import shutil
from codecs import BOM_UTF8
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from io import BytesIO
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from traceback import clear_frames
from typing import Any

import polars as pl

from queryforest.atomic import atomic_write
from queryforest.errors import TableError
from queryforest.table.addresses import file_path
from queryforest.table.destinations import DatabaseTable
from queryforest.table.streaming.stream import Stream
from queryforest.table.values import GROUPED, spelling

_FORMULA = r"^\s*[=+\-@]"
_HARMLESS = r"^(?:[=+\-@]+|[+-](?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][+-]?[0-9]+)?%?)$"  # bare signs, and numbers
_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CELL = 1_048_575, 16_384, 32_767  # Excel's limits, the header aside
_SHEET_DIGITS = 10**15  # Excel rounds whole numbers from here on.
_DEFUSED = re.compile(r"'(?=\s*[=+\-@])")
# A spreadsheet that splits on another separator knows no quotes there, so a cell begins after it or a line's end.
_BREAKS = {",": r"[;\t\r\n]", "\t": r"[,;\r\n]"}
# It spares what text is full of: signed numbers, and the dashes of a list.
_INNER_FORMULA = r"""[ "]*(?:=|[+\-@](?:[^,;\t\r\n]*[(|!]|[+\-]*[\p{L}$]|[0-9.]+[+\-*/^&]))"""
_INNER_DEFUSED = re.compile(r"""(?<=[,;\t\r\n])'(?=[ "]*[=+\-@])""")
_QUOTED = {",": r'^$|[,;\t\r\n"]', "\t": r'^$|[\t\r\n"]'}
_CHUNK = 2**20
_MEASURED_ROWS = 200
GUIDE_SHEET = "What the classes mean"


@dataclass(frozen=True)
class Form:
    """Makes a table one that a person fills in. In a workbook, the cells of `column` offer the `choices`."""

    column: str
    choices: Sequence[str] = ()
    closed: bool = False  # whether nothing else may be typed
    guide: Sequence[tuple[str, str]] = ()  # choices with what each means, for a sheet of their own
    prompt: str = ""  # how to type several choices, which a cell shows when it is selected


def write_table(
    table: pl.DataFrame | Stream,
    path: str | PathLike[str] | DatabaseTable,
    form: Form | None = None,
    *,
    for_excel: bool = False,
) -> None:
    """Write the file, or the database's table, whole, or leave what was there.

    A form, and a file `for_excel`, get `mark_accents`. Others do not, since `csv` takes the mark for part of a name.
    """
    rows = table if isinstance(table, Stream) else Stream.of(table)
    if isinstance(path, DatabaseTable):
        from queryforest.table.inserting import insert_rows  # It needs the extra sql.

        return insert_rows(rows, path, plain)
    check_table_ending(path)
    with atomic_write(path) as temporary:
        try:
            _WRITERS[Path(path).suffix.lower()](rows, temporary, form)
            if form or for_excel:
                mark_accents(temporary, "".join(form.choices) if form else "")
        except pl.exceptions.ComputeError as error:  # polars reports a full disk under a Parquet file this way.
            if cause := str(error).partition("underlying IO error: ")[2]:
                raise OSError(cause.splitlines()[0]) from error
            raise


def needs_mark(path: Path, typed: str = "") -> bool:
    """Whether Excel would garble the accents of a text file, or those that will be `typed` into it."""
    if path.suffix.lower() not in (".csv", ".tsv"):
        return False
    with path.open("rb") as file:
        if file.peek().startswith(BOM_UTF8):
            return False
        return not (typed.isascii() and all(chunk.isascii() for chunk in iter(lambda: file.read(_CHUNK), b"")))


def mark_accents(path: Path, typed: str = "") -> None:
    """Without a byte order mark Excel takes a file for a local encoding, and saves it in that one."""
    if needs_mark(path, typed):
        marked = path.with_suffix(".marked")
        try:
            with path.open("rb") as source, marked.open("wb") as sink:
                sink.write(BOM_UTF8)
                shutil.copyfileobj(source, sink)
            marked.replace(path)
        finally:
            marked.unlink(missing_ok=True)


def check_destination(path: Path | DatabaseTable) -> None:
    """Before long work: a file's ending must name a format, and a database must answer and have the name free."""
    if isinstance(path, Path):
        return check_table_ending(path)
    from queryforest.table.inserting import check_free

    return check_free(path)


def check_table_ending(path: str | PathLike[str]) -> None:
    if file_path(path).suffix.lower() not in _WRITERS:
        raise TableError(f"The ending of {path} names no table format.", f"Use one of {', '.join(_WRITERS)}.")


def restored(cell: str) -> str:
    """A cell without the apostrophes that `write_table` puts before what would run as a formula."""
    cell = _INNER_DEFUSED.sub("", cell)
    return cell[1:].strip() if _DEFUSED.match(cell) else cell


def plain(cells: pl.Series) -> pl.Series:
    """Text for the types that a CSV file cannot hold."""
    if cells.dtype.is_nested() or cells.dtype in (pl.Duration, pl.Binary):
        return pl.Series(cells.name, [spelling(cell) or None for cell in cells.to_list()], pl.String)
    return cells


def lists_as_text(lists: pl.Series) -> pl.Series:
    """As JSON Lines holds them."""
    texts = (None if each is None else json.dumps(each, ensure_ascii=False, default=str) for each in lists.to_list())
    return pl.Series(lists.name, texts, pl.String)


def _defused(cells: pl.Series, separator: str) -> pl.Series:
    """A text file has no types, so only an apostrophe keeps a spreadsheet from computing a cell. It is also quoted."""
    if cells.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return cells
    text = cells.cast(pl.String)
    risky = text.str.contains(_FORMULA) & ~text.str.contains(_HARMLESS)
    if risky.any():
        text = ("'" + text).zip_with(risky.fill_null(False), text)
    if text.str.contains(_BREAKS[separator]).any():
        text = text.str.replace_all(f"({_BREAKS[separator]})({_INNER_FORMULA})", "${1}'${2}")
    if (quoted := text.str.contains(_QUOTED[separator])).any():
        text = ('"' + text.str.replace_all('"', '""', literal=True) + '"').zip_with(quoted.fill_null(False), text)
    return text.alias(cells.name)


def _plainly_pointed(cells: pl.Series) -> pl.Series:
    """A column of nothing but cells like `1.234` could be read as thousands. `1.2340` cannot."""

    def doubtful(some: pl.Series) -> bool:
        return some.cast(pl.String).str.contains(GROUPED).all()

    if cells.dtype.is_float() and doubtful(cells.head(_MEASURED_ROWS)) and doubtful(cells):
        return cells.cast(pl.String) + "0"
    return cells


def _write_delimited(rows: Stream, path: Path, separator: str) -> None:
    names = _defused(pl.Series(rows.columns), separator)
    with path.open("wb") as file:
        for number, block in enumerate(rows):
            columns = (_defused(_plainly_pointed(plain(cells)), separator) for cells in block)
            defused = pl.DataFrame([cells.alias(name) for cells, name in zip(columns, names, strict=True)])
            defused.write_csv(
                file, separator=separator, quote_style="never", include_header=not number, time_format="%T%.f"
            )


def _write_json_lines(rows: Stream, path: Path, form: Form | None) -> None:
    with path.open("wb") as file:
        for block in rows:
            with_bytes = (plain(cells) for cells in block if "Binary" in str(cells.dtype))  # at any depth
            block.with_columns(with_bytes).write_ndjson(file)


def _write_parquet(rows: Stream, path: Path, form: Form | None) -> None:
    """polars cannot add to a Parquet file, but it can stream other files into one."""
    with TemporaryDirectory(prefix=".", dir=path.parent) as scratch:
        pieces = []
        for number, block in enumerate(rows):
            if len(block) == len(rows):
                return block.write_parquet(path)
            pieces.append(Path(scratch, f"{number}.parquet"))
            block.write_parquet(pieces[-1], compression="lz4", statistics=False)
        return pl.scan_parquet(pieces, glob=False, hive_partitioning=False).sink_parquet(path)


def _write_workbook(rows: Stream, path: Path, form: Form | None) -> None:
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
    with TemporaryDirectory(prefix=".", dir=path.parent, ignore_cleanup_errors=True) as scratch:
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
    formats = {dtype: workbook.add_format({"num_format": pattern}) for dtype, pattern in shown.items()}
    for column, (name, dtype) in enumerate(frame.schema.items()):
        sample = form.choices if form and name == form.column else frame[:_MEASURED_ROWS, column]
        width = (
            50 if form and form.prompt and name == form.column else max(len(str(cell)) for cell in (name, *sample)) + 3
        )
        sheet.set_column(column, column, min(max(width, 10), 50), formats.get(dtype.base_type()))
        _write_cell(sheet, 0, column, name)
    for row, cells in enumerate(frame.iter_rows(), 1):
        for column, cell in enumerate(cells):
            if cell is not None:
                _write_cell(sheet, row, column, cell)
    if form and form.guide:
        _write_guide(workbook, form)
    if form and form.choices:
        _offer_choices(workbook, sheet, frame, form)


def _write_guide(workbook: Any, form: Form) -> None:
    sheet = workbook.add_worksheet(GUIDE_SHEET)
    wrapped = workbook.add_format({"num_format": "@", "text_wrap": True, "valign": "top"})
    sheet.set_column(0, 0, 30, wrapped)
    sheet.set_column(1, 1, 100, wrapped)
    for row, (choice, meaning) in enumerate(form.guide):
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


_WRITERS: dict[str, Callable[[Stream, Path, Form | None], object]] = {
    ".csv": lambda rows, path, form: _write_delimited(rows, path, ","),
    ".tsv": lambda rows, path, form: _write_delimited(rows, path, "\t"),
    ".xlsx": _write_workbook,
    ".parquet": _write_parquet,
    ".jsonl": _write_json_lines,
}
