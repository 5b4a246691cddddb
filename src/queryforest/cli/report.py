"""`queryforest report`."""

from pathlib import Path
from typing import Annotated

import typer

import queryforest as qf
from queryforest.cli import steps
from queryforest.cli.model_from import ModelFrom
from queryforest.cli.terminal import tell

EXAMPLE = "Example: queryforest report job -o report.html"


def report(
    folder: steps.Folder,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="An .html file.")],
    force: steps.Force = False,
    model: ModelFrom = None,
) -> None:
    """Write the state of a job as one page, which needs no network."""
    project = qf.Project.open(folder, model=model)
    with steps.working("Measuring the model"):
        project.write_report(output, force=force)
    tell(f"Wrote {output}. Open it in a browser.")
