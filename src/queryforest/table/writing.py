"""Write a table in the format that its file's ending names. A spreadsheet that opens it runs no cell as a formula."""

import re
import shutil
from codecs import BOM_UTF8
from collections.abc import Callable
from os import PathLike
from pathlib import Path

import polars as pl

from queryforest.atomic import atomic_write, folder_beside
from queryforest.errors import TableError
from queryforest.table.addresses import file_path
from queryforest.table.destinations import DatabaseTable
from queryforest.table.plain_cells import plain
from queryforest.table.streaming.stream import Stream
from queryforest.table.values import GROUPED
from queryforest.table.workbooks import Form, write_workbook

_FORMULA = r"^\s*[=+\-@]"
_HARMLESS = r"^(?:[=+\-@]+|[+-](?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][+-]?[0-9]+)?%?)$"  # bare signs, and numbers
_DEFUSED = re.compile(r"'(?=\s*[=+\-@])")
# A spreadsheet that splits on another separator knows no quotes there, so a cell begins after it or a line's end.
_BREAKS = {",": r"[;\t\r\n]", "\t": r"[,;\r\n]"}
# It spares what text is full of: signed numbers, and the dashes of a list.
_INNER_FORMULA = r"""[ "]*(?:=|[+\-@](?:[^,;\t\r\n]*[(|!]|[+\-]*[\p{L}$]|[0-9.]+[+\-*/^&]))"""
_INNER_DEFUSED = re.compile(r"""(?<=[,;\t\r\n])'(?=[ "]*[=+\-@])""")
_QUOTED = {",": r'^$|[,;\t\r\n"]', "\t": r'^$|[\t\r\n"]'}
_CHUNK = 2**20
_GLANCED_ROWS = 200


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

        return insert_rows(rows, path)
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

    if cells.dtype.is_float() and doubtful(cells.head(_GLANCED_ROWS)) and doubtful(cells):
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
    with folder_beside(path) as scratch:
        pieces = []
        for number, block in enumerate(rows):
            if len(block) == len(rows):
                return block.write_parquet(path)
            pieces.append(Path(scratch, f"{number}.parquet"))
            block.write_parquet(pieces[-1], compression="lz4", statistics=False)
        return pl.scan_parquet(pieces, glob=False, hive_partitioning=False).sink_parquet(path)


_WRITERS: dict[str, Callable[[Stream, Path, Form | None], object]] = {
    ".csv": lambda rows, path, form: _write_delimited(rows, path, ","),
    ".tsv": lambda rows, path, form: _write_delimited(rows, path, "\t"),
    ".xlsx": write_workbook,
    ".parquet": _write_parquet,
    ".jsonl": _write_json_lines,
}
