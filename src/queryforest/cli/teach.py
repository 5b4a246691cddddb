"""`queryforest teach`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import queryforest as qf
from queryforest.cli import options, steps
from queryforest.cli.terminal import show, tell
from queryforest.errors import LabelError
from queryforest.reading.read_options import ReadOptions
from queryforest.wording import counted

if TYPE_CHECKING:
    from queryforest.integrations.label_studio import Taught
    from queryforest.project.batches.returned import Rules
    from queryforest.project.db.log import Outcome

EXAMPLE = "Example: queryforest teach job batch.xlsx --by reviewer"

_SHOWN_CHANGES = 50


@options.with_reading
def teach(
    folder: steps.Folder,
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE", help="A filled-in batch, any table of ids and labels, or Label Studio's JSON export."
        ),
    ],
    by: Annotated[
        str | None, typer.Option(metavar="NAME", help="Who labelled. Default: the batch's holder, or your login name.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would be saved, and save nothing.")] = False,
    id_column: Annotated[str | None, typer.Option(metavar="COLUMN", help="The file's column of ids.")] = None,
    label_column: Annotated[str | None, typer.Option(metavar="COLUMN", help="The file's column of labels.")] = None,
    skip_unknown: Annotated[bool, typer.Option("--skip-unknown", help="Leave out lines with unknown ids.")] = False,
    average: Annotated[bool, typer.Option("--average", help="Take the mean of an id's repeated numbers.")] = False,
    new_class: Annotated[bool, typer.Option("--new-class", help="Accept new classes that look like slips.")] = False,
    ignore_cells: Annotated[
        bool, typer.Option("--ignore-cells", help="Do not compare the file's other cells with the project's rows.")
    ] = False,
    again: Annotated[
        bool, typer.Option("--again", help="Teach a file that was taught before, or predictions.")
    ] = False,
    *,
    reading: ReadOptions,
) -> None:
    """Save the labels in a file: all of them, or none if a line is wrong."""
    from queryforest.integrations import label_studio
    from queryforest.integrations.label_studio.export import is_export
    from queryforest.project import leaks
    from queryforest.project.batches.returned import Rules

    project = qf.Project.open(folder)
    if not is_export(file):
        rules = Rules(id_column, label_column, skip_unknown, average, new_class, ignore_cells, reading.decimal)
        empty, audited = _teach_table(project, file, reading, rules, by, again=again, dry_run=dry_run)
    elif id_column or label_column or average:
        raise LabelError("A Label Studio export takes no --id-column, --label-column or --average. Nothing was saved.")
    else:
        flags = {"new_class": new_class, "skip_unknown": skip_unknown, "by_id": ignore_cells, "again": again}
        with steps.working("Saving the labels"):
            taught = label_studio.teach(project, file, person=by, dry_run=dry_run, **flags)
        _report_export(project, taught, file, dry_run)
        empty, audited = taught.unanswered, taught.audited
    if empty:
        show(f"{counted(empty, 'row')} without a label stayed as before.")
    if audited:
        show(f"The file labels {counted(audited, 'audit row')}. Audits measure the model, and never train it.")
    if dry_run:
        tell("Nothing was saved. Next: run the same command without --dry-run.")
        return
    leaks.check(project)
    if audited:
        tell(f"For the figures: {steps.command('estimate', folder)}")
    steps.tell_next(folder, project.status())


def _teach_table(
    project: "qf.Project",
    file: Path,
    reading: ReadOptions,
    rules: "Rules",
    by: str | None,
    *,
    again: bool,
    dry_run: bool,
) -> tuple[int, int]:
    """Returns how many rows had no label, and how many are audit rows."""
    from dataclasses import replace

    from queryforest.integrations.label_studio.export import refuse_as_table
    from queryforest.project.batches.returned import parse, read_text
    from queryforest.project.db import files, handouts

    with steps.working("Reading the labels"):
        table = read_text(file, reading)
        refuse_as_table(file.name, table.frame.columns)
        with project._reading() as (db, state):
            if not again and files.has_content(db, files.PREDICTIONS, file):
                raise LabelError(
                    f"{file.name} holds the model's own predictions, unchanged. Nothing was saved. "
                    "Give a filled-in batch or, to take the predictions as labels, --again."
                )
            returned = parse(db, state, table, rules)
            audited = len(handouts.drawn(db).keys() & returned.lesson.rows)
    for remark in returned.remarks:
        tell(f"Warning: {remark}")
    lesson = replace(returned.lesson, person=by, once=not again)
    if not (lesson.rows or lesson.skips):
        raise LabelError(
            f'{file.name} has no labels for this project in "{rules.label_column or state.settings.target}". '
            "Fill in that column and save the file. Nothing was saved."
        )
    with steps.working("Saving the labels"):
        outcome = project._record(lesson, dry_run=dry_run)
    _report(project, outcome, file, dry_run)
    return returned.empty, audited


def _report_export(project: "qf.Project", taught: "Taught", file: Path, dry_run: bool) -> None:
    for person, outcome in taught.outcomes:
        _report(project, outcome, file, dry_run, person)
    if not taught.outcomes:
        show(f"No change: the annotations in {file.name} were taught before. To repeat that, give --again.")
    elif taught.repeated:
        show(f"Left out as taught before: {counted(taught.repeated, 'annotation')}.")
    if taught.left_out:
        tell(f"Warning: Tasks of other projects were left out ({taught.left_out:,}).")
    if taught.disputed:
        show(f"Annotators differ on {counted(taught.disputed, 'row')}. Ground truth counts, or else the latest.")


def _report(project: "qf.Project", outcome: "Outcome", file: Path, dry_run: bool, person: str | None = None) -> None:
    from queryforest.labels.classes import class_text

    if outcome.repeats:
        show(f"No change: {file.name} was taught before, as teaching {outcome.repeats}. To repeat that, give --again.")
        return
    if not (outcome.new or outcome.changed or outcome.skipped or outcome.confirmed or person):
        show(f"No change: the project already has the labels in {file.name}.")
        return
    counts = {
        "changed": len(outcome.changed),
        "skipped": outcome.skipped,
        "confirmed": outcome.confirmed,
        "unchanged": outcome.unchanged,
    }
    parts = [counted(outcome.new, "new label"), *(f"{n:,} {name}" for name, n in counts.items() if n)]
    done = "Would save" if dry_run else f"Saved as teaching {outcome.number}"
    show(f"{done}{f', by {person}' if person else ''}: {', '.join(parts)}.")
    if changed := outcome.changed[: None if dry_run else _SHOWN_CHANGES]:
        ids = project._state().ids.series("id", [row for row, _, _ in changed])
        for name, (_, old, new) in zip(ids, changed, strict=True):
            show(f"  {name}: {class_text(old)} -> {'skip' if new is None else class_text(new)}")
    if more := len(outcome.changed) - len(changed):
        show(f"  and {more:,} more, which `export --history` lists.")
    if outcome.new_classes:
        show(f"New classes: {', '.join(map(class_text, outcome.new_classes))}")
