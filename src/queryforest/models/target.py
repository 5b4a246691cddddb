"""The labels in a file's target column: which rows have one, whether they are classes, and how each is spelt."""

import warnings
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from queryforest.errors import LabelError, QueryForestWarning
from queryforest.labels import MOST_CLASSES, Classes, as_list, label_key
from queryforest.table.frames import Table

FEW_NUMBERS = 20  # A column of up to this many different whole numbers, each in two rows on average, holds classes.


@dataclass(frozen=True)
class Target:
    rows: NDArray[np.int64]  # those that have a label
    labels: list[Any]
    regression: bool
    numeric: bool


def read_target(table: Table, name: str, regression: bool | None = None) -> Target:
    """With `regression` left open, text and a few whole numbers are classes. `Yes` and `YES ` are one class."""
    cells = as_list(table.cells(name), "the labels")
    counts = Counter({cell: count for cell, count in Counter(cells).items() if label_key(cell) is not None})
    if not counts:
        raise LabelError(f'The target "{name}" is empty in every row. Training needs labelled rows.')
    rows = np.flatnonzero([cell in counts for cell in cells])
    if gaps := len(cells) - len(rows):
        message = f'The target "{name}" is empty in {gaps:,} of {len(cells):,} rows. Those are left out.'
        warnings.warn(message, QueryForestWarning, stacklevel=2)
    numeric = all(type(cell) in (int, float) for cell in counts)
    whole = numeric and all(cell % 1 == 0 for cell in counts)
    if regression is None:
        regression = numeric and not (whole and len(counts) <= min(FEW_NUMBERS, max(len(rows) // 2, 2)))
    spelt = {cell: int(cell) if whole else cell for cell in counts}
    if not regression:
        if not numeric:
            commonest_first = [cell for cell, _ in counts.most_common()]
            spelt = dict(zip(commonest_first, Classes().spell(commonest_first), strict=True))
        _check_classes(name, len(set(spelt.values())), len(rows))
    return Target(rows, [spelt[cells[row]] for row in rows.tolist()], regression, numeric)


def _check_classes(name: str, n_classes: int, n_rows: int) -> None:
    if n_classes > min(MOST_CLASSES, max(FEW_NUMBERS, n_rows / 2)):
        raise LabelError(
            f'The target "{name}" has {n_classes:,} different values in {n_rows:,} rows, so it looks like a '
            f"measurement or an id. Give --task regression, or choose a column of at most {MOST_CLASSES:,} classes."
        )
    if n_classes == 1:
        raise LabelError(f'The target "{name}" has the same class in every labelled row, so there is nothing to learn.')
