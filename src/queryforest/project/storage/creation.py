"""Making a project, in steps that adding rows and changing settings take too."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from sqlite3 import Connection
from typing import Any

from queryforest.errors import Action, Option, ProjectError, Remedy
from queryforest.labels.classes import warn_of_skip_class
from queryforest.learner.hinting import hinted_schema
from queryforest.project.db import database, files, ledger, log, stored
from queryforest.project.settings import VECTORS, Settings
from queryforest.project.storage import workers
from queryforest.project.storage.intake import Intake, take_in
from queryforest.project.storage.sparse_intake import take_in_sparse
from queryforest.project.storage.staging import require_free, staged, staging_prefix
from queryforest.project.storage.store import PartFile
from queryforest.project.storage.storing import store_rows, store_sections
from queryforest.project.teaching import record
from queryforest.reading.cost_column import Costs, read_costs
from queryforest.reading.matrix_files import is_sparse
from queryforest.reading.read_options import ReadOptions
from queryforest.table.coding.inference import learn_schema
from queryforest.table.coding.meaning import embed_table
from queryforest.table.frames import Table
from queryforest.table.groups import Groups
from queryforest.table.language.text_model import TextModel
from queryforest.table.remote.sections import SectionedTable
from queryforest.table.schema import Schema


def create(
    folder: Path,
    data: Any,
    settings: Settings,
    reading: ReadOptions,
    n_jobs: int | None,
    scheduler: str | None,
    text_model: Any,
) -> None:
    require_free(folder)
    vectors = Path(f"{staging_prefix(folder)}{VECTORS}")  # It outlasts an interruption, so that a second try goes on.
    model = None if text_model is None else replace(TextModel.named(text_model), home=vectors)
    cluster = None if scheduler is None else workers.connect(scheduler)
    with arriving(workers.shared_data(data, cluster) if cluster else data, settings, reading) as intake:
        sections = intake.file.sections() if cluster and intake.file else []
        table = SectionedTable(intake.rows, sections, cluster) if cluster else intake.rows.table(intake.named)
        costs = costs_of(table, settings)
        settings = replace(
            settings,
            columns=intake.rows.columns,
            named=intake.named,
            sparse_columns=len(table.names) if table.sparse else 0,
            ignore=[name for name in settings.ignore if name not in intake.marks.columns],
            kinds=dict.fromkeys(intake.nominal, "nominal") | settings.kinds,
        )
        schema = schema_of(table, settings, model, n_jobs)
        schema = replace(schema, reading=intake.file.reading if intake.file else None)
        if not cluster:
            embed_table(schema, table, n_jobs)
        del table  # It may hold a block of the rows.
        with staged(folder) as staging, database.Database.create(staging).write() as db:
            lesson = intake.lesson(0, None if settings.regression else log.classes(db, settings))
            describe(db, settings, schema, edition=0)
            if cluster:
                parts = store_sections(staging, [each.select(settings.columns) for each in sections], schema, cluster)
            else:
                parts = store_rows(staging, intake.rows, schema, n_jobs)
            register(db, parts, intake)
            ledger.store(db, costs)
            record(db, settings, lesson)
            if vectors.exists():
                vectors.rename(staging / VECTORS)
    warn_of_skip_class(settings.classes or ())


def arriving(
    data: Any, settings: Settings, reading: ReadOptions, schema: Schema | None = None
) -> AbstractContextManager[Intake]:
    """The first rows or, with the project's `schema`, more."""
    settings.roles.check(settings.target, settings.id_column)
    group = settings.group_column
    if group is not None and reading.kinds.get(group) not in ("numeric", "date"):  # as earlier rows were stored
        reading = replace(reading, kinds={**reading.kinds, group: "identifier"})
    if settings.sparse_columns or is_sparse(data):
        if reading.sql is not None:
            raise ProjectError("The rows of a sparse project cannot come from a query.")
        return nullcontext(take_in_sparse(data, settings, schema))
    if schema and reading.sql is not None and settings.id_column is None:
        raise ProjectError(
            "The project has no id column, so it cannot tell which of a query's rows it has already.",
            Remedy("Name the column that identifies a row with {}.", Action("configure", Option("id_column"))),
            "Or save only the new rows in a file, and add that.",
        )
    return take_in(data, settings.target, settings.regression, settings.id_column, reading)


def schema_of(table: Table, settings: Settings, text_model: TextModel | None, n_jobs: int | None) -> Schema:
    ids = {} if settings.id_column is None else {settings.id_column: "identifier"}  # Judging it would parse every id.
    if groups := Groups.named(table, settings.group_column):
        ids[groups.column] = "identifier"
    ignore = [*settings.ignore, *ids, *settings.roles.no_inputs(settings.kinds)]
    schema = learn_schema(table, ignore=ignore, kinds=settings.kinds | ids, text_model=text_model, n_jobs=n_jobs)
    return hinted_schema(schema, table, settings.present_hints) if settings.hints else schema


def costs_of(table: Table, settings: Settings) -> Costs | None:
    column = settings.cost_column
    return None if column is None else read_costs(table, column, settings.id_column, settings.reading.get("decimal"))


def describe(db: Connection, settings: Settings, schema: Schema, edition: int) -> None:
    stored.save(db, "job", settings)
    stored.put(db, "schema", schema.to_json(with_reading=True))
    stored.put(db, "edition", str(edition))


def register(db: Connection, parts: list[PartFile], intake: Intake) -> None:
    stored.add_parts(db, parts)
    if intake.path:
        files.remember(db, files.SOURCE, intake.path)
