"""Any change in the log, whoever made it: what undoing or redoing it would do, and doing that."""

from sqlite3 import Connection
from typing import Any

from queryforest.errors import ProjectError
from queryforest.project import teaching
from queryforest.project.db import log
from queryforest.project.db.log import Entry, Teaching
from queryforest.project.db.search import key_of, redo_key, spelt
from queryforest.project.serving.old_views import Overtaken
from queryforest.project.state import State
from queryforest.project.teaching import Lesson

_MOST_SHOWN = 50


def preview(db: Connection, state: State, number: int, withheld: set[int]) -> dict[str, Any]:
    """The change, and for its first rows the answers that count now and after its reversal."""
    change, settings = _change(db, number), state.settings
    number = change.number
    rows = [row for row, _ in log.answered_in(db, number) if row not in withheld][:_MOST_SHOWN]
    past = teaching.history_by_row(db, settings, rows)
    own = {each.row: each for each in log.entries(db, settings, rows) if each.teaching == number}

    def counting(entries: list[Entry]) -> dict[str, Any] | None:
        last = next((each for each in reversed(entries) if each.purpose != log.PASSED), None)
        return last and {"label": spelt(settings, last.label), "person": last.person}

    def effect(row: int, name: str) -> dict[str, Any]:
        now = past.get(row, [])
        then = [*now, own[row]] if change.undone else [each for each in now if each.teaching != number]
        return {"row": row, "id": name, "now": counting(now), "then": counting(then)}

    effects = list(map(effect, rows, state.ids.texts(rows)))
    return change._asdict() | {"revision": log.revision(db), "rows": effects}


def reverse(db: Connection, state: State, number: int, undo: bool, person: str, seen: int | None) -> int:
    """Undo a change, or give its answers again under their author's name. Returns the change that has them now.

    `seen` is the revision of the preview. To repeat a call changes nothing.
    """
    change, settings = _change(db, number), state.settings
    if change.undone == undo:
        return change.number
    rows = [row for row, _ in log.answered_in(db, change.number)]
    entries = log.entries(db, settings, rows)
    if seen is not None and any(
        each.live and each.teaching > seen and each.teaching != change.number for each in entries
    ):
        raise Overtaken("Some of these rows got another answer in the meantime. Nothing was changed.")
    if undo:
        return teaching.undo(db, settings, change.number, person)
    own = [each for each in entries if each.teaching == change.number]
    lesson = Lesson.of(
        {each.row: each.label for each in own},
        {each.row: each.note for each in own if each.note},
        person=change.person,
        file=change.file,
        key=redo_key(change.number),
        review=any(each.strategy == log.REVIEW for each in own),
        blind=any(each.purpose == log.PASSED for each in own),
    )
    return teaching.record(db, settings, lesson).number or change.number


def present_change(db: Connection, key: str) -> Teaching | None:
    """The change with this key or, if it was redone, the one that took its place."""
    change = log.with_key(db, key)
    while change and change.undone and (again := log.with_key(db, redo_key(change.number))):
        change = again
    return change


def _change(db: Connection, number: int) -> Teaching:
    if (change := present_change(db, key_of(db, number))) is None:
        raise ProjectError(f"There is no change {number} with answers that a person gave.")
    return change
