"""A change that rests on an old view is refused, with what its author has not seen, so that they can choose."""

from collections.abc import Mapping
from sqlite3 import Connection
from typing import Any

from queryforest.errors import ProjectError
from queryforest.labels.classes import checked_labels
from queryforest.project.db import log
from queryforest.project.db.log import Entry
from queryforest.project.settings import Settings
from queryforest.project.teaching import Lesson, history_by_row
from queryforest.wording import counted


class Overtaken(ProjectError):
    """Nothing was changed. `rows` have an answer that the person did not see."""

    rows: tuple[int, ...] = ()


def require_seen(db: Connection, settings: Settings, lesson: Lesson, seen: Mapping[int, int]) -> None:
    """`seen` has the teaching whose answer the person saw for a row, or 0 for none. Other rows are not checked."""
    past = history_by_row(db, settings, list(seen))
    if not past:
        return
    labels = checked_labels(lesson.rows, lesson.labels, None if settings.regression else log.classes(db, settings))
    saw = {each.row: each for each in log.entries(db, settings, list(past)) if each.teaching == seen[each.row]}
    rows = [row for row, earlier in past.items() if _unseen(lesson, labels.get(row), earlier, saw.get(row))]
    if rows:
        error = Overtaken(f"{counted(len(rows), 'row')} got another answer in the meantime. Nothing was saved.")
        error.rows = tuple(rows)
        raise error


def _unseen(lesson: Lesson, label: Any, earlier: list[Entry], saw: Entry | None) -> bool:
    """Whether an answer would replace a label or a note that its author did not see."""
    last = earlier[-1]
    if lesson.blind and all(each.person != lesson.person for each in earlier):
        return False  # It is a second opinion. If it differs, the row is listed as disputed.
    if saw and (saw.person, saw.label, saw.note) == (last.person, last.label, last.note):
        return False  # the same answer, though it may have been undone and given again
    note = lesson.notes.get(last.row)
    if last.label == label:
        return last.note not in (None, note, saw and saw.note) and (lesson.review or note is not None)
    return last.label is not None or lesson.review
