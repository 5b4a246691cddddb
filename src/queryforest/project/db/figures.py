"""Figures that are costly to compute, kept so that `status` can print them with their age."""

import json
from collections.abc import Mapping
from sqlite3 import Connection
from typing import Any

from queryforest.project.db import log
from queryforest.project.db.stored import edition


def put(db: Connection, name: str, value: Mapping[str, Any], time: str, *, current: bool) -> None:
    """They are `current` if no label has changed since they were computed."""
    stored = json.dumps([edition(db), log.revision(db) if current else -1, value])
    db.execute("INSERT OR REPLACE INTO figures VALUES (?, ?, ?)", [name, stored, time])


def fetch(db: Connection, name: str) -> dict[str, Any] | None:
    """None also once the rows or the settings have changed, since the figures were about another job."""
    for text, time in db.execute("SELECT value, time FROM figures WHERE name = ?", [name]).fetchall():
        stored_edition, revision, value = json.loads(text)
        if stored_edition == edition(db):
            return {**value, "time": time, "current": revision == log.revision(db)}
    return None
