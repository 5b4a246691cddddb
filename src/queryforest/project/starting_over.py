"""Deleting a project that holds nobody's work, so that another can be made in its folder."""

import shutil
from pathlib import Path
from sqlite3 import Connection

from queryforest.errors import ProjectError
from queryforest.project.db import database, handouts, log
from queryforest.project.settings import VECTORS
from queryforest.project.storage import cache, store
from queryforest.project.workspace import Workspace

_FOLDERS = (store.FOLDER, cache.FOLDER, VECTORS)
_FILES = (database.FILE, f"{database.FILE}-wal", f"{database.FILE}-shm")


def hindrance(db: Connection, folder: Path) -> str | None:
    """Why the project must stay, if it must. An answer that was undone counts, since the history still has it."""
    if log.revision(db):
        return "Rows of this project have been labelled or skipped, so it cannot be started over."
    if handouts.open_batches(db, on_page=False):
        return "Rows of this project are out for labelling in a file, so it cannot be started over."
    for each in folder.iterdir():
        if each.name not in (*_FOLDERS, *_FILES) and not each.name.startswith("."):
            return f'The project\'s folder also holds "{each.name}". Until that is moved, it cannot be started over.'
    return None


def why_it_stays(workspace: Workspace) -> str | None:
    with workspace.database.read() as db:
        return hindrance(db, workspace.path)


def give_up(workspace: Workspace) -> None:
    """The check and the end are one transaction. So an answer comes before it and stops it, or after and is refused."""
    with workspace.turn(), workspace.writing() as (db, _):
        if cause := hindrance(db, workspace.path):
            raise ProjectError(cause, "Nothing was changed.")
        database.retire(db)


def clear_away(folder: Path) -> None:
    """Delete what was given up. The database goes last, since until then it tells what the folder is."""
    for name in _FOLDERS:
        if (folder / name).exists():
            shutil.rmtree(folder / name)
    for name in _FILES:
        (folder / name).unlink(missing_ok=True)
