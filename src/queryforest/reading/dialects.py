"""Which character separates the cells of a text file, and the records that this gives."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from queryforest.errors import TableError
from queryforest.reading import headers, layout, quotes
from queryforest.reading.dates import resembles_date
from queryforest.reading.numbers import resembles_number
from queryforest.reading.read_options import ReadOptions
from queryforest.table import limits

NO_SEPARATOR = "\x1f"  # for a file of one column
_SEPARATORS = [",", ";", "\t", "|"]
_START, _DIALECT_SAMPLE = 2**18, 8_000  # characters; CleverCSV is slow
_HEAD_CELLS = 200_000
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*[\r\n]', re.IGNORECASE)  # Excel's first line
_ONE_COLUMN_OF_R = re.compile(r'"[^"\n]+"\r?\n"(?:1"|[^"\n]+"(?=.-?[0-9]))([ ,;\t])(?:"[^"\n]*"|[^\s,;"]+)\r?\n"')

Record = tuple[int, list[str]]  # the line on which it starts, and its cells


@dataclass(frozen=True)
class Dialect:
    """A file, and how its lines fall into cells."""

    path: Path
    file: str
    separator: str
    quoting: str


@dataclass(frozen=True)
class Head:
    """The start of a file, and what it shows."""

    dialect: Dialect
    text: str
    records: list[Record]
    spaced: bool = False  # Runs of spaces were found to separate its cells.
    may_be_spaced: bool = False  # It is read as one column, though spaces may separate its cells.


def read_head(path: Path, file: str, options: ReadOptions) -> Head:
    """Of a file in UTF-8."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_CELL))
    with path.open(encoding="utf-8-sig", newline="") as source:
        start = source.read(_START)
    declared = _DECLARED.match(start)
    shown, skip = declared or _ONE_COLUMN_OF_R.match(start), 1 if declared else 0
    given = options.separator or (shown[1] if shown else None)
    if above := options.header[0] - 1 if isinstance(options.header, tuple) else 0:
        start = "".join(start.splitlines(keepends=True)[above:]) or start  # Notes above the header have no say.
    separator = given or _find_separator(start, options.earlier.separator)
    quoting = options.quoting or quotes.find_quoting(path, start, separator, options)

    def split_at(separator: str) -> Head:
        dialect = Dialect(path, file, separator, quoting)
        return Head(dialect, start, _first_records(dialect, skip, options))

    head = split_at(separator)
    if given:
        return head
    if _is_one_column([cells for line, cells in head.records if line > above], separator, start):
        head = split_at(NO_SEPARATOR)
    if any(len(cells) > 1 for _, cells in head.records):
        return head
    spaced = _is_spaced(start, options)
    return replace(split_at(" "), spaced=True) if spaced else replace(head, may_be_spaced=spaced is False)


def has_row_names(head: Head) -> bool:
    """R writes each row's name first, and none for that column. With bare commas, a decimal one is likelier."""
    rows, quoted = [cells for _, cells in head.records[1:] if any(cells)], head.text.startswith('"')
    if len(rows) < 2 or not (quoted or head.dialect.separator in "\t "):
        return False
    names = head.records[0][1]
    if not names or not all(names) or any(len(row) != len(names) + 1 for row in rows):
        return False
    distinct = len({row[0] for row in rows}) == len(rows)
    votes = headers.votes_on(rows[0], rows[1:])  # The short line may be a title, and this one the header.
    if len(names) == 1 and not (_ONE_COLUMN_OF_R.match(head.text) and votes["value"]):
        return False
    is_row = not votes["word"] and (quoted or votes["value"] + votes["seen"] > 0)
    return distinct and any(row[-1] for row in rows) and is_row


def records(dialect: Dialect, skip: int) -> Iterator[Record]:
    """The records after `skip` lines."""
    path, file, separator = dialect.path, dialect.file, dialect.separator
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
        for cells in quotes.reader(lines(), separator, dialect.quoting):
            if len(raw) > 1 or (cells and cells[-1].endswith("\n")):
                quotes.check_closed(raw, separator, dialect.quoting, f"{file}, line {line}")
            elif dialect.quoting == "double" and '"' in raw[0] and quotation.search(raw[0]):
                cells = quotes.with_quotations(raw[0], cells, separator)
            yield line, cells
            line += len(raw)
            raw.clear()
    except csv.Error:
        raise limits.long_cell(f"{file}, line {line}") from None


def _first_records(dialect: Dialect, skip: int, options: ReadOptions) -> list[Record]:
    """Enough to find the header among, with one empty record for each run of them."""
    head: list[Record] = []
    rows, cells, needed = 0, 0, headers.rows_needed(options)
    for record in records(dialect, skip):
        filled = any(record[1])
        if filled or not head or any(head[-1][1]):
            head.append(record)
        rows, cells = rows + filled, cells + len(record[1])
        if rows >= needed or (rows >= needed - layout.HEAD_ROWS + 10 and cells > _HEAD_CELLS):
            break
    return head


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
