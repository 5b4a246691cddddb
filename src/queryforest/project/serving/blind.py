"""What a person may not see, since they may be asked for a second opinion on it."""

import json
from sqlite3 import Connection

from queryforest.project.db.handouts import SECOND_OPINION
from queryforest.project.serving.queue import due
from queryforest.project.serving.team import Team
from queryforest.project.state import State

_HANDED_AGAIN = f"SELECT row FROM pending JOIN batches ON number = batch WHERE strategy = '{SECOND_OPINION}'"


def withheld_from(db: Connection, state: State, viewer: str) -> list[int]:
    """The rows with another person's label that are out for a second opinion, or will go out for one."""
    select = f"""SELECT json_group_array(row) FROM latest JOIN teachings ON number = teaching
        WHERE row IN ({_HANDED_AGAIN}) AND person != ?"""
    out: list[int] = json.loads(db.execute(select, [viewer]).fetchone()[0])
    later = due(db, state.settings.seed, Team.load(db).double_share)
    return out + [row for first, rows in later.items() if first != viewer for row in rows]


def is_out_again(db: Connection, row: int) -> bool:
    """Whether someone holds the row for a second opinion."""
    return bool(db.execute(f"SELECT ? IN ({_HANDED_AGAIN})", [row]).fetchone()[0])
