"""`queryforest save-model`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

import queryforest as qf
from queryforest.cli import options, steps
from queryforest.cli.model_from import ModelFrom
from queryforest.cli.terminal import tell
from queryforest.errors import QueryForestError

EXAMPLE = "Example: queryforest save-model job -o loans.qf"


def save_model(
    folder: steps.Folder,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    threshold: Annotated[
        str | None,
        typer.Option(metavar="CLASS=PROBABILITY", help="Answer this class from this probability on, and never below."),
    ] = None,
    force: steps.Force = False,
    jobs: options.Jobs = None,
    model: ModelFrom = None,
) -> None:
    """Save the model of the present labels as one file, which predicts without the project."""
    project = qf.Project.open(folder, model=model, n_jobs=jobs)
    with steps.working("Fitting the model"):
        project.save_model(output, threshold=None if threshold is None else _parsed(threshold), force=force)
    tell(f"The model is in {output}")
    predict = steps.command("predict", output, "new.csv", "-o", steps.unused("predictions", ".csv"))
    tell(f"Next, with a table of new rows: {predict}")


def _parsed(threshold: str) -> dict[str, float]:
    name, _, value = threshold.rpartition("=")
    with suppress(ValueError):
        if name:
            return {name: float(value)}
    raise QueryForestError(f'--threshold takes a class and a probability, as in fraud=0.4, not "{threshold}".')
