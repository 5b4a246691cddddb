"""Figures that are costly to compute, kept so that `status` can print them with their age."""

import json
from collections.abc import Mapping
from contextlib import suppress
from sqlite3 import Connection
from typing import TYPE_CHECKING, Any

from queryforest.errors import ProjectError
from queryforest.project.database import Database, now

if TYPE_CHECKING:
    from queryforest.labels import Answers


def store(database: Database, name: str, value: Mapping[str, Any], answers: "Answers") -> dict[str, Any]:
    """Keep plain values that were computed from these labels, unless the project cannot be written.

    Returns them as `fetch` would, with "labelled" and "audited", the counts of labels, and "time".
    """
    audited = sum(label is not None for label in answers.audited.values())
    text, time = json.dumps({**value, "labelled": len(answers.labels), "audited": audited}), now()
    with suppress(ProjectError), database.write() as db:
        db.execute("INSERT OR REPLACE INTO figures VALUES (?, ?, ?)", [name, text, time])
    return _loaded(text, time)


def fetch(db: Connection, name: str) -> dict[str, Any] | None:
    found = db.execute("SELECT value, time FROM figures WHERE name = ?", [name]).fetchone()
    return None if found is None else _loaded(*found)


def _loaded(text: str, time: str) -> dict[str, Any]:
    return {**json.loads(text), "time": time}
