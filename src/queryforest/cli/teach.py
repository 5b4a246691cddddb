"""`queryforest teach`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import queryforest as qf
from queryforest.cli import options, steps
from queryforest.cli.model_from import ModelFrom
from queryforest.cli.terminal import show, tell
from queryforest.reading.read_options import ReadOptions
from queryforest.wording import counted

if TYPE_CHECKING:
    from queryforest.project.teaching import Outcome, Taught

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
    where: Annotated[
        list[str] | None,
        typer.Option(metavar="CONDITION", help="Only the file's lines with Analyte=Lead. Can be repeated."),
    ] = None,
    skip_unknown: Annotated[bool, typer.Option("--skip-unknown", help="Leave out lines with unknown ids.")] = False,
    average: Annotated[bool, typer.Option("--average", help="Take the mean of an id's repeated numbers.")] = False,
    new_class: Annotated[bool, typer.Option("--new-class", help="Accept new classes that look like slips.")] = False,
    ignore_cells: Annotated[
        bool, typer.Option("--ignore-cells", help="Do not compare the file's other cells with the project's rows.")
    ] = False,
    from_model: Annotated[
        bool, typer.Option("--from-model", help="The labels are a model's guesses: log them, and count them nowhere.")
    ] = False,
    checked: Annotated[
        bool,
        typer.Option("--checked", help="A person has checked labels that look like a model's, or like another unit."),
    ] = False,
    again: Annotated[bool, typer.Option("--again", help="Teach a file that was taught before.")] = False,
    model: ModelFrom = None,
    *,
    reading: ReadOptions,
) -> None:
    """Save the labels in a file: all of them, or none if a line is wrong."""
    project = qf.Project.open(folder, model=model)
    searching = project.settings()["strategy"] == "rare"  # A search is judged by the finds of each batch.
    before = project.status()["classes"] if searching else {}
    with steps.working("Saving the labels"):
        taught = project.teach_file(
            file,
            person=by,
            id_column=id_column,
            label_column=label_column,
            where=where or (),
            skip_unknown=skip_unknown,
            average=average,
            new_class=new_class,
            ignore_cells=ignore_cells,
            from_model=from_model,
            checked=checked,
            again=again,
            dry_run=dry_run,
            **options.reading_flags(reading),
        )
    for person, outcome in taught.outcomes:
        _show_outcome(taught, outcome, file, dry_run, person)
    _show_rest(taught, file)
    if dry_run:
        tell("Nothing was saved. Next: run the same command without --dry-run.")
        return
    if taught.audited:
        tell(f"For the figures: {steps.command('estimate', folder)}")
    status = project.status()
    if searching:
        gains = {name: count - before.get(name, 0) for name, count in status["classes"].items()}
        if any(gains.values()):
            show(f"By class: {', '.join(f'{name} {gain:+,}' for name, gain in gains.items())}")
    steps.tell_next(folder, status)


def _show_rest(taught: "Taught", file: Path) -> None:
    if not taught.outcomes:
        show(f"No change: the annotations in {file.name} were taught before. To repeat that, give --again.")
    elif taught.outdated:
        rows = counted(taught.outdated, "row")
        show(f"Corrected since the file was taught, and left so: {rows}. To take the file's answers, give --again.")
    elif taught.repeated and not taught.outcomes[0][1].repeats:
        show(f"Left out as taught before: {counted(taught.repeated, 'answer')}.")
    if taught.left_out:
        tell(f"Warning: Tasks of other projects were left out ({taught.left_out:,}).")
    if taught.disputed:
        show(f"Annotators differ on {counted(taught.disputed, 'row')}. Ground truth counts, or else the latest.")
    if taught.unanswered:
        show(f"{counted(taught.unanswered, 'row')} without a label stayed as before.")
    if taught.audited:
        show(f"The file labels {counted(taught.audited, 'audit row')}. Audits measure the model, and never train it.")


def _show_outcome(taught: "Taught", outcome: "Outcome", file: Path, dry_run: bool, person: str | None) -> None:
    from queryforest.labels.classes import class_text

    if outcome.guessed:
        kept = "Would keep" if dry_run else "Kept"
        show(f"{kept} as a model's guesses, which change no label: {counted(outcome.guessed, 'row')}.")
        if not (outcome.new or outcome.changed or outcome.skipped or outcome.confirmed):
            return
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
    changed = outcome.changed[: None if dry_run else _SHOWN_CHANGES]
    for row, old, new in changed:
        show(f"  {taught.ids[row]}: {class_text(old)} -> {'skip' if new is None else class_text(new)}")
    if more := len(outcome.changed) - len(changed):
        show(f"  and {more:,} more, which `export --history` lists.")
    if outcome.new_classes:
        show(f"New classes: {', '.join(map(class_text, outcome.new_classes))}")
