"""`queryforest threshold`."""

import json
from typing import Annotated

import typer

import queryforest as qf
from queryforest.cli import options, steps
from queryforest.cli.model_from import ModelFrom
from queryforest.cli.terminal import show, tell

EXAMPLE = "Example: queryforest threshold job fraud --precision 0.9"


def threshold(
    folder: steps.Folder,
    positive: Annotated[str, typer.Argument(metavar="CLASS", help="The class to flag.")],
    precision: Annotated[
        float | None, typer.Option(metavar="SHARE", help="At least this share of the flagged rows are of the class.")
    ] = None,
    recall: Annotated[
        float | None, typer.Option(metavar="SHARE", help="At least this share of the class's rows are flagged.")
    ] = None,
    at: Annotated[float | None, typer.Option(metavar="PROBABILITY", help="Measure a threshold that you have.")] = None,
    last: Annotated[
        int | None, typer.Option(metavar="N", help="Use only the table's last N rows, such as those of the last `add`.")
    ] = None,
    as_json: steps.Json = False,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    model: ModelFrom = None,
) -> None:
    """Find the probability from which to flag a class, for a wanted precision or recall."""
    from queryforest.labels.classes import class_text

    project = qf.Project.open(folder, model=model, n_jobs=jobs, scheduler=scheduler)
    with steps.working("Measuring the model"):
        found = qf.threshold(project, positive, precision=precision, recall=recall, at=at, last=last)
    name = class_text(found.positive)
    if as_json:
        figures = {"precision": found.precision._asdict(), "recall": found.recall._asdict()}
        print(json.dumps(vars(found) | figures | {"positive": name}, indent=2))
        return
    for line in repr(found).splitlines():
        show(line)
    if model is None:  # A user's estimator cannot be saved.
        flags = "-o", steps.unused("model", ".qf"), "--threshold", f"{name}={found.value}"
        tell(f"Next, to keep this model with its threshold: {steps.command('save-model', folder, *flags)}")
