"""The rows that are ready to be handed out. The queue only suggests them: the database says which are still free."""

from collections import deque
from dataclasses import dataclass
from sqlite3 import Connection

import numpy as np

from queryforest.engine.randomness import make_key, uniform
from queryforest.project.db import handouts, second_opinions
from queryforest.project.dispatch import choose
from queryforest.project.state import State
from queryforest.project.team import Team
from queryforest.project.workspace import Workspace


@dataclass(frozen=True)
class Queue:
    edition: int  # of the settings that chose them
    strategy: str
    ranked: deque[tuple[int, float]]  # rows with their scores, the best first
    size: int  # of `ranked` at first
    seconds: dict[str, deque[int]]  # the rows that are due for a second opinion, by who gave the first
    proved: bool = False  # The job's goal is reached, so no more rows are needed.

    @classmethod
    def of(cls, workspace: Workspace, size: int) -> "Queue":
        """Run a round on the labels as they stand."""
        with workspace.reading() as (db, state):
            seconds = {person: deque(rows) for person, rows in due_again(db, state).items()}
        state, _, (picks, _, proved) = choose(workspace, size)
        ranked = deque(zip(picks.rows.tolist(), np.nan_to_num(picks.scores).tolist(), strict=True))
        return cls(state.edition, state.settings.strategy, ranked, len(ranked), seconds, proved)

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
        others = [rows for first, rows in self.seconds.items() if first != person]
        while rows := max(others, key=len, default=None):
            if second_opinions.labelled_alone(db, [row := rows.popleft()]).keys() - {person}:
                return row
        return None


def due_again(db: Connection, state: State) -> dict[str, list[int]]:
    """The seed and its position alone say whether a row goes to two people, so the choice is fair and lasts."""
    if not (share := Team.load(db).double_share):
        return {}
    rows = np.unique(np.array(second_opinions.dealt_on_page(db), np.int64))
    chosen = rows[uniform(make_key(state.settings.seed, "two people"), rows) < share]
    return second_opinions.labelled_alone(db, chosen.tolist())


def due_from_others(db: Connection, state: State, person: str) -> list[int]:
    """The rows that have another person's label, and will go out for a second opinion."""
    return [row for first, rows in due_again(db, state).items() if first != person for row in rows]
