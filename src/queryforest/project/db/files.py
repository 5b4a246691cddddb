"""The files that a project was made from and those that it wrote, known again by content or by path."""

import hashlib
import os
from pathlib import Path
from sqlite3 import Connection

from queryforest.reading.folders import parquet_files

SOURCE, OUTPUT, BATCH = "source", "output", "batch"  # A batch is an output too.
PREDICTIONS = "predictions"  # an output too
_PIECE, _PIECES = 2**16, 256  # bytes. A file larger than all of them is known by its size and evenly spread pieces.
_FOLDER_PIECES = 4096


def of_batch(number: int) -> str:
    """The role of the file that one batch was written to."""
    return f"{BATCH} {number}"


def digest(path: Path) -> str:
    """Of a file, or of a folder's Parquet files and their places in it."""
    if not path.is_dir():
        return _digest(path, _PIECES)
    paths, _ = parquet_files(path)
    pieces = max(_FOLDER_PIECES // len(paths), 2)
    own = [(each.relative_to(path).as_posix(), _digest(each, pieces)) for each in paths]
    return hashlib.sha256(ascii(own).encode()).hexdigest()


def _digest(path: Path, pieces: int) -> str:
    size = path.stat().st_size
    found, step = hashlib.sha256(str(size).encode()), max(size // pieces, _PIECE)
    with path.open("rb") as file:
        for start in range(0, size, step):
            file.seek(start)
            found.update(file.read(_PIECE))
    return found.hexdigest()


def remember(db: Connection, role: str, path: Path) -> None:
    db.execute("INSERT OR IGNORE INTO files VALUES (?, ?, ?)", [role, digest(path), _place(path)])


def forget(db: Connection, role: str, path: Path) -> None:
    db.execute("DELETE FROM files WHERE role = ? AND path = ?", [role, _place(path)])


def has_content(db: Connection, role: str, path: Path) -> bool:
    return db.execute("SELECT 1 FROM files WHERE role = ? AND digest = ?", [role, digest(path)]).fetchone() is not None


def has_path(db: Connection, role: str, path: Path) -> bool:
    return db.execute("SELECT 1 FROM files WHERE role = ? AND path = ?", [role, _place(path)]).fetchone() is not None


def _place(path: Path) -> str:
    """A hash, since projects are passed on and a path tells about its owner."""
    return hashlib.sha256(os.fsencode(path.resolve())).hexdigest()
