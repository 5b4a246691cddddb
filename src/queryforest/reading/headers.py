"""Which of a file's first rows name its columns: as the user says, as in an earlier file, or as they look."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile, zip_longest

from queryforest.errors import Option, QueryForestWarning, Remedy, TableError
from queryforest.reading import layout
from queryforest.reading.dates import resembles_date
from queryforest.reading.numbers import resembles_number
from queryforest.reading.read_options import ReadOptions
from queryforest.table import limits
from queryforest.table.origin import HeaderCells
from queryforest.table.values import MISSING

_FURTHER_ROWS = 3
_JUDGED_COLUMNS = 50

_Rows = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Header:
    names: list[str]  # "" for a column that has none
    line: int | None
    start: int  # the position of the first row under it
    cells: HeaderCells | None  # to know it by in a later file, unless it was found by its looks
    warnings: tuple[QueryForestWarning, ...]


def rows_needed(options: ReadOptions) -> int:
    """How many of a file's first rows `read_header` wants to see."""
    return layout.HEAD_ROWS + (options.header[1] if isinstance(options.header, tuple) else 0)


def read_header(rows: _Rows, lines: Sequence[int], file: str, unit: str, options: ReadOptions) -> Header:
    """`rows` are a file's first, and start on these `lines`. The `unit` is "line" or "row"."""
    at = layout.find_header(rows, file)
    if options.header is False or (options.header is None and _is_bare_too(rows, at, options)):
        return _no_header(rows, at, file, options)
    known = _given(rows, lines, file, unit, options) or _remembered(rows, options.earlier.header)
    span = known or range(at, at + 1)
    top, line = [[cell.strip() for cell in rows[each]] for each in span], lines[span[0]]
    place, wanted = f"{file}, {unit} {line}", _joined(top)
    distinct = _numbered(wanted)
    found = [] if known or options.header else _doubts(rows, lines, at, file, unit)
    if renamed := [(old, new) for old, new in zip(wanted, distinct, strict=True) if old != new]:
        (old, new), more = renamed[0], f", and {len(renamed) - 1:,} more were numbered" if len(renamed) > 1 else ""
        found.append(QueryForestWarning(f'{place}: two columns are named "{old}". The second is now "{new}"{more}.'))
    cells = tuple(map(tuple, top)) if known else None
    return Header(layout.checked_names(distinct, place), line, span.stop, cells, tuple(found))


def _given(rows: _Rows, lines: Sequence[int], file: str, unit: str, options: ReadOptions) -> range | None:
    if not isinstance(options.header, tuple):
        return None
    first, last = options.header
    filled = [at for at, line in enumerate(lines) if first <= line <= last and _filled(rows[at])]
    if not filled:
        remedy = Remedy("Give the {} of the names as {}, counted from 1.", unit, Option("header"))
        raise TableError(f"{file} has no names that start on {unit} {first}.", remedy)
    return range(filled[0], filled[-1] + 1)


def _remembered(rows: _Rows, earlier: HeaderCells | None) -> range | None:
    """The rows that repeat an earlier file's header. A file that we wrote has only one, and loses no row."""
    if not earlier:
        return None
    names, *further = map(_filled, earlier)
    at = next((at for at, row in enumerate(rows) if 2 * len(_filled(row) & names) > len(names)), None)
    if at is None:
        return None
    repeats = takewhile(lambda pair: _filled(pair[0]) <= pair[1], zip(rows[at + 1 :], further, strict=False))
    return range(at, at + 1 + len(list(repeats)))


def _is_bare_too(rows: _Rows, at: int, options: ReadOptions) -> bool:
    """Whether a file lacks a header, as an earlier one did. Labels and lists of ids are found by name, so have one."""
    if options.earlier.header != () or options.all_text:
        return False
    ours = any(re.fullmatch(r"column_\d+", cell) for cell in _filled(rows[at]))
    return not ours and not votes_on(rows[at], rows[at + 1 :])["word"]


def _no_header(rows: _Rows, at: int, file: str, options: ReadOptions) -> Header:
    """Only a title that an empty row sets apart is left out, since a first row may have gaps."""
    start = max((each + 1 for each in range(at) if not _filled(rows[each])), default=0)
    width, before = max(map(len, rows[start:])), options.earlier.width
    limits.check_columns(width, file)
    found = []
    if before not in (None, width):
        cause = f"{file} has {width} columns without names, and the first file had {before}."
        found.append(QueryForestWarning(cause, "They are matched from the left, so keep a missing one as empty cells."))
    return Header([""] * width, None, start, (), tuple(found))


def _joined(top: list[list[str]]) -> list[str]:
    """The first row's names. Lower rows add to those that are missing, repeated, or stand over several columns."""
    columns = list(zip_longest(*top, fillvalue=""))
    if len(top) == 1:
        return top[0]
    groups: list[str] = []
    for own, *_ in columns:
        groups.append(own or (groups[-1] if groups else ""))
    counts = Counter(group for group, cells in zip(groups, columns, strict=True) if any(cells))
    return [
        " ".join(filter(None, (group, *cells[1:]))) if any(cells[1:]) and (counts[group] > 1 or not group) else cells[0]
        for group, cells in zip(groups, columns, strict=True)
    ]


def _numbered(names: list[str]) -> list[str]:
    taken, counts, distinct = set(names), Counter[str](), []
    for name in names:
        counts[name] += 1
        while name and counts[name] > 1 and f"{name}_{counts[name]}" in taken:
            counts[name] += 1
        distinct.append(f"{name}_{counts[name]}" if name and counts[name] > 1 else name)
    return distinct


def _doubts(rows: _Rows, lines: Sequence[int], at: int, file: str, unit: str) -> list[QueryForestWarning]:
    found, names = [], rows[at]
    below = [each for each in range(at + 1, len(rows)) if _filled(rows[each]) and rows[each] != names]
    body = [rows[each] for each in below]
    fuller = (each for each in below[:10] if len(_filled(rows[each])) > len(_filled(names)))
    if full := next((each for each in fuller if _is_header_itself(rows[each], rows[each + 1 : each + 6])), None):
        cause = f"{file}: the names were taken from {unit} {lines[at]}, but {unit} {lines[full]} looks like the header."
        whole = Remedy("If both are part of it, give {}.", Option("header", (lines[at], lines[full])))
        return [QueryForestWarning(cause, Remedy("If it is, give {}.", Option("header", lines[full])), whole)]
    if at and len(title := [cell for cell in rows[at - 1] if cell.strip()]) > 1:
        start = title[0][:40]
        cause = f'{file}: the row that starts "{start}" has fewer cells than the rest and was taken for a title.'
        remedy = Remedy("If it is the header, name every column, or give {}.", Option("header", lines[at - 1]))
        found.append(QueryForestWarning(cause, remedy))
    if _looks_like_data(names, body):
        cause = f"{file}: the first row was taken for the columns' names, but it looks like data."
        bare = Remedy("If the file has no header, give {}.", Option("header", False))
        found.append(QueryForestWarning(cause, bare, Remedy("If it has, give its {} as {}.", unit, Option("header"))))
    elif (count := _further_rows(names, body)) and not (count == 1 and layout.are_units(*body[:2])):
        first, last = lines[below[0]], lines[below[count - 1]]
        place = f"{unit} {first}" if count == 1 else f"{unit}s {first} to {last}"
        cause = f"{file}, {place}: what looks like more of the header was read as data."
        remedy = Remedy("If the header goes on, give {}.", Option("header", (lines[at], last)))
        found.append(QueryForestWarning(cause, remedy))
    return found


def _is_header_itself(row: Sequence[str], below: _Rows) -> bool:
    votes = votes_on(row, below)
    return votes["word"] > 0 and not votes["value"] + votes["seen"]


def _looks_like_data(names: Sequence[str], body: _Rows) -> bool:
    votes, values = votes_on(names, body), [name.strip() for name in names if _form(name.strip()) != "word"]
    sentence = any(len(name.split()) > 3 for name in names)
    if not votes["word"] and votes["seen"] + sentence > votes["unseen"] + 1:
        return True
    return (layout.is_data(names) or (votes["value"] > 0 and not votes["word"])) and not _are_numbered(values)


def _are_numbered(numbers: list[str]) -> bool:
    """Whether the numbers among the names count up as positions do, or are many and rise as wavelengths do."""
    if all(map(str.isdecimal, numbers)) and len(numbers) <= 3:
        steps = {int(right) - int(left) for left, right in pairwise(numbers)}
        return numbers == ["0"] or (len(steps) == 1 and min(steps) > 0 and (len(numbers) == 3 or steps == {1}))
    return len(numbers) > 3 and numbers == sorted(set(numbers), key=lambda number: (len(number), number))


def _further_rows(names: Sequence[str], body: _Rows) -> int:
    """How many rows under the names are unlike the rest in every column that can tell."""

    def is_unlike(at: int, rest: _Rows) -> bool:
        row, index = body[at], 0 if at else 1  # pandas names its index under several rows of names.
        votes = votes_on(row, rest)
        pairs = [(_letters(name), _letters(cell)) for name, cell in zip_longest(names, row, fillvalue="")]
        echoes = sum(name == cell != "" for name, cell in pairs)
        completes = votes["blank"] and any(cell and not name for name, cell in pairs[index:])
        signs = 2 * votes["word"] + votes["unseen"] + 2 * echoes
        return not votes["value"] and bool(completes or signs >= 2 + 2 * votes["seen"])

    counts = range(min(_FURTHER_ROWS, len(body) - 2), 0, -1)
    return next((count for count in counts if all(is_unlike(at, body[count:]) for at in range(count))), 0)


def votes_on(row: Sequence[str], rest: _Rows) -> Counter[str]:
    """A row's cells are a `value`, a `word` or `blank` above numbers or dates, and `seen` or `unseen` above levels."""
    votes = Counter[str]()
    for at in sorted({*range(len(row))[:_JUDGED_COLUMNS], *range(len(row))[-1:]}):
        cell, column = row[at].strip(), [each[at].strip() for each in rest if at < len(each)]
        levels = Counter(each for each in column if each.lower() not in MISSING and each)
        forms = Counter(_form(each) for each in levels.elements())
        if forms and not forms["word"]:
            form = _form(cell)
            if not cell or cell.lower() in MISSING:
                votes["blank"] += 1
            elif form == "word" or (form == "date") != (2 * forms["date"] > forms.total()):
                votes["word"] += 1
            elif forms[form] or form != "year":
                votes["value"] += 1
        elif cell in levels:
            votes["seen"] += 1
        elif cell and cell.lower() not in MISSING and levels:
            votes["unseen"] += 10 * list(levels.values()).count(1) < levels.total()
    return votes


def _form(cell: str) -> str:
    if layout.YEAR.fullmatch(cell):
        return "year"
    return "date" if resembles_date(cell) else "number" if resembles_number(cell) else "word"


def _filled(row: Sequence[str]) -> set[str]:
    return {cell.strip() for cell in row} - {""}


def _letters(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell).casefold()
