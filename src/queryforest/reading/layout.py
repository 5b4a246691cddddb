"""Where the header lies among a file's first rows, and the names that it gives the columns."""

import re
from collections.abc import Sequence
from statistics import median_high

import polars as pl

from queryforest.errors import TableError
from queryforest.reading.dates import resembles_date
from queryforest.reading.numbers import resembles_number
from queryforest.table import limits

HEAD_ROWS = 200  # the header is looked for among so many filled rows
_PATTERN = re.compile(r"\*|\^.*\$")
_UNIT = re.compile(r"\([^\d()][^()]*\)|\[[^\d\[\]][^\[\]]*\]|[$€£¥%]|°[CF]")
YEAR = re.compile(r"(?:19|20)\d\d")


def find_header(rows: Sequence[Sequence[str]], file: str) -> int:
    """The position of the row of names among a file's first rows."""
    counts = {at: count for at, row in enumerate(rows) if (count := sum(bool(cell.strip()) for cell in row))}
    if not counts:
        raise TableError(f"{file} is empty.")
    first = next(iter(counts))
    usual = median_high([count for count in counts.values() if count > 1] or [1])
    for at, count in counts.items():
        if count < usual and _is_title(rows, at, counts, usual):
            continue
        # A short header above data is a fault to report, and no title.
        return first if at != first and at - 1 in counts and is_data(rows[at]) else at
    return first


def is_data(row: Sequence[str]) -> bool:
    """Whether half of a row's cells are numbers or dates, which names seldom are. Years often are."""
    cells = [cell.strip() for cell in row if cell.strip()]
    values = sum((resembles_number(cell) or resembles_date(cell)) and not YEAR.fullmatch(cell) for cell in cells)
    return 2 * values >= len(cells)


def are_units(row: Sequence[object], below: Sequence[object]) -> bool:
    """Cells such as `(kg)`, `[m]` or `%` above numbers, or nothing but the dashes that stand for no unit."""
    filled = [(str(unit).strip(), cell) for unit, cell in zip(row, below, strict=False) if unit not in (None, "")]
    if not (pairs := [(unit, cell) for unit, cell in filled if unit.strip("-")]):
        return len(row) > 1
    bracketed = all(_UNIT.fullmatch(unit) for unit, _ in pairs)
    return bracketed and any(cell and resembles_number(str(cell)) for _, cell in pairs)


def _is_title(rows: Sequence[Sequence[str]], at: int, counts: dict[int, int], usual: int) -> bool:
    count, row = counts[at], rows[at]
    below = [each for each in counts if each > at]
    if sum(counts[each] > count for each in below) * 2 < len(below) and count > 1:
        return False
    if count == usual - 1 and not row[0].strip() and at + 1 in counts and rows[at + 1][0].strip():
        return False  # names above an unnamed index column
    full = next((each for each in below if counts[each] >= usual), at)
    if count == 1 and full != at and full == below[-1] and len(below) > 1:
        return False  # one column, and a last line with too many cells
    set_apart = any(each not in counts for each in range(at, full)) and not is_data(rows[full])
    return 2 * count <= usual or set_apart or row[0].startswith("#")


def checked_names(header: Sequence[str], place: str) -> list[str]:
    """The names up to the last one given, with "" for a column that has none."""
    names = [re.sub(r"\s*\n\s*|\u00a0", " ", cell.strip()) for cell in header]
    while names and not names[-1]:
        names.pop()
    limits.check_columns(len(names), place)
    seen: dict[str, int] = {}
    for number, name in enumerate(names, start=1):
        if name and seen.setdefault(name, number) != number:
            remedy = "The file needs a first row of names." if is_data(names) else "Rename one of them."
            raise TableError(f'{place}: columns {seen[name]} and {number} are both named "{name}". {remedy}')
    return names


def labels_for(names: Sequence[str]) -> list[str]:
    """The names, with `column_3` for a third column that has none, and `_` after polars' patterns."""
    taken = set(names)
    labels = []
    for number, name in enumerate(names, start=1):
        label = name or f"column_{number}"
        while (label != name and label in taken) or _PATTERN.fullmatch(label):
            label += "_"
        labels.append(label)
    return labels


def labelled(columns: list[pl.Series], file: str) -> list[pl.Series]:
    """The columns under names that are checked, and that every column has."""
    names = checked_names([column.name for column in columns], file)
    labels = labels_for(names + [""] * (len(columns) - len(names)))
    return [column.alias(label) for column, label in zip(columns, labels, strict=True)]
