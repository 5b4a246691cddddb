"""`queryforest predict`."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

import queryforest as qf
from queryforest.atomic import check_output
from queryforest.cli import options, steps
from queryforest.cli.terminal import tell
from queryforest.errors import QueryForestError, QueryForestWarning
from queryforest.table.options import ReadOptions

if TYPE_CHECKING:
    import polars as pl

    from queryforest.models.model import Model
    from queryforest.table.frames import Table

EXAMPLE = "Example: queryforest predict job -o predictions.csv, or: queryforest predict loans.qf new.csv -o new.xlsx"

_SHOWN_LEVELS = 3


@options.with_reading
def predict(
    source: Annotated[
        Path, typer.Argument(metavar="PROJECT_OR_MODEL", help="A project, or a file of `train` or `save-model`.")
    ],
    output: steps.Output,
    data: Annotated[
        Path | None, typer.Argument(metavar="[DATA]", help="A table of new rows. Default: the project's own rows.")
    ] = None,
    id_column: Annotated[
        str | None, typer.Option("--id", metavar="COLUMN", help="The column that names a row. Default: as in training.")
    ] = None,
    force: steps.Force = False,
    jobs: Annotated[int | None, typer.Option(metavar="N", help="The cores to use. Default: all.")] = None,
    *,
    reading: ReadOptions,
) -> None:
    """Write the prediction of a project or of a saved model for each row."""
    from queryforest import checks
    from queryforest.project import files, outputs
    from queryforest.table.writing import check_table_ending, write_table

    project = qf.Project.open(source, n_jobs=jobs) if source.is_dir() else None
    check_output(output, keep=[source, data] if data else [source])
    check_table_ending(output)
    if not source.exists():
        raise QueryForestError(f"There is no project or model file {source}. Check the path.")
    if project is not None:
        outputs.check_output(project, output, force)
    with steps.working("Predicting"):
        if project is not None:
            predictions = _of_project(project, data, id_column, reading)
        else:
            model = replace(qf.load_model(source), n_jobs=checks.jobs(jobs))
            if data is None:
                raise QueryForestError(f"A model file holds no rows. Name the table to predict after {source}.")
            predictions = _of_file(model, data, id_column, reading)
            steps.check_replaceable(output, force, lambda: _holds_predictions(output, predictions))
        write_table(predictions, output)
    tell(f"The predictions for {len(predictions):,} rows are in {output}")
    if project is not None:
        outputs.remember_output(project, output, files.PREDICTIONS)
        tell(f"Next, to keep this model: {steps.command('save-model', source, '-o', steps.unused('model', '.qf'))}")


def _holds_predictions(file: Path, predictions: "pl.DataFrame") -> bool:
    """Only the probabilities tell predictions from a person's labels, so a file of regression never counts."""
    with warnings.catch_warnings(action="ignore"):
        return predictions.width > 2 and qf.read_table(file).columns[1:] == predictions.columns[1:]


def _of_project(
    project: "qf.Project", data: Path | None, id_column: str | None, reading: ReadOptions
) -> "pl.DataFrame":
    from queryforest.project.predictions import of_pool

    if data is None:
        return of_pool(project, id_column)
    with project._reading() as (db, state):
        learner, settings = project._learner_of(db, state), state.settings
    model = cast("Model", learner._fitted(learner._answers))  # A project keeps no foreign estimator.
    stored: dict[str, Any] = {name: getattr(reading, name) or value for name, value in settings.reading.items()}
    return _of_file(model, data, id_column, replace(reading, **stored))


def _of_file(model: "Model", data: Path, id_column: str | None, reading: ReadOptions) -> "pl.DataFrame":
    import polars as pl

    from queryforest.project.predictions import as_frame
    from queryforest.table.frames import as_table

    wanted = id_column or model.id_column
    frame = options.read(data, reading, model.schema.input_kinds, wanted)
    if wanted and not id_column and wanted not in frame.columns:
        tell(f'{data.name} has no column "{wanted}", so its rows are numbered from 0. Name another id with --id.')
        wanted = None
    table = as_table(frame)
    ids = _ids(frame.to_series(table.position(wanted))) if wanted else pl.Series("row", range(len(frame)))
    if wanted and not model.schema.named:
        table = table.without([wanted])
    outputs = model._outputs(table)
    _warn_of_new_levels(model, table)
    return as_frame(model, ids, outputs)


def _warn_of_new_levels(model: "Model", table: "Table") -> None:
    """A column that pooled its rare levels is passed over: the model cannot tell those from new ones."""
    from queryforest.table.coding import match_columns
    from queryforest.table.levels import LevelCodes, count_levels, count_values

    for each, name in zip(
        model.schema.inputs,
        match_columns(model.schema, table, [each.column for each in model.schema.inputs]),
        strict=True,
    ):
        if not each.nominal or each.has_other:
            continue
        known, values = LevelCodes(each.levels, has_other=False), count_values(table.column(name), slice(None))
        if new := count_levels([(value, rows) for value, rows in values if not known.code(value)]):
            commonest = sorted(new, key=lambda level: -new[level])[:_SHOWN_LEVELS]
            listed = ", ".join(f'"{level[:60]}" ({new[level]:,})' for level in commonest)
            more = f" and {len(new) - _SHOWN_LEVELS:,} more" if len(new) > _SHOWN_LEVELS else ""
            warnings.warn(
                f'In {sum(new.values()):,} of {len(table):,} rows, "{name}" has a level that the model never saw: '
                f"{listed}{more}. They count as gaps. Check the spelling, or train again with such rows.",
                QueryForestWarning,
                stacklevel=2,
            )


def _ids(texts: "pl.Series") -> "pl.Series":
    """Whole numbers where that changes no id's spelling, else the text."""
    numbers = texts.cast(int, strict=False)
    return numbers if numbers.cast(str).equals(texts) else texts
