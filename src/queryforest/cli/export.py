"""`queryforest export`."""

from typing import Annotated

import typer

import queryforest as qf
from queryforest.cli import steps
from queryforest.cli.terminal import tell
from queryforest.wording import counted

EXAMPLE = "Example: queryforest export job -o labels.csv --cells"


def export(
    folder: steps.Folder,
    output: steps.Output,
    cells: Annotated[bool, typer.Option("--cells", help="Add each row's own columns.")] = False,
    audit: Annotated[bool, typer.Option("--audit", help="Add the audit rows, marked in a column `purpose`.")] = False,
    history: Annotated[
        bool, typer.Option("--history", help="Every label and skip ever given, even if corrected or undone.")
    ] = False,
    force: steps.Force = False,
) -> None:
    """Write the labels, with who gave each and when."""
    project = qf.Project.open(folder)
    with steps.working("Writing the labels"):
        n_rows = project.export(output, cells=cells, audit=audit, history=history, force=force)
    tell(f"Wrote {counted(n_rows, 'row')} to {output}")
    steps.tell_next(folder, project.status())
