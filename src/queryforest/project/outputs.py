"""Which files may be written over."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from queryforest import atomic
from queryforest.errors import ProjectError
from queryforest.project.batches.incoming import is_spent_batch
from queryforest.project.db import files
from queryforest.project.settings import VECTORS
from queryforest.project.workspace import Workspace
from queryforest.reading.folders import check_apart
from queryforest.table.destinations import DatabaseTable


@contextmanager
def output(workspace: Workspace, path: Path | DatabaseTable, force: bool, *roles: str) -> Iterator[None]:
    """Around the writing of a file, which may then be written over for as long as nobody changes it."""
    if isinstance(path, DatabaseTable):  # The database itself tells whether the table is there.
        if path.address.file:
            check_outside(workspace.path, path.address.file)
        yield
        return
    check_output(workspace, path, force)
    yield
    if workspace.database.writable:
        with workspace.database.write() as db:
            for role in (files.OUTPUT, *roles):
                files.remember(db, role, path)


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
            raise ProjectError(f"{path} exists.", "Choose another path.", atomic.FORCE)


def check_outside(folder: Path, path: Path) -> None:
    """Refuse a path among the project's own files. Batches may lie beside them."""
    file, folder = path.resolve(), folder.resolve()
    first = file.relative_to(folder).parts[:1] if file.is_relative_to(folder) else ()
    if first and (first[0] in ("rows", "cache", VECTORS) or first[0].startswith("project.db")):
        raise ProjectError(f"{path} cannot be written: it is among the project's own files. Choose another path.")
