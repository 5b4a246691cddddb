"""The rows that nobody may choose for themselves, because they measure something or are in other hands."""

import json
from collections.abc import Callable, Sequence
from sqlite3 import Connection

from queryforest.errors import LabelError
from queryforest.project.db import pursuits, stored
from queryforest.project.db.handouts import ON_PAGE, SECOND_OPINION, numbers


def reserved_from(db: Connection, person: str) -> set[int]:
    """The rows of audits and of a goal's checks, answered or not, and those that are out but not in this hand."""
    select = f"""SELECT row FROM batches CROSS JOIN handouts ON batch = number WHERE purpose = 'audit'
        UNION ALL SELECT row FROM pending JOIN batches ON number = batch
        WHERE NOT ({ON_PAGE} AND person IS ? AND strategy IS NOT '{SECOND_OPINION}')"""
    claim = stored.decoded(pursuits.version(db) or "{}").get("claim") or {}
    return {*numbers(db, select, person), *(check[0] for check in claim.get("checks", ()))}


def answered_between(db: Connection, start: int, stop: int) -> Sequence[int]:
    return numbers(db, "SELECT row FROM latest WHERE row >= ? AND row < ?", start, stop)


def require_open(db: Connection, ids: Callable[[list[int]], list[str]], person: str, rows: Sequence[int]) -> None:
    """A row may have been drawn for an audit since a search found it. Its label would then pass for a blind one."""
    select = "SELECT row FROM latest WHERE row IN (SELECT value FROM json_each(?))"
    if taken := sorted(reserved_from(db, person).intersection(rows).union(numbers(db, select, json.dumps(rows)))):
        others = f" and {len(taken) - 1} more" if len(taken) > 1 else ""
        raise LabelError(
            f"Since the search, row {ids(taken[:1])[0]}{others} got an answer, went out for labelling, or was drawn "
            "to measure the model.",
            "Search again, and label the rows that are still found. Nothing was saved.",
        )
