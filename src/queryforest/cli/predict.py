"""`queryforest predict`."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

import queryforest as qf
from queryforest.atomic import check_output
from queryforest.cli import handing, options, steps
from queryforest.cli.terminal import tell
from queryforest.errors import QueryForestError
from queryforest.reading.read_options import ReadOptions

EXAMPLE = "Example: queryforest predict job -o predictions.csv, or: queryforest predict loans.qf new.csv -o new.xlsx"


@options.with_reading
def predict(
    source: Annotated[
        Path, typer.Argument(metavar="PROJECT_OR_MODEL", help="A project, or a file of `train` or `save-model`.")
    ],
    output: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="A .csv, .tsv, .xlsx, .parquet or .jsonl file. With --scheduler, a name without an ending is a new "
            "folder of Parquet files, which the workers write.",
        ),
    ],
    data: Annotated[
        Path | None, typer.Argument(metavar="[DATA]", help="A table of new rows. Default: the project's own rows.")
    ] = None,
    id_column: Annotated[
        str | None, typer.Option("--id", metavar="COLUMN", help="The column that names a row. Default: as in training.")
    ] = None,
    force: steps.Force = False,
    jobs: handing.Jobs = None,
    scheduler: options.Scheduler = None,
    *,
    reading: ReadOptions,
) -> None:
    """Write the prediction of a project or of a saved model for each row."""
    from queryforest import checks
    from queryforest.project import outputs
    from queryforest.project.db import files
    from queryforest.project.predictions import of_file, of_pool
    from queryforest.project.storage import workers
    from queryforest.reading.folders import check_apart
    from queryforest.table.writing import check_table_ending, write_table

    project = qf.Project.open(source, n_jobs=jobs, scheduler=None if data else scheduler) if source.is_dir() else None
    if as_folder := scheduler is not None and not output.suffix:
        workers.check_folder(output)
    else:
        check_output(output, keep=[source, data] if data else [source])
        check_table_ending(output)
    if not source.exists():
        raise QueryForestError(f"There is no project or model file {source}. Check the path.")
    if project is not None and as_folder:
        outputs.check_outside(project.path, output)
    elif project is not None:
        outputs.check_output(project, output, force)
    if data:
        check_apart(output / "part.parquet" if as_folder else output, data)
    cluster = None if scheduler is None else workers.connect(scheduler)
    if cluster and data:
        data = workers.shared_data(data, cluster)
    with steps.working("Predicting"), ExitStack() as held:
        if project is not None and data is None:
            predictions = of_pool(project, id_column)
        else:
            if project is not None:
                model, reading = project._learner().model(), project._state().settings.for_new_rows(reading)
            else:
                model = replace(qf.load_model(source), n_jobs=checks.jobs(jobs))
            if data is None:
                raise QueryForestError(f"A model file holds no rows. Name the table to predict after {source}.")
            predictions = held.enter_context(of_file(model, data, id_column, reading))
            if not id_column and (wanted := model.id_column) and wanted != predictions.columns[0]:
                tell(
                    f'{data.name} has no column "{wanted}", so its rows are numbered from 0. Name another id with --id.'
                )
        if project is None and not as_folder:
            steps.check_replaceable(output, force, lambda: _holds_predictions(output, predictions.columns))
        if cluster:
            (workers.write_folder if as_folder else workers.write_file)(predictions, output, cluster)
        else:
            write_table(predictions, output)
    tell(f"The predictions for {len(predictions):,} rows are in {output}")
    if project is not None:
        if not as_folder:
            outputs.remember_output(project, output, files.PREDICTIONS)
        tell(f"Next, to keep this model: {steps.command('save-model', source, '-o', steps.unused('model', '.qf'))}")


def _holds_predictions(file: Path, columns: list[str]) -> bool:
    """Only the probabilities tell predictions from a person's labels, so a file of regression never counts."""
    from queryforest.reading.formats import column_names

    return len(columns) > 2 and column_names(file)[1:] == columns[1:]
