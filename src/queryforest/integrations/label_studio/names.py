"""The names that tasks, the labelling config and an export share. None of them comes from a user's table."""

import re
from sqlite3 import Connection
from typing import Any

from queryforest.errors import QueryForestError
from queryforest.project.project import Project

CELLS, STAMP = "cells", "queryforest"  # in a task's data
LABEL, TYPED, NOTE = "label", "new_class", "note"  # the controls
IDENTITY = "identity"  # among a project's settings, once it has handed out tasks

NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def caption(text: str) -> str:
    """Text for a `value` attribute. Label Studio reads $name there as a variable, unless unseen marks part them."""
    return NOT_XML.sub("\ufffd", text).replace("$", "\N{WORD JOINER}$\N{WORD JOINER}")


def identity(db: Connection) -> str | None:
    found = db.execute("SELECT value FROM settings WHERE name = ?", [IDENTITY]).fetchone()
    return found and str(found[0])


def check_project(project: Any) -> None:
    if not isinstance(project, Project):
        raise QueryForestError(
            f"Label Studio's tasks belong to a Project, not to {type(project).__name__}. Make one with Project.create."
        )
