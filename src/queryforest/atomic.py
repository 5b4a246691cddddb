"""Write a file whole or not at all."""

import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from uuid import uuid4

from queryforest.errors import Option, QueryForestError, Remedy

FORCE = Remedy("To write over it, give {}.", Option("force", True))

_PREFIX = ".queryforest-"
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
    for left in file.parent.glob(f"{_PREFIX}{'[0-9a-f]' * 32}*"):
        with suppress(OSError):
            if left.stat().st_mtime < time.time() - _ABANDONED:
                left.unlink()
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


def sync_folder(folder: Path) -> None:
    """Make the names in a folder outlast a power cut, on the systems that offer that."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
