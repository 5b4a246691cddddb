"""Read a file as a table: tell its format, find its cells, and decide what each column holds."""

import errno
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from queryforest.errors import QueryForestWarning, TableError
from queryforest.reading import unpacking
from queryforest.reading.decisions import Note, Verdict, decide_columns
from queryforest.reading.delimited import read_delimited
from queryforest.reading.grids import Block, Grid
from queryforest.reading.matrix_files import is_sparse_file
from queryforest.reading.parquet import read_folder, read_parquet
from queryforest.reading.read_options import ReadOptions
from queryforest.reading.records import read_json_lines
from queryforest.reading.sheets import read_sheet
from queryforest.table import limits, origin
from queryforest.table.streaming.spill import no_room
from queryforest.table.streaming.stream import Stream, StreamedTable

_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_NOT_TEXT = re.compile(r"[\x00-\x08]|\A\s*(?:%PDF-|<\?xml|<!doctype|<html|<table|\{\\rtf)", re.IGNORECASE)
_JSON = re.compile(r'\s*(?:\{\s*["}]|\[\s*[{\[])')


@dataclass(frozen=True)
class TextTable:
    """A table, and how it came out of its file."""

    frame: pl.DataFrame
    notes: dict[str, Note]  # by column
    found: dict[str, str]  # "format" and, where they apply, "encoding", "separator" and "sheet"
    warnings: tuple[str, ...]
    file: str
    lines: pl.Series  # where each row starts in the file, from 1
    unit: str  # "line" in a text file, else "row"
    header_line: int | None = None

    def place(self, row: int) -> str:
        """The start of a message about the frame's row at this position: `batch.csv, line 7`."""
        return f"{self.file}, {self.unit} {self.lines[row]}"


Reading = TextTable


class FileTable(StreamedTable):
    """A file whose columns are decided, and whose rows are yet to be read."""

    def __init__(self, grid: Grid, options: ReadOptions) -> None:
        verdicts = decide_columns(grid, options)
        self._recipes = {name: each.recipe for name, each in verdicts.items()}
        super().__init__(replace(grid.cells.derive(self._recipes), reading=_reading(grid, options, verdicts)), True)
        self.grid, self.rows = grid, self.stream
        self.notes = {name: each.note for name, each in verdicts.items()}
        self.warnings = (*grid.warnings, *(each.warning for each in verdicts.values() if each.warning))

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
            warnings.warn(message, QueryForestWarning, stacklevel=3)


OpenFile = FileTable


def read_table(
    path: str | PathLike[str],
    *,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    kinds: Mapping[str, str] | None = None,
    as_text: Iterable[str] = (),
) -> pl.DataFrame:
    """Read a CSV, TSV, xlsx, Parquet or JSON Lines file, gzipped or not, as people save it.

    Each column becomes numbers, dates or text. Where a file can be read in two ways, a `QueryForestError` names the
    place and the option that settles it. Cells and rows that are left out give a `QueryForestWarning`.

    Args:
        path: The file, whose content tells its format, or a folder of Parquet files.
        separator: The character between cells, or `"tab"`.
        encoding: The encoding of a text file, if it is not UTF-8, UTF-16 or Windows-1252.
        sheet: A workbook's sheet, by name or by number from 1.
        decimal: `"."` or `","`, for columns whose cells do not tell, such as `1,234`.
        date_order: `"dmy"`, `"mdy"` or `"ymd"`, for columns whose cells do not tell, such as `01/02/2024`.
        kinds: Columns to read as `"numeric"` or `"date"`. Any other kind keeps the column as text.
        as_text: Columns to keep as text, such as ids. Here and in `kinds`, names that the file lacks are ignored.
    """
    texts = (as_text,) if isinstance(as_text, str) else tuple(as_text)
    reading = read_file(path, ReadOptions(separator, encoding, sheet, decimal, date_order, kinds or {}, texts))
    for message in reading.warnings:
        warnings.warn(message, QueryForestWarning, stacklevel=2)
    return reading.frame


def read_file(path: str | PathLike[str], options: ReadOptions | None = None) -> TextTable:
    """As `read_table`, but with what was decided. Showing the warnings is left to the caller."""
    with open_file(path, options, whole=True) as file:
        grid, frame = file.grid, file.rows.collect()
        lines = pl.concat(block.lines() for block in grid.blocks)
    return TextTable(frame, file.notes, grid.found, file.warnings, grid.file, lines, grid.unit, grid.header_line)


def column_names(path: str | PathLike[str]) -> list[str]:
    with open_file(path) as file:
        return file.rows.columns


@contextmanager
def open_file(
    path: str | PathLike[str], options: ReadOptions | None = None, *, whole: bool = False
) -> Iterator[FileTable]:
    """Decide every column from all of its cells. Unless they are wanted `whole`, a large file's wait on disk."""
    if is_sparse_file(path):
        raise TableError(
            f"{Path(path).name} is a sparse matrix, not a table of named columns. "
            "Give its path to ActiveLearner, Project.create or simulate."
        )
    options = options or ReadOptions()
    with TemporaryDirectory(prefix="queryforest-") as scratch:  # for a copy that is unpacked or decoded
        grid = _read_grid(Path(path).expanduser(), Path(scratch), options, whole)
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
    return origin.Reading(*form, decimal, date_order, marks, orders)


def _read_grid(path: Path, scratch: Path, options: ReadOptions, whole: bool) -> Grid:
    try:
        return read_folder(path) if path.is_dir() else _read_by_format(path, path.name, scratch, options, whole)
    except FileNotFoundError:
        raise TableError(f"There is no file {path}.") from None
    except UnicodeError as error:
        raise TableError(
            f"{path.name} is not all {getattr(error, 'encoding', 'valid')} text. "
            "Name its encoding with encoding= (--encoding), or save it again as UTF-8."
        ) from error
    except (EOFError, zlib.error, zipfile.BadZipFile) as error:
        raise TableError(f"{path.name} is damaged or cut short. Copy or export it again.") from error
    except OSError as error:
        if error.errno == errno.ENOSPC:
            raise no_room(error) from error
        raise TableError(f"{path} cannot be read: {error.strerror or error}.") from error


def _read_by_format(path: Path, file: str, scratch: Path, options: ReadOptions, whole: bool) -> Grid:
    if path.exists() and not path.is_file():
        raise TableError(f"{path} is a pipe or device. Give the path of a file.")
    if _signature(path).startswith(b"\x1f\x8b"):
        path = unpacking.gunzipped(path, scratch / "unpacked", file)
    signature = _signature(path)
    if signature in _WORKBOOK_STARTS:
        return _with_found(read_sheet(path, file, options.sheet), format="Excel")
    if signature == b"PAR1" and not _starts_as_text(path):
        return _with_found(read_parquet(path, file), format="Parquet")
    encoding = options.encoding or unpacking.find_encoding(path, file, options.like and options.like.encoding)
    garbled = unpacking.garbled(path) if encoding == "cp1252" and not options.encoding else None
    path = unpacking.as_utf8(path, encoding, scratch / "decoded")
    with path.open(encoding="utf-8-sig") as source:
        start = source.read(4096)
    if _NOT_TEXT.search(start):
        raise unpacking.not_text(file)
    if _JSON.match(start):
        grid = _with_found(read_json_lines(path, file), format="JSON Lines", encoding=encoding)
    else:
        grid = read_delimited(path, file, options, whole)
        grid = _with_found(grid, format="CSV", encoding=encoding)
    if garbled:
        return grid.warn(
            f'{file} is not UTF-8, and was read as Windows-1252, which gives "{garbled}". '
            "If that is wrong, name its encoding with encoding= (--encoding), or save it again as UTF-8."
        )
    return grid


def _signature(path: Path) -> bytes:
    with path.open("rb") as source:
        return source.read(4)


def _starts_as_text(path: Path) -> bool:
    """A CSV file's first column may be named PAR1."""
    with path.open("rb") as source:
        return not _NOT_TEXT.search(source.read(256).decode("latin-1"))


def _with_found(grid: Grid, **found: str) -> Grid:
    return replace(grid, found=found | grid.found)


def _check_cell_lengths(grid: Grid) -> None:
    names = [name for name, dtype in grid.types.items() if dtype == pl.String]
    for block in grid.blocks if names else ():
        cells = block.cells(names)
        for longest in cells.select(pl.all().str.len_chars().max()):
            if (longest.item() or 0) > limits.MAX_CELL:
                row = cells[longest.name].str.len_chars().arg_max() or 0
                raise limits.long_cell(f'{grid.place(block, row)}, column "{longest.name}"')
