"""Pointing at numbers that are being taught, and are far from all the others."""

from collections.abc import Collection
from sqlite3 import Connection

from queryforest.errors import LabelError, Option, Remedy
from queryforest.labels.odd import find_shift, warn_of_odd
from queryforest.project.db import log
from queryforest.project.state import State
from queryforest.project.teaching import Lesson, Outcome
from queryforest.project.workspace import Workspace

_COMPARED = 20_000  # labels, about


def check_lesson(
    db: Connection, state: State, lesson: Lesson, held_back: Collection[int], checked: bool, dry_run: bool
) -> None:
    """Refuse a file whose numbers are surely on another scale. A dry run also gets the warnings that saving would."""
    if not state.settings.regression:
        return
    earlier, given = log.some_labels(db, state.settings, _COMPARED), zip(lesson.rows, lesson.labels, strict=True)
    new = {row: label for row, label in given if row not in held_back and earlier.get(row) != label}
    if not checked and (shift := find_shift(earlier.values(), new.values())) and shift.sure:
        go_on = Remedy("Convert them if they are in another unit. If they are right, give {}.", Option("checked", True))
        raise LabelError(shift.cause, go_on, "Nothing was saved.")
    if dry_run:
        warn_of_odd(earlier | new, new, state.ids.describe)


def check_outcome(workspace: Workspace, outcome: Outcome) -> None:
    """Warn of the odd numbers of a teaching that is saved."""
    with workspace.reading() as (db, state):
        settings = state.settings
        if not settings.regression or outcome.number is None:
            return
        rows = [row for row, _ in log.answered_in(db, outcome.number)]
        entries = [each for each in log.entries(db, settings, rows) if each.teaching == outcome.number]
        new = {each.row: each.label for each in entries if each.label is not None}
        others = log.some_labels(db, settings, _COMPARED)
    warn_of_odd(others | new, new, state.ids.describe)
