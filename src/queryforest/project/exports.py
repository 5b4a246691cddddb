"""A project's labels as tables."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from queryforest.errors import QueryForestWarning, TableError
from queryforest.labels.classes import class_text
from queryforest.project.batches.own_guesses import Noted
from queryforest.project.db import log
from queryforest.project.state import State
from queryforest.project.storage.store import DamagedRows
from queryforest.project.workspace import Workspace
from queryforest.reading.matrix_files import has_sparse_ending, write_sparse
from queryforest.table.destinations import DatabaseTable
from queryforest.table.streaming.stream import Stream
from queryforest.table.writing import check_destination, write_table
from queryforest.wording import spare_name

_PROVENANCE = {
    "labelled_by": ("person", pl.String),
    "labelled_at": ("time", pl.String),
    "batch": ("batch", pl.Int64),
    "strategy": ("strategy", pl.String),
    "note": ("note", pl.String),
}
_PURPOSE = {"purpose": ("purpose", pl.String)}
_HISTORY = {"teaching": ("teaching", pl.Int64), "undone": ("undone", pl.Boolean), "source": ("source", pl.String)}


def write_labels(
    workspace: Workspace, path: Path | DatabaseTable, *, cells: bool, audit: bool, everything: bool
) -> int:
    """Returns how many rows were written. A sparse project's training rows can also go out as svmlight or npz."""
    if isinstance(path, Path) and has_sparse_ending(path):
        if not (stored := workspace.state().table).sparse:
            raise TableError(f"Only a sparse project is written as {path.name}. Write .csv, .xlsx or .parquet.")
        if audit or everything:
            raise TableError(
                f"{path.name} holds only training rows. For audits or the history, write .csv or .parquet."
            )
        table = labels_table(workspace, cells=False, audit=False, everything=False)
        write_sparse(stored.take(table.to_series(0).to_numpy()), np.array(table.to_series(1).to_list()), path)
    else:
        check_destination(path)
        write_table(table := labels_table(workspace, cells=cells, audit=audit, everything=everything), path)
    return len(table)


def write_whole(workspace: Workspace, path: Path | DatabaseTable, cells: bool) -> int:
    check_destination(path)
    noted = Noted(workspace)
    write_table(rows := whole_table(noted, cells, noted.state.settings.columns), path, for_excel=True)
    noted.save()
    return len(rows)


def whole_table(noted: Noted, cells: bool, taken: Sequence[str] = ()) -> Stream:
    """Every row with its label, which is computed a few parts at a time."""
    from queryforest.learner.goals.whole_table import WholeTable  # The labels alone need no kernels.
    from queryforest.project.predictions import by_parts

    whole, state = WholeTable(noted.snapshot), noted.state
    settings, parts = state.settings, state.pool.parts
    names = [name for name in settings.columns if cells or name == settings.id_column]

    def of_part(number: int) -> pl.DataFrame:
        own = {column.name: column for column in state.table.of_part(number, names)} if names else {}
        ids = own.pop(settings.id_column) if settings.id_column else pl.Series(settings.id_name, parts[number].rows)
        found = whole.of_part(parts[number])
        noted.note(parts[number], found.classes, found.labels, found.confidences)
        return whole.frame(ids, found, list(own.values()), taken)

    first = of_part(0)
    types, every = first.schema, range(len(parts))
    return by_parts(lambda at: of_part(at).cast(types) if at else first, types, state.table.starts, every, state.n_jobs)


def labels_table(workspace: Workspace, *, cells: bool, audit: bool, everything: bool) -> pl.DataFrame:
    """The training rows' labels, with `audit` those of the audit rows too, or with `everything` the whole log."""
    with workspace.reading() as (db, state):
        entries = (log.entries if everything else log.current)(db, state.settings)
    if not everything:
        entries = [each for each in entries if each.label is not None and (audit or each.purpose == "training")]
    fields = _PROVENANCE | (_PURPOSE if audit or everything else {}) | (_HISTORY if everything else {})
    rows, settings = [entry.row for entry in entries], state.settings
    ids, own = _rows_of(state, rows, cells)
    first = [ids, _label_column(settings.target, [each.label for each in entries])]
    taken = {column.name for column in (*first, *own)}
    for name, (field, dtype) in fields.items():
        first.append(pl.Series(spare_name(name, taken), [getattr(entry, field) for entry in entries], dtype))
    return pl.DataFrame([*first, *own])


def _rows_of(state: State, rows: list[int], cells: bool) -> tuple[pl.Series, list[pl.Series]]:
    """The rows' ids and cells. The labels must come out even if those are lost, so then it gives the positions."""
    settings = state.settings
    try:
        own = [column for column in state.table.frame(None, rows) if column.name != settings.id_column] if cells else []
        return state.ids.series(settings.id_name, rows), own
    except DamagedRows as error:
        name = replace(settings, id_column=None).id_name
        instead = f'The rows are named by their positions, from 0, in "{name}", and have no cells.'
        warnings.warn(QueryForestWarning(f"{error.cause} {instead}"), stacklevel=2)
        return pl.Series(name, rows, pl.Int64), []


def _label_column(name: str, values: Sequence[Any]) -> pl.Series:
    if len(kinds := {type(each) for each in values} - {type(None)}) == 1 and frozenset not in kinds:
        return pl.Series(name, values)
    return pl.Series(name, [None if each is None else class_text(each) for each in values], pl.String)
