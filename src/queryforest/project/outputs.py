"""Which files may be written over."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from sqlite3 import Connection

from queryforest import atomic
from queryforest.errors import Action, Option, ProjectError, QueryForestWarning, Remedy
from queryforest.project.batches.incoming import is_spent_batch
from queryforest.project.db import files, handouts
from queryforest.project.settings import VECTORS
from queryforest.project.workspace import Workspace
from queryforest.reading.folders import check_apart
from queryforest.table.destinations import DatabaseTable
from queryforest.wording import counted


@contextmanager
def output(workspace: Workspace, path: Path | DatabaseTable, force: bool, *roles: str) -> Iterator[None]:
    """Around the writing of a file, which may then be written over for as long as nobody changes it."""
    if isinstance(path, DatabaseTable):  # The database itself tells whether the table is there.
        if path.address.file:
            check_outside(workspace.path, path.address.file)
        yield
        return
    check_output(workspace, path, force)
    existed = path.exists()
    yield
    if workspace.database.writable:
        with workspace.database.write() as db:
            replaced = _waiting_in(db, path)
            for batch in replaced:
                files.forget(db, files.of_batch(batch.number), path)
            for role in (files.OUTPUT, *roles):
                files.remember(db, role, path)
            holders = {batch.person for batch in _waiting_in(db, path)}
        for batch in replaced:
            if existed and batch.person not in holders:
                remedy = Remedy("Write it to another file with {}.", Action("query", Option("again", batch.number)))
                warnings.warn(
                    QueryForestWarning(f"{path} is written over. {_held(batch, 'held')}", remedy), stacklevel=3
                )


def check_output(workspace: Workspace, path: Path, force: bool) -> None:
    """Refuse a path where writing would lose something. `force` gives up a file that the project does not know."""
    check_outside(workspace.path, path)
    atomic.check_output(path)
    with workspace.reading() as (db, state):
        for folder in path.resolve().parents:
            if files.has_path(db, files.SOURCE, folder):
                check_apart(path, folder)
        if not path.exists() or not path.stat().st_size:
            return
        if files.has_path(db, files.SOURCE, path) or files.has_content(db, files.SOURCE, path):
            raise ProjectError(f"{path} cannot be written: the project's rows came from it. Choose another path.")
        if not (files.has_content(db, files.OUTPUT, path) or is_spent_batch(db, state, path) or force):
            cause = "It has changed." if files.has_path(db, files.OUTPUT, path) else "This project did not write it."
            cause = next((_held(batch, "holds") for batch in _waiting_in(db, path)), cause)
            raise ProjectError(f"{path} exists. {cause}", "Choose another path.", atomic.FORCE)


def _waiting_in(db: Connection, path: Path) -> list[handouts.OpenBatch]:
    """The batch that was last written there, if it has pending rows."""
    out = handouts.open_batches(db, on_page=False)
    return [batch for batch in out if files.has_path(db, files.of_batch(batch.number), path)]


def _held(batch: handouts.OpenBatch, verb: str) -> str:
    whose = f" from {batch.person}" if batch.person else ""
    return f"It {verb} batch {batch.number}, with {counted(batch.pending, 'row')} still waiting for a label{whose}."


def check_outside(folder: Path, path: Path) -> None:
    """Refuse a path among the project's own files. Batches may lie beside them."""
    file, folder = path.resolve(), folder.resolve()
    first = file.relative_to(folder).parts[:1] if file.is_relative_to(folder) else ()
    if first and (first[0] in ("rows", "cache", VECTORS) or first[0].startswith("project.db")):
        raise ProjectError(f"{path} cannot be written: it is among the project's own files. Choose another path.")
