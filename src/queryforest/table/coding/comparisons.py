"""Which cells meet a comparison."""

from functools import partial

import numpy as np

from queryforest.table.coding.kinds import read_ordered
from queryforest.table.columns import Cells, Rows
from queryforest.table.comparison import ORDERED, Comparison, Flags
from queryforest.table.frames import Table
from queryforest.table.values import level_key


def meets(comparison: Comparison, cells: Cells, rows: Rows) -> Flags:
    """A gap meets no comparison of size, and differs from every value."""
    if comparison.test in ORDERED:
        numbers, (low, high) = read_ordered(cells, rows, comparison.test), comparison.bounds
        met = (low <= numbers) & (numbers <= high)
    else:
        index, values = cells.encode(rows)
        keys, wanted = map(level_key, [*values, None]), comparison.value
        met = np.array([wanted in key if comparison.test == "contains" else wanted == key for key in keys])[index]
    return np.asarray(met != comparison.negated)


def rows_meeting(comparison: Comparison, table: Table) -> Flags:
    return np.concatenate(list(table.scan(comparison.column, partial(meets, comparison))))
