"""The inputs that text and vector columns give, where the two are treated alike."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from queryforest.table.coding.vectors import read_vectors
from queryforest.table.coding.words import read_measures
from queryforest.table.columns import Cells, Rows
from queryforest.table.schema import Input

STEP_CELLS = 2**19  # Read at once, since each may be a Python object on the way.


def read_derived(cells: Cells, rows: Rows, inputs: Sequence[Input]) -> NDArray[np.float64]:
    """(inputs, rows): all the places of a vector column, or measures of a text column."""
    if inputs[0].role == "place":
        return read_vectors(cells, rows, len(inputs))
    return read_measures(cells, rows, [each.part for each in inputs])


def named_apart(inputs: Iterable[Input], columns: Iterable[str]) -> tuple[Input, ...]:
    """A table may have a column "v[0]" beside a vector column "v"."""
    taken, found = set(columns), []
    for each in inputs:
        name = each.name
        while each.role and name in taken:
            name += "'"
        taken.add(name)
        found.append(each if name == each.name else replace(each, name=name))
    return tuple(found)
