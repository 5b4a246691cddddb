"""The rows under a text file's header, streamed so that plain number columns are never held as text."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import polars as pl

from queryforest.errors import Option, Remedy, TableError
from queryforest.reading import layout, quotes
from queryforest.reading.dialects import Dialect, records
from queryforest.reading.grids import Block, Piece, filled_rows, spool, stripped
from queryforest.reading.numbers import EXACT_DIGITS
from queryforest.reading.read_options import ReadOptions
from queryforest.table.streaming.stream import only
from queryforest.table.values import GROUPED, MISSING

_BATCH_CELLS, _BATCH_BYTES = 2_000_000, 2**25
_WHOLE = re.compile(r"-?(?:0|[1-9][0-9]*)")
_DECIMAL = re.compile(r"-?[0-9]*\.?[0-9]+(?:[eE][+-]?[0-9]+)?")
_GROUPED = re.compile(GROUPED)

_Batch = tuple[pl.DataFrame, pl.Series | None]  # cells as text, and their lines if these are known
_Types = dict[str, type[pl.DataType]]


@dataclass(frozen=True)
class Body(Dialect):
    """The part of a file under its header."""

    first_line: int
    labels: list[str]
    spare: int  # empty cells after the header's last name
    first_rows: list[list[str]]

    @property
    def batch_rows(self) -> int:
        row_bytes = 1 + sum(len(cell) for cells in self.first_rows for cell in cells) / len(self.first_rows)
        return max(1_000, min(_BATCH_CELLS // len(self.labels), int(_BATCH_BYTES / row_bytes)))


@dataclass(frozen=True)
class Collected:
    blocks: list[Block]
    types: _Types  # of the columns that are not text
    long_records: list[tuple[int, int]]  # the first line and the number of lines, of some that take several


def collect_rows(body: Body, options: ReadOptions, *, careful: bool, whole: bool) -> Collected:
    """polars reads them, unless the file needs the `careful` reader or polars refuses it."""
    types = _plain_types(body, options)
    if not careful:
        with suppress(pl.exceptions.PolarsError):
            return _collect(body, types, _fast_batches, whole)
    return _collect(body, types, _careful_batches, whole)


def _plain_types(body: Body, options: ReadOptions) -> _Types:
    """The columns that start with plain numbers, which a cast can read."""
    types: _Types = {}
    for at, label in enumerate(body.labels):
        seen = {row[at] for row in body.first_rows if at < len(row) and row[at].lower() not in MISSING}
        if not seen or options.keeps_text(label) or options.kinds.get(label) == "date":
            continue
        if all(map(_WHOLE.fullmatch, seen)):
            types[label] = pl.Int64
        elif all(map(_DECIMAL.fullmatch, seen)) and any("." in cell and not _GROUPED.fullmatch(cell) for cell in seen):
            types[label] = pl.Float64
    return types


def _collect(body: Body, types: _Types, batches: Callable[[Body], Iterator[_Batch]], whole: bool) -> Collected:
    """Cast the plain columns batch by batch. If some prove not to be plain, read again with those as text."""
    plain = dict(types)
    long_records: list[tuple[int, int]] = []

    def pieces() -> Iterator[Piece]:
        line = body.first_line
        for text, known_lines in batches(body):
            numbers = _plain_numbers(text, plain)
            for name in plain.keys() - numbers.keys():
                del plain[name]
            if len(plain) < len(types):
                continue
            words = only(text, (label for label in body.labels if label not in plain))
            spans = _line_spans(words, text.height)
            lines = line + spans.cum_sum() - spans if known_lines is None else known_lines
            line += int(spans.sum())
            if (long := spans > 1).any():
                longest = pl.DataFrame({"line": lines, "span": spans}).filter(long).top_k(layout.HEAD_ROWS, by="span")
                long_records.extend(longest.iter_rows())
            columns = numbers | stripped(words).to_dict()
            yield pl.DataFrame([columns[label] for label in body.labels]), lines

    blocks = spool(body.file, filled_rows(pieces()), whole)
    if len(plain) < len(types):
        blocks.clear()
        return _collect(body, plain, batches, whole)
    if not blocks:
        raise TableError(f"{body.file} has a header, but no rows.")
    return Collected(blocks, plain, sorted(long_records))


def _plain_numbers(text: pl.DataFrame, types: _Types) -> dict[str, pl.Series]:
    """The columns in which a cast gives what `decide_columns` would."""
    wholes, decimals = (only(text, (n for n in types if types[n] == dtype)) for dtype in (pl.Int64, pl.Float64))
    lengths = pl.all().str.len_bytes()
    padded = (pl.all().str.starts_with("0") | pl.all().str.starts_with("+")) & (lengths > 1)
    codes = wholes.select((padded | (lengths > EXACT_DIGITS)).any())
    numbers = wholes.cast(pl.Int64, strict=False).to_dict() | decimals.cast(pl.Float64, strict=False).to_dict()
    for column in codes:
        if column.item():
            del numbers[column.name]
    return {name: values for name, values in numbers.items() if _lost_only_gaps(text[name], values)}


def _lost_only_gaps(text: pl.Series, values: pl.Series) -> bool:
    if values.null_count() == text.null_count():
        return True
    lost = text.filter(values.is_null()).drop_nulls().unique().to_list()
    return all(cell.lower() in MISSING for cell in lost)


def _line_spans(words: pl.DataFrame, height: int) -> pl.Series:
    """How many lines each record takes."""
    if not words.width:
        return pl.repeat(1, height, dtype=pl.Int64, eager=True)
    breaks = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
    return words.select((breaks + 1).cast(pl.Int64)).to_series()


def _fast_batches(body: Body) -> Iterator[_Batch]:
    spare = [f"\0{number}" for number in range(body.spare)]
    scan = pl.scan_csv(
        body.path,
        has_header=False,
        separator=body.separator,
        quote_char=None if body.quoting == "none" else '"',
        skip_lines=body.first_line - 1,
        schema=dict.fromkeys([*body.labels, *spare], pl.String),
        missing_columns="insert",
        glob=False,
    )
    for text in scan.collect_batches(chunk_size=body.batch_rows):
        if any(column.count() for column in stripped(only(text, spare))):
            raise pl.exceptions.ShapeError("cells beyond the last name")  # the careful reader finds the line
        yield only(text, body.labels), None


def _careful_batches(body: Body) -> Iterator[_Batch]:
    width, batch_rows = len(body.labels), body.batch_rows
    unread = records(body, body.first_line - 1)
    while batch := list(islice(unread, batch_rows)):
        for line, cells in batch:
            if any(cell.strip() for cell in cells[width:]):
                escaped = [quotes.ESCAPED] if any("\\" in cell for cell in cells) else []
                raise _too_many_cells(f"{body.file}, line {line}", len(cells), width, *escaped)
        rows = [cells[:width] + [""] * (width - len(cells)) for _, cells in batch]
        columns = zip(body.labels, zip(*rows, strict=True), strict=True)
        text = pl.DataFrame([pl.Series(label, [c or None for c in cells], pl.String) for label, cells in columns])
        yield text, pl.Series([line for line, _ in batch], dtype=pl.Int64)


def _too_many_cells(place: str, found: int, named: int, *remedies: Remedy) -> TableError:
    return TableError(
        f"{place} has {found} cells, but the header names {named}.",
        "Name every column, and put quotes around a cell that holds the separator.",
        Remedy("If another character separates the cells, give it as {}.", Option("separator")),
        Remedy("If the names are on another line, give it as {}.", Option("header")),
        *remedies,
    )
