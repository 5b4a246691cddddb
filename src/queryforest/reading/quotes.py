"""What quotes and backslashes mean in a delimited file, and how one of its records falls into cells."""

import csv
import mmap
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from statistics import mode

import numpy as np
import polars as pl

from queryforest.errors import Option, Remedy, TableError
from queryforest.reading.numbers import resembles_number
from queryforest.reading.read_options import ReadOptions

AS_TEXT = Remedy("If quotes are ordinary text in this file, give {}.", Option("quoting", "none"))
ESCAPED = Remedy("If a backslash comes before a quote or separator in a cell, give {}.", Option("quoting", "backslash"))

_JUDGED_LINES, _JUDGED_QUOTES = 200, 2_000
_CHUNK = 2**18  # bytes
_QUOTED = {"double": r'"(?:[^"]|"")*"', "backslash": r'"(?:[^"\\]|\\.)*"'}


def find_quoting(path: Path, start: str, separator: str, options: ReadOptions) -> str:
    """Quotes are doubled, unless the lines that hold a quote or a backslash show otherwise."""
    earlier = None if options.all_text else options.earlier.quoting  # Labels come back in files that we wrote.
    lines = [line for line in start.splitlines()[:_JUDGED_LINES] if separator in line]
    if not start or not (lines or earlier):
        return "double"
    backslashes, quotes = _holds(path, b"\\"), _holds(path, b'"')
    if backslashes and _escapes(path, separator, lines, earlier == "backslash"):
        return "backslash"
    judged = (separator == "\t" or earlier == "none") and not re.match(r'".*"[\r\n]', start)  # Quoted names tell.
    width = mode(line.count(separator) + 1 for line in lines or [""])
    if quotes and judged and _are_text(path, separator, width, earlier == "none", options.all_text):
        return "none"
    return earlier if earlier and not (quotes or backslashes) else "double"


def _holds(path: Path, mark: bytes) -> bool:
    with path.open("rb") as source, mmap.mmap(source.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(mark) >= 0


def _lines_with(path: Path, pattern: str) -> pl.LazyFrame:
    return pl.scan_lines(path, name="text", glob=False).filter(pl.col("text").str.contains(pattern))


def _escapes(path: Path, separator: str, first: list[str], expected: bool) -> bool:
    """Whether more lines with a backslash are whole rows if it escapes than if it is text."""
    pattern = rf'\\["\\{_literal(separator)}]' if expected else rf'\\["{_literal(separator)}]'
    lines = _lines_with(path, pattern).head(_JUDGED_LINES).collect(engine="streaming").to_series()
    plain = [cells for line in first if "\\" not in line and (cells := _cells(line, separator, "double"))]
    width = mode(map(len, plain)) if plain else 1
    text, escaped = (sum(len(_cells(line, separator, each)) == width for line in lines) for each in _QUOTED)
    return escaped > text or (expected and escaped == text)


def _are_text(path: Path, separator: str, width: int, expected: bool, ours: bool) -> bool:
    """Whether the lines with a quote are whole rows as they stand, and use quotes as no writer of quotes would."""
    mark, text = _literal(separator), pl.col("text").str
    cell = rf'(?: *{_QUOTED["double"]} *|[^"{mark}]*)'
    regular = text.contains(rf"^{cell}(?:{mark}{cell})*$")
    counts = (
        _lines_with(path, '"')
        .head(_JUDGED_QUOTES)
        .select(
            lines=pl.len(),
            whole=(text.count_matches(separator, literal=True) == width - 1).sum(),
            stray=(~regular).sum(),
            doubled=(regular & text.contains('""')).sum(),
            needless=text.contains(rf'{mark}"[^",;]*\pL[^",;]*"(?:{mark}|$)|^"[^",;]*\pL[^",;]*"{mark}').sum(),
        )
    )
    lines, whole, stray, doubled, needless = counts.collect(engine="streaming").row(0)
    if whole < 0.9 * lines or stray or doubled:
        return bool(whole >= 0.9 * lines and stray > doubled)
    if expected or ours or not needless or lines == _JUDGED_QUOTES:
        return expected
    return bool(2 * lines < _lines_with(path, ".").select(pl.len()).collect(engine="streaming").item())


def _literal(separator: str) -> str:
    return rf"\x{ord(separator):02x}"


def _cells(line: str, separator: str, quoting: str) -> list[str]:
    """Of a line that is a record by itself, and whose quotes are in order. Otherwise none."""
    try:
        return next(reader([_tight(line, separator)], separator, quoting, strict=True), [])
    except csv.Error:
        return []


def _tight(line: str, separator: str) -> str:
    return re.sub(rf'" +(?={re.escape(separator)}|\r?$)', '"', line)


def reader(lines: Iterable[str], separator: str, quoting: str, strict: bool = False) -> Iterator[list[str]]:
    """The standard library's reader, which forgives more than polars does."""
    if quoting == "none":
        return csv.reader(lines, delimiter=separator, skipinitialspace=True, quoting=csv.QUOTE_NONE)
    escape = "\\" if quoting == "backslash" else None
    if escape:  # It would drop the backslash of `C:\temp` too.
        special = f'"\\\r\n{separator}'
        lines = (re.sub(r"\\(.)", lambda pair: "\\" * (pair[1] not in special) + pair[0], line) for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, escapechar=escape, strict=strict)


def opens_with_quotation(separator: str) -> re.Pattern[str]:
    """Finds a cell such as `"Heat" is long`, whose quotes enclose only its start."""
    mark = _literal(separator)
    return re.compile(rf'(?:^|{mark}) *"(?:[^"\n]|"")++" *+[^{mark}\r\n]', re.MULTILINE)


def has_quotations(path: Path, separator: str) -> bool:
    """Whether some cell is like `"Heat" or "Ran"`, from which polars would take the quotes in silence."""
    mark = _literal(separator)
    lines = _lines_with(path, rf'(?:^|{mark})"[^"]*[^"{mark}]"[^"{mark}][^"]*"')
    inner = _holds(path, b'"') and _has_inner_quote(path, ord(separator))
    return inner and not lines.head(1).collect(engine="streaming").is_empty()


def _has_inner_quote(path: Path, separator: int) -> bool:
    """A quote in the middle of a cell, which no clean file has. This is ten times as quick as a pattern."""
    for start in range(0, path.stat().st_size, _CHUNK):
        chunk = np.fromfile(path, np.uint8, _CHUNK + 2, offset=start)
        quote = chunk == ord('"')
        edge = quote | (chunk == separator) | (chunk == ord("\n")) | (chunk == ord("\r"))
        if (quote[1:-1] & ~(edge[:-2] | edge[2:])).any():
            return True
    return False


def with_quotations(record: str, cells: list[str], separator: str) -> list[str]:
    """A record's cells, with the quotes that the reader took from those that `opens_with_quotation` finds."""
    mark = _literal(separator)
    spelt = re.findall(rf' *("(?:[^"]|"")*+")?([^{mark}]*){mark}', record.rstrip("\r\n") + separator)
    if len(spelt) != len(cells):
        return cells
    return [start + rest if start and rest.strip() else cell for (start, rest), cell in zip(spelt, cells, strict=True)]


def check_closed(raw: list[str], separator: str, quoting: str, place: str) -> None:
    """A quote that is never closed would swallow the rows below it."""
    try:
        list(reader((_tight(line, separator) for line in raw), separator, quoting, strict=True))
    except csv.Error:
        remedies = 'Inside quotes, write a quote as "".', AS_TEXT, *([ESCAPED] if '\\"' in "".join(raw) else [])
        raise TableError(f"{place}: a quote is opened and not closed.", *remedies) from None


def swallowed(path: Path, records: list[tuple[int, int]], separator: str, width: int) -> list[tuple[int, int]]:
    """Of these records, each a first line and a number of lines, those whose lines are rows if quotes are text.

    Two lines may look so by chance, so they count only if most records of several lines do.
    """

    def is_prose(line: str) -> bool:
        return 0 < line.count(separator) == line.count(f"{separator} ")

    found, done = [], 0
    with path.open(encoding="utf-8-sig", newline="") as source:
        for first, count in records:
            lines = [line for line in islice(source, first - 1 - done, first - 1 + count - done) if line.strip()]
            done = first - 1 + count
            if width == 1 and lines[0].strip() != '"':
                continue  # Any line is a row of one column.
            starts = [resembles_number(line.partition(separator)[0]) for line in lines]
            if starts[0] and not any(starts[1:]):
                continue
            alike = [line for line in lines if is_prose(lines[-1]) or not is_prose(line)]
            rows = sum(width in (line.count(separator) + 1, len(_cells(line, separator, "double"))) for line in alike)
            if rows >= max(2, 0.8 * len(lines)):
                found.append((first, count))
    return found if 2 * len(found) > len(records) else [each for each in found if each[1] > 4]
