"""Which files a command may write over."""

from pathlib import Path

from queryforest.errors import ProjectError


def check_outside(folder: Path, path: Path) -> None:
    """Refuse a path among the project's own files. Batches may lie beside them."""
    file, folder = path.resolve(), folder.resolve()
    first = file.relative_to(folder).parts[:1] if file.is_relative_to(folder) else ()
    if first and (first[0] in ("rows", "cache") or first[0].startswith("project.db")):
        raise ProjectError(f"{path} cannot be written: it is among the project's own files. Choose another path.")
