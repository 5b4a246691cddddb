"""Saving an export's labels. An export holds every task so far, so the project remembers what it has taken."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from sqlite3 import Connection
from typing import Any
from uuid import uuid4

from queryforest import checks
from queryforest.errors import LabelError
from queryforest.integrations.label_studio import names
from queryforest.integrations.label_studio.export import Task, load, read_tasks
from queryforest.integrations.label_studio.votes import Vote, find_rows, read_votes
from queryforest.project.db import handouts, log
from queryforest.project.db.log import Lesson, Outcome
from queryforest.project.project import Project
from queryforest.project.settings import decoded, encoded, put

_TAKEN = "label studio "  # With a teaching's number, the setting that lists its annotations.


@dataclass(frozen=True)
class Taught:
    """What an export brought."""

    outcomes: tuple[tuple[str | None, Outcome], ...]  # each teaching, with its person
    repeated: int  # annotations that were taught before
    unanswered: int  # rows with neither a label nor a skip, which stay as they were
    disputed: int  # rows on which annotators differ
    audited: int  # audit rows among those taught
    left_out: int  # tasks of other projects


def teach(
    project: Project,
    export: str | os.PathLike[str] | Sequence[Any],
    *,
    person: str | None = None,
    new_class: bool = False,
    skip_unknown: bool = False,
    by_id: bool = False,
    again: bool = False,
    dry_run: bool = False,
) -> Taught:
    """Save the labels of an export: all of them, or none if one is wrong.

    Each annotator is a person of the project. Where they differ, all answers are logged, and the one that counts is
    that marked as ground truth, or else the latest. A cancelled task is a skip, unless someone labelled it.

    Args:
        project: The project that the tasks came from.
        export: A JSON or JSON-MIN file, or the list that it holds.
        person: A name for the export's one annotator.
        new_class: Accept typed classes that look like slips.
        skip_unknown: Leave out the tasks of other projects, which are otherwise an error.
        by_id: Take another project's tasks by their ids, as when the project was made again from the same table.
        again: Teach annotations that were taught before, which reverts corrections made since.
        dry_run: Save nothing.
    """
    names.check_project(project)
    person = None if person is None else checks.name("person", person)
    if isinstance(export, str | os.PathLike):
        file, records = Path(export).name, load(Path(export).expanduser())
    else:
        file, records = "the export", [export] if isinstance(export, dict) else list(export)
    tasks = read_tasks(records, file)
    with project._writing() as (db, state):
        rows = find_rows(db, state, tasks, by_id)
        own = [(row, task) for row, task in zip(rows, tasks, strict=True) if row is not None]
        if len(own) < len(tasks) and not (skip_unknown and own):
            raise _strangers(file, [task for row, task in zip(rows, tasks, strict=True) if row is None], len(tasks))
        votes = read_votes(db, state.settings, own, file, new_class)
        if not votes:
            raise LabelError(
                f"{file} has no labels and no skips. Label the tasks with the config that came with them, and give "
                "the file that Label Studio exports. Nothing was saved."
            )
        if person and len(annotators := {vote.annotation.person for vote in votes}) > 1:
            raise LabelError(
                f"{file} has {len(annotators)} annotators, so one name cannot stand for them. "
                "Leave out --by. Nothing was saved."
            )
        taken = {} if again else _taken(db)
        fresh = [vote for vote in votes if taken.get(_key(vote)) != _content(vote)]
        counting = {vote.row: vote for vote in votes}
        db.execute("SAVEPOINT export")
        outcomes = []
        for who, share in _in_turn(fresh, counting):
            outcome = log.record(db, state.settings, _lesson(share, person or who, file))
            put(db, f"{_TAKEN}{outcome.number}", encoded({_key(vote): _content(vote) for vote in share}))
            outcomes.append((person or who, outcome))
        if dry_run:
            db.execute("ROLLBACK TO export")
        return Taught(
            tuple(outcomes),
            repeated=len(votes) - len(fresh),
            unanswered=len({row for row, _ in own} - counting.keys()),
            disputed=len({vote.row for vote in votes if vote.label not in (None, counting[vote.row].label)}),
            audited=len(handouts.drawn(db).keys() & {vote.row for vote in fresh}),
            left_out=len(tasks) - len(own),
        )


def _in_turn(fresh: list[Vote], counting: dict[int, Vote]) -> list[tuple[str | None, list[Vote]]]:
    """Votes by person. A row's last label in the log counts, so those that are overruled go first."""
    overruled = [vote for vote in fresh if vote.label not in (None, counting[vote.row].label)]
    standing = {(vote.row, vote.annotation.person): vote for vote in fresh if vote.label is not None}
    for vote in overruled:  # The vote that counts is logged again if it came with an earlier export.
        del standing[vote.row, vote.annotation.person]
        standing[vote.row, counting[vote.row].annotation.person] = counting[vote.row]
    skips = [vote for vote in fresh if vote.label is None]
    shares: dict[tuple[int, str | None], list[Vote]] = {}
    for turn, votes in enumerate((overruled, [*standing.values(), *skips])):
        for vote in votes:
            shares.setdefault((turn, vote.annotation.person), []).append(vote)
    return [(who, share) for (_, who), share in shares.items()]


def _lesson(votes: list[Vote], person: str | None, file: str) -> Lesson:
    labels = {vote.row: vote.label for vote in votes if vote.label is not None}
    return Lesson(
        list(labels),
        list(labels.values()),
        [vote.row for vote in votes if vote.label is None],
        {vote.row: vote.annotation.note for vote in votes if vote.annotation.note},
        person=None if person is None else checks.name("annotator", person),
        source=file,
        key=uuid4().hex,
        blind=True,
    )


def _key(vote: Vote) -> str:
    return f"{vote.row} {vote.annotation.id or vote.annotation.person}"


def _content(vote: Vote) -> list[Any]:
    """As the export has it, so that renaming a class does not make an annotation new."""
    return [list(vote.annotation.answers), vote.annotation.note]


def _taken(db: Connection) -> dict[str, Any]:
    """What each annotation said when it was last taught. One whose teaching was undone can be taught again."""
    select = """SELECT value FROM teachings t JOIN settings ON name = ? || t.number
        WHERE NOT EXISTS (SELECT 1 FROM teachings WHERE undoes = t.number) ORDER BY t.number"""
    return {key: content for (text,) in db.execute(select, [_TAKEN]) for key, content in decoded(text).items()}


def _strangers(file: str, strangers: list[Task], total: int) -> LabelError:
    if not any(task.stamp for task in strangers):
        what, remedy = "were not written by `query` or `audit`", ""
    else:
        what = "belong to another project"
        remedy = "If this project was made again from the same table, --ignore-cells takes them by their ids. "
    if len(strangers) < total:
        remedy += "To leave them out, give --skip-unknown. "
    return LabelError(
        f"{len(strangers):,} of the {total:,} tasks in {file} {what}, such as {strangers[0].place}. "
        f"{remedy}Nothing was saved."
    )
