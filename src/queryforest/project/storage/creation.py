"""Making a project. It is built under a temporary name, so it is there whole or not at all."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from sqlite3 import Connection
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import polars as pl
from filelock import FileLock

from queryforest import checks
from queryforest.atomic import sync_folder
from queryforest.engine.threads import thread_map
from queryforest.errors import Action, Option, ProjectError, Remedy, StorageError
from queryforest.labels.classes import warn_of_skip_class
from queryforest.learner.hinting import hinted_schema
from queryforest.project.db import database, files, ledger, log, stored
from queryforest.project.settings import VECTORS, Settings
from queryforest.project.storage import cache, store, workers
from queryforest.project.storage.intake import Intake, take_in
from queryforest.project.storage.sparse_intake import MatrixRows, take_in_sparse
from queryforest.project.storage.sparse_store import write_part
from queryforest.project.storage.store import PartFile
from queryforest.project.teaching import record
from queryforest.reading.cost_column import Costs, read_costs
from queryforest.reading.matrix_files import is_sparse
from queryforest.reading.read_options import ReadOptions
from queryforest.table.coding.coder import code_block
from queryforest.table.coding.inference import learn_schema
from queryforest.table.coding.meaning import embed_table
from queryforest.table.frames import Table, wrap_polars
from queryforest.table.groups import Groups, check_group_column
from queryforest.table.language.text_model import TextModel
from queryforest.table.matrix import SparseTable
from queryforest.table.pool import PART_ROWS
from queryforest.table.remote.sections import SectionedTable, on_workers
from queryforest.table.schema import Schema
from queryforest.table.streaming.stream import Stream, regrouped

if TYPE_CHECKING:
    from queryforest.table.remote.cluster import Cluster

_STAGING = ".unfinished-"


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
    vectors = Path(f"{_prefix(folder)}{VECTORS}")  # Apart from the staging folder, so that a second try goes on.
    model = None if text_model is None else replace(TextModel.named(text_model), home=vectors)
    cluster = None if scheduler is None else workers.connect(scheduler)
    with arriving(workers.shared_data(data, cluster) if cluster else data, settings, reading) as intake:
        sections = intake.file.sections() if cluster and intake.file else []
        table = SectionedTable(intake.rows, sections, cluster) if cluster else intake.rows.table(intake.named)
        costs = costs_of(table, settings)
        width = len(table.names) if table.sparse else 0
        settings = replace(settings, columns=intake.rows.columns, named=intake.named, sparse_columns=width)
        settings = replace(settings, ignore=[name for name in settings.ignore if name not in intake.marks.columns])
        settings = replace(settings, kinds=dict.fromkeys(intake.nominal, "nominal") | settings.kinds)
        schema = replace(
            schema_of(table, settings, model, n_jobs), reading=intake.file.reading if intake.file else None
        )
        if not cluster:
            embed_table(schema, table, n_jobs)
        del table  # It may hold a block of the rows.
        with _staged(folder) as staging, database.Database.create(staging).write() as db:
            lesson = intake.lesson(0, None if settings.regression else log.classes(db, settings))
            describe(db, settings, schema, edition=0)
            if cluster:
                parts = _store_on_workers(
                    staging, [each.select(settings.columns) for each in sections], schema, cluster
                )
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
    check_group_column(group := settings.group_column, settings.target, settings.id_column)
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
    check_group_column(settings.group_column, settings.target, settings.id_column)
    if groups := Groups.named(table, settings.group_column):
        ids[groups.column] = "identifier"
    ignore = [*settings.ignore, *ids, *settings.roles.no_inputs(settings.kinds)]
    schema = learn_schema(table, ignore=ignore, kinds=settings.kinds | ids, text_model=text_model, n_jobs=n_jobs)
    return hinted_schema(schema, table, settings.present_hints) if settings.hints else schema


def costs_of(table: Table, settings: Settings) -> Costs | None:
    column = settings.cost_column
    return None if column is None else read_costs(table, column, settings.id_column, settings.reading.get("decimal"))


def store_rows(folder: Path, rows: Stream, schema: Schema, n_jobs: int | None) -> list[PartFile]:
    """Write all of the rows and their codes, or none."""
    parts: list[PartFile] = []
    try:
        if isinstance(rows, MatrixRows):
            for matrix in rows.parts():
                parts.append(write_part(folder, matrix))
                cache.CodeCache(folder, schema).keep(parts[-1], code_block(schema, SparseTable.of(matrix), n_jobs))
        else:
            for block in regrouped(rows):
                parts += store_block(folder, block, schema, n_jobs)
    except BaseException:
        discard(folder, [part.file for part in parts])
        raise
    return parts


def store_block(folder: Path, rows: pl.DataFrame, schema: Schema, n_jobs: int | None) -> list[PartFile]:
    """As `store_rows`. Coding the rows shows that they fit the schema."""
    parts, codes = store.write_parts(folder, rows, n_jobs), cache.CodeCache(folder, schema)

    def code(number: int) -> None:
        table = wrap_polars(rows.slice(number * PART_ROWS, PART_ROWS), True)
        codes.keep(parts[number], code_block(schema, table, n_jobs))

    try:
        thread_map(code, range(len(parts)), n_jobs)
    except BaseException:
        discard(folder, [part.file for part in parts])
        raise
    return parts


def _store_on_workers(folder: Path, sections: list[Stream], schema: Schema, cluster: "Cluster") -> list[PartFile]:
    cluster.require_files([folder])
    parts = list(
        chain.from_iterable(on_workers(cluster, sections, lambda _, rows: store_rows(folder, rows, schema, 1)))
    )
    left = store.unlisted(folder, {part.file for part in parts})  # by a worker that was killed
    discard(folder, [path.name for path in left])
    return parts


def discard(folder: Path, names: Iterable[str]) -> None:
    """Delete these files of rows, which the database does not list, and their codes."""
    stems = {name.partition(".")[0] for name in names}
    for path in chain((folder / store.FOLDER).glob("*"), (folder / cache.FOLDER).glob("*")) if stems else ():
        if path.name.partition(".")[0] in stems:
            with suppress(OSError):
                path.unlink()


def describe(db: Connection, settings: Settings, schema: Schema, edition: int) -> None:
    stored.save(db, "job", settings)
    stored.put(db, "schema", schema.to_json(with_reading=True))
    stored.put(db, "edition", str(edition))


def register(db: Connection, parts: list[PartFile], intake: Intake) -> None:
    stored.add_parts(db, parts)
    if intake.path:
        files.remember(db, files.SOURCE, intake.path)


def holds_project(folder: Path) -> bool:
    return (folder / database.FILE).exists()


def require_free(folder: Path) -> None:
    database.require_local(folder)
    checks.text(str(folder))  # polars could not open its files.
    if holds_project(folder):
        raise ProjectError(
            f"{folder} is a project already, and was left as it is.", Remedy("For more rows, use {}.", Action("add"))
        )
    if folder.exists() and not (folder.is_dir() and all(each.name.startswith(".") for each in folder.iterdir())):
        raise ProjectError(f"{folder} exists and is not an empty folder. Give the project a folder of its own.")


def _prefix(folder: Path) -> Path:
    """Of the names of what is not yet a project."""
    return folder / _STAGING if folder.exists() else folder.with_name(f".{folder.name}{_STAGING}")


@contextmanager
def _staged(folder: Path) -> Iterator[Path]:
    inside = folder.exists()  # It may be someone's working folder or a mount, which cannot be replaced.
    prefix = _prefix(folder)
    staging = Path(f"{prefix}{uuid4().hex[:8]}")
    try:
        staging.parent.mkdir(parents=True, exist_ok=True)
        for other in staging.parent.glob(f"*{_STAGING}{'[0-9a-f]' * 8}"):  # of any project
            with suppress(OSError), _claimed(other):  # A killed `init` may have filled the disk.
                pass
        with _claimed(staging):
            staging.mkdir()
            yield staging
            sync_folder(staging)
            require_free(folder)
            if inside:
                for each in sorted(staging.iterdir(), key=lambda path: path.name == database.FILE):
                    each.rename(folder / each.name)
            else:
                staging.rename(folder)
            sync_folder(staging.parent)
    except OSError as error:
        raise StorageError(f"{folder} cannot be made: {error.strerror or error}. Nothing was changed.") from error


@contextmanager
def _claimed(staging: Path) -> Iterator[None]:
    """Hold a temporary folder, unless a living process does, and delete what is left of it at the end."""
    lock = Path(f"{staging}.lock")
    with FileLock(lock, timeout=0):
        try:
            yield
        finally:
            shutil.rmtree(staging, ignore_errors=True)
            with suppress(OSError):
                lock.unlink()
