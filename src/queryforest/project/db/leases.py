"""The rows that people hold on the labelling page. They are handouts like any other, but they expire.

A person has one standing batch for each strategy, and each audit row has a batch of its own, with its own weight.
A batch's `design` marks it as the page's, and its `time` is the last sign of its holder. `place` orders a person's
rows across their batches.
"""

import json
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from sqlite3 import Connection

from queryforest.project.db import handouts
from queryforest.project.db.database import now
from queryforest.project.db.handouts import ON_PAGE

_STANDING = """design = '{"page": true}'"""
_LEFT = "released AND teaching IS NULL AND weight IS NOT NULL"
_OPEN = f"SELECT number FROM batches WHERE number IN (SELECT batch FROM pending) AND {ON_PAGE}"


def prepare(db: Connection) -> None:
    """Indexes that keep the time of a handout apart from the number of labels. They are no part of the format."""
    db.execute(f"CREATE INDEX IF NOT EXISTS batches_standing ON batches (person, strategy) WHERE {_STANDING}")
    db.execute(f"CREATE INDEX IF NOT EXISTS handouts_left ON handouts (batch) WHERE {_LEFT}")


def held(db: Connection, person: str) -> dict[int, int]:
    """A person's rows in order, each with its place."""
    select = f"SELECT row, place FROM pending WHERE batch IN ({_OPEN} AND person = ?)"
    (found,) = db.execute(f"SELECT json_group_array(json_array(row, place)) FROM ({select})", [person]).fetchone()
    return dict(sorted(json.loads(found), key=lambda pair: pair[1]))


def lend(db: Connection, person: str, row: int, place: int, score: float, strategy: str) -> None:
    """Put a training row in a person's hand."""
    select = f"SELECT number FROM batches WHERE person = ? AND strategy = ? AND {_STANDING}"
    found = db.execute(select, [person, strategy]).fetchone()
    batch = found[0] if found else handouts.hand_out(db, {}, strategy, person, page=True)
    db.execute(
        "INSERT OR REPLACE INTO handouts (batch, row, place, score) VALUES (?, ?, ?, ?)", [batch, row, place, score]
    )


def lend_audit(db: Connection, person: str, row: int, place: int, weight: float, table_rows: int) -> None:
    batch = handouts.hand_out(db, {row: weight}, None, person, page=True, table_rows=table_rows)
    reopen(db, person, batch, row, place)


def lay_out_audit(db: Connection, weights: Mapping[int, float], person: str | None, table_rows: int) -> int:
    """Record one audit, whose rows nobody holds yet, and return the number of its first batch."""
    first: dict[str, int] = {}
    for row, weight in weights.items():
        batch = handouts.hand_out(db, {row: weight}, None, person, page=True, table_rows=table_rows, **first)
        db.execute("UPDATE handouts SET released = 1 WHERE batch = ?", [batch])
        first.setdefault("audit", batch)
    return first["audit"]


def waiting_audits(db: Connection) -> int:
    """The number of the page's audit rows that have no answer, whether or not someone holds them."""
    select = f"""SELECT count(DISTINCT row) FROM batches CROSS JOIN handouts h ON batch = number
        WHERE purpose = 'audit' AND {ON_PAGE} AND NOT EXISTS (SELECT 1 FROM latest l WHERE l.row = h.row)"""
    return int(db.execute(select).fetchone()[0])


def reopen(db: Connection, person: str, batch: int, row: int, place: int) -> None:
    """Put a row that the page has handed out before in a person's hand."""
    db.execute("UPDATE batches SET person = ? WHERE number = ?", [person, batch])
    update = "UPDATE handouts SET released = 0, teaching = NULL, place = ? WHERE batch = ? AND row = ?"
    db.execute(update, [place, batch, row])


def left_audits(db: Connection, n: int) -> list[tuple[int, int]]:
    """The batch and row of the page's first n audit rows that nobody has answered or holds."""
    select = f"""SELECT batch, row FROM handouts h CROSS JOIN batches ON number = batch WHERE {_LEFT} AND {ON_PAGE}
        AND NOT EXISTS (SELECT 1 FROM latest l WHERE l.row = h.row) ORDER BY batch LIMIT ?"""
    return db.execute(select, [n]).fetchall()


def open_count(db: Connection, table_rows: int) -> int:
    """The rows that are neither answered, pending nor in an audit."""
    select = f"""SELECT (SELECT coalesce(sum(count), 0) FROM tallies) + count(DISTINCT row)
        FROM (SELECT row FROM pending UNION ALL SELECT row FROM handouts WHERE {_LEFT}) h
        WHERE NOT EXISTS (SELECT 1 FROM latest l WHERE l.row = h.row)"""
    return table_rows - int(db.execute(select).fetchone()[0])


def renew(db: Connection, person: str) -> None:
    db.execute(
        f"UPDATE batches SET time = ?1 WHERE time != ?1 AND number IN ({_OPEN} AND person = ?2)", [now(), person]
    )


def release(db: Connection, person: str, rows: Sequence[int] | None) -> int:
    batches = db.execute(f"{_OPEN} AND person = ?", [person]).fetchall()
    return sum(handouts.release(db, rows, batch) for (batch,) in batches)


def overdue(db: Connection, minutes: float) -> list[int]:
    """The batches whose holders have given no sign for so long."""
    limit = (datetime.now(UTC) - timedelta(minutes=minutes)).isoformat(timespec="seconds")
    return [number for (number,) in db.execute(f"{_OPEN} AND time < ?", [limit])]
