"""`queryforest query`."""

from pathlib import Path
from typing import Annotated

import typer

import queryforest as qf
from queryforest.cli import handing, options, steps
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
    n: Annotated[int | None, typer.Option("-n", metavar="N", help=f"How many rows. Default: {_USUAL_ROWS}.")] = None,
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
    jobs: handing.Jobs = None,
    scheduler: options.Scheduler = None,
    *,
    reading: ReadOptions,
) -> None:
    """Write the rows that are most worth labelling to a file, to be filled in. A .json file is for Label Studio."""
    from queryforest.project.db import handouts

    project = qf.Project.open(folder, n_jobs=jobs, scheduler=scheduler)
    if only and only.resolve() == output.resolve():
        raise ProjectError(f"{output} cannot be written: --only reads it. Choose another path.")
    handing.check_output(project, output, force)
    shown = handing.shown_columns(project, show)
    if again is None:
        with steps.working("Choosing rows"):
            number, rows = _hand_out(project, _USUAL_ROWS if n is None else n, where or [], only, reading, by, seed)
    elif where or only or any(each is not None for each in (n, by, seed)):
        raise ProjectError("--again writes a batch as it was. Leave out -n, --where, --only, --by and --seed.")
    else:
        with project._reading() as (db, _):
            number, rows = again, [each.row for each in handouts.pending(db, again)]
        if not rows:
            raise ProjectError(f"Batch {again} has no pending rows. Leave out --again to get a new batch.")
    handing.write(project, output, number, rows, shown, force=force, new=again is None)
    if again is None and len(rows) < (n or _USUAL_ROWS):
        tell("No more rows than these are left to choose from.")
    tell(f"Batch {number}, with {counted(len(rows), 'row')}, is in {output}")
    if again is None:
        _advise(project, folder)
    handing.tell_teach(project, folder, output, by)


def _advise(project: "qf.Project", folder: Path) -> None:
    from queryforest.project.refresh import renew_advice

    with steps.working("Judging progress"):
        advice = renew_advice(project)
    if advice and advice["verdict"] == "done":
        tell(f"{advice['headline']} For the reasons: {steps.command('status', folder)}")


def _hand_out(
    project: "qf.Project",
    n: int,
    where: list[str],
    only: Path | None,
    reading: ReadOptions,
    person: str | None,
    seed: int | None,
) -> tuple[int, list[int]]:
    from queryforest.project.batches import conditions as row_limits

    with project._reading() as (db, state):
        allowed = row_limits.meeting(state, where)
        if only:
            allowed &= row_limits.listed(db, state, only, reading)
    limits = " and ".join(flag for flag, given in (("--where", where), ("--only", only)) if given)
    if not allowed.any():
        raise ProjectError(f"No row meets {limits}. Check the spelling. No batch was written.")
    number, batch = project._hand_out(n, (), person, seed, allowed=allowed if limits else None)
    if number is None:
        pending = project.status()["pending"]
        remedy = "Teach the pending rows, or free them with `release`." if pending else "`predict` gives the results."
        raise ProjectError(
            f"No rows are left: every row{f' that meets {limits}' if limits else ''} is labelled, skipped or pending. "
            f"{f'Widen {limits}.' if limits else remedy} No batch was written."
        )
    return number, batch.rows.tolist()
