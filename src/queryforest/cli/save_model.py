"""`queryforest save-model`."""

from pathlib import Path
from typing import Annotated

import typer

import queryforest as qf
from queryforest.cli import options, steps
from queryforest.cli.terminal import tell

EXAMPLE = "Example: queryforest save-model job -o loans.qf"


def save_model(
    folder: steps.Folder,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    force: steps.Force = False,
    jobs: options.Jobs = None,
) -> None:
    """Save the model of the present labels as one file, which predicts without the project."""
    project = qf.Project.open(folder, n_jobs=jobs)
    with steps.working("Fitting the model"):
        project.save_model(output, force=force)
    tell(f"The model is in {output}")
    predict = steps.command("predict", output, "new.csv", "-o", steps.unused("predictions", ".csv"))
    tell(f"Next, with a table of new rows: {predict}")
