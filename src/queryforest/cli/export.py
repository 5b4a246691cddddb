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
    from queryforest.project import exports, outputs
    from queryforest.reading.matrix_files import has_sparse_ending
    from queryforest.table.writing import check_table_ending, write_table

    project = qf.Project.open(folder)
    if not has_sparse_ending(output):
        check_table_ending(output)
    outputs.check_output(project, output, force)
    with steps.working("Writing the labels"):
        if has_sparse_ending(output):
            table = exports.write_matrix(project, output, others=audit or history)
        else:
            table = exports.of_project(project, cells=cells, audit=audit, everything=history)
            write_table(table, output)
    outputs.remember_output(project, output)
    tell(f"Wrote {counted(len(table), 'row')} to {output}")
    steps.tell_next(folder, project.status())
