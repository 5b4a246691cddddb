"""Read a file as a table: tell its format, find its cells, and decide what each column holds."""

import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import polars as pl

from queryforest.errors import Option, Remedy, TableError
from queryforest.reading import unpacking
from queryforest.reading.decisions import decide_columns
from queryforest.reading.delimited import read_delimited
from queryforest.reading.grids import Block, Grid
from queryforest.reading.matrix_files import is_sparse_file
from queryforest.reading.other_files import refuse_other_file
from queryforest.reading.parquet import read_folder, read_parquet
from queryforest.reading.read_options import ReadOptions
from queryforest.reading.records import read_json
from queryforest.reading.sheets import WORKBOOK_STARTS, read_sheet
from queryforest.reading.verdicts import Verdict, Warnings
from queryforest.scratch import scratch_folder
from queryforest.table import limits, origin
from queryforest.table.addresses import Address, database_at, located
from queryforest.table.streaming.stream import Stream, StreamedTable

_SNIFFED = 4096  # bytes
_NOT_TEXT = re.compile(r"[\x00-\x08]|\A\s*<(?:\?xml|!doctype|html|table)", re.IGNORECASE)
_JSON = re.compile(
    r"(?:\s*(?://|```).*\n)*"  # Under a comment it is refused, and must not pass for one column of text.
    r'\s*(?:\{\s*["}]|\[\s*[{\[]|\[\s*(?:(?:"[^"\n]*"|[-+.\deE]+)\s*,\s*){2}|\[\s*\]\s*\Z)'
)


@dataclass(frozen=True)
class TextTable:
    """A table, and how it came out of its file."""

    frame: pl.DataFrame
    found: dict[str, str]  # "format" and, where they apply, "encoding", "separator" and "sheet"
    warnings: Warnings
    file: str
    lines: pl.Series  # where each row starts in the file, from 1
    unit: str  # "line" in a text file, else "row"

    def place(self, row: int) -> str:
        """The start of a message about the frame's row at this position: `batch.csv, line 7`."""
        return f"{self.file}, {self.unit} {self.lines[row]}"


class FileTable(StreamedTable):
    """A file whose columns are decided, and whose rows are yet to be read."""

    def __init__(self, grid: Grid, options: ReadOptions) -> None:
        verdicts = decide_columns(grid, options)
        self._recipes = {name: each.recipe for name, each in verdicts.items()}
        super().__init__(replace(grid.cells.derive(self._recipes), reading=_reading(grid, options, verdicts)), True)
        self.grid, self.rows = grid, self.stream
        self.notes = {name: each.note for name, each in verdicts.items()}
        self.warnings = (*grid.warnings, *(warning for each in verdicts.values() for warning in each.warnings))

    def sections(self) -> list[Stream]:
        """Streams that make up its rows. Small blocks are joined, so that each is worth a worker's task."""
        groups: list[list[Block]] = []
        room, most = 0, limits.block_rows(len(self.names))
        for block in self.grid.blocks:
            if block.rows > room:
                groups.append([])
                room = most
            groups[-1].append(block)
            room -= block.rows
        return [replace(self.grid, blocks=group).cells.derive(self._recipes) for group in groups]

    def warn(self) -> None:
        for message in self.warnings:
            warnings.warn(message, stacklevel=3)


def read_table(
    path: str | PathLike[str],
    *,
    sql: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    header: int | tuple[int, int] | None = None,
    quoting: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    last_year: int | None = None,
    kinds: Mapping[str, str] | None = None,
    as_text: Iterable[str] = (),
) -> pl.DataFrame:
    """Read a CSV, TSV, xlsx, Parquet, JSON or JSON Lines file, gzipped or not, as people save it, or a database.

    Each column becomes numbers, dates or text. Where a file can be read in two ways, a `QueryForestError` names the
    place and the option that settles it. Cells and rows that are left out give a `QueryForestWarning`.

    Args:
        path: The file, whose content tells its format, or a folder of Parquet files. With `sql`, a SQLite or DuckDB
            file, or a URL such as `postgresql://user@host/database`.
        sql: The query that gives the rows of a database. It runs once, and cannot change anything.
        separator: The character between cells, or `"tab"`.
        encoding: The encoding of a text file, if it is not UTF-8, UTF-16 or Windows-1252.
        sheet: A workbook's sheet, by name or by number from 1.
        header: The line of the columns' names, from 1, or the first and last of several, such as `(1, 3)`. With
            `False` there is none, and the columns are named `column_1` and so on.
        quoting: How a cell holds a quote or a separator: `"double"`, `"backslash"`, or `"none"` if quotes are text.
        decimal: `"."` or `","`, for columns whose cells do not tell, such as `1,234`.
        date_order: `"dmy"`, `"mdy"` or `"ymd"`, for columns whose cells do not tell, such as `01/02/2024`.
        last_year: The latest year that two digits stand for, in place of 2068. With 2025, `45` is 1945.
        kinds: Columns to read as `"numeric"` or `"date"`. Any other kind keeps the column as text.
        as_text: Columns to keep as text, such as ids. Here and in `kinds`, names that the file lacks are ignored.
    """
    texts = (as_text,) if isinstance(as_text, str) else tuple(as_text)
    options = ReadOptions(separator, encoding, sheet, decimal, date_order, kinds or {}, texts, sql=sql)
    options = replace(options, header=header, quoting=quoting, last_year=last_year)
    with open_file(path, options, whole=True) as file:
        file.warn()
        return file.rows.collect()


def read_file(path: str | PathLike[str], options: ReadOptions | None = None) -> TextTable:
    """As `read_table`, but with each row's place in the file. Showing the warnings is left to the caller."""
    with open_file(path, options, whole=True) as file:
        grid, frame = file.grid, file.rows.collect()
        lines = pl.concat(block.lines() for block in grid.blocks)
    return TextTable(frame, grid.found, file.warnings, grid.file, lines, grid.unit)


def column_names(path: str | PathLike[str]) -> list[str]:
    with open_file(path) as file:
        return file.rows.columns


@contextmanager
def open_file(
    path: str | PathLike[str] | Address, options: ReadOptions | None = None, *, whole: bool = False
) -> Iterator[FileTable]:
    """Decide every column from all of its cells. Unless they are wanted `whole`, a large file's wait on disk."""
    options, place = options or ReadOptions(), located(path)
    if is_sparse_file(place):
        raise TableError(
            f"{place.name} is a sparse matrix, not a table of named columns.",
            "Give its path to ActiveLearner, Project.create or simulate.",
        )
    with scratch_folder() as scratch:  # for a copy that is unpacked or decoded
        grid = _grid_at(database_at(place) or place, scratch, options, whole)
        if not grid.types or not len(grid.cells):
            raise TableError(f"{grid.file} has a header, but no rows.")
        _check_cell_lengths(grid)
        yield FileTable(grid, options)


def _reading(grid: Grid, options: ReadOptions, verdicts: Mapping[str, Verdict]) -> origin.Reading:
    def shared(answers: dict[str, str]) -> str | None:
        return next(iter(answers.values())) if len(set(answers.values())) == 1 else None

    marks = {name: each.mark for name, each in verdicts.items() if each.mark}
    orders = {name: each.order for name, each in verdicts.items() if each.order}
    decimal, date_order = options.decimal or shared(marks), options.date_order or shared(orders)
    form = grid.found["format"], grid.found.get("encoding"), grid.found.get("separator")
    layout = grid.found.get("quoting"), grid.header_cells, grid.width
    return origin.Reading(*form, decimal, date_order, marks, orders, *layout, last_year=options.last_year)


def _grid_at(place: Path | Address, scratch: Path, options: ReadOptions, whole: bool) -> Grid:
    if isinstance(place, Address):
        from queryforest.reading.queries import read_query  # It needs the extra sql.

        return read_query(place, options.sql, scratch)
    with unpacking.failures_named(place):
        if options.sql is not None and place.stat():
            raise TableError(f"{place} is no SQLite or DuckDB database.", Remedy("Leave out {}.", Option("sql")))
        return read_folder(place) if place.is_dir() else _read_grid(place, scratch, options, whole)


def _read_grid(path: Path, scratch: Path, options: ReadOptions, whole: bool) -> Grid:
    if path.exists() and not path.is_file():
        raise TableError(f"{path} is a pipe or device.", "Give the path of a file.")
    file, path = path.name, unpacking.gunzipped(path, scratch / "unpacked")
    start = unpacking.first_bytes(path, _SNIFFED)
    refuse_other_file(path, file, start)
    if start.startswith(WORKBOOK_STARTS):
        return read_sheet(path, file, options)
    if start.startswith(b"PAR1") and _NOT_TEXT.search(start[:256].decode("latin-1")):  # A column may be named PAR1.
        return read_parquet(path, file)
    encoding = options.encoding or unpacking.find_encoding(path, options.earlier.encoding)
    text = start.decode(encoding, "replace").removeprefix("\ufeff")
    if odd := _NOT_TEXT.search(text):
        line = text.count("\n", 0, odd.end()) + 1
        raise TableError(
            f"{file} is not a table in a known format (CSV, TSV, xlsx, Parquet, JSON): line {line} holds markup or "
            "control characters.",
            Remedy("If it is text, remove those, or name its encoding with {}.", Option("encoding")),
        )
    path = unpacking.as_utf8(path, encoding, scratch / "decoded")
    grid = read_json(path, file) if _JSON.match(text) else read_delimited(path, file, options, whole)
    grid = replace(grid, found={"format": grid.found["format"], "encoding": encoding} | grid.found)
    if options.encoding or unpacking.is_unicode(encoding):
        return grid
    words = unpacking.accented_words(path)
    return grid.warn(
        f"{file} is not UTF-8, and was read as {unpacking.encoding_name(encoding)}, which gives {words}.",
        Remedy("If that is wrong, name its encoding with {}.", Option("encoding")),
    )


def _check_cell_lengths(grid: Grid) -> None:
    names = [name for name, dtype in grid.types.items() if dtype == pl.String]
    for block in grid.blocks if names else ():
        cells = block.cells(names)
        for longest in cells.select(pl.all().str.len_chars().max()):
            if (longest.item() or 0) > limits.MAX_CELL:
                row = cells[longest.name].str.len_chars().arg_max() or 0
                raise limits.long_cell(f'{grid.place(block, row)}, column "{longest.name}"')
