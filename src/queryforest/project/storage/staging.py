"""A new project's folder. It is built under a temporary name, so it is there whole or not at all."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from filelock import FileLock

from queryforest import checks
from queryforest.atomic import sync_folder
from queryforest.errors import Action, ProjectError, Remedy, StorageError
from queryforest.project.db import database

_STAGING = ".unfinished-"


def holds_project(folder: Path) -> bool:
    return (folder / database.FILE).exists()


def require_free(folder: Path) -> None:
    database.require_local(folder)
    checks.text(str(folder))  # polars could not open its files.
    if holds_project(folder):
        raise ProjectError(
            f"{folder} is a project already, and was left as it is.", Remedy("For more rows, use {}.", Action("add"))
        )
    if folder.exists() and not (folder.is_dir() and all(each.name.startswith(".") for each in folder.iterdir())):
        raise ProjectError(f"{folder} exists and is not an empty folder. Give the project a folder of its own.")


def staging_prefix(folder: Path) -> Path:
    """Of the names of what is not yet a project."""
    return folder / _STAGING if folder.exists() else folder.with_name(f".{folder.name}{_STAGING}")


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """A temporary folder, which becomes `folder` if the block ends without error."""
    inside = folder.exists()  # It may be someone's working folder or a mount, which cannot be replaced.
    staging = Path(f"{staging_prefix(folder)}{uuid4().hex[:8]}")
    try:
        staging.parent.mkdir(parents=True, exist_ok=True)
        for other in staging.parent.glob(f"*{_STAGING}{'[0-9a-f]' * 8}"):  # of any project
            with suppress(OSError), _claimed(other):  # A killed `init` may have filled the disk.
                pass
        with _claimed(staging):
            staging.mkdir()
            yield staging
            sync_folder(staging)
            require_free(folder)
            if inside:
                for each in sorted(staging.iterdir(), key=lambda path: path.name == database.FILE):
                    each.rename(folder / each.name)
            else:
                staging.rename(folder)
            sync_folder(staging.parent)
    except OSError as error:
        raise StorageError(f"{folder} cannot be made: {error.strerror or error}. Nothing was changed.") from error


@contextmanager
def _claimed(staging: Path) -> Iterator[None]:
    """Hold a temporary folder, unless a living process does, and delete what is left of it at the end."""
    lock = Path(f"{staging}.lock")
    with FileLock(lock, timeout=0):
        try:
            yield
        finally:
            shutil.rmtree(staging, ignore_errors=True)
            with suppress(OSError):
                lock.unlink()
