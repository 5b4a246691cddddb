"""A table that is labelled already: which rows have a label, and whether the labels are classes."""

import warnings
from collections import Counter
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from queryforest.checks import as_list
from queryforest.errors import LabelError, QueryForestWarning, TableError
from queryforest.labels.classes import Classes, label_key
from queryforest.labels.parsing import FEW_CLASSES, NO_LABEL, Manner, parse_labels, parse_target
from queryforest.labels.tag_cells import NO_TAG, warn_of_lists
from queryforest.reading.opening import read_rows
from queryforest.reading.read_options import ReadOptions
from queryforest.table.frames import Table
from queryforest.wording import suggestion


class Target(NamedTuple):
    """A cell for each row of a table."""

    cells: list[Any]
    name: str | None = None
    from_file: bool = False

    @classmethod
    def of(cls, table: Table, name: str) -> "Target":
        if name in table.names:
            return cls(as_list(table.cells(name), "the target", sets=True), name, table.reading is not None)
        if not table.sparse:
            raise TableError(f'The target "{name}" is not a column of the table.', suggestion(name, table.names))
        if (labels := getattr(table, "labels", None)) is None:
            where = 'They begin the lines of svmlight, and are the array "labels" of an .npz file.'
            raise LabelError("The sparse table has no labels.", where)
        return cls(as_list(labels, "the target"), name)

    def numbers(self) -> Counter[Any]:
        """How often each number is a label. It is empty if any label is no number."""
        counts = self._filled()
        if self.from_file and any(label_key(cell) in NO_LABEL for cell in counts):  # They made the column text.
            parsed = parse_labels(counts, None, Manner())
            return Counter(() if parsed.faults else (parsed.labels[c] for c in counts.elements() if c in parsed.labels))
        return counts if all(type(cell) in (int, float) for cell in counts) else Counter()

    def labelled(self, regression: bool, tags: bool = False) -> tuple[NDArray[np.int64], list[Any]]:
        """The rows that have a label, and their labels. With `tags`, each is a frozenset."""
        subject = "The target" if self.name is None else f'The target "{self.name}"'
        counts, classes = self._filled(), None if regression else Classes(tags=tags)
        meant = parse_target(counts, self.name or "target", classes, from_file=self.from_file)
        if not meant:
            raise LabelError(f"{subject} is empty in every row.", "Give a table that is already labelled.")
        if gaps := len(self.cells) - counts.total():
            message = f"{subject} is empty in {gaps:,} of {len(self.cells):,} rows. Those are left out."
            how = f'For a row that has no tag, write "{NO_TAG}".' if tags else None
            warnings.warn(QueryForestWarning(message, how), stacklevel=2)
        warn_of_lists(names := dict.fromkeys(meant.values()), names)
        if not regression and len(set(meant.values())) == 1:
            raise LabelError(f"{subject} has the same class in every labelled row, so there is nothing to learn.")
        rows = np.flatnonzero([cell in meant for cell in self.cells])
        return rows, [meant[self.cells[row]] for row in rows.tolist()]

    def _filled(self) -> Counter[Any]:
        return Counter({cell: count for cell, count in Counter(self.cells).items() if label_key(cell) is not None})


def is_quantity(numbers: Counter[Any]) -> bool:
    """A few whole numbers, each in two rows on average, are classes."""
    return len(numbers) > min(FEW_CLASSES, max(numbers.total() // 2, 2)) or any(number % 1 for number in numbers)


def read_labelled(
    data: Any, target: str | None, regression: bool, id_column: str | None, options: ReadOptions
) -> Table:
    """A file or frame, with its ids exactly as they are spelt."""
    kinds = {**options.kinds, target: "numeric"} if regression and target else options.kinds
    options = replace(options, measured=target if regression else None)
    return read_rows(data, replace(options, kinds=kinds, as_text=(*options.as_text, *filter(None, [id_column]))))
