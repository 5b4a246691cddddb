"""How a file is read, and what is made of each column, as plain values for a terminal or a page."""

from collections.abc import Collection
from os import PathLike
from typing import Any

import polars as pl

from queryforest.errors import NestedCells, TableError
from queryforest.reading.formats import open_file
from queryforest.reading.matrix_description import describe_sparse
from queryforest.reading.matrix_files import is_sparse_file
from queryforest.reading.numbers import resembles_number
from queryforest.reading.read_options import ReadOptions
from queryforest.reading.verdicts import Note, as_kind
from queryforest.table.addresses import Address
from queryforest.table.coding.inference import learn_schema
from queryforest.table.coding.levels import count_levels
from queryforest.table.coding.vectors import cell_text
from queryforest.table.streaming.census import MOST_DISTINCT, take_census, tally
from queryforest.table.streaming.stream import Stream

_EXAMPLES, _EXAMPLE_LENGTH = 3, 40
_REASONS = {
    "nominal": "categories",
    "text": "several words a cell, seldom repeated",
    "vector": "a list of numbers in each cell",
    "identifier": "no input, since it differs in nearly every row",
    "constant": "no input, since it never varies",
}


def describe(
    path: str | PathLike[str] | Address,
    options: ReadOptions | None = None,
    n_jobs: int | None = None,
    *,
    target: str | None = None,
    ignore: Collection[str] = (),
) -> dict[str, Any]:
    """The rows, what was `found` of the file's form, the `warnings`, and each column's kind with its reason.

    A `target` may name a column that is yet to be. If the file has it, `values` counts its cells, the commonest first.
    """
    options = options or ReadOptions()
    if not isinstance(path, Address) and is_sparse_file(path):
        return describe_sparse(path, options.kinds, target)
    with open_file(path, options) as file:
        table, grid = file.rows.table(), file.grid
        rows = file.rows if table.streamed else Stream.of(table.data)
        kinds = {name: kind for name, kind in options.kinds.items() if name != target or name in table.names}
        faults: dict[str, TableError] = {}
        schema = learn_schema(table, ignore=ignore, kinds=kinds, report=False, faults=faults, n_jobs=n_jobs)
        columns = [
            _column(rows, each.name, each.kind, file.notes[each.name], each.name in options.kinds)
            | _marked(each.name, faults.get(each.name))
            | ({"reason": "no input, as asked"} if each.name in ignore else {})
            for each in schema.columns
        ]
        header = {} if grid.header_line is None else {f"header_{grid.unit}": grid.header_line}
        found = {"rows": len(table), "columns": columns, "found": grid.found | header, "warnings": list(file.warnings)}
        if target is not None and target in table.names:
            counts = tally(rows.column(target), MOST_DISTINCT)
            found["values"] = dict(sorted(counts.items(), key=lambda pair: (-pair[1], pair[0])))
    return found


def _marked(name: str, fault: TableError | None) -> dict[str, Any]:
    """What is said instead of a column that cannot be an input as it is."""
    if fault is None:
        return {}
    if isinstance(fault, NestedCells):
        return {
            "kind": "nested",
            "reason": "no input, since it holds lists or records",
            "option": as_kind(name, "text"),
        }
    return {"kind": "unusable", "reason": fault.cause, "option": as_kind(name, "nominal")}


def _column(rows: Stream, name: str, kind: str, note: Note, given: bool) -> dict[str, Any]:
    census, dtype = take_census(rows.column(name), _EXAMPLES), rows.types[name]
    n_distinct, missing = census.distinct, census.missing
    if kind in ("nominal", "constant") and dtype == pl.String and census.exact:  # Spellings of one level count once.
        levels = count_levels(list(tally(rows.column(name), MOST_DISTINCT).items()))
        n_distinct, missing = len(levels), len(rows) - sum(levels.values())
    reason, option, shown = note.decision, note.option, cell_text if kind == "vector" else str
    if given:
        reason = f"{kind}, as asked"
    elif kind in _REASONS:
        reason = f"{reason}: {_REASONS[kind]}"
        if kind not in ("nominal", "vector"):
            option = as_kind(name, "numeric" if dtype.is_numeric() else "nominal")
        elif kind == "nominal" and dtype == pl.String and not any(map(resembles_number, census.examples)):
            option = as_kind(name, "text")
    return {
        "name": name,
        "kind": kind,
        "missing": missing,
        "distinct": n_distinct,
        "reason": reason,
        "option": option,
        "examples": [shown(cell)[:_EXAMPLE_LENGTH] for cell in census.examples],
    }
