"""Saving an export's labels. An export holds every task so far, so the project remembers what it has taken."""

import os
from pathlib import Path
from typing import Any
from uuid import uuid4

from queryforest import checks
from queryforest.errors import LabelError, Option, Remedy
from queryforest.project.batches.label_studio.annotations import Task, load, read_tasks
from queryforest.project.batches.label_studio.votes import Vote, find_rows, read_votes
from queryforest.project.batches.returned import Allowances
from queryforest.project.db import handouts, versions
from queryforest.project.teaching import Lesson, Taught, known_person, record
from queryforest.project.workspace import Workspace


def teach_export(
    workspace: Workspace, export: Any, allowed: Allowances, person: str | None, again: bool, dry_run: bool, by_id: str
) -> Taught:
    """`export` is a file or the list that it holds.

    With `ignore_cells`, which the caller's users know as `by_id`, another project's tasks go by their ids.
    """
    if isinstance(export, str | os.PathLike):
        file, records = Path(export).name, load(Path(export).expanduser())
    else:
        file, records = "the export", [export] if isinstance(export, dict) else list(export)
    tasks = read_tasks(records, file)
    with workspace.writing(rehearsal=dry_run) as (db, state):
        rows, person = find_rows(db, state, tasks, allowed.ignore_cells), known_person(db, person)
        own = [(row, task) for row, task in zip(rows, tasks, strict=True) if row is not None]
        if len(own) < len(tasks) and not (allowed.skip_unknown and own):
            strangers = [task for row, task in zip(rows, tasks, strict=True) if row is None]
            raise _strangers(file, strangers, len(tasks), Option(by_id, True))
        votes = read_votes(db, state.settings, own, file, allowed.new_class)
        if not votes:
            raise LabelError(
                f"{file} has no labels and no skips. Label the tasks with the config that came with them, and give "
                "the file that Label Studio exports. Nothing was saved."
            )
        if person and len(annotators := {vote.annotation.person for vote in votes}) > 1:
            cause = f"{file} has {len(annotators)} annotators, so one name cannot stand for them."
            raise LabelError(cause, Remedy("Leave out {}.", Option("person")), "Nothing was saved.")
        counting = {vote.row: vote for vote in votes}
        if allowed.from_model:
            guesses = {row: vote.label for row, vote in counting.items() if vote.label is not None}
            return Taught(((None, record(db, state.settings, Lesson(guesses=guesses, person=person, file=file))),))
        taken = {(line.row, line.origin): line.content for line in versions.of_rows(db, list(counting))}
        fresh = [vote for vote in votes if again or taken.get((vote.row, _origin(vote))) != _content(vote)]
        outcomes = []
        for who, share in _in_turn(fresh, counting):
            name = person or known_person(db, None if who is None else checks.name("annotator", who))
            outcome = record(db, state.settings, _lesson(share, name, file))
            versions.add(db, name, outcome.number, [(each.row, _origin(each), _content(each)) for each in share])
            outcomes.append((name, outcome))
        changed = [row for _, outcome in outcomes for row, _, _ in outcome.changed]
        return Taught(
            tuple(outcomes),
            repeated=len(votes) - len(fresh),
            unanswered=len({row for row, _ in own} - counting.keys()),
            disputed=len({vote.row for vote in votes if vote.label not in (None, counting[vote.row].label)}),
            audited=len(handouts.in_audits(db, [vote.row for vote in fresh])),
            left_out=len(tasks) - len(own),
            ids=dict(zip(changed, state.ids.texts(changed), strict=True)),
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
    notes = {vote.row: vote.annotation.note for vote in votes if vote.annotation.note}
    answers = {vote.row: vote.label for vote in votes}
    return Lesson.of(answers, notes, person=person, file=file, key=uuid4().hex, blind=True)


def _origin(vote: Vote) -> str:
    return f"annotation {vote.annotation.id or vote.annotation.person}"


def _content(vote: Vote) -> list[Any]:
    """As the export has it, so that renaming a class does not make an annotation new."""
    return [list(vote.annotation.answers), vote.annotation.note]


def _strangers(file: str, strangers: list[Task], total: int, by_id: Option) -> LabelError:
    stamped = any(task.stamp for task in strangers)
    what = "belong to another project" if stamped else "were not written by queryforest"
    remade = "If this project was made again from the same table, {} takes them by their ids."
    return LabelError(
        f"{len(strangers):,} of the {total:,} tasks in {file} {what}, such as {strangers[0].place}.",
        Remedy(remade, by_id) if stamped else None,
        Remedy("To leave them out, give {}.", Option("skip_unknown", True)) if len(strangers) < total else None,
        "Nothing was saved.",
    )
