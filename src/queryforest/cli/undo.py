"""`queryforest undo`."""

from typing import Annotated

import typer

import queryforest as qf
from queryforest.cli import steps
from queryforest.cli.terminal import show

EXAMPLE = "Example: queryforest undo job 3"


def undo(
    folder: steps.Folder,
    number: Annotated[
        int | None, typer.Argument(metavar="[NUMBER]", help="A teaching, as `history` numbers it. Default: the last.")
    ] = None,
    person: Annotated[
        str | None, typer.Option("--by", metavar="NAME", help="Who undoes it. Default: the login name.")
    ] = None,
) -> None:
    """Take back a whole `teach`. Its rows get their earlier labels back, or are pending again."""
    project = qf.Project.open(folder)
    show(f"Teaching {project.undo(number, person=person)} is undone. It stays in the history.")
    status = project.status()
    steps.show_counts(status)
    steps.tell_next(folder, status)
