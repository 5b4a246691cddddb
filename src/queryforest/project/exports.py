"""A project's labels as tables."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from queryforest.errors import TableError
from queryforest.labels.classes import class_text
from queryforest.project.db import log
from queryforest.project.db.log import Entry
from queryforest.project.state import State
from queryforest.reading.matrix_files import write_sparse

if TYPE_CHECKING:
    from queryforest.project.project import Project

_PROVENANCE = {
    "labelled_by": ("person", pl.String),
    "labelled_at": ("time", pl.String),
    "batch": ("batch", pl.Int64),
    "strategy": ("strategy", pl.String),
    "note": ("note", pl.String),
}
_PURPOSE = {"purpose": ("purpose", pl.String)}
_HISTORY = {"teaching": ("teaching", pl.Int64), "undone": ("undone", pl.Boolean)}


def of_project(project: "Project", *, cells: bool, audit: bool, everything: bool) -> pl.DataFrame:
    """The training rows' labels, with `audit` those of the audit rows too, or with `everything` the whole log."""
    with project._reading() as (db, state):
        entries = (log.entries if everything else log.current)(db, state.settings)
    if everything:
        return history(state, entries, cells=cells)
    wanted = [each for each in entries if each.label is not None and (audit or each.purpose == "training")]
    return labels(state, wanted, cells=cells, purpose=audit)


def write_matrix(project: "Project", path: Path, *, others: bool) -> pl.DataFrame:
    """A sparse project's training rows with their labels, as svmlight or npz. Returns their table of labels."""
    table, state = of_project(project, cells=False, audit=False, everything=False), project._state()
    if not state.table.sparse:
        raise TableError(f"Only a sparse project is written as {path.name}. Write .csv, .xlsx or .parquet.")
    if others:
        raise TableError(f"{path.name} holds only training rows. For --audit or --history, write .csv or .parquet.")
    rows, given = table.to_series(0).to_numpy(), np.array(table.to_series(1).to_list())
    write_sparse(state.table.take(rows), given, path)
    return table


def labels(state: State, entries: Sequence[Entry], *, cells: bool = False, purpose: bool = False) -> pl.DataFrame:
    """The id and label of each entry, and who gave it when. `cells` adds the row's own columns."""
    return _table(state, entries, _PROVENANCE | (_PURPOSE if purpose else {}), cells)


def history(state: State, entries: Sequence[Entry], *, cells: bool = False) -> pl.DataFrame:
    """As `labels`, with each entry's teaching and whether that was undone. A skip has no label."""
    return _table(state, entries, _PROVENANCE | _PURPOSE | _HISTORY, cells)


def label_column(name: str, values: Sequence[Any]) -> pl.Series:
    if len({type(each) for each in values} - {type(None)}) == 1:
        return pl.Series(name, values)
    return pl.Series(name, [None if each is None else class_text(each) for each in values], pl.String)


def _table(state: State, entries: Sequence[Entry], fields: dict[str, Any], cells: bool) -> pl.DataFrame:
    settings, rows = state.settings, [entry.row for entry in entries]
    first = [state.ids.series(settings.id_name, rows), label_column(settings.target, [each.label for each in entries])]
    own = [column for column in state.table.frame(None, rows) if column.name != settings.id_column] if cells else []
    taken = {column.name for column in (*first, *own)}
    for name, (field, dtype) in fields.items():
        while name in taken:  # The user's columns keep their names.
            name += "_"
        first.append(pl.Series(name, [getattr(entry, field) for entry in entries], dtype))
    return pl.DataFrame([*first, *own])
