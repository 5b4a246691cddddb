"""The inputs that are derived from a column: a vector's places, a text's measures, and hints' comparisons."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from queryforest.table.coding.comparisons import meets
from queryforest.table.coding.vectors import read_vectors
from queryforest.table.coding.words import read_measures
from queryforest.table.columns import Cells, Rows
from queryforest.table.comparison import ROLE, Comparison
from queryforest.table.frames import Table
from queryforest.table.schema import Input, Schema

STEP_CELLS = 2**19  # Read at once, since each may be a Python object on the way.


def read_derived(cells: Cells, rows: Rows, inputs: Sequence[Input]) -> NDArray[np.float64]:
    """(inputs, rows) for all of a column's inputs of one role: places, measures or comparisons."""
    if inputs[0].role == ROLE:
        comparisons = (Comparison.from_part(each.source, each.part) for each in inputs)
        return np.array([meets(each, cells, rows) for each in comparisons], np.float64)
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


def with_comparisons(schema: Schema, table: Table, names: Mapping[Comparison, str]) -> Schema:
    """The schema with a last input for each of these comparisons, and for no other."""
    inputs = [each for each in schema.inputs if each.role != ROLE]
    for comparison, name in names.items():
        met = sum(table.scan(comparison.column, partial(_count, comparison)))
        counts, cuts = np.array([0, len(table) - met, met]), np.array([0.5])
        inputs.append(Input(name, "numeric", counts, cuts, source=comparison.column, role=ROLE, part=comparison.part))
    return replace(schema, inputs=named_apart(inputs, (column.name for column in schema.listed_columns)))


def _count(comparison: Comparison, cells: Cells, rows: slice) -> int:
    return int(meets(comparison, cells, rows).sum())
