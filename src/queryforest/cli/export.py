"""`queryforest export`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import queryforest as qf
from queryforest.cli import options, steps
from queryforest.cli.model_from import ModelFrom
from queryforest.cli.passwords import place
from queryforest.cli.terminal import tell
from queryforest.table.destinations import destination
from queryforest.wording import counted

EXAMPLE = "Example: queryforest export job -o labels.csv --cells"


def export(
    folder: steps.Folder,
    output: options.Destination,
    table: options.Table = None,
    cells: options.Cells = False,
    audit: Annotated[bool, typer.Option("--audit", help="Add the audit rows, marked in a column `purpose`.")] = False,
    history: Annotated[
        bool, typer.Option("--history", help="Every label and skip ever given, even if corrected or undone.")
    ] = False,
    all: Annotated[
        bool, typer.Option("--all", help="Every row, with the model's label where no person gave one.")
    ] = False,
    force: steps.Force = False,
    model: ModelFrom = None,
) -> None:
    """Write the labels, with who gave each and when, or the whole table labelled."""
    project = qf.Project.open(folder, model=model)
    written = destination(place(output), table, force)
    before = project.status()["goal"]
    with steps.working("Writing the labels"):
        n_rows = project.export(
            place(output), table=table, cells=cells, audit=audit, history=history, all=all, force=force
        )
    tell(f"Wrote {counted(n_rows, 'row')} to {written}")
    steps.tell_of_accents(written)
    status = project.status()
    if all:  # A proof that someone finished meanwhile is not of this file.
        tell(_quality(folder, status | {"goal": status["goal"] if before == status["goal"] else None}))
    elif status["audited"] and not (audit or history):
        tell(f"It leaves out the {counted(status['audited'], 'label')} of audit rows, which --audit adds.")
    if not (all and status["step"]["command"] == "export"):
        steps.tell_next(folder, status)


def _quality(folder: Path, status: dict[str, Any]) -> str:
    """What is known of the model's labels."""
    from queryforest.project.standing import quality_by_audit

    goal, estimate = status["goal"], status["estimate"]
    if goal and goal["stage"] == "proved":
        rest = "" if goal["measure"] == "accuracy" else " That is of people's labels, and not of the model's."
        return f"{goal['headline']}{rest}"
    if estimate and estimate["current"] and (measured := quality_by_audit(estimate["figures"])):
        return measured
    if status["audited"]:
        return f"To learn how good the model's labels are: {steps.command('estimate', folder)}"
    if goal:
        return "The model's labels in this file are not proved yet."
    audit = steps.command("audit", folder, "-o", steps.unused("audit", ".xlsx"))
    return f"The model's labels are unchecked. To measure them, label some random rows: {audit}"
