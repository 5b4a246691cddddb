"""Teaching a file: read it, find its rows and labels, leave out what it said before, and record the rest."""

import warnings
from dataclasses import replace
from pathlib import Path
from sqlite3 import Connection

from queryforest.errors import LabelError, Option, ProjectError, QueryForestWarning, Remedy, TableError
from queryforest.project import teaching
from queryforest.project.batches import repeats
from queryforest.project.batches.chosen_lines import lines_meeting
from queryforest.project.batches.guesses import kept_as_guesses
from queryforest.project.batches.label_studio.annotations import is_export, refuse_as_table
from queryforest.project.batches.label_studio.taking import teach_export
from queryforest.project.batches.own_guesses import Lines
from queryforest.project.batches.returned import Allowances, Returned, parse, read_text
from queryforest.project.db import files, handouts, taught_units
from queryforest.project.odd_check import check_lesson
from queryforest.project.state import State
from queryforest.project.teaching import Lesson, Taught
from queryforest.project.workspace import Workspace
from queryforest.reading.formats import TextTable
from queryforest.reading.read_options import ReadOptions
from queryforest.reading.sheets import SeveralSheets
from queryforest.wording import counted, listed

_SHOWN = 5


def teach_file(
    workspace: Workspace,
    path: Path,
    options: ReadOptions,
    allowed: Allowances,
    person: str | None,
    again: bool,
    dry_run: bool,
) -> Taught:
    if allowed.from_model and allowed.checked:
        remedy = Remedy("Give {} or {}.", Option("from_model", True), Option("checked", True))
        raise LabelError("Labels are either a model's or checked by a person.", remedy, "Nothing was saved.")
    if is_export(path):
        if allowed.id_column or allowed.label_column or allowed.average or allowed.where:
            raise LabelError("A Label Studio export has no columns to name, pick by or average. Nothing was saved.")
        return teach_export(workspace, path, allowed, person, again, dry_run, "ignore_cells")
    table = read_text(workspace.state(), path, options)
    refuse_as_table(path.name, table.frame.columns)
    if allowed.where:
        table = lines_meeting(table, allowed.where, path, options, workspace.state().schema.reading)
    with workspace.reading() as (db, state):  # Finding the rows can take long, and must hold up no other writer.
        returned = parse(db, state, table, allowed)
        if not (returned.lesson.guesses or allowed.checked) and files.has_content(db, files.PREDICTIONS, path):
            returned = returned.as_guesses("it holds the model's own predictions, unchanged")
    changed: list[int] = []
    if not (allowed.checked or allowed.from_model or allowed.average):
        returned, changed = _beside_own_guesses(workspace, returned, state.settings.regression)
    for remark in returned.remarks:
        warnings.warn(remark, QueryForestWarning, stacklevel=3)
    if not (returned.lesson.answers or returned.lesson.guesses):
        column = allowed.label_column or state.settings.target
        cause = f'{path.name} has no labels for this project in "{column}".'
        raise LabelError(cause, "Fill in that column and save the file. Nothing was saved.")
    with workspace.reading() if dry_run else workspace.writing() as (db, state):
        lesson = replace(returned.lesson, person=teaching.known_person(db, person))
        taught = _record(db, state, lesson, again, allowed.checked, dry_run)
    if returned.lesson.guesses and not allowed.from_model:
        cause = kept_as_guesses(len(returned.lesson.guesses), path.name, returned.sign)
        how = "If a person has really checked some of those rows, teach a file of only these with {}."
        warnings.warn(QueryForestWarning(cause, Remedy(how, Option("checked", True))), stacklevel=3)
    if changed:
        warnings.warn(_of_changes(state.ids.texts(changed), path.name, returned.source), stacklevel=3)
    return replace(taught, unanswered=returned.empty)


def is_spent_batch(db: Connection, state: State, path: Path) -> bool:
    """Whether a file is a batch of which the project holds everything. Labels that it lacks are an error."""
    refusal = ProjectError(
        f"{path} cannot be written: it holds labels that have not been taught.",
        "Teach it first, or choose another path.",
    )
    spent, batches = [], 0
    for table in _sheets(state, path):
        try:
            returned = parse(db, state, table, Allowances(new_class=True, ignore_cells=True))
        except TableError:
            spent.append(False)
            continue
        except LabelError:
            raise refusal from None
        lesson, batches = returned.lesson, batches + 1
        past = teaching.history_by_row(db, state.settings, list(lesson.answers))
        standing = {row for row, history in past.items() if history[-1].label == lesson.answers[row]}
        if lesson.answers.keys() - standing - repeats.repeats_in(db, state.settings, lesson).keys():
            raise refusal
        if teaching.new_guesses(db, state.settings, lesson):  # A person may have corrected some.
            raise refusal
        noted = all(note in (entry.note for entry in past.get(row, [])) for row, note in lesson.notes.items())
        spent.append(returned.whole and noted)
    if not batches and files.has_path(db, files.BATCH, path):
        cause = f"{path} cannot be written: it was a batch, was changed since, and may hold labels."
        raise ProjectError(cause, "Delete it, or choose another path.")
    return spent == [True]


def _beside_own_guesses(workspace: Workspace, returned: Returned, regression: bool) -> tuple[Returned, list[int]]:
    """With the project's own guesses known as such, and the rows whose guesses were changed in the file."""
    lesson = returned.lesson
    if lesson.guesses:
        return returned, Lines(workspace, lesson.guesses, returned.confidences).changed()
    if not returned.source and (regression or returned.confidences):
        lines = Lines(workspace, dict(zip(lesson.rows, lesson.labels, strict=True)), returned.confidences)
        if lines.are_guesses(ask_model=returned.bare):
            sign = "they are the numbers that the model predicts" if regression else "they have the model's confidences"
            return returned.as_guesses(sign), lines.changed()
    return returned, []


def _of_changes(ids: list[str], file: str, source: str | None) -> QueryForestWarning:
    """Another model may have written them, so they are named and not taken."""
    cause = (
        f"On {counted(len(ids), 'line')} of {file} the label is not the one that this project's model gave: "
        f"{listed(ids, _SHOWN)}. Those are kept as guesses too."
    )
    if source:
        how = f'If a person corrected them, write "person" in the column "{source}" there, and teach the file again.'
        return QueryForestWarning(cause, how)
    alone = Remedy("If a person corrected them, teach a file of only those lines with {}.", Option("checked", True))
    return QueryForestWarning(cause, alone)


def _record(db: Connection, state: State, lesson: Lesson, again: bool, checked: bool, dry_run: bool) -> Taught:
    settings, rows = state.settings, list(lesson.answers)
    repeated = {} if again else repeats.repeats_in(db, settings, lesson)
    if checked and taught_units.in_use(db):  # The person vouches that it is the same unit.
        lesson = replace(lesson, unit=None)
    check_lesson(db, state, lesson, repeated, checked, dry_run)
    person = teaching.author(db, lesson, handouts.of_rows(db, rows), teaching.history_by_row(db, settings, rows))
    outcome = teaching.record(db, settings, lesson, held_back=repeated, dry_run=dry_run)
    if rows and len(repeated) == len(rows):
        outcome = replace(outcome, repeats=max(each.teaching for each in repeated.values()))
    if rows and not dry_run:
        repeats.remember(db, lesson, person, outcome.number)
    changed = [row for row, _, _ in outcome.changed]
    return Taught(
        ((None, outcome),),
        repeated=len(repeated),
        audited=len(handouts.in_audits(db, lesson.rows)),
        outdated=sum(each.outdated for each in repeated.values()),
        ids=dict(zip(changed, state.ids.texts(changed), strict=True)),
    )


def _sheets(state: State, path: Path) -> list[TextTable]:
    """Every table in a file, which need not hold any."""
    sheets: list[str | None] = [None]
    tables = []
    while sheets:
        try:
            tables.append(read_text(state, path, ReadOptions(sheet=sheets.pop())))
        except SeveralSheets as several:
            sheets += several.names
        except TableError:
            continue
    return tables
