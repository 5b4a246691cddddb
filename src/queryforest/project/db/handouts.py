"""Batches that were handed out. A row is pending until it is answered or released."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from sqlite3 import Connection
from typing import NamedTuple

from queryforest.errors import Action, ProjectError, Remedy
from queryforest.labels.answers import Drawn
from queryforest.project.db.database import now

SECOND_OPINION = "second opinion"  # the strategy of rows that go out again, blind
ON_PAGE = "json_extract(design, '$.page') IS NOT NULL"  # of a batch: it is the labelling page's, and expires


class Handout(NamedTuple):
    batch: int
    row: int
    score: float
    purpose: str
    person: str | None
    pending: bool
    on_page: bool


class OpenBatch(NamedTuple):
    number: int
    purpose: str
    person: str | None
    time: str
    pending: int
    file: str | None  # the name under which it was last written


class LastBatch(NamedTuple):
    rows: int  # that were asked for. A goal may need fewer.
    file: str | None
    on_page: bool
    budget: float | None = None


_SELECT = f"""SELECT batch, row, score, purpose, person, teaching IS NULL AND NOT released, {ON_PAGE}
    FROM handouts JOIN batches ON number = batch"""
_AUDITS = "FROM batches CROSS JOIN handouts ON batch = number WHERE purpose = 'audit'"


def hand_out(
    db: Connection, scores: Mapping[int, float], strategy: str | None, person: str | None, **design: float
) -> int:
    """Record a batch, and return its number.

    A query's design has the `n` or the `budget` that was asked for. A batch without a strategy is an audit. Its scores
    are the rows' weights, and its design has `table_rows`.
    """
    values = ["training" if strategy else "audit", strategy, person, now(), json.dumps(design) if design else None]
    number = db.execute("INSERT INTO batches VALUES (NULL, ?, ?, ?, ?, ?, NULL)", values).lastrowid or 0
    lines = (
        (number, row, place, score, None if strategy else score) for place, (row, score) in enumerate(scores.items())
    )
    db.executemany("INSERT INTO handouts (batch, row, place, score, weight) VALUES (?, ?, ?, ?, ?)", lines)
    return number


def drawn(db: Connection) -> dict[int, Drawn]:
    """The audit rows. One that is released stays one, so that it counts as unanswered and is never trained on."""
    audit = "coalesce(json_extract(design, '$.audit'), batch)"  # The page has a batch for each row of an audit.
    select = f"SELECT row, {audit}, weight, json_extract(design, '$.table_rows') {_AUDITS} AND weight IS NOT NULL"
    return {row: Drawn(*rest) for row, *rest in db.execute(f"{select} ORDER BY batch, place")}


def audit_count(db: Connection) -> tuple[int, int]:
    """The number of audit rows, and the sum of their positions. The pair tells whether they have changed."""
    count, total = db.execute(f"SELECT count(DISTINCT row), coalesce(sum(row), 0) {_AUDITS}").fetchone()
    return count, total


def withdraw(db: Connection, batch: int) -> None:
    """Forget a batch that never reached anyone."""
    if not db.execute("SELECT 1 FROM handouts WHERE batch = ? AND teaching IS NOT NULL", [batch]).fetchone():
        db.execute("DELETE FROM handouts WHERE batch = ?", [batch])
        db.execute("DELETE FROM batches WHERE number = ?", [batch])


def pending(db: Connection, batch: int | None = None) -> list[Handout]:
    """In the order in which they were handed out."""
    batch = _existing(db, batch)
    where = "WHERE teaching IS NULL AND NOT released AND coalesce(batch = ?, 1) ORDER BY batch, place"
    return [Handout(*each) for each in db.execute(f"{_SELECT} {where}", [batch])]


def pending_rows(db: Connection) -> list[int]:
    return numbers(db, "SELECT DISTINCT row FROM pending")


def handed(db: Connection) -> set[int]:
    """The rows that were ever handed out."""
    return set(numbers(db, "SELECT DISTINCT row FROM handouts"))


def in_audits(db: Connection, rows: Sequence[int]) -> set[int]:
    select = "SELECT row FROM handouts WHERE row IN (SELECT value FROM json_each(?)) AND weight IS NOT NULL"
    return set(numbers(db, select, json.dumps(rows)))


def count(db: Connection) -> int:
    """It rises with each row that is handed out."""
    return int(db.execute("SELECT coalesce(max(rowid), 0) FROM handouts").fetchone()[0])


def close(db: Connection, answered: Sequence[Handout], teaching: int) -> None:
    update = "UPDATE handouts SET teaching = ? WHERE batch = ? AND row = ?"
    db.executemany(update, ((teaching, each.batch, each.row) for each in answered))


def name_file(db: Connection, batch: int, file: str) -> None:
    db.execute("UPDATE batches SET file = ? WHERE number = ?", [file, batch])


def of_rows(db: Connection, rows: Sequence[int]) -> dict[int, list[Handout]]:
    """Each time that one of these rows was handed out, the earliest first."""
    found: dict[int, list[Handout]] = {}
    where = "WHERE row IN (SELECT value FROM json_each(?)) ORDER BY batch"
    for each in db.execute(f"{_SELECT} {where}", [json.dumps(rows)]):
        found.setdefault(each[1], []).append(Handout(*each))
    return found


def open_batches(db: Connection, *, on_page: bool | None = None) -> list[OpenBatch]:
    """All, or only those that are or are not the page's."""
    select = f"""SELECT number, purpose, person, time, count(*), file FROM pending JOIN batches ON number = batch
        WHERE coalesce(({ON_PAGE}) = ?, 1) GROUP BY batch ORDER BY batch"""
    return [OpenBatch(*each) for each in db.execute(select, [on_page])]


def pending_by_person(db: Connection, *, on_page: bool | None = None) -> Counter[str]:
    held: Counter[str] = Counter()
    for batch in open_batches(db, on_page=on_page):
        if batch.person:
            held[batch.person] += batch.pending
    return held


def last_batch(db: Connection) -> LastBatch | None:
    """The last one of new training rows, which shows how people work."""
    size = "coalesce(json_extract(design, '$.n'), (SELECT count(*) FROM handouts WHERE batch = number))"
    select = f"""SELECT {size}, file, {ON_PAGE}, json_extract(design, '$.budget') FROM batches
        WHERE purpose = 'training' AND ({ON_PAGE} OR file IS NOT NULL AND strategy != '{SECOND_OPINION}')
        ORDER BY number DESC LIMIT 1"""
    found = db.execute(select).fetchone()
    return LastBatch(*found) if found else None


def release(db: Connection, rows: Sequence[int] | None, batch: int | None) -> int:
    """Release the pending rows that are among `rows` and in `batch`, where None is no limit. Returns how many."""
    batch = _existing(db, batch)
    update = """UPDATE handouts SET released = 1 WHERE teaching IS NULL AND NOT released AND coalesce(batch = :batch, 1)
        AND (:rows IS NULL OR row IN (SELECT value FROM json_each(:rows)))"""
    return db.execute(update, {"batch": batch, "rows": None if rows is None else json.dumps(rows)}).rowcount


def free(db: Connection, rows: Sequence[int]) -> list[int]:
    """Those of these rows, in their order, that are neither pending, labelled, skipped nor in an audit."""
    select = """SELECT json_group_array(value) FROM json_each(?)
        WHERE NOT EXISTS (SELECT 1 FROM latest WHERE row = value)
        AND NOT EXISTS (SELECT 1 FROM handouts WHERE row = value
            AND (weight IS NOT NULL OR teaching IS NULL AND NOT released))"""
    found = set(json.loads(db.execute(select, [json.dumps(rows)]).fetchone()[0]))
    return [row for row in rows if row in found]


def numbers(db: Connection, select: str, *values: object) -> list[int]:
    """A query's column `row`, in one step, since each step hands the GIL over."""
    return list(json.loads(db.execute(f"SELECT json_group_array(row) FROM ({select})", values).fetchone()[0]))


def _existing(db: Connection, batch: int | None) -> int | None:
    if batch is not None and not db.execute("SELECT 1 FROM batches WHERE number = ?", [str(batch)]).fetchone():
        raise ProjectError(f"There is no batch {batch}.", Remedy("{} lists those with pending rows.", Action("status")))
    return None if batch is None else int(batch)  # SQLite takes a NumPy integer for bytes, which equal no number.
