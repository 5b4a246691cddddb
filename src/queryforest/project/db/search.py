"""The answers that were given, newest first, a page at a time."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from sqlite3 import Connection
from typing import Any, NamedTuple

from queryforest.labels.classes import class_text, label_text
from queryforest.labels.tag_cells import TAG_MARK
from queryforest.project.db import handouts, log, people
from queryforest.project.settings import Settings

Ids = Callable[[Sequence[int]], list[str]]  # of some rows
Holding = Callable[[Sequence[str], Sequence[int]], list[list[int]]]  # for each word, those of some rows that hold it

_ENTRIES = "FROM entries e JOIN teachings t ON t.number = e.teaching"
_COUNTING = "e.teaching = (SELECT teaching FROM latest WHERE row = e.row)"
_OWN = """t.person = :person AND e.teaching =
    (SELECT max(teaching) FROM live JOIN teachings ON number = teaching WHERE row = e.row AND person = :person)"""
_REDO = f"{log.PAGE_KEY}redo of "  # starts the key of a change that gives an undone one's answers again
_EVERY = f"e.source = '{log.PERSON}' AND NOT EXISTS (SELECT 1 FROM teachings WHERE key = '{_REDO}' || e.teaching)"
_STATE = f"""CASE WHEN EXISTS (SELECT 1 FROM teachings WHERE undoes = e.teaching) THEN 'undone'
    WHEN {_COUNTING} THEN 'counts' ELSE 'replaced' END"""
_AMONG = "IN (SELECT value FROM json_each(:{}))"


@dataclass(frozen=True)
class Filter:
    words: Sequence[str] = ()  # in lower case. Each is in the id, a cell, the label, the note or the person.
    person: str = ""  # gives that person's last answer to each row, and not the answers that count
    label: str = ""  # Of tags, a row may have others too.
    skipped: bool = False
    every: bool = False  # also the answers that were replaced or undone
    rows: Sequence[int] = ()  # if any, only these


class Line(NamedTuple):
    row: int
    id: str
    label: str | None  # None for a skip
    note: str | None
    person: str
    time: str
    audit: bool
    change: int  # the teaching
    state: str  # "counts", "replaced" or "undone"


class Page(NamedTuple):
    total: int  # lines that match, on all pages
    withheld: int  # rows that wait for a second opinion
    lines: list[Line]


def page_of(
    db: Connection,
    settings: Settings,
    ids: Ids,
    holding: Holding,
    wanted: Filter,
    withheld: Sequence[int],
    offset: int,
    limit: int,
) -> Page:
    where, values = _conditions(db, settings, holding, wanted)
    shown = f"{where} AND NOT e.row {_AMONG.format('withheld')}"
    values["withheld"] = json.dumps(withheld)
    (total,) = db.execute(f"SELECT count(*) {_ENTRIES} WHERE {shown}", values).fetchone()
    found = db.execute(
        f"""SELECT e.row, e.label, e.note, t.person, t.time, e.purpose = 'audit', e.teaching, {_STATE} {_ENTRIES}
        WHERE {shown} ORDER BY e.teaching DESC, e.row DESC LIMIT :limit OFFSET :offset""",
        values | {"limit": limit, "offset": offset},
    ).fetchall()
    names = ids([each[0] for each in found])
    lines = [
        Line(row, name, _text(settings, label), note, person, time, bool(audit), change, state)
        for (row, label, note, person, time, audit, change, state), name in zip(found, names, strict=True)
    ]
    return Page(total, len(withheld), lines)


def rows_changed_since(db: Connection, revision: int) -> set[int]:
    """By an answer or by an undo."""
    teachings = "SELECT coalesce(undoes, number) FROM teachings WHERE number > ?"
    select = f"SELECT row FROM entries WHERE teaching IN ({teachings})"
    return {row for (row,) in db.execute(select, [revision])}


def key_of(db: Connection, number: int) -> str:
    """That of a teaching with a person's answers, or else the empty text."""
    found = db.execute(
        f"SELECT key {_ENTRIES} WHERE number = ? AND source = ? LIMIT 1", [number, log.PERSON]
    ).fetchone()
    return str(found[0]) if found else ""


def redo_key(number: int) -> str:
    return f"{_REDO}{number}"


def spelt(settings: Settings, label: Any) -> str | None:
    return None if label is None else (label_text if settings.regression else class_text)(label)


def _conditions(db: Connection, settings: Settings, holding: Holding, wanted: Filter) -> tuple[str, dict[str, Any]]:
    words, values = wanted.words, {"person": wanted.person, "rows": json.dumps(wanted.rows)}
    conditions = [_EVERY if wanted.every else _OWN if wanted.person else _COUNTING, ":person IN ('', t.person)"]
    stored = db.execute("SELECT DISTINCT label FROM entries WHERE label IS NOT NULL") if words or wanted.label else []
    texts = {label: _text(settings, label) or "" for (label,) in stored}
    if wanted.rows:
        conditions.append(f"e.row {_AMONG.format('rows')}")
    if wanted.skipped:
        conditions.append("e.label IS NULL")
    if wanted.label:
        conditions.append(f"e.label {_AMONG.format('named')}")
        values["named"] = json.dumps([label for label, text in texts.items() if _names(settings, text, wanted.label)])
    if words:
        db.create_function("holds", 2, lambda text, word: word in text.lower())  # SQLite folds only ASCII's case.
        found, names = holding(words, handouts.numbers(db, "SELECT DISTINCT row FROM entries")), people.names(db)
        for at, (word, rows) in enumerate(zip(words, found, strict=True)):
            conditions.append(
                f"""(e.row {_AMONG.format(f"rows{at}")} OR e.label {_AMONG.format(f"labels{at}")}
                OR e.note IS NOT NULL AND holds(e.note, :word{at}) OR t.person {_AMONG.format(f"people{at}")})"""
            )
            values |= {
                f"word{at}": word,
                f"rows{at}": json.dumps(rows),
                f"labels{at}": json.dumps([label for label, text in texts.items() if word in text.lower()]),
                f"people{at}": json.dumps([name for name in names if word in name.lower()]),
            }
    return " AND ".join(conditions), values


def _names(settings: Settings, label: str, wanted: str) -> bool:
    return set(wanted.split(TAG_MARK)) <= set(label.split(TAG_MARK)) if settings.tags else label == wanted


def _text(settings: Settings, stored: str | None) -> str | None:
    return spelt(settings, log.label_of(settings, stored))
