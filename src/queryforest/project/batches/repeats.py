"""Which of a file's answers are new, row by row, so that teaching a file again takes no correction back.

A file is a later version of one that was taught if it has that one's name, or all of its answers. For a row that no
such version has, most of the answers will do. An answer is a repeat if the last version said the same of its row.
"""

from collections import Counter
from collections.abc import Collection, Mapping
from math import isclose
from sqlite3 import Connection
from typing import Any, NamedTuple

from queryforest.project import teaching
from queryforest.project.db import handouts, versions
from queryforest.project.settings import Settings
from queryforest.project.teaching import Lesson

_ROUNDING = 1e-5  # A spreadsheet saves a number as it shows it.


class Repeat(NamedTuple):
    teaching: int  # that gave this answer
    outdated: bool  # The row has had another since.


def repeats_in(db: Connection, settings: Settings, lesson: Lesson) -> dict[int, Repeat]:
    answers = lesson.answers
    out, past = handouts.of_rows(db, list(answers)), teaching.history_by_row(db, settings, list(answers))
    person = teaching.author(db, lesson, out, past)

    def agrees(line: versions.Said) -> bool:
        label, review = line.content
        return (settings.present_name(label), review) == (answers[line.row], lesson.review)

    lines = [
        line for line in versions.of_rows(db, list(answers)) if line.person in (None, lesson.person or line.person)
    ]
    agreeing, last, similar = Counter(line.version for line in lines if agrees(line)), {}, {}
    for line in lines:
        named, contained = line.origin == lesson.file, agreeing[line.version] == line.size
        # Someone who holds the row for a second opinion may well use the same name, or give the same answers.
        awaited = any(each.pending and each.person == person for each in out.get(line.row, []))
        if (named and contained) if awaited else (named or contained):
            last[line.row] = line
        elif 2 * agreeing[line.version] > line.size and not awaited:
            similar[line.row] = line
    found = {}
    for row in (row for row, line in (similar | last).items() if agrees(line)):
        history = past.get(row, [])
        if given := [entry for entry in history if entry.label == answers[row]]:
            outdated = given[-1] is not history[-1]
            if outdated or lesson.notes.get(row) in (None, *(entry.note for entry in history)):
                found[row] = Repeat(given[-1].teaching, outdated)
    return found


def without_stale(
    db: Connection, settings: Settings, answers: Mapping[int, Any], untouched: Collection[int]
) -> dict[int, Any]:
    """A review's answers, less the untouched lines whose row has had another label since, which they would undo."""
    past, kept = teaching.history_by_row(db, settings, list(untouched)), dict(answers)
    for row in untouched:
        label, now = answers[row], past[row][-1].label if row in past else None
        rounded = settings.regression and None not in (label, now) and isclose(label, now, rel_tol=_ROUNDING)  # type: ignore[arg-type]
        if now is not None and (rounded or now in (label, settings.present_name(label))):
            kept[row] = now
        else:
            del kept[row]
    return kept


def remember(db: Connection, lesson: Lesson, person: str, number: int | None) -> None:
    lines = [(row, str(lesson.file), [label, lesson.review]) for row, label in lesson.answers.items()]
    versions.add(db, person, number, lines)


def forget(db: Connection, file: str, rows: list[int]) -> None:
    """A file that is written afresh has said nothing of its rows, whatever one of that name said before."""
    versions.add(db, None, None, [(row, file, [None, None]) for row in rows])
