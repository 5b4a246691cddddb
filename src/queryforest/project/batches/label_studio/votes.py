"""An export's annotations as checked answers about a project's rows."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from sqlite3 import Connection
from typing import Any

from queryforest.errors import LabelError, Option
from queryforest.labels.parsing import Manner, Parsed, parse_labels
from queryforest.project.batches.label_studio import names
from queryforest.project.batches.label_studio.annotations import Annotation, Task
from queryforest.project.db import log, stored
from queryforest.project.settings import Settings
from queryforest.project.state import State
from queryforest.table.values import spelling

_SHOWN_FAULTS = 50


@dataclass(frozen=True)
class Vote:
    row: int
    label: Any  # None for a skip
    annotation: Annotation

    @property
    def rank(self) -> tuple[bool, bool, str]:
        """Of several votes on a row, the highest counts."""
        return self.label is not None, *self.annotation.rank


def find_rows(db: Connection, state: State, tasks: Sequence[Task], by_id: bool) -> list[int | None]:
    """Each task's row, or None if the task is not this project's. `by_id` asks only that the project has its id."""
    id_name = state.settings.id_name
    if by_id:
        ids = [str(task.stamp.get("id")) if task.stamp.get("id_column") == id_name else "" for task in tasks]
        return list(map(state.ids.positions(ids).get, ids))
    identity, rows = stored.fetch(db, names.IDENTITY), dict[int, int]()
    for at, task in enumerate(tasks):
        row = spelling(task.stamp.get("row"))[:20]
        if identity and task.stamp.get("project") == identity and row.isdecimal() and int(row) < state.n_rows:
            rows[at] = int(row)
    # Copies of one project can have been given different rows since.
    for at, id in zip(list(rows), state.ids.texts(list(rows.values())) if rows else [], strict=True):
        if tasks[at].stamp.get("id_column") == id_name and tasks[at].stamp.get("id") != id:
            del rows[at]
    return [rows.get(at) for at in range(len(tasks))]


def read_votes(
    db: Connection, settings: Settings, tasks: Sequence[tuple[int, Task]], file: str, new_class: bool
) -> list[Vote]:
    """One vote for each row and annotator, or an error that lists the bad tasks."""
    texts = [text for _, task in tasks for each in task.annotations for text in each.answers]
    meanings = _parsed(db, settings, texts, new_class)
    votes, faults = [], []
    for row, task in tasks:
        for each in task.annotations:
            labels = {meanings.labels[text] for text in each.answers if text in meanings.labels}
            if settings.tags and labels and all(labels):  # A skip, or no tag, stands alone.
                labels = {frozenset().union(*labels)}
            if wrong := [meanings.faults[text] for text in each.answers if text in meanings.faults]:
                faults.append((task.place, wrong[0]))
            elif len(labels) > 1:
                given = sorted(each.answers, key=lambda text: not settings.tags or bool(meanings.labels.get(text)))
                both = f'it has both "{given[0]:.60}" and "{given[1]:.60}". Keep one.'
                faults.append((task.place, LabelError(both)))
            elif labels or each.cancelled:
                votes.append(Vote(row, labels.pop() if labels else None, each))
    if faults:
        more = f"and {len(faults) - _SHOWN_FAULTS:,} more." if len(faults) > _SHOWN_FAULTS else ""
        remedy = "Correct that in Label Studio, and export again. Nothing was saved."
        raise LabelError.gathered(f"{file} cannot be taught.", faults[:_SHOWN_FAULTS], more, remedy)
    for warning in meanings.gap_warning(settings.target, None if settings.regression else Option("new_class", True)):
        warnings.warn(warning, stacklevel=2)
    ranked = sorted(votes, key=lambda vote: vote.rank)
    return sorted({(vote.row, vote.annotation.person): vote for vote in ranked}.values(), key=lambda vote: vote.rank)


def _parsed(db: Connection, settings: Settings, texts: list[str], new_class: bool) -> Parsed:
    classes = log.classes(db, settings)
    offered = {names.caption(text): name for text, name in classes.by_text.items()} | classes.by_text
    typed = Counter(text for text in texts if text not in offered)
    manner = Manner(batch=True, doubts=not new_class, literal=new_class, decimal=".")
    parsed = parse_labels(typed, None if settings.regression else classes, manner)
    parsed.labels.update({text: frozenset([name]) if classes.tags else name for text, name in offered.items()})
    return parsed
