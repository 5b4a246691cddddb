"""A batch as a table of its first rows."""

from typing import Any

import numpy as np

from queryforest.display.cards import card, grid, note
from queryforest.table.coding.vectors import cell_text
from queryforest.table.frames import Table
from queryforest.table.wrapping import as_table
from queryforest.wording import counted

_MOST_ROWS, _MOST_COLUMNS, _MOST_FILLED = 50, 30, 10


def batch_card(table: Any, rows: Any, ids: Any, scores: Any) -> str:
    """The arguments are a batch's fields."""
    title = f"Batch of {counted(len(rows), 'row')}"
    if not len(rows):
        return card(title)
    table, first = as_table(table), np.arange(min(len(rows), _MOST_ROWS))
    columns: list[tuple[str, list[Any]]] = [("row", rows[first].tolist())]
    ids, cut = ids[first].tolist(), []
    cells = [_filled(table, first)] if table.sparse else [_column(table, n, first) for n in table.names[:_MOST_COLUMNS]]
    if ids != columns[0][1] and not any(_same(ids, own) for _, own in cells):
        columns.append(("id", ids))
    if scores.any():
        columns.append(("score", [float(f"{score:.3g}") for score in scores[first]]))
    columns += cells
    if len(first) < len(rows):
        cut.append(f"{len(first)} of {len(rows):,} rows")
    if len(table.names) > _MOST_COLUMNS and not table.sparse:
        cut.append(f"{_MOST_COLUMNS} of {len(table.names):,} columns")
    lines = list(zip(*(map(_shown, own) for _, own in columns), strict=True))
    numeric = [all(isinstance(cell, int | float | None) for cell in own) for _, own in columns]
    parts = [grid([name for name, _ in columns], lines, numeric)]
    if cut:
        parts.append(note(f"These are the first {' and '.join(cut)}. The batch's .table has all."))
    return card(title, *parts)


def _column(table: Table, name: str, rows: Any) -> tuple[str, list[Any]]:
    cells = table.cells(name, rows)
    return name, list(cells) if cells.dtype.kind in "mM" else cells.tolist()


def _filled(table: Table, rows: Any) -> tuple[str, list[Any]]:
    from queryforest.table.matrix import filled_texts

    return "filled cells", filled_texts(table.filled(rows), _MOST_FILLED)


def _same(ids: list[Any], cells: list[Any]) -> bool:
    return list(map(str, ids)) == list(map(str, cells))


def _shown(cell: Any) -> str:
    if isinstance(cell, float | np.floating) and (size := abs(float(cell))) < 1e15:  # A large sum keeps its cents.
        return f"{cell:.6g}" if size < 1e4 else f"{cell:.2f}".removesuffix(".00")
    if isinstance(cell, np.timedelta64):
        cell = cell.astype("m8[us]").item()
    return "" if type(cell).__name__ == "NAType" else cell_text(cell)
