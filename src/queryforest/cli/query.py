"""`queryforest query`."""

from pathlib import Path
from typing import Annotated

import typer

import queryforest as qf
from queryforest.cli import options, steps
from queryforest.cli.terminal import tell
from queryforest.errors import ProjectError, TableError
from queryforest.table.options import ReadOptions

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
    show: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="A column to show. Can be repeated. Default: all.")
    ] = None,
    by: Annotated[str | None, typer.Option(metavar="NAME", help="Who will label the batch.")] = None,
    again: Annotated[
        int | None, typer.Option(metavar="BATCH", help="Write the pending rows of this batch again.")
    ] = None,
    force: steps.Force = False,
    seed: Annotated[int | None, typer.Option(metavar="N", help="A seed for this round alone.")] = None,
    jobs: Annotated[int | None, typer.Option(metavar="N", help="The cores to use. Default: all.")] = None,
    *,
    reading: ReadOptions,
) -> None:
    """Write the rows that are most worth labelling to a file, to be filled in."""
    from queryforest.project import files, handouts, outputs
    from queryforest.project.batch_file import write_batch
    from queryforest.table.writing import check_table_ending

    project = qf.Project.open(folder, n_jobs=jobs)
    check_table_ending(output)
    if only and only.resolve() == output.resolve():
        raise ProjectError(f"{output} cannot be written: --only reads it. Choose another path.")
    outputs.check_output(project, output, force)
    shown = _shown(project, show or [])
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
    try:
        outputs.check_output(project, output, force)  # Someone may have saved the file during the round.
        with steps.working("Writing the batch"):
            write_batch(project, output, rows, show=shown)
    except BaseException:
        if again is None:
            with project._database.write() as db:
                handouts.withdraw(db, number)
        raise
    outputs.remember_output(project, output, files.of_batch(number))
    if again is None and len(rows) < (n or _USUAL_ROWS):
        tell("No more rows than these are left to choose from.")
    tell(f"Batch {number}, with {steps.counted(len(rows), 'row')}, is in {output}")
    next_step = steps.command("teach", folder, output, *(("--by", by) if by else ()))
    tell(f'Next, fill in the column "{project._state().settings.target}" and run: {next_step}')


def _shown(project: "qf.Project", names: list[str]) -> list[str]:
    from queryforest.project.returned import find_column
    from queryforest.table.frames import suggestion

    columns, shown = project._state().settings.columns, []
    for name in names:
        if (found := find_column(name, columns)) is None:
            raise TableError(f'--show: the table has no column "{name}". {suggestion(name, columns)}')
        shown.append(found)
    return shown


def _hand_out(
    project: "qf.Project",
    n: int,
    where: list[str],
    only: Path | None,
    reading: ReadOptions,
    person: str | None,
    seed: int | None,
) -> tuple[int, list[int]]:
    from queryforest.project import row_limits

    with project._reading() as (db, state):
        allowed = row_limits.meeting(state, where)
        if only:
            allowed &= row_limits.listed(db, state, only, reading)
    limits = " and ".join(flag for flag, given in (("--where", where), ("--only", only)) if given)
    if not allowed.any():
        raise ProjectError(f"No row meets {limits}. Check the spelling. No batch was written.")
    number, batch = project._hand_out(n, (~allowed).nonzero()[0], person, seed)
    if number is None:
        pending = project.status()["pending"]
        remedy = "Teach the pending rows, or free them with `release`." if pending else "`predict` gives the results."
        raise ProjectError(
            f"No rows are left: every row{f' that meets {limits}' if limits else ''} is labelled, skipped or pending. "
            f"{f'Widen {limits}.' if limits else remedy} No batch was written."
        )
    return number, batch.rows.tolist()
