"""The rows that go to a second person, who must not see the first label."""

import json
from collections.abc import Sequence
from sqlite3 import Connection

from queryforest.project.db.handouts import ON_PAGE, SECOND_OPINION, numbers

# Of a row in `latest`: it has one person's label, nobody else has seen it, and nobody holds it.
_ALONE = """l.purpose = 'training' AND l.label IS NOT NULL AND NOT EXISTS (SELECT 1 FROM pending WHERE row = l.row)
    AND (SELECT count(DISTINCT person) FROM live JOIN teachings ON number = teaching WHERE live.row = l.row) = 1"""
_OUT_AGAIN = f"SELECT row FROM pending JOIN batches ON number = batch WHERE strategy = '{SECOND_OPINION}'"


def dealt_on_page(db: Connection) -> list[int]:
    return numbers(db, f"SELECT row FROM batches CROSS JOIN handouts ON batch = number WHERE {ON_PAGE}")


def labelled_alone(db: Connection, rows: Sequence[int]) -> dict[str, list[int]]:
    """Those of these rows that could go to a second person, by who gave the label."""
    select = f"""SELECT t.person, json_group_array(l.row) FROM latest l JOIN teachings t ON t.number = l.teaching
        WHERE l.row IN (SELECT value FROM json_each(?)) AND {_ALONE} GROUP BY t.person"""
    return {person: json.loads(own) for person, own in db.execute(select, [json.dumps(rows)])}


def out_again(db: Connection, viewer: str = "") -> list[int]:
    """The rows that someone holds for a second opinion, and whose label is not the viewer's."""
    select = f"SELECT row FROM latest JOIN teachings ON number = teaching WHERE row IN ({_OUT_AGAIN}) AND person != ?"
    return numbers(db, select, viewer)
