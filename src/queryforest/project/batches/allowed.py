"""Which rows a batch may be drawn from: those that meet conditions, or that a file lists."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from sqlite3 import Connection

import numpy as np
import polars as pl
from numpy.typing import NDArray

from queryforest.errors import ProjectError, QueryForestWarning, TableError
from queryforest.project.batches.file_columns import find_column, own_columns
from queryforest.project.batches.id_matching import match_ids
from queryforest.project.batches.returned import read_text
from queryforest.project.state import State
from queryforest.reading.conditions import Alternatives, Condition, read_condition
from queryforest.reading.read_options import ReadOptions
from queryforest.table.coding.comparisons import rows_meeting
from queryforest.table.comparison import any_of_all
from queryforest.table.frames import Table
from queryforest.wording import suggestion


def allowed_rows(
    db: Connection, state: State, conditions: Sequence[str], only: Path | None, options: ReadOptions
) -> NDArray[np.bool_] | None:
    """None if nothing limits them."""
    if not (conditions or only):
        return None
    read = [read_condition(text, state.table, state.schema) for text in conditions]
    doubts = [doubt for condition in read for doubt in condition.doubts]
    allowed = meeting(state.table, read) & (_listed(db, state, only, options) if only else True)
    if not allowed.any():
        raise ProjectError(
            "No row meets the conditions.", *doubts[:1] or ["Check the spelling."], "No batch was written."
        )
    for doubt in doubts:
        warnings.warn(doubt, QueryForestWarning, stacklevel=2)
    return np.asarray(allowed)


def meeting(table: Table, conditions: Sequence[Condition]) -> NDArray[np.bool_]:
    """The rows that meet every condition. Several with `=` on one column are alternatives."""
    groups: dict[object, Alternatives] = {}
    for number, condition in enumerate(conditions):
        key = condition.alternatives[0][0].column if condition.signs == ["="] else number
        groups[key] = groups.get(key, ()) + condition.alternatives
    allowed = np.ones(len(table), bool)
    for alternatives in groups.values():
        allowed &= any_of_all(alternatives, lambda comparison: rows_meeting(comparison, table))
    return allowed


def _listed(db: Connection, state: State, path: Path, options: ReadOptions) -> NDArray[np.bool_]:
    """The rows whose ids are in a file: under the id's name, or in its only column, with or without a header."""
    reading, wanted = read_text(state, path, options), state.settings.id_name
    frame, name = reading.frame, find_column(wanted, reading.frame.columns)
    if name is None and (frame.width > 1 or frame.columns[0] in state.settings.columns):
        raise TableError(f'{reading.file} has no column "{wanted}" with the ids. {suggestion(wanted, frame.columns)}')
    column = frame[name or frame.columns[0]]
    cells = [frame[given].alias(own) for given, own in own_columns(state.settings, frame, [column.name]).items()]
    found = match_ids(db, state, column.to_list(), pl.DataFrame(cells))
    rows = list(found.rows.values())
    if name is None:
        rows += match_ids(db, state, [column.name], pl.DataFrame()).rows.values()
    if found.ambiguous:
        raise TableError("\n".join(f"{reading.place(at)}: {fault}" for at, fault in found.ambiguous.items()))
    for at, fault in list(found.unknown.items())[:1]:
        if not rows:
            raise TableError(f"{reading.place(at)}: {fault} Nor is any other id in the file known.")
        message = f"{reading.place(at)}: {fault} Unknown ids are left out ({len(found.unknown):,})."
        warnings.warn(message, QueryForestWarning, stacklevel=2)
    allowed = np.zeros(state.n_rows, bool)
    allowed[rows] = True
    return allowed
