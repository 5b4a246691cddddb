"""A project as its database describes it at one moment, with the objects that are costly to make from that."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from sqlite3 import Connection
from typing import TYPE_CHECKING, Any

from queryforest.errors import TableError
from queryforest.labels.answers import Answers
from queryforest.labels.classes import Classes
from queryforest.project.db import stored
from queryforest.project.db.database import damaged
from queryforest.project.settings import VECTORS, Settings
from queryforest.table.origin import Reading

if TYPE_CHECKING:
    from queryforest.learner.snapshot import Snapshot
    from queryforest.project.storage.store import StoredTable
    from queryforest.project.storage.stored_ids import StoredIds
    from queryforest.table.pool import Pool
    from queryforest.table.schema import Schema


@dataclass(frozen=True, eq=False)
class State:
    """Each property imports what it needs, so that `status` loads no polars and `teach` no kernels."""

    folder: Path
    edition: int
    settings: Settings
    parts: list[tuple[str, int, int, int]]
    schema_text: str = field(repr=False)
    n_jobs: int | None
    scheduler: str | None = None
    run_model: Any = None  # takes the place of the settings' model for this run, and is never stored

    @classmethod
    def load(cls, db: Connection, folder: Path, n_jobs: int | None, scheduler: str | None, run_model: Any) -> "State":
        settings, schema = stored.load(db, "job", Settings), stored.require(db, "schema")
        return cls(folder, stored.edition(db), settings, stored.parts(db), schema, n_jobs, scheduler, run_model)

    @property
    def model(self) -> Any:
        return self.settings.model if self.run_model is None else self.run_model

    @property
    def model_name(self) -> str:
        return self.model if isinstance(self.model, str) else type(self.model).__name__

    @property
    def n_rows(self) -> int:
        return sum(rows for _, rows, _, _ in self.parts)

    @cached_property
    def schema(self) -> "Schema":
        from queryforest.table.schema import Schema

        try:
            schema = Schema.from_json(self.schema_text)
        except TableError as error:
            raise damaged("its schema cannot be read") from error
        if schema.text_model:
            schema = replace(schema, text_model=replace(schema.text_model, home=self.folder / VECTORS))
        given: dict[str, Any] = self.settings.reading
        return replace(schema, reading=Reading(**given)) if given and not schema.reading else schema

    @cached_property
    def table(self) -> "StoredTable":
        from queryforest.project.storage.store import PartFile, StoredTable

        parts = [PartFile(Path(file).name, *rest) for file, *rest in self.parts]
        if self.settings.sparse_columns:
            from queryforest.project.storage.sparse_store import SparseStore

            return SparseStore(self.folder, parts, self.settings.sparse_columns, *self.settings.columns)
        return StoredTable(self.folder, parts, self.settings.columns, self.settings.named)

    def cells(self, column: str) -> Iterable[Any]:
        """A column in blocks, or nothing if the table lacks it."""
        return self.table.stream.column(column) if column in self.table.stream.types else ()

    @cached_property
    def ids(self) -> "StoredIds":
        from queryforest.project.storage.stored_ids import StoredIds

        return StoredIds(self.table, self.settings.id_column)

    @cached_property
    def pool(self) -> "Pool":
        from queryforest.project.storage.cache import CodeCache

        return CodeCache(self.folder, self.schema).pool(self.table, self.n_jobs)

    @cached_property
    def blank(self) -> "Snapshot":
        """The snapshot without labels."""
        from queryforest.learner.snapshot import Snapshot
        from queryforest.models.auto.embedding import Survey
        from queryforest.table.groups import Groups

        settings, pool = self.settings, self.pool
        if self.scheduler is not None:
            from queryforest.project.storage.workers import shared_pool

            pool = shared_pool(pool, self.table, self.scheduler)
        rows = self.table, self.ids, self.schema, pool, Survey(pool, self.schema)
        learning = settings.regression, stored_strategy(settings), self.model, settings.seed, settings.target
        groups = Groups.named(self.table, settings.group_column)
        return Snapshot(*rows, Answers(Classes(tags=settings.tags)), *learning, groups=groups)


def stored_strategy(settings: Settings) -> Any:
    from queryforest import checks
    from queryforest.strategies import BY_NAME

    return BY_NAME[checks.one_of("strategy", settings.strategy, BY_NAME)](**settings.strategy_settings)
