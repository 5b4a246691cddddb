"""Putting more rows at the end of a project's pool."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from queryforest.errors import (
    Action,
    LabelError,
    NoRows,
    Option,
    QueryForestWarning,
    Remedy,
    StorageError,
    TableError,
)
from queryforest.labels.classes import label_key
from queryforest.project.changes import Change, Overtaken, commit, configure, in_turn
from queryforest.project.db import files, ledger, log
from queryforest.project.db.database import Database
from queryforest.project.settings import Settings
from queryforest.project.state import State
from queryforest.project.storage import creation, storing
from queryforest.project.storage.alignment import aligned
from queryforest.project.storage.cache import CodeCache
from queryforest.project.storage.intake import Intake
from queryforest.project.storage.sparse_intake import MatrixRows
from queryforest.project.storage.stored_ids import known_ids
from queryforest.project.teaching import record
from queryforest.project.workspace import Workspace
from queryforest.reading.read_options import ReadOptions
from queryforest.table import limits
from queryforest.table.coding.meaning import embed_table
from queryforest.table.ids.streamed_ids import id_texts
from queryforest.table.streaming.stream import Stream
from queryforest.wording import counted


@dataclass(frozen=True)
class Added:
    """What `add` did."""

    rows: int
    known: int  # rows that the project had already
    labels: int


def add(workspace: Workspace, data: Any, reading: ReadOptions, relearn: bool) -> Added:
    try:
        return in_turn(workspace, lambda state: _add(workspace.database, state, data, reading, relearn))
    except NoRows:
        if relearn:
            configure(workspace, Change(relearn=True))
        return Added(0, 0, 0)


def _add(database: Database, state: State, data: Any, reading: ReadOptions, relearn: bool) -> Added:
    settings, schema = state.settings, state.schema
    reading = replace(reading, like=schema.reading, kinds={} if settings.sparse_columns else _kinds_to_read(state))
    with creation.arriving(data, settings, replace(reading, known=state.cells), schema) as whole:
        _check_roles(settings, whole)
        rows = whole.rows if settings.sparse_columns else aligned(state, whole)
        intake = _unknown_rows(database, state, replace(whole, rows=rows))
        limits.check_rows(state.n_rows + len(intake.rows))
        priced = settings.cost_column is not None and len(intake.rows)
        costs = creation.costs_of(intake.rows.table(settings.named), settings) if priced else None
        with database.read() as db:
            lesson = intake.lesson(state.n_rows, None if settings.regression else log.classes(db, settings))
        if relearn:
            new = intake.rows
            everything = new.after(state.table) if isinstance(new, MatrixRows) else state.table.stream.extended(new)
            schema = creation.schema_of(everything.table(settings.named), settings, schema.text_model, state.n_jobs)
        if schema.meaning.any() and len(intake.rows):
            embed_table(schema, intake.rows.table(settings.named), state.n_jobs)
        try:
            parts = storing.store_rows(state.folder, intake.rows, schema, state.n_jobs)
        except OSError as error:
            raise StorageError(f"The rows cannot be stored: {error.strerror or error}. Nothing was changed.") from error
    try:
        with database.write() as db:
            commit(db, state, settings, schema)
            creation.register(db, parts, intake)
            ledger.store(db, costs, state.n_rows)
            record(db, settings, lesson)
            # Listed before the commit, which overtakes any other `add` that has begun to write.
            abandoned = storing.unlisted(state.folder, {part[0] for part in (*state.parts, *parts)})
    except (Overtaken, LabelError):  # After any other error it is not certain that the database lacks them.
        storing.discard(state.folder, [part.file for part in parts])
        raise
    storing.discard(state.folder, abandoned)
    CodeCache(state.folder, schema).drop_others()
    return Added(len(intake.rows), len(whole.rows) - len(intake.rows), len(lesson.rows))


def _check_roles(settings: Settings, intake: Intake) -> None:
    """Any other column that is no input may be missing, and is then filled with gaps."""
    if settings.named and intake.named and not settings.sparse_columns:
        for role, name in settings.roles._asdict().items():
            if name is not None and name not in intake.rows.types:
                raise TableError(f'The new rows lack the {role} column "{name}". Nothing was added.')


def _kinds_to_read(state: State) -> dict[str, str]:
    """New rows are read as the first ones were, whatever their columns look like alone."""
    kinds = {column.name: column.kind for column in state.schema.columns}
    read = {}
    for name, dtype in state.table.frame(None, []).schema.items():
        if dtype.is_numeric() or dtype in (pl.Date, pl.Datetime):
            read[name] = "numeric" if dtype.is_numeric() else "date"
        elif dtype.is_nested():
            read[name] = "vector"  # Lists stay lists.
        elif kinds[name] != "constant":
            read[name] = kinds[name]
    return read


def _starts_alike(state: State, rows: Stream) -> bool:
    """Whether the rows look like a later export of the same table."""
    first = np.arange(min(state.n_rows, 20))
    return len(rows) >= len(first) and rows.gather(first).equals(state.table.frame(None, first))


def _changed_labels(database: Database, state: State, known: Intake, id_column: str) -> int:
    """How many of these rows, which the project has, come with another label than they have there."""
    if known.cells is None or not len(known.rows):
        return 0
    with database.read() as db:
        entries = log.current(db, state.settings)
    old = state.table.stream.select([id_column]).gather(np.array([each.row for each in entries], np.int64))
    have = {(name, label_key(each.label)) for name, each in zip(id_texts(old.to_series()), entries, strict=True)}
    ids = (name for block in known.rows.column(id_column) for name in id_texts(block))
    labels = (label_key(cell) for block in known.cells for cell in block.to_series())
    return sum(label is not None and (name, label) not in have for name, label in zip(ids, labels, strict=True))


def _unknown_rows(database: Database, state: State, intake: Intake) -> Intake:
    if state.settings.id_column is None:
        with database.read() as db:
            again = intake.path is not None and files.has_content(db, files.SOURCE, intake.path)
        if not again and _starts_alike(state, intake.rows):
            cause = "The new rows begin with the same rows as the project, and these are now in it twice."
            remedy = Remedy("Only an id column tells a row again: {}.", Action("configure", Option("id_column")))
            warnings.warn(QueryForestWarning(cause, remedy), stacklevel=2)
        return intake.keep(np.zeros(len(intake.rows), bool)) if again else intake
    known = known_ids(state.table.stream, intake.rows, state.settings.id_column)
    if changed := _changed_labels(database, state, intake.keep(known), state.settings.id_column):
        cause = f"A new or different label is left out in {counted(changed, 'row')} that the project has already."
        warnings.warn(QueryForestWarning(cause, Remedy("For those, use {}.", Action("teach"))), stacklevel=2)
    return intake.keep(~known)
