"""Rows as a file that a person fills in: the id, the label's column, and the row's cells."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from queryforest.labels.classes import Classes, class_text, skip_word
from queryforest.labels.tag_cells import HOW_TO_TAG, NO_TAG
from queryforest.project.batches.cell_check import CUT_SHORT
from queryforest.project.db import log
from queryforest.project.settings import Settings
from queryforest.project.state import State
from queryforest.project.workspace import Workspace
from queryforest.table.ids.streamed_ids import id_texts
from queryforest.table.plain_cells import plain
from queryforest.table.workbooks import Form
from queryforest.table.writing import write_table

_LONGEST_VECTOR = 16
_LONGEST_TEXT = 30_000  # in a sheet, whose cells hold 32,767 characters


def write_form(
    workspace: Workspace,
    path: Path,
    rows: Sequence[int],
    *,
    show: Sequence[str] | None = None,
    extra: Sequence[pl.Series] = (),
    labels: Sequence[Any] | None = None,
) -> None:
    """Write these rows so that `teach` can read them back.

    `show` limits the row's cells, `extra` columns follow the label, and `labels` fill that in (None for a gap).
    """
    with workspace.reading() as (db, state):
        settings = state.settings
        classes = log.classes(db, settings)
    ids = state.ids.series(settings.id_name, rows)
    if path.suffix.lower() == ".xlsx" or not ids.dtype.is_integer():
        ids = id_texts(ids)
    filled = label_cells(settings, settings.target, [None] * len(rows) if labels is None else labels)
    names = [name for name in dict.fromkeys(show or _readable(state)) if name != settings.id_column]
    cells = [plain(column) for column in state.table.frame(names, rows)] if names else []
    if path.suffix.lower() == ".xlsx":
        cells = [_cut_short(column) for column in cells]
    added = [column.alias(settings.spare_name(column.name)) for column in extra]
    write_table(pl.DataFrame([ids, filled, *added, *cells]), path, _form(settings, classes))


def _form(settings: Settings, classes: Classes) -> Form:
    names, skip, described = [*map(class_text, classes.names)], skip_word(classes.names), settings.described
    guide = [(class_text(name), described.get(name, "")) for name in classes.names if classes.tags or name in described]
    # A row of a sheet can be only so high, so each paragraph has its own.
    paragraphs = [line for line in settings.guidelines.splitlines() if line.strip()]
    guide = [*(("" if place else "Guidelines", line) for place, line in enumerate(paragraphs)), *guide]
    if not classes.tags:
        return Form(settings.target, [*names, skip] if names else [], classes.fixed, guide)
    guide += [(NO_TAG, "The row has no tag."), (skip, "The row cannot be labelled.")]
    return Form(settings.target, [*names, NO_TAG, skip], False, guide, HOW_TO_TAG)  # A list can pick only one.


def label_cells(settings: Settings, name: str, labels: Sequence[Any]) -> pl.Series:
    """A column of labels as a batch shows them. None is a gap."""
    if settings.regression:
        return pl.Series(name, labels, pl.Float64)
    return pl.Series(name, [None if each is None else class_text(each) for each in labels], pl.String)


def _readable(state: State) -> list[str]:
    """All columns but long vectors, which tell a person nothing and can overflow a sheet's cell."""
    schema = state.schema
    vectors = [column.name for column in schema.listed_columns if column.kind == "vector"]
    long = {name for name in vectors if len(schema.by_column.get(name, ())) > _LONGEST_VECTOR}
    return [name for name in state.settings.columns if name not in long]


def _cut_short(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return column
    long = (column.str.len_chars() > _LONGEST_TEXT).fill_null(False)
    return (column.str.head(_LONGEST_TEXT) + CUT_SHORT).zip_with(long, column)
