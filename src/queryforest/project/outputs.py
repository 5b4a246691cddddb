"""Which files a command may write over."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from queryforest import atomic
from queryforest.errors import ProjectError
from queryforest.project.db import files, handouts
from queryforest.reading.folders import check_apart

if TYPE_CHECKING:
    from queryforest.project.project import Project


def check_output(project: "Project", path: Path, force: bool = False) -> None:
    """Refuse a path where writing would lose something. `force` gives up a file that the project does not know."""
    check_outside(project.path, path)
    atomic.check_output(path)
    with project._reading() as (db, _):
        sources = [folder for folder in path.resolve().parents if files.has_path(db, files.SOURCE, folder)]
    for folder in sources:
        check_apart(path, folder)
    if not path.exists() or not path.stat().st_size:
        return
    from queryforest.project.batches.returned import is_spent_batch

    with project._reading() as (db, state):
        if files.has_path(db, files.SOURCE, path) or files.has_content(db, files.SOURCE, path):
            raise ProjectError(f"{path} cannot be written: the project's rows came from it. Choose another path.")
        if files.has_content(db, files.OUTPUT, path):
            return
        if is_spent_batch(db, state, path):
            return
    if not force:
        raise ProjectError(f"{path} exists. Choose another path, or give --force to write over it.")


def remember_output(project: "Project", path: Path, *roles: str, batch: bool = False) -> None:
    """Let the file be written over for as long as nobody changes it."""
    if project._database.writable:
        with project._database.write() as db:
            for role in (files.OUTPUT, *roles):
                files.remember(db, role, path)
            if batch:
                files.remember(db, files.BATCH, path)


@contextmanager
def delivering(project: "Project", path: Path, batch: int, *, new: bool = True) -> Iterator[None]:
    """Around the writing of a batch. If that fails, a `new` one is withdrawn, lest its rows be pending with nobody."""
    try:
        yield
    except BaseException:
        if new:
            with project._database.write() as db:
                handouts.withdraw(db, batch)
        raise
    remember_output(project, path, files.of_batch(batch))


def check_outside(folder: Path, path: Path) -> None:
    """Refuse a path among the project's own files. Batches may lie beside them."""
    file, folder = path.resolve(), folder.resolve()
    first = file.relative_to(folder).parts[:1] if file.is_relative_to(folder) else ()
    if first and (first[0] in ("rows", "cache") or first[0].startswith("project.db")):
        raise ProjectError(f"{path} cannot be written: it is among the project's own files. Choose another path.")
