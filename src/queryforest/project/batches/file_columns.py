"""Which of a returned file's columns holds what."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from queryforest.errors import Action, Option, Remedy, TableError
from queryforest.project.settings import Settings
from queryforest.reading.formats import TextTable
from queryforest.table.writing import restored
from queryforest.wording import find_name, folded, suggestion

REVIEWED = "label_under_review"  # A review's lines carry the label that they went out with, so an edit can be told.
_NOTE_NAMES = ("note", "notes", "note_")
# Those that a review or an export adds. They hold nothing of the user's.
_WRITTEN = (REVIEWED, "suggested", "doubt", "conflict", "labelled_by", "labelled_at", "batch", "strategy", "purpose")
_MISREAD_MARK = "\ufeff".encode().decode("latin-1")  # A spreadsheet that took our UTF-8 for Latin-1 keeps it.


class Columns(NamedTuple):
    """By their names in the file."""

    id: str
    label: str
    own: dict[str, str]  # those that the table has too, each with the table's name for it
    others: list[str]
    note: str | None  # one of the others


def sort_columns(settings: Settings, table: TextTable, id_column: str | None, label_column: str | None) -> Columns:
    keys = _key_columns(settings, table, id_column, label_column)
    own = own_columns(settings, table.frame, keys)
    others = [name for name in table.frame.columns if name not in keys and name not in own]
    return Columns(*keys, own, others, next(filter(None, (find_column(name, others) for name in _NOTE_NAMES)), None))


def find_column(wanted: str, names: Sequence[str]) -> str | None:
    return find_name(wanted, names, _folded)


def own_columns(settings: Settings, frame: pl.DataFrame, besides: Sequence[str]) -> dict[str, str]:
    """The file's columns that the table has too, each with the table's name for it."""
    names = [name for name in frame.columns if name not in besides]
    present, wanted = set(names), set(settings.columns) - {settings.id_column}
    respelt = {_folded(name): name for name in names if name not in wanted}
    found = {name if name in present else respelt.get(_folded(name)): name for name in sorted(wanted)}
    return {name: found[name] for name in names if name in found}


def _key_columns(settings: Settings, table: TextTable, ids: str | None, labels: str | None) -> tuple[str, str]:
    """The columns of the ids and of the labels: those named, or else the project's."""
    found, inputs = [], set(settings.columns) - {settings.id_column}
    if ids in inputs:
        raise TableError(
            f'The project\'s rows are named by "{settings.id_name}", not by "{ids}".',
            Remedy("Change that with {}.", Action("configure", Option("id_column"))),
            "Nothing was saved.",
        )
    for given, usual, option in ((ids, settings.id_name, "id_column"), (labels, settings.target, "label_column")):
        names = [name for name in table.frame.columns if given or name not in inputs]
        if (name := find_column(given or usual, names)) is None:
            raise TableError(
                f'{table.file} has no column "{given or usual}".',
                Remedy("Name the one to use with {}.", Option(option)),
                None if given else "If the file is another project's batch, teach it there.",
                suggestion(given or usual, table.frame.columns),
            )
        found.append(name)
    if found[0] == found[1]:
        raise TableError(f'"{found[0]}" cannot hold both the ids and the labels. Nothing was saved.')
    return found[0], found[1]


def stray_columns(settings: Settings, others: pl.DataFrame, note_name: str | None) -> list[str]:
    """Of the columns that are not the table's, those that the user added and wrote in."""
    known = {note_name, *(find_column(settings.spare_name(name), others.columns) for name in _WRITTEN)}
    matrix = re.compile(r"x\d+") if settings.sparse_columns else None  # A batch can show a matrix's columns.
    names = (each.name for each in others if each.count() and each.name not in known)
    return [name for name in names if not (matrix and matrix.fullmatch(name))]


def _folded(name: str) -> str:
    return folded(restored(name.removeprefix(_MISREAD_MARK)))
