"""What each row's label costs, from a column of numbers or of money as people type it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from queryforest.errors import Remedy, TableError
from queryforest.table.columns import Cells, Encoded
from queryforest.table.frames import Table
from queryforest.table.ids.finder import id_text
from queryforest.table.values import as_number, is_gap, spelling
from queryforest.wording import counted

Costs = NDArray[np.float64]


def read_costs(table: Table, column: str, id_column: str | None, decimal: str | None = None) -> Costs:
    """One pass over the column, wherever the rows are. The error for a cell that is no cost names its row."""
    table.position(column)
    pieces = list(table.scan(column, _read))
    values = [value for piece in pieces if isinstance(piece, tuple) for value in piece[1]]
    numbers, done = amounts(values, decimal), 0
    for at, piece in enumerate(pieces):
        if isinstance(piece, tuple):
            index, own = piece
            pieces[at], done = np.append(numbers[done : done + len(own)], np.nan)[index], done + len(own)
    costs: Costs = np.concatenate([np.zeros(0), *pieces])
    if len(bad := np.flatnonzero(~(np.isfinite(costs) & (costs >= 0)))):
        row = f"{id_column} {id_text(table.cells(id_column, bad[:1])[0])}" if id_column else f"row {bad[0]} (from 0)"
        others = f" The cost is also unusable in {counted(len(bad) - 1, 'more row')}." if len(bad) > 1 else ""
        raise TableError(
            f'The cost "{column}" of {row} {_fault(table.cells(column, bad[:1])[0], costs[bad[0]])}.{others}',
            Remedy("Give every row a cost of 0 or more."),
            "Nothing was changed.",
        )
    return costs


def amounts(values: Sequence[Any], decimal: str | None = None) -> Costs:
    """NaN for what is no number, and for one such as `1,250` where nothing tells the decimal mark."""
    found = np.array([None if isinstance(each, bool) else as_number(each) for each in values], np.float64)
    places = [at for at, each in enumerate(values) if isinstance(each, str)]
    if places and (decimal == "," or np.isnan(found[places]).any()):
        import polars as pl

        from queryforest.reading.numbers import read_numbers

        numbers = read_numbers(pl.Series([values[at].strip() for at in places], dtype=pl.String))
        marks = {decimal} if decimal else numbers.marks
        read = numbers.floats(min(marks, default=".")).to_numpy()
        found[places] = np.where(numbers.ambiguous.to_numpy() & (len(marks) != 1), np.nan, read)
    return found


def _read(cells: Cells, rows: slice) -> Costs | Encoded:
    return cells.numbers(rows) if cells.form in ("integer", "number") else cells.encode(rows)


def _fault(cell: Any, cost: float) -> str:
    if is_gap(cell):
        return "is missing"
    if cost < 0:
        return f"is negative: {spelling(cell)}"
    if isinstance(cell, str) and np.isfinite(amounts([cell], ".")[0]):
        return f'is "{cell}", whose mark may stand for decimals or for thousands'
    return f'is "{spelling(cell):.60}", which is no amount'
