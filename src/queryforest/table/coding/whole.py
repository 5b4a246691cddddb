"""What a sample cannot show of a column. Each answer is merged from stretches, so no column is ever held whole."""

from decimal import Decimal
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from queryforest.table.coding.kinds import COUNTER_SPAN, fitting_kinds, read_ordered
from queryforest.table.coding.levels import count_values
from queryforest.table.columns import Cells
from queryforest.table.frames import Table
from queryforest.table.values import as_number, level_key

Runs = tuple[NDArray[np.float64], NDArray[np.int64]]


def runs(numbers: NDArray[np.float64]) -> Runs:
    """The distinct values of a sorted array, and how often each occurs."""
    changes = np.ones(len(numbers) + 1, np.bool_)
    changes[1:-1] = numbers[1:] != numbers[:-1]
    starts = np.flatnonzero(changes)
    return numbers[starts[:-1]], starts[1:] - starts[:-1]


def all_runs(table: Table, name: str, kind: str) -> Runs:
    """For a column that hardly varies."""
    values, counts = map(np.concatenate, zip(*table.scan(name, partial(_runs, kind)), strict=True))
    distinct, which = np.unique(values, return_inverse=True)
    return distinct, np.bincount(which, counts, len(distinct)).astype(np.int64)


def all_values(table: Table, name: str) -> list[tuple[Any, int]]:
    """For a column that hardly varies."""
    return [pair for pairs in table.scan(name, count_values) for pair in pairs]


def common_kind(table: Table, name: str) -> str | None:
    """The ordered kind that all of a column's texts or objects fit, if any."""
    stretches = list(table.scan(name, _fitting_kinds))
    common = (kind for kind in ("numeric", "date") if all(kind in kinds for kinds in stretches))
    return next((kind for kind in common if any(kinds[kind] for kinds in stretches)), None)


def first_words(table: Table, name: str) -> list[Any]:
    """A cell that is no number, if there is one."""
    return next(filter(None, table.scan(name, _words)), [])


def has_strangers(table: Table, name: str, levels: tuple[str, ...]) -> bool:
    """Whether a cell is none of these levels."""
    return any(table.scan(name, partial(_has_strangers, {"", *map(str.casefold, levels)})))


def is_counter(table: Table, name: str) -> bool:
    """Whether a numeric column numbers the rows, in any order and from any start."""
    ranges = []
    for found in table.scan(name, _range):
        if found is None:
            return False
        ranges.append(found)
    ranges.sort()
    low, high = ranges[0][0], max(high for _, high in ranges)
    if high - low >= COUNTER_SPAN * len(table):
        return False
    if all(before[1] < after[0] for before, after in pairwise(ranges)):
        return True
    seen = np.zeros(high - low + 1, np.bool_)
    for offsets in table.scan(name, partial(_offsets, low)):
        seen[offsets] = True
    return int(np.count_nonzero(seen)) == len(table)


def _runs(kind: str, cells: Cells, rows: slice) -> Runs:
    numbers = read_ordered(cells, rows, kind)
    return runs(np.sort(numbers[~np.isnan(numbers)]))


def _fitting_kinds(cells: Cells, rows: slice) -> dict[str, bool]:
    return fitting_kinds(cells.distinct(rows))


def _words(cells: Cells, rows: slice) -> list[Any]:
    return [value for value in cells.distinct(rows) if as_number(value) is None][:1]


def _has_strangers(known: set[str], cells: Cells, rows: slice) -> bool:
    return any(level_key(value) not in known for value in cells.distinct(rows))


def _whole_numbers(cells: Cells, rows: slice) -> NDArray[Any] | None:
    values = cells.original(rows)
    if values.dtype.kind in "iu":
        return values
    if not all(isinstance(v, int | np.integer | Decimal) or str(v).strip().isdecimal() for v in values):
        return None
    whole = all(isinstance(v, str) or v == int(v) for v in values)
    return np.array([int(v) for v in values], object) if whole else None


def _range(cells: Cells, rows: slice) -> tuple[int, int] | None:
    """None unless the cells are whole numbers that all differ."""
    if (values := _whole_numbers(cells, rows)) is None:
        return None
    values = np.sort(values)
    return (int(values[0]), int(values[-1])) if (values[1:] != values[:-1]).all() else None


def _offsets(low: int, cells: Cells, rows: slice) -> NDArray[np.int64]:
    values = _whole_numbers(cells, rows)
    assert values is not None
    return np.asarray((values if values.dtype.kind in "uO" else values.astype(np.int64)) - low, np.int64)
