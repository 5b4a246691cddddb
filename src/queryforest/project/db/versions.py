"""What each file said of each row when it was taught, also where that added nothing to the log."""

import json
from collections.abc import Sequence
from sqlite3 import Connection
from typing import Any, NamedTuple

from queryforest.project.db.stored import decoded, encoded


class Said(NamedTuple):
    row: int
    origin: str  # the file's name, or an annotation of Label Studio's
    content: Any  # as JSON holds it
    version: int
    size: int  # the lines of that version
    person: str | None


def add(db: Connection, person: str | None, teaching: int | None, lines: Sequence[tuple[int, str, Any]]) -> None:
    """Each line is a row, an origin and its content."""
    number = db.execute("INSERT INTO versions VALUES (NULL, ?, ?, ?)", [person, teaching, len(lines)]).lastrowid
    values = ((row, number, origin, encoded(content)) for row, origin, content in lines)
    db.executemany("INSERT INTO lines VALUES (?, ?, ?, ?)", values)


def of_rows(db: Connection, rows: Sequence[int]) -> list[Said]:
    """Oldest first, without the versions whose teaching was undone."""
    select = """SELECT row, origin, said, version, size, person FROM lines JOIN versions v ON number = version
        WHERE row IN (SELECT value FROM json_each(?))
        AND NOT EXISTS (SELECT 1 FROM teachings WHERE undoes = v.teaching) ORDER BY version"""
    found = db.execute(select, [json.dumps(rows)])
    return [Said(row, origin, decoded(said), *rest) for row, origin, said, *rest in found]
