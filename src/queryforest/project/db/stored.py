"""What a project stores beside its log: its settings, its schema and the list of its parts."""

import json
from collections.abc import Callable, Iterable
from dataclasses import asdict
from sqlite3 import Connection
from typing import Any, TypeVar

from queryforest import checks
from queryforest.errors import ProjectError
from queryforest.project.db.database import damaged

Record = TypeVar("Record")


def fetch(db: Connection, name: str) -> str | None:
    found = db.execute("SELECT value FROM settings WHERE name = ?", [name]).fetchone()
    return found and str(found[0])


def require(db: Connection, name: str) -> str:
    if (value := fetch(db, name)) is None:
        raise damaged(f'"{name}" is missing')
    return value


def put(db: Connection, name: str, value: str) -> None:
    db.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", [name, value])


def load(db: Connection, name: str, kind: Callable[..., Record]) -> Record:
    """A dataclass that `save` stored or, where there is none, its defaults."""
    try:
        return kind(**decoded(fetch(db, name) or "{}"))
    except TypeError as error:
        raise damaged(f'"{name}" cannot be read') from error


def save(db: Connection, name: str, record: Any) -> None:
    put(db, name, encoded(asdict(record)))


def edition(db: Connection) -> int:
    """It rises when the rows, the schema or the settings change, and not with the labels."""
    return int(require(db, "edition"))


def parts(db: Connection) -> list[tuple[str, int, int, int]]:
    """Each file of `rows/`, with its rows, its bytes and its checksum."""
    return db.execute("SELECT file, rows, bytes, checksum FROM parts ORDER BY number").fetchall()


def first_part(db: Connection) -> str | None:
    """Its file has a random name, and stays for the life of a project."""
    found = db.execute("SELECT file FROM parts ORDER BY number LIMIT 1").fetchone()
    return found and str(found[0])


def add_parts(db: Connection, new: Iterable[tuple[str, int, int, int]]) -> None:
    db.executemany("INSERT INTO parts VALUES (NULL, ?, ?, ?, ?)", new)


def encoded(value: Any) -> str:
    """As JSON. A set of classes is a list in a fixed order, so that equal sets are equal texts."""

    def plain(other: Any) -> Any:
        return sorted(other, key=encoded) if isinstance(other, frozenset) else other.item()

    try:
        text = json.dumps(value, allow_nan=False, default=plain)
    except (AttributeError, ValueError) as error:
        raise ProjectError(
            f"A project stores labels and settings as text, numbers or booleans, and {value!r:.200} is none of these. "
            "Nothing was changed."
        ) from error
    if "\\ud" in text:  # JSON holds a lone surrogate, but no batch or export could.
        for piece in json.dumps(value, ensure_ascii=False, default=plain).split('"'):
            checks.text(piece)
    return text


def decoded(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, TypeError) as error:
        raise damaged(error) from error
