"""Decides from its cells what kind a column is."""

import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from queryforest.errors import Option, Remedy, TableError
from queryforest.table.coding.levels import MAX_LEVELS
from queryforest.table.coding.terms import count_words
from queryforest.table.columns import Cells, Rows
from queryforest.table.values import as_date, as_number, spelling

MIN_EVIDENCE = 30  # In fewer rows, cells are often all different by chance.
COUNTER_SPAN = 1.5  # A counter still counts as one when a third of its rows have been filtered out.
_PROSE_WORDS = 4
_TITLE_WORDS = 2.5  # of letters alone. People's names have fewer, and so have dates and codes.
_CODE = re.compile(r"0\d+|\d{16,}")  # Digits that a float would lose.
_READERS: dict[str, Callable[[Any], float | None]] = {"numeric": as_number, "date": as_date}
_FORM_KINDS = {"integer": "numeric", "number": "numeric", "date": "date"}


def typed_kind(cells: Cells) -> str | None:
    """The ordered kind that the type of a column promises, if any."""
    return _FORM_KINDS.get(cells.form)


def fitting_kinds(values: list[Any]) -> dict[str, bool]:
    """The ordered kinds that all these texts or objects fit, each with whether any of them is more than a gap."""
    kinds = {}
    for kind, read in _READERS.items():
        filled = False
        for value in values:
            number = read(value)
            if number is None or isinstance(value, bool | np.bool_) or _is_code(value):
                break
            filled = filled or not math.isnan(number)
        else:
            kinds[kind] = filled
    return kinds


def ordered_kind(values: list[Any]) -> str | None:
    """The ordered kind that all these texts or objects fit, if any."""
    return next((kind for kind, filled in fitting_kinds(values).items() if filled), None)


def stray_word(values: list[Any]) -> str | None:
    """One of the few cells that keep a column of many numbers from being numeric, if that is what this is."""
    if len(values) < MIN_EVIDENCE:
        return None
    strays = []
    for value in values:
        if as_number(value) is None:
            strays.append(spelling(value))
        if _is_code(value) or len(strays) > len(values) // 20:
            return None
    return min(strays, default=None)


def _is_code(value: Any) -> bool:
    return isinstance(value, str) and _CODE.fullmatch(value.strip()) is not None


def read_ordered(cells: Cells, rows: Rows, kind: str) -> NDArray[np.float64]:
    """Cells as numbers, or as dates in seconds, with NaN for a gap. A cell that is neither is an error."""
    if typed_kind(cells) == kind:
        return cells.numbers(rows)
    index, values = cells.encode(rows)
    numbers = [*map(_READERS[kind], values), math.nan]
    if None in numbers:
        stray = np.array([number is None for number in numbers])[index]
        if stray.any():
            expected = "a number" if kind == "numeric" else "a date such as 2024-01-31"
            raise TableError(
                f'Column "{cells.name}" is {kind}, but holds {spelling(values[index[stray.argmax()]])[:60]!r}, '
                f"which is not {expected}.",
                "Correct the cell.",
                Remedy("Or give the column another kind with {}.", Option("kinds")),
            )
    floats: NDArray[np.float64] = np.array(numbers, np.float64)[index]
    return floats


def could_count(cells: Cells, sampled: NDArray[np.float64], n_sampled: int, n_rows: int) -> bool:
    """Whether a sample leaves open that a numeric column numbers the rows. `sampled` is distinct and sorted."""
    if cells.form == "number" or n_rows < MIN_EVIDENCE:
        return False
    rounded = len(sampled) > 0 and np.abs(sampled[[0, -1]]).max() > 2**53  # Floats merge such neighbours.
    return bool(rounded or (len(sampled) == n_sampled and sampled[-1] - sampled[0] < COUNTER_SPAN * n_rows))


def unordered_kind(levels: dict[str, int], n_sampled: int) -> str:
    """Prose and titles are "text", short strings that hardly ever repeat an "identifier", and the rest "nominal"."""
    filled, counts = sum(levels.values()), sorted(levels.values(), reverse=True)
    fresh = counts.count(1) >= max(MIN_EVIDENCE, len(levels) / 2)  # as among stock answers such as "no comment"
    varied = 2 * len(levels) > filled or len(levels) > MAX_LEVELS or fresh
    if varied and sum(map(count_words, levels)) >= _PROSE_WORDS * len(levels):
        return "text"
    scattered = fresh or 2 * sum(counts[:MAX_LEVELS]) < filled  # Levels would tell little of a new row.
    if scattered and sum(word.isalpha() for level in levels for word in level.split()) >= _TITLE_WORDS * len(levels):
        return "text"
    unique = filled >= max(MIN_EVIDENCE, n_sampled / 2) and len(levels) >= 0.99 * filled
    return "identifier" if unique else "nominal"
