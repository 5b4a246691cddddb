"""`queryforest predict`."""

from pathlib import Path
from typing import Annotated

import typer

import queryforest as qf
from queryforest.cli import options, steps
from queryforest.cli.model_from import ModelFrom
from queryforest.cli.passwords import place
from queryforest.cli.terminal import tell
from queryforest.errors import QueryForestError
from queryforest.reading.read_options import ReadOptions
from queryforest.table.destinations import destination

EXAMPLE = "Example: queryforest predict job -o predictions.csv, or: queryforest predict loans.qf new.csv -o new.xlsx"


@options.with_reading_or_query
def predict(
    source: Annotated[
        Path, typer.Argument(metavar="PROJECT_OR_MODEL", help="A project, or a file of `train` or `save-model`.")
    ],
    output: options.Destination,
    data: Annotated[
        str | None,
        typer.Argument(
            metavar="[DATA]", help="A table of new rows, or a database with --sql. Default: the project's rows."
        ),
    ] = None,
    table: options.Table = None,
    id_column: Annotated[
        str | None, typer.Option("--id", metavar="COLUMN", help="The column that names a row. Default: as in training.")
    ] = None,
    interval: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="Add `low` and `high`, which hold this share of true numbers, as in 0.9."),
    ] = None,
    confidence: Annotated[bool, typer.Option("--confidence", help="Add the predicted class's probability.")] = False,
    cells: options.Cells = False,
    text_model: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A model file's text model: its name, to download it, or a folder with it."),
    ] = None,
    force: steps.Force = False,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    model: ModelFrom = None,
    *,
    reading: ReadOptions,
) -> None:
    """Write the prediction of a project or of a saved model for each row.

    With --scheduler, an output without an ending is a new folder of Parquet files, which the workers write.
    """
    from queryforest import checks
    from queryforest.project.predictions import Extras, PredictionFile

    if text_model is not None and source.is_dir():
        raise QueryForestError("A project keeps its text model. Name it with `configure --text-model`.")
    if model is not None and not source.is_dir():
        raise QueryForestError("--model-from needs a project, whose labels the estimator is fitted to.")
    rows, written = None if data is None else place(data), destination(place(output), table, force)
    with steps.working("Predicting"):
        if source.is_dir():
            project = qf.Project.open(source, model=model, n_jobs=jobs, scheduler=scheduler)
            flags = options.reading_flags(reading)
            n_rows = project.write_predictions(
                place(output),
                rows,
                table=table,
                id_column=id_column,
                interval=interval,
                confidence=confidence,
                cells=cells,
                force=force,
                **flags,
            )
        else:
            file = PredictionFile(written, rows, id_column, force, scheduler, Extras(interval, confidence, cells))
            if not source.exists():
                raise QueryForestError(f"There is no project or model file {source}. Check the path.")
            n_rows = file.of_saved_model(source, reading, checks.jobs(jobs), text_model)
    tell(f"The predictions for {n_rows:,} rows are in {written}")
    steps.tell_of_accents(written)
    if source.is_dir() and model is None:
        tell(f"Next, to keep this model: {steps.command('save-model', source, '-o', steps.unused('model', '.qf'))}")
