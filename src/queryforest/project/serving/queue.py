"""The rows that are ready to be handed out. A stock is only a suggestion: the database says which are still free."""

import json
from collections import deque
from dataclasses import dataclass
from sqlite3 import Connection
from typing import TYPE_CHECKING

import numpy as np

from queryforest.engine.randomness import make_key, uniform
from queryforest.project.db import handouts
from queryforest.project.db.handouts import ON_PAGE
from queryforest.project.serving.team import Team

if TYPE_CHECKING:
    from queryforest.project.project import Project

# Of a row in `latest`: it has one person's label, nobody else has seen it, and nobody holds it.
_ALONE = """l.purpose = 'training' AND l.label IS NOT NULL AND NOT EXISTS (SELECT 1 FROM pending WHERE row = l.row)
    AND (SELECT count(DISTINCT person) FROM live JOIN teachings ON number = teaching WHERE live.row = l.row) = 1"""


@dataclass(frozen=True)
class Stock:
    strategy: str
    ranked: deque[tuple[int, float]]  # rows with their scores, the best first
    size: int  # of `ranked` at first
    seconds: dict[str, deque[int]]  # the rows that are due for a second opinion, by who gave the first

    @classmethod
    def of(cls, project: "Project", size: int) -> "Stock":
        """Run a round on the labels as they stand."""
        with project._reading() as (db, state):
            out = _numbers(db, "SELECT row FROM pending")
            seconds = due(db, state.settings.seed, Team.load(db).double_share)
            learner = project._learner_of(db, state)
        round, ranked = learner.round(np.array(out, np.int64)), deque[tuple[int, float]]()
        if round.n_open:
            picks = learner.strategy.pick(round, min(size, round.n_open))
            ranked.extend(zip(picks.rows.tolist(), np.nan_to_num(picks.scores).tolist(), strict=True))
        return cls(state.settings.strategy, ranked, len(ranked), seconds)

    @property
    def used(self) -> int:
        return self.size - len(self.ranked)

    def next_ranked(self, db: Connection) -> tuple[int, float] | None:
        while self.ranked:
            row, score = self.ranked.popleft()
            if handouts.free(db, [row]):
                return row, score
        return None

    def next_second(self, db: Connection, person: str) -> int | None:
        select = f"""SELECT 1 FROM latest l JOIN teachings t ON t.number = l.teaching
            WHERE l.row = ? AND t.person != ? AND {_ALONE}"""
        others = [rows for first, rows in self.seconds.items() if first != person]
        while rows := max(others, key=len, default=None):
            if db.execute(select, [row := rows.popleft(), person]).fetchone():
                return row
        return None


def due(db: Connection, seed: int, share: float) -> dict[str, deque[int]]:
    """The seed and its position alone say whether a row goes to two people, so the choice is fair and lasts."""
    if not share:
        return {}
    select = f"SELECT row FROM batches CROSS JOIN handouts ON batch = number WHERE {ON_PAGE}"
    rows = np.unique(np.array(_numbers(db, select), np.int64))
    chosen = rows[uniform(make_key(seed, "two people"), rows) < share]
    select = f"""SELECT t.person, json_group_array(l.row) FROM latest l JOIN teachings t ON t.number = l.teaching
        WHERE l.row IN (SELECT value FROM json_each(?)) AND {_ALONE} GROUP BY t.person"""
    return {person: deque(json.loads(own)) for person, own in db.execute(select, [json.dumps(chosen.tolist())])}


def _numbers(db: Connection, select: str) -> list[int]:
    """In one step, since each step hands the GIL over."""
    return list(json.loads(db.execute(f"SELECT json_group_array(row) FROM ({select})").fetchone()[0]))
