"""Which files of a folder make its table, and what their folders' names add to it."""

import os
import re
from pathlib import Path
from urllib.parse import unquote

from queryforest.errors import TableError

_ENDINGS = (".parquet", ".parq", ".pq")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_VERSIONED = {"_delta_log": "Delta", ".hoodie": "Hudi", "metadata/*.metadata.json": "Iceberg"}


def parquet_files(folder: Path) -> tuple[list[Path], list[Path]]:
    """The Parquet files at any depth, with `part-2` before `part-10`, and the other files that are not hidden."""
    found: list[Path] = []
    others: list[Path] = []
    seen: set[Path] = set()
    for place, folders, names in os.walk(folder, onerror=_refuse, followlinks=True):
        here = Path(place)
        _check_folder(here, seen)
        folders[:] = [name for name in folders if not _is_hidden(name) and not (here / name / "project.db").exists()]
        for path in (here / name for name in names if not _is_hidden(name)):
            (found if is_parquet(path) else others).append(path)
    if not found:
        raise TableError(
            f"{folder} is a folder with no Parquet files.", "Give the path of a file, or of such a folder."
        )
    return sorted(found, key=_natural), sorted(others, key=_natural)


def folder_columns(path: Path) -> dict[str, str | None]:
    """The cells that folders such as `year=2024/` give every row of a file. `path` starts inside the table's folder."""
    pairs = (name.partition("=") for name in path.parts[:-1])
    return {unquote(key): None if cell == _NO_VALUE else unquote(cell) for key, sign, cell in pairs if key and sign}


def check_apart(output: Path, data: Path) -> None:
    """Refuse to write a file that would become, or replace, a part of the table in the folder `data`."""
    file, folder = output.resolve(), data.resolve()
    inside = file.is_relative_to(folder) and not any(map(_is_hidden, file.relative_to(folder).parts))
    if inside and file.suffix.lower() in _ENDINGS:
        raise TableError(f"{output} cannot be written: it would be part of the table {data}.", "Choose another path.")


def _check_folder(folder: Path, seen: set[Path]) -> None:
    if (real := folder.resolve()) in seen:
        raise TableError(f"{folder} leads to a folder that was read already.", "Remove the link, so no row is doubled.")
    seen.add(real)
    if (folder / "project.db").exists():
        raise TableError(f"{folder} is the folder of a project, not of a table.", "Give the path of the table.")
    for pattern, name in _VERSIONED.items():
        if any(folder.glob(pattern)):
            raise TableError(
                f"{folder} is a table in the {name} format, whose files also hold deleted rows and old versions.",
                "Export it as plain Parquet.",
            )


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or (name.startswith("_") and "=" not in name)


def is_parquet(path: Path) -> bool:
    if path.suffix.lower() in _ENDINGS:
        return True
    if not path.is_file():
        return False
    with path.open("rb") as source:  # Hive names its files without an ending.
        return source.read(4) == b"PAR1"


def _natural(path: Path) -> list[tuple[list[int | str], str]]:
    return [
        ([int(piece) if at % 2 else piece for at, piece in enumerate(re.split("([0-9]+)", name))], name)
        for name in path.parts
    ]


def _refuse(error: OSError) -> None:
    raise error
