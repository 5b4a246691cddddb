"""How a file is read, and what is made of each column, as plain values for a terminal or a page."""

from os import PathLike
from typing import Any

import polars as pl

from queryforest.table.cells import Note
from queryforest.table.files import read_file
from queryforest.table.frames import Table, wrap_polars
from queryforest.table.inference import learn_schema
from queryforest.table.levels import count_levels, count_values
from queryforest.table.numbers import resembles_number
from queryforest.table.options import ReadOptions, kind_option
from queryforest.table.vectors import cell_text

_EXAMPLES, _EXAMPLE_LENGTH = 3, 40
_REASONS = {
    "nominal": "categories",
    "text": "several words a cell, seldom repeated",
    "vector": "a list of numbers in each cell",
    "identifier": "no input, since it differs in nearly every row",
    "constant": "no input, since it never varies",
}


def describe(
    path: str | PathLike[str],
    options: ReadOptions | None = None,
    n_jobs: int | None = None,
    *,
    target: str | None = None,
) -> dict[str, Any]:
    """The rows, what was `found` of the file's form, the `warnings`, and each column's kind with its reason.

    A `target` may name a column that is yet to be. If the file has it, `values` counts its cells, the commonest first.
    """
    options = options or ReadOptions()
    reading = read_file(path, options)
    table = wrap_polars(reading.frame, True)
    kinds = {name: kind for name, kind in options.kinds.items() if name != target or name in table.names}
    schema = learn_schema(table, kinds=kinds, report=False, n_jobs=n_jobs)
    columns = [
        _column(table, cells, each.kind, reading.notes[each.name], each.name in options.kinds)
        for cells, each in zip(reading.frame, schema.columns, strict=True)
    ]
    header = {} if reading.header_line is None else {f"header_{reading.unit}": reading.header_line}
    found = {
        "rows": len(table),
        "columns": columns,
        "found": reading.found | header,
        "warnings": list(reading.warnings),
    }
    if target is not None and target in table.names:
        counts = reading.frame[target].drop_nulls().alias("cell").value_counts()
        found["values"] = dict(counts.sort("count", "cell", descending=[True, False]).iter_rows())
    return found


def _column(table: Table, cells: pl.Series, kind: str, note: Note, given: bool) -> dict[str, Any]:
    distinct = cells.drop_nulls().unique(maintain_order=True)
    n_distinct, missing = len(distinct), cells.null_count()
    if kind in ("nominal", "constant") and cells.dtype == pl.String:  # Spellings of one level count once.
        levels = count_levels(count_values(table.column(cells.name), slice(None)))
        n_distinct, missing = len(levels), len(cells) - sum(levels.values())
    reason, option, shown = note.decision, note.option, cell_text if kind == "vector" else str
    if given:
        reason = f"{kind}, as asked"
    elif kind in _REASONS:
        reason = f"{reason}: {_REASONS[kind]}"
        if kind not in ("nominal", "vector"):
            option = kind_option(cells.name, "numeric" if cells.dtype.is_numeric() else "nominal")
        elif (
            kind == "nominal" and cells.dtype == pl.String and not any(map(resembles_number, distinct.head(_EXAMPLES)))
        ):
            option = kind_option(cells.name, "text")
    return {
        "name": cells.name,
        "kind": kind,
        "missing": missing,
        "distinct": n_distinct,
        "reason": reason,
        "option": option,
        "examples": [shown(cell)[:_EXAMPLE_LENGTH] for cell in distinct.head(_EXAMPLES).to_list()],
    }
