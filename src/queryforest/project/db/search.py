"""The labels that were given, newest first, a page at a time."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from sqlite3 import Connection
from typing import Any, NamedTuple

from queryforest.labels.classes import class_text, label_text
from queryforest.labels.tag_cells import TAG_MARK
from queryforest.project.db import handouts, log
from queryforest.project.settings import Settings

Ids = Callable[[Sequence[int]], list[str]]  # of some rows

_ENTRIES = "FROM entries e JOIN teachings t ON t.number = e.teaching"
_COUNTING = "e.teaching = (SELECT teaching FROM latest WHERE row = e.row)"
_OWN = """t.person = :person AND e.teaching =
    (SELECT max(teaching) FROM live JOIN teachings ON number = teaching WHERE row = e.row AND person = :person)"""
_AMONG = "IN (SELECT value FROM json_each(:{}))"


@dataclass(frozen=True)
class Filter:
    search: str = ""  # a part of the id, label, note or person, in any case
    person: str = ""  # gives that person's last answer to each row, and not the answers that count
    label: str = ""  # Of tags, a row may have others too.
    skipped: bool = False


class Line(NamedTuple):
    row: int
    id: str
    label: str | None  # None for a skip
    note: str | None
    person: str
    time: str
    audit: bool


class Page(NamedTuple):
    total: int  # lines that match, on all pages
    withheld: int  # rows that wait for a second opinion
    lines: list[Line]


def page_of(
    db: Connection, settings: Settings, ids: Ids, wanted: Filter, withheld: Sequence[int], offset: int, limit: int
) -> Page:
    where, values = _conditions(db, settings, ids, wanted)
    shown = f"{where} AND NOT e.row {_AMONG.format('withheld')}"
    values["withheld"] = json.dumps(withheld)
    (total,) = db.execute(f"SELECT count(*) {_ENTRIES} WHERE {shown}", values).fetchone()
    found = db.execute(
        f"""SELECT e.row, e.label, e.note, t.person, t.time, e.purpose {_ENTRIES} WHERE {shown}
        ORDER BY e.teaching DESC, e.row DESC LIMIT :limit OFFSET :offset""",
        values | {"limit": limit, "offset": offset},
    ).fetchall()
    lines = [
        Line(row, name, _text(settings, label), note, person, time, purpose == "audit")
        for (row, label, note, person, time, purpose), name in zip(found, ids([each[0] for each in found]), strict=True)
    ]
    return Page(total, len(withheld), lines)


def _conditions(db: Connection, settings: Settings, ids: Ids, wanted: Filter) -> tuple[str, dict[str, Any]]:
    conditions, values = [_OWN if wanted.person else _COUNTING], {"person": wanted.person}
    search = wanted.search.strip().lower()
    stored = db.execute("SELECT DISTINCT label FROM entries WHERE label IS NOT NULL") if search or wanted.label else []
    texts = {label: _text(settings, label) or "" for (label,) in stored}
    if wanted.skipped:
        conditions.append("e.label IS NULL")
    if wanted.label:
        conditions.append(f"e.label {_AMONG.format('named')}")
        values["named"] = json.dumps([label for label, text in texts.items() if _names(settings, text, wanted.label)])
    if search:
        db.create_function("holds", 1, lambda text: search in text.lower())  # SQLite folds the case of ASCII alone.
        answered = handouts.numbers(db, "SELECT DISTINCT row FROM entries")
        rows = [row for row, name in zip(answered, ids(answered), strict=True) if search in name.lower()]
        conditions.append(
            f"""(e.row {_AMONG.format("rows")} OR e.label {_AMONG.format("labels")}
            OR e.note IS NOT NULL AND holds(e.note) OR holds(t.person))"""
        )
        values["rows"] = json.dumps(rows)
        values["labels"] = json.dumps([label for label, text in texts.items() if search in text.lower()])
    return " AND ".join(conditions), values


def _names(settings: Settings, label: str, wanted: str) -> bool:
    return set(wanted.split(TAG_MARK)) <= set(label.split(TAG_MARK)) if settings.tags else label == wanted


def _text(settings: Settings, stored: str | None) -> str | None:
    spelt = label_text if settings.regression else class_text
    return None if stored is None else spelt(log.label_of(settings, stored))
