"""Write a file whole or not at all."""

import os
import re
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from queryforest.errors import Option, QueryForestError, Remedy

FORCE = Remedy("To write over it, give {}.", Option("force", True))

_PREFIX = ".queryforest-"
_TEMPORARY = re.compile(re.escape(_PREFIX) + "[0-9a-f]{32}")
_SEARCHED = 2_000  # names of a folder, so that a write into a huge one takes no longer
_ABANDONED = 86_400  # seconds without a change, after which a temporary file is that of a killed process


def check_output(path: str | PathLike[str], *, keep: Iterable[Path] = ()) -> None:
    """Refuse a path that cannot be written, or that is one of the files in `keep`. Call it before long work."""
    file = Path(path).resolve()
    if any(file == other.resolve() or (file.exists() and other.exists() and file.samefile(other)) for other in keep):
        problem = "this command already reads or writes that file"
    elif file.exists() and not file.is_file():
        problem = "it is a folder" if file.is_dir() else "it is not an ordinary file"
    elif not file.parent.is_dir():
        problem = f"there is no folder {file.parent}"
    elif not os.access(file.parent, os.W_OK) or (file.exists() and not os.access(file, os.W_OK)):
        problem = "it, or its folder, is read-only"
    else:
        return
    raise QueryForestError(f"{path} cannot be written: {problem}. Choose another path.")


def check_replaceable(path: Path, force: bool, is_earlier_output: Callable[[], object]) -> None:
    """Without a project to remember what was written, only its content shows that a file can be given up."""
    if force or not path.exists() or not path.stat().st_size:
        return
    with suppress(QueryForestError):
        if is_earlier_output():
            return
    raise QueryForestError(f"{path} exists.", "Choose another path.", FORCE)


@contextmanager
def atomic_write(path: str | PathLike[str]) -> Iterator[Path]:
    """Give a temporary path with the same ending, which takes the place of `path` if the block ends without error."""
    check_output(path)
    file = Path(path).resolve()
    temporary = file.with_name(f"{_PREFIX}{uuid4().hex}{Path(path).suffix}")
    _remove_abandoned(file.parent)
    try:
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        if file.exists():
            shutil.copymode(file, temporary)
        temporary.replace(file)
        sync_folder(file.parent)
    except OSError as error:
        raise QueryForestError(f"{path} cannot be written: {error.strerror or error}.") from error
    finally:
        temporary.unlink(missing_ok=True)


def folder_beside(temporary: Path) -> TemporaryDirectory[str]:
    """For the pieces of a file of `atomic_write`. It is named like that file, so it too is removed after a kill."""
    return TemporaryDirectory(prefix=temporary.name, dir=temporary.parent, ignore_cleanup_errors=True)


def _remove_abandoned(folder: Path) -> None:
    with suppress(OSError), os.scandir(folder) as entries:
        for left in (each for each in islice(entries, _SEARCHED) if _TEMPORARY.match(each.name)):
            with suppress(OSError):  # It is another user's, or has gone.
                if left.stat().st_mtime < time.time() - _ABANDONED:
                    (shutil.rmtree if left.is_dir() else os.unlink)(left.path)


def sync_folder(folder: Path) -> None:
    """Make the names in a folder outlast a power cut, on the systems that offer that."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
