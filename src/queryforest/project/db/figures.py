"""Figures that are costly to compute, kept so that `status` can print them with their age."""

import json
from collections.abc import Mapping
from contextlib import suppress
from sqlite3 import Connection
from typing import TYPE_CHECKING, Any

from queryforest.errors import ProjectError
from queryforest.project.db import log
from queryforest.project.db.database import Database, now
from queryforest.project.settings import Settings
from queryforest.project.state import edition

if TYPE_CHECKING:
    from queryforest.labels.answers import Answers


def store(database: Database, name: str, value: Mapping[str, Any], answers: "Answers") -> dict[str, Any]:
    """Keep plain values that were computed from these labels, unless the project cannot be written.

    Returns them as `fetch` would, with "labelled" and "audited", the counts of labels, "time", and "current",
    which is false once a label has changed.
    """
    audited = sum(label is not None for label in answers.audited.values())
    text, time = json.dumps({**value, "labelled": len(answers.labels), "audited": audited}), now()
    with suppress(ProjectError), database.write() as db:
        today = log.answers(db, Settings.load(db))
        revision = log.revision(db) if (today.labels, today.audited) == (answers.labels, answers.audited) else -1
        stored = f"[{edition(db)}, {revision}, {text}]"
        db.execute("INSERT OR REPLACE INTO figures VALUES (?, ?, ?)", [name, stored, time])
    return {**json.loads(text), "time": time, "current": True}


def fetch(db: Connection, name: str) -> dict[str, Any] | None:
    """None also once the rows or the settings have changed, since the figures were about another job."""
    for text, time in db.execute("SELECT value, time FROM figures WHERE name = ?", [name]).fetchall():
        stored_edition, revision, value = json.loads(text)
        if stored_edition == edition(db):
            return {**value, "time": time, "current": revision == log.revision(db)}
    return None
