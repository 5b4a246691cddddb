"""The levels of a nominal column: which ones get a code, and which code a cell gets."""

from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from queryforest.table.columns import Cells, Rows
from queryforest.table.values import exact_number, level_key, spelling

MAX_LEVELS = 254  # With the gap and "other", they fill a byte.
_TRUTH = {"false": "0", "true": "1"}


def count_values(cells: Cells, rows: Rows) -> list[tuple[Any, int]]:
    """Each value that occurs in these rows, with how often."""
    index, values = cells.encode(rows)
    counts = np.bincount(index + np.int64(1), minlength=len(values) + 1)[1:].tolist()
    return [(value, count) for value, count in zip(values, counts, strict=True) if count]


def count_levels(values: list[tuple[Any, int]]) -> dict[str, int]:
    """Each level, in its commonest spelling, with how often it occurs. Gaps are left out."""
    spellings: dict[str, int] = {}
    for value, count in values:
        if text := spelling(value):
            spellings[text] = spellings.get(text, 0) + count
    shown: dict[str, str] = {}
    levels: dict[str, int] = {}
    for text, count in sorted(spellings.items(), key=lambda pair: (-pair[1], pair[0])):
        level = shown.setdefault(text.casefold(), text)
        levels[level] = levels.get(level, 0) + count
    return levels


def frequent_levels(levels: dict[str, int], limit: int) -> tuple[str, ...]:
    """The `limit` commonest levels, in alphabetical order."""
    ranked = sorted((-count, level.casefold(), level) for level, count in levels.items())
    return tuple(sorted((level for _, _, level in ranked[:limit]), key=str.casefold))


class LevelCodes:
    """Finds the codes of cells, in whichever type they arrive."""

    def __init__(self, levels: Sequence[str], has_other: bool) -> None:
        self._codes = {"": 0} | {level.casefold(): code for code, level in enumerate(levels, 1)}
        self._unseen = len(levels) + 1 if has_other else 0

    @cached_property
    def by_number(self) -> dict[Decimal, int]:
        """The levels that a number can stand for: 7 for "007" or 1 for "true", unless two levels claim it."""
        numbers = [(exact_number(_TRUTH.get(key, key)), code) for key, code in self._codes.items()]
        claims = Counter(number for number, _ in numbers)
        return {number: code for number, code in numbers if number is not None and claims[number] == 1}

    def code(self, value: Any) -> int:
        key = level_key(value)
        if key in self._codes:
            return self._codes[key]
        number = None if isinstance(value, str) else exact_number(_TRUTH.get(key, key))
        return self._unseen if number is None else self.by_number.get(number, self._unseen)

    def lookup(self, values: list[Any], dtype: Any) -> NDArray[Any]:
        """The code of each value, and last that of a gap, which index -1 finds."""
        return np.array([*map(self.code, values), 0], dtype)
