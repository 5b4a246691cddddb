"""CSV and its relatives: find the dialect and the header, read the rows, and warn of lines that look damaged."""

import re
from pathlib import Path

import polars as pl

from queryforest.errors import Option, Remedy, TableError
from queryforest.reading import headers, layout, quotes
from queryforest.reading.delimited_rows import Body, collect_rows
from queryforest.reading.dialects import NO_SEPARATOR, Head, has_row_names, read_head
from queryforest.reading.grids import Grid
from queryforest.reading.read_options import ReadOptions
from queryforest.reading.trimming import trimmed


def read_delimited(path: Path, file: str, options: ReadOptions, whole: bool) -> Grid:
    """Read a file in UTF-8. Unless they are wanted `whole`, the cells of a large one wait on disk."""
    head = read_head(path, file, options)
    lines, rows = [line for line, _ in head.records], [cells for _, cells in head.records]
    if row_names := options.header is not False and has_row_names(head):
        rows[0] = ["", *rows[0]]
    header = headers.read_header(rows, lines, file, "line", options)
    if header.start == len(rows):
        raise TableError(f"{file} has a header on line {header.line}, but no rows.")
    separator, quoting, labels = head.dialect.separator, head.dialect.quoting, layout.labels_for(header.names)
    spare = max(0, len(rows[header.start - 1]) - len(labels)) if header.line else 0
    body = Body(path, file, separator, quoting, lines[header.start], labels, spare, rows[header.start :])
    read = collect_rows(body, options, careful=_would_mislead_polars(head), whole=whole)

    found = {"format": "CSV"} | ({} if separator == NO_SEPARATOR else {"separator": separator})
    found |= {} if quoting == "double" else {"quoting": quoting}
    grid = Grid(file, {label: read.types.get(label, pl.String)() for label in labels}, read.blocks, found)
    grid = trimmed(grid, header, options, whole)
    if head.may_be_spaced:
        remedy = Remedy("If spaces separate its cells, give {}.", Option("separator", "space"))
        grid = grid.warn(f"{file} was read as one column.", remedy)
    if row_names and not head.text.startswith('"'):
        cause = f"{file} has one name too few, so its first column was taken for the rows' names."
        grid = grid.warn(cause, "If another column lacks its name, add that.")
    grid = grid if options.quoting else _with_swallowed_lines(grid, body, read.long_records)
    return grid if options.all_text else _with_short_lines(grid, body, _has_lone_returns(head))


def _has_lone_returns(head: Head) -> bool:
    return re.search(r"\r[^\n]", head.text) is not None


def _would_mislead_polars(head: Head) -> bool:
    """It knows no lone carriage return, run of spaces, space before a quote, backslash, or quotes within a text."""
    path, separator, quoting = head.dialect.path, head.dialect.separator, head.dialect.quoting
    if _has_lone_returns(head) or head.spaced or quoting == "backslash":
        return True
    if re.search(rf'{re.escape(separator)} +"[^"]', head.text):
        return True
    return quoting == "double" and quotes.has_quotations(path, separator)


def _with_swallowed_lines(grid: Grid, body: Body, long_records: list[tuple[int, int]]) -> Grid:
    """Two stray quotes make one cell of all the lines between them."""
    if not (found := quotes.swallowed(body.path, long_records, body.separator, len(body.labels))):
        return grid
    (first, count), more = found[0], " So do other quotes below." if len(found) > 1 else ""
    return grid.warn(
        f"{grid.file}, line {first}: a quote makes one row of lines {first} to {first + count - 1}, which look like "
        f"{count:,} rows.{more}",
        quotes.AS_TEXT,
        Remedy("If they are one row, give {}.", Option("quoting", body.quoting)),
        "Otherwise mend the quotes on those two lines.",
    )


def _with_short_lines(grid: Grid, body: Body, lone_returns: bool) -> Grid:
    """A line that lacks cells may be cut off, or have lost one in its middle. polars fills it with gaps in silence."""
    last = body.labels[-1]
    if last not in grid.types or not any(cells.has_nulls() for cells in grid.cells.column(last)):
        return grid
    text = pl.col("text").str
    lines = pl.scan_lines(body.path, name="text", glob=False)
    if lone_returns:
        lines = lines.select(text.split("\r")).explode("text", empty_as_null=False)
    lacking = lines.with_row_index("line", 1).filter(
        text.count_matches(body.separator, literal=True) < len(body.labels) - 1
    )
    closed = lacking.filter((text.count_matches('"', literal=True) % 2 == 0) | (body.quoting == "none"))
    if (found := closed.select(pl.col("line").cast(pl.Int64)).collect(engine="streaming").to_series()).is_empty():
        return grid
    open_ended = (block.lines().filter(block.column(last).is_null()) for block in grid.blocks)
    if (short := pl.concat(each.filter(each.is_in(found.implode())) for each in open_ended)).is_empty():
        return grid
    more = f", as do {len(short) - 1:,} more" if len(short) > 1 else ""
    return grid.warn(
        f"{grid.file}, line {short[0]} has fewer cells than the header names{more}. The last cells count as missing.",
        "Check that the file is whole, and that no separator was lost.",
    )
