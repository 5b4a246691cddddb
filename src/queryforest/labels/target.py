"""The labels in a file's target column: which rows have one, whether they are classes, and how each is spelt."""

import warnings
from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from queryforest.checks import as_list
from queryforest.errors import LabelError, QueryForestWarning, TableError
from queryforest.labels.classes import LARGEST_NUMBER, MOST_CLASSES, Classes, as_number, label_key
from queryforest.table.frames import Table
from queryforest.wording import suggestion

FEW_NUMBERS = 20  # A column of up to this many different whole numbers, each in two rows on average, holds classes.


@dataclass(frozen=True)
class Target:
    rows: NDArray[np.int64]  # those that have a label
    labels: list[Any]


class Guess(NamedTuple):
    regression: bool
    numbers: int  # How many different numbers there are, or 0 if a cell is no number, which leaves no doubt.


def target_cells(table: Table, name: str) -> list[Any]:
    if name not in table.names:
        if table.sparse:
            if (labels := getattr(table, "labels", None)) is None:
                raise LabelError(
                    'The sparse table has no labels. They begin the lines of svmlight, and are the array "labels" '
                    "of an .npz file."
                )
            return as_list(labels, "the target")
        raise TableError(f'The target "{name}" is not a column of the table. {suggestion(name, table.names)}')
    return as_list(table.cells(name), "the target")


def guess_task(cells: list[Any]) -> Guess:
    """Text and a few whole numbers are classes."""
    counts = _count(cells)
    if not (counts and _numeric(counts)):
        return Guess(False, 0)
    few = len(counts) <= min(FEW_NUMBERS, max(counts.total() // 2, 2))
    return Guess(not (few and _whole(counts)), len(counts))


def read_target(cells: list[Any], name: str | None, regression: bool) -> Target:
    """`Yes` and `YES ` are one class, spelt as it most often is."""
    subject = "The target" if name is None else f'The target "{name}"'
    counts = _count(cells)
    if not counts:
        raise LabelError(f"{subject} is empty in every row. Give a table that is already labelled.")
    rows = np.flatnonzero([cell in counts for cell in cells])
    if gaps := len(cells) - len(rows):
        message = f"{subject} is empty in {gaps:,} of {len(cells):,} rows. Those are left out."
        warnings.warn(message, QueryForestWarning, stacklevel=2)
    spelt = {cell: _quantity(cell, subject) for cell in counts} if regression else _spell_classes(counts, subject)
    return Target(rows, [spelt[cells[row]] for row in rows.tolist()])


def _count(cells: list[Any]) -> Counter[Any]:
    return Counter({cell: count for cell, count in Counter(cells).items() if label_key(cell) is not None})


def _numeric(counts: Counter[Any]) -> bool:
    return all(type(cell) in (int, float) for cell in counts)


def _whole(counts: Counter[Any]) -> bool:
    return all(cell % 1 == 0 for cell in counts)


def _quantity(cell: Any, subject: str) -> float:
    try:
        return as_number(cell)
    except LabelError:
        raise LabelError(
            f'{subject} has the cell "{cell}", which is no number within ±{LARGEST_NUMBER:g}. '
            "Mend it, or choose the task classification."
        ) from None


def _spell_classes(counts: Counter[Any], subject: str) -> dict[Any, Any]:
    cells = [cell for cell, _ in counts.most_common()]
    names = list(map(int, cells)) if _numeric(counts) and _whole(counts) else Classes().spell(cells)
    n_classes, n_rows = len(set(names)), counts.total()
    if n_classes > min(MOST_CLASSES, max(FEW_NUMBERS, n_rows / 2)):
        raise LabelError(
            f"{subject} has {n_classes:,} different values in {n_rows:,} rows, so it looks like a measurement or an "
            f'id. Give --task regression (in Python, task="regression"), or a column of at most {MOST_CLASSES:,} '
            "classes."
        )
    if n_classes == 1:
        raise LabelError(f"{subject} has the same class in every labelled row, so there is nothing to learn.")
    return dict(zip(cells, names, strict=True))
