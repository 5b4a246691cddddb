"""`queryforest query`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import queryforest as qf
from queryforest.cli import handing, options, steps
from queryforest.cli.model_from import ModelFrom
from queryforest.cli.terminal import tell
from queryforest.errors import ProjectError
from queryforest.reading.read_options import ReadOptions
from queryforest.wording import counted

EXAMPLE = "Example: queryforest query job -n 20 -o batch.xlsx"

_USUAL_ROWS = 20


@options.with_reading
def query(
    folder: steps.Folder,
    output: steps.Output,
    n: Annotated[
        int | None,
        typer.Option("-n", metavar="N", help=f"How many rows. Default: {_USUAL_ROWS}, or what --budget buys."),
    ] = None,
    budget: handing.Budget = None,
    where: Annotated[
        list[str] | None,
        typer.Option(metavar="CONDITION", help='Only rows with region=north or "age>=65". Can be repeated.'),
    ] = None,
    only: Annotated[Path | None, typer.Option(metavar="FILE", help="Only rows whose ids are in this file.")] = None,
    show: handing.Show = None,
    by: handing.By = None,
    again: Annotated[
        int | None, typer.Option(metavar="BATCH", help="Write the pending rows of this batch again.")
    ] = None,
    force: steps.Force = False,
    seed: handing.Seed = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    model: ModelFrom = None,
    *,
    reading: ReadOptions,
) -> None:
    """Write the rows that are most worth labelling to a file, to be filled in. A .json file is for Label Studio."""
    project = qf.Project.open(folder, model=model, n_jobs=jobs, scheduler=scheduler)
    if again is not None and (where or only or any(each is not None for each in (n, budget, by, seed))):
        raise ProjectError(
            "--again writes a batch as it was. Leave out -n, --budget, --where, --only, --by and --seed."
        )
    n = _USUAL_ROWS if n is None and budget is None else n
    with steps.working("Choosing rows"):
        written = project.write_batch(
            output,
            n,
            budget=handing.parse_budget(budget),
            where=where or (),
            only=only,
            again=again,
            show=show or (),
            person=by,
            random_state=seed,
            force=force,
            **options.reading_flags(reading),
        )
    status = project.status()
    goal = status["goal"]
    for line in [goal["headline"], *goal["reasons"]] if goal else []:
        tell(line)
    if again is None and budget is None and n and written.rows < n:
        tell(_why_fewer(status, narrowed=bool(where or only)))
    tell(f"Batch {written.batch}, with {counted(written.rows, 'row')}, is in {output}")
    if written.advice and written.advice["verdict"] == "done":
        tell(f"{written.advice['headline']} For the reasons: {steps.command('status', folder)}")
    handing.tell_teach(project, folder, output, written, by)


def _why_fewer(status: dict[str, Any], narrowed: bool) -> str:
    taken = sum(status[name] for name in ("labelled", "skipped", "pending", "audited"))
    if not status["goal"] or taken >= status["rows"]:
        return "No more rows than these are left to choose from."
    cause = "no more rows fit, or " * narrowed + "its labels decide which rows the goal needs next, if any"
    return f"This batch is smaller than you asked for, because {cause}."
