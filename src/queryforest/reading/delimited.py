"""CSV and its relatives, streamed so that plain number columns are never held as text."""

import csv
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import polars as pl

from queryforest.errors import Option, Remedy, TableError
from queryforest.reading import headers, layout, quotes
from queryforest.reading.dates import resembles_date
from queryforest.reading.grids import Block, Grid, Piece, spool
from queryforest.reading.numbers import EXACT_DIGITS, resembles_number
from queryforest.reading.read_options import ReadOptions
from queryforest.table import limits
from queryforest.table.streaming.stream import only
from queryforest.table.values import GROUPED, MISSING

_SEPARATORS = [",", ";", "\t", "|"]
_NO_SEPARATOR = "\x1f"  # for a file of one column
_DIALECT_SAMPLE = 8_000  # characters; CleverCSV is slow
_HEAD_CELLS = 200_000
_BATCH_CELLS, _BATCH_BYTES = 2_000_000, 2**25
_WHOLE = re.compile(r"-?(?:0|[1-9][0-9]*)")
_DECIMAL = re.compile(r"-?[0-9]*\.?[0-9]+(?:[eE][+-]?[0-9]+)?")
_GROUPED = re.compile(GROUPED)
_ONE_COLUMN_OF_R = re.compile(r'"[^"\n]+"\r?\n"(?:1"|[^"\n]+"(?=.-?[0-9]))([ ,;\t])(?:"[^"\n]*"|[^\s,;"]+)\r?\n"')

_Record = tuple[int, list[str]]  # the line on which it starts, and its cells
_Batch = tuple[pl.DataFrame, pl.Series | None]  # cells as text, and their lines if these are known
_Types = dict[str, type[pl.DataType]]


@dataclass(frozen=True)
class _Text:
    """A file, and how its lines fall into cells."""

    path: Path
    file: str
    separator: str
    quoting: str


@dataclass(frozen=True)
class _Body(_Text):
    """The part of a file under its header."""

    first_line: int
    labels: list[str]
    spare: int  # empty cells after the header's last name
    row_bytes: float  # of its first rows
    whole: bool
    returns: bool  # whether a lone carriage return ends a line
    long_records: dict[int, int]  # by first line, how many lines some records took when they were read

    @property
    def batch_rows(self) -> int:
        return max(1_000, min(_BATCH_CELLS // len(self.labels), int(_BATCH_BYTES / self.row_bytes)))


def read_delimited(path: Path, file: str, options: ReadOptions, whole: bool) -> Grid:
    """Read a file in UTF-8. Unless they are wanted `whole`, the cells of a large one wait on disk."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_CELL))
    with path.open(encoding="utf-8-sig", newline="") as source:
        start = source.read(2**18)
    declared = re.match(r'"?sep=(.)"?[,;\t]*[\r\n]', start, re.IGNORECASE)
    skip = 1 if declared else 0
    shown = declared or _ONE_COLUMN_OF_R.match(start)
    given = options.separator or (shown[1] if shown else None)
    above = options.header[0] - 1 if isinstance(options.header, tuple) else 0
    start = "".join(start.splitlines(keepends=True)[above:]) or start if above else start  # Notes have no say.
    separator = given or _find_separator(start, options.earlier.separator)
    text = _Text(path, file, separator, options.quoting or quotes.find_quoting(path, start, separator, options))
    head = _head(text, skip, options)
    if not given and _is_one_column([cells for line, cells in head if line > above], separator, start):
        text = replace(text, separator=_NO_SEPARATOR)
        head = _head(text, skip, options)
    spaced = None if given or any(len(cells) > 1 for _, cells in head) else _is_spaced(start, options)
    if spaced:
        text = replace(text, separator=" ")
        head = _head(text, skip, options)
    separator, row_names = text.separator, options.header is not False and _has_row_names(head, text, start)
    if row_names:
        head[0][1].insert(0, "")
    header = headers.read_header([cells for _, cells in head], [line for line, _ in head], file, "line", options)
    at, line, names = header.start - 1, header.line, header.names
    spare = max(0, len(head[at][1]) - len(names)) if line else 0
    if at + 1 == len(head):
        raise TableError(f"{file} has a header on line {line}, but no rows.")
    rows, labels = [cells for _, cells in head[at + 1 :]], layout.labels_for(names)
    row_bytes = 1 + sum(len(cell) for cells in rows for cell in cells) / len(rows)
    returns = re.search(r"\r[^\n]", start) is not None
    body = _Body(path, file, separator, text.quoting, head[at + 1][0], labels, spare, row_bytes, whole, returns, {})
    types = _plain_types(body, rows, options)
    # polars does not know a lone carriage return as a line's end, a space before an opening quote, or a backslash.
    unusual = returns or spaced or text.quoting == "backslash" or re.search(rf'{re.escape(separator)} +"[^"]', start)
    careful = unusual or (text.quoting == "double" and quotes.has_quotations(path, separator))
    try:
        blocks, types = _collect(body, types, _careful_batches if careful else _fast_batches)
    except pl.exceptions.PolarsError:
        blocks, types = _collect(body, types, _careful_batches)
    found = {"format": "CSV"} | ({} if separator == _NO_SEPARATOR else {"separator": separator})
    found |= {} if text.quoting == "double" else {"quoting": text.quoting}
    dtypes = {label: types.get(label, pl.String)() for label in labels}
    grid = Grid(file, dtypes, blocks, found)
    grid = layout.tidied(grid, header, options, whole)
    if spaced is False:
        remedy = Remedy("If spaces separate its cells, give {}.", Option("separator", "space"))
        grid = grid.warn(f"{file} was read as one column.", remedy)
    if row_names and not start.startswith('"'):
        cause = f"{file} has one name too few, so its first column was taken for the rows' names."
        grid = grid.warn(cause, "If another column lacks its name, add that.")
    grid = grid if options.quoting else _with_swallowed_lines(grid, body)
    return grid if options.all_text else _with_short_lines(grid, body)


def _with_swallowed_lines(grid: Grid, body: _Body) -> Grid:
    """Two stray quotes make one cell of all the lines between them."""
    records = sorted(body.long_records.items())
    if not (found := quotes.swallowed(body.path, records, body.separator, len(body.labels))):
        return grid
    (first, count), more = found[0], " So do other quotes below." if len(found) > 1 else ""
    return grid.warn(
        f"{grid.file}, line {first}: a quote makes one row of lines {first} to {first + count - 1}, which look like "
        f"{count:,} rows.{more}",
        quotes.AS_TEXT,
        Remedy("If they are one row, give {}.", Option("quoting", body.quoting)),
        "Otherwise mend the quotes on those two lines.",
    )


def _is_spaced(start: str, options: ReadOptions) -> bool | None:
    """Whether spaces separate the cells of what seems one column. False if they may, and None if nothing says so."""
    lines = [line.strip() for line in start.splitlines()[: layout.HEAD_ROWS] if line.strip() and line[0] != "#"]
    rows = list(quotes.reader(lines[:-1] if len(lines) > 10 else lines, " ", "double"))
    if len(rows) < 3 or len({*map(len, rows[1:])}) > 1 or len(rows[1]) < 2:
        return None
    if (lacking := len(rows[1]) - len(rows[0])) not in (0, 1):
        return None
    if options.earlier.separator == " " or '" "' in lines[0]:
        return True
    numeric = [all(map(resembles_number, set(cells) - {"NA"})) for cells in zip(*rows[1:], strict=True)]
    if lacking or not any(numeric) or (resembles_date(lines[1]) and not resembles_date(rows[1][0])):
        return None
    return len(numeric) > 2 or (all(numeric) and "." in lines[1])  # `12 kg` and `1 200` are one cell each.


def _has_row_names(head: list[_Record], text: _Text, start: str) -> bool:
    """R writes each row's name first, and none for that column. With bare commas, a decimal one is likelier."""
    rows = [cells for _, cells in head[1:] if any(cells)]
    if len(rows) < 2 or not (start.startswith('"') or text.separator in "\t "):
        return False
    names = head[0][1]
    if not names or not all(names) or any(len(row) != len(names) + 1 for row in rows):
        return False
    distinct = len({row[0] for row in rows}) == len(rows)
    votes = headers.votes_on(rows[0], rows[1:])  # The short line may be a title, and this one the header.
    quoted = start.startswith('"')
    if len(names) == 1 and not (_ONE_COLUMN_OF_R.match(start) and votes["value"]):
        return False
    is_row = not votes["word"] and (quoted or votes["value"] + votes["seen"] > 0)
    return distinct and any(row[-1] for row in rows) and is_row


def _with_short_lines(grid: Grid, body: _Body) -> Grid:
    """A line that lacks cells may be cut off, or have lost one in its middle. polars fills it with gaps in silence."""
    last = body.labels[-1]
    if last not in grid.types or not any(cells.has_nulls() for cells in grid.cells.column(last)):
        return grid
    text = pl.col("text").str
    lines = pl.scan_lines(body.path, name="text", glob=False)
    if body.returns:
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


def _find_separator(start: str, earlier: str | None) -> str:
    earlier = None if earlier == " " else earlier  # Texts have spaces too, so these are tried last.
    lines = [line[: _DIALECT_SAMPLE // 4] for line in start.splitlines()[: layout.HEAD_ROWS] if line.strip()]
    unquoted = re.sub(r'"[^"]*"', "", "\n".join(lines)).split("\n")
    candidates = _candidates(unquoted, _SEPARATORS if earlier is None else [*_SEPARATORS, earlier])
    if earlier in candidates and len({line.count(earlier) for line in unquoted[:-1] or unquoted} - {0}) == 1:
        return earlier
    if len(candidates) < 2:
        return candidates[0] if candidates else ","
    import clevercsv  # It is slow to load, and few files need it.

    sample = "\n".join(lines)[:_DIALECT_SAMPLE].rpartition("\n")[0] or lines[0]
    dialect = clevercsv.Detector().detect(sample, delimiters=candidates)
    return str(dialect.delimiter) if dialect and dialect.delimiter in candidates else candidates[0]


def _candidates(lines: list[str], separators: list[str]) -> list[str]:
    """The characters that run from the header down through the rows, as a decimal comma or a title's does not."""
    split = [line for line in lines if any(each in line for each in separators)]
    found = {each: [at for at, line in enumerate(split) if each in line] for each in separators}
    most = max(map(len, found.values()))
    common = {each: ats for each, ats in found.items() if ats and len(ats) >= 0.7 * most}
    unbroken = {each: ats[0] for each, ats in common.items() if ats[-1] - ats[0] + 1 == len(ats)}
    return [each for each, first in unbroken.items() if first == min(unbroken.values())] or list(common)


def _is_one_column(rows: list[list[str]], separator: str, start: str) -> bool:
    """Whether a lone first cell is a name and no title, above cells such as `1,5` or `Lee, Ann`."""
    filled = [row for row in rows if any(row)]
    split = [row for row in filled if len(row) > 1]
    if not split or len(filled[0]) > 1:
        return False
    below = filled[filled.index(split[0]) :]
    if 2 * len(split) <= len(below):
        return True
    if separator != ",":
        return False
    amounts = all(len(row) <= 3 and resembles_number(",".join(row)) for row in split)
    phrases = not re.search(r",[^ ]", start) and not any(resembles_number(cell) for row in split for cell in row)
    return amounts or phrases


def _head(text: _Text, skip: int, options: ReadOptions) -> list[_Record]:
    head: list[_Record] = []
    rows, cells, needed = 0, 0, headers.rows_needed(options)
    for record in _records(text, skip):
        filled = any(record[1])
        if filled or not head or any(head[-1][1]):
            head.append(record)
        rows, cells = rows + filled, cells + len(record[1])
        if rows >= needed or (rows >= needed - layout.HEAD_ROWS + 10 and cells > _HEAD_CELLS):
            break
    return head


def _records(form: _Text, skip: int) -> Iterator[_Record]:
    """The records after `skip` lines."""
    path, file, separator = form.path, form.file, form.separator
    quotation = quotes.opens_with_quotation(separator)
    raw: list[str] = []
    line = skip + 1

    def lines() -> Iterator[str]:
        with path.open(encoding="utf-8-sig", newline="") as source:
            for text in islice(iter(lambda: source.readline(limits.MAX_LINE), ""), skip, None):
                if len(text) == limits.MAX_LINE:
                    raise TableError(f"{file}, line {line} is longer than the limit of {limits.MAX_LINE:,} characters.")
                raw.append(text)
                yield text

    try:
        for cells in quotes.reader(lines(), separator, form.quoting):
            if len(raw) > 1 or (cells and cells[-1].endswith("\n")):
                quotes.check_closed(raw, separator, form.quoting, f"{file}, line {line}")
            elif form.quoting == "double" and '"' in raw[0] and quotation.search(raw[0]):
                cells = quotes.with_quotations(raw[0], cells, separator)
            yield line, cells
            line += len(raw)
            raw.clear()
    except csv.Error:
        raise limits.long_cell(f"{file}, line {line}") from None


def _plain_types(body: _Body, rows: list[list[str]], options: ReadOptions) -> _Types:
    """The columns that start with plain numbers, which a cast can read."""
    types: _Types = {}
    for at, label in enumerate(body.labels):
        seen = {row[at] for row in rows if at < len(row) and row[at].lower() not in MISSING}
        if not seen or options.keeps_text(label) or options.kinds.get(label) == "date":
            continue
        if all(map(_WHOLE.fullmatch, seen)):
            types[label] = pl.Int64
        elif all(map(_DECIMAL.fullmatch, seen)) and any("." in cell and not _GROUPED.fullmatch(cell) for cell in seen):
            types[label] = pl.Float64
    return types


def _collect(body: _Body, types: _Types, batches: Callable[[_Body], Iterator[_Batch]]) -> tuple[list[Block], _Types]:
    """Cast the plain columns batch by batch. If some prove not to be plain, read again with those as text."""
    plain = dict(types)
    body.long_records.clear()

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
                body.long_records.update(longest.iter_rows())
            columns = numbers | layout.stripped(words).to_dict()
            yield pl.DataFrame([columns[label] for label in body.labels]), lines

    blocks = spool(body.file, layout.filled_rows(pieces()), body.whole)
    if len(plain) < len(types):
        blocks.clear()
        return _collect(body, plain, batches)
    if not blocks:
        raise TableError(f"{body.file} has a header, but no rows.")
    return blocks, plain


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


def _fast_batches(body: _Body) -> Iterator[_Batch]:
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
        if any(column.count() for column in layout.stripped(only(text, spare))):
            raise pl.exceptions.ShapeError("cells beyond the last name")  # the careful reader finds the line
        yield only(text, body.labels), None


def _careful_batches(body: _Body) -> Iterator[_Batch]:
    width = len(body.labels)
    records = _records(body, body.first_line - 1)
    while batch := list(islice(records, body.batch_rows)):
        for line, cells in batch:
            if any(cell.strip() for cell in cells[width:]):
                escaped = [quotes.ESCAPED] if any("\\" in cell for cell in cells) else []
                raise layout.too_many_cells(f"{body.file}, line {line}", len(cells), width, *escaped)
        rows = [cells[:width] + [""] * (width - len(cells)) for _, cells in batch]
        columns = zip(body.labels, zip(*rows, strict=True), strict=True)
        text = pl.DataFrame([pl.Series(label, [c or None for c in cells], pl.String) for label, cells in columns])
        yield text, pl.Series([line for line, _ in batch], dtype=pl.Int64)
