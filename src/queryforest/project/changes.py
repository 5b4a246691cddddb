"""Changing a project's settings. The long work is done first, and one short transaction makes it count."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from sqlite3 import Connection
from typing import Any, TypeVar

from queryforest.errors import (
    Action,
    ProjectError,
    Remedy,
)
from queryforest.labels.hints import Hint
from queryforest.learner.hinting import hinted_schema
from queryforest.learner.snapshot import Snapshot
from queryforest.project.class_changes import with_classes
from queryforest.project.db import handouts, ledger, log, stored
from queryforest.project.db.database import Database
from queryforest.project.setting_checks import with_descriptions, with_learning
from queryforest.project.settings import VECTORS, Settings
from queryforest.project.state import State
from queryforest.project.storage import creation
from queryforest.project.storage.cache import CodeCache
from queryforest.project.storage.sparse_intake import refuse_ids
from queryforest.project.storage.stored_ids import check_ids
from queryforest.project.workspace import Workspace
from queryforest.table.coding.meaning import embed_table
from queryforest.table.language.text_model import TextModel
from queryforest.table.schema import Schema

Result = TypeVar("Result")


class Overtaken(Exception):
    """Another process changed the rows or the settings first, so the work has to be done again."""


@dataclass(frozen=True)
class Change:
    """What `Project.configure` was given. None leaves a thing as it is."""

    fields: Mapping[str, Any] = field(default_factory=dict)  # of `Settings`, checked already
    strategy: Any = None
    model: Any = None
    text_model: Any = None
    descriptions: Any = None
    rename: Mapping[Any, Any] = field(default_factory=dict)
    relearn: bool = False


def configure(workspace: Workspace, change: Change) -> None:
    in_turn(workspace, lambda state: _configure(workspace.database, state, change))


def change_hints(workspace: Workspace, change: Callable[[Snapshot], tuple[Sequence[Hint], Result]]) -> Result:
    """`change` gives the new hints, and what is to be returned."""

    def changed(state: State) -> Result:
        hints, result = change(workspace.snapshot())
        _configure(workspace.database, state, Change({"hints": [*map(asdict, hints)]}))
        return result

    return in_turn(workspace, changed)


def in_turn(workspace: Workspace, work: Callable[[State], Result]) -> Result:
    """Do work that ends in a `commit`, and again if it was overtaken."""
    workspace.database.require_writable()
    while True:
        with suppress(Overtaken), workspace.turn():
            return work(workspace.state())


def commit(db: Connection, state: State, settings: Settings, schema: Schema) -> None:
    """Store the edition that follows `state`."""
    if stored.edition(db) != state.edition:
        raise Overtaken
    creation.describe(db, settings, replace(schema, reading=state.schema.reading), state.edition + 1)


def _configure(database: Database, state: State, change: Change) -> None:
    old, settings = state.settings, replace(state.settings, **change.fields)
    if change.strategy or change.model is not None:
        settings = with_learning(settings, change.strategy, change.model)
    settings.roles.check(settings.target, settings.id_column)
    text_model = _text_model(state, change.text_model)
    if settings.id_column != old.id_column and settings.id_column is not None:
        if settings.sparse_columns:
            refuse_ids(settings)
        state.table.position(settings.id_column)
        check_ids(state.table.stream, settings.id_column)
    costs = creation.costs_of(state.table, settings) if settings.cost_column != old.cost_column else None
    schema = _schema_for(state, settings, text_model, change.relearn)
    if schema is not state.schema:  # Coding the rows shows that they fit it, and fills the cache.
        CodeCache(state.folder, schema).pool(state.table, state.n_jobs).map(lambda part: part.block().shape)
    with database.write() as db:
        if settings.id_column != old.id_column and handouts.open_batches(db, on_page=False):
            raise ProjectError(
                "Batches with the old ids are still out.",
                Remedy("Before changing the id, use {} or {} on them.", Action("teach"), Action("release")),
            )
        if change.descriptions is not None:  # They may name a class as it is called before this change, or after it.
            present = log.classes(db, old)
            coming = [name for name in (*(settings.classes or ()), *change.rename.values()) if not present.knows(name)]
            known = replace(present, names=(*present.names, *dict.fromkeys(coming)), fixed=bool(settings.classes))
            settings = with_descriptions(settings, change.descriptions, known)
        commit(db, state, with_learning(with_classes(db, old, settings, change.rename), None, None), schema)
        ledger.store(db, costs)
    CodeCache(state.folder, schema).drop_others()


def _schema_for(state: State, settings: Settings, text_model: TextModel | None, relearn: bool) -> Schema:
    """The state's own, unless the change touches it."""
    old, schema = state.settings, state.schema
    other_inputs = any(
        getattr(settings, name) != getattr(old, name) for name in ("ignore", "kinds", "id_column", "roles")
    )
    if relearn or other_inputs or text_model != schema.text_model:
        schema = creation.schema_of(state.table, settings, text_model, state.n_jobs)
        embed_table(schema, state.table, state.n_jobs)
        return schema
    if text_model is not schema.text_model:  # An equal one has the same files, which may be in another place.
        schema = replace(schema, text_model=text_model)
    return schema if settings.hints == old.hints else hinted_schema(schema, state.table, settings.present_hints)


def _text_model(state: State, given: Any) -> TextModel | None:
    if given is None:
        return state.schema.text_model
    if given == "none":
        return None
    return replace(TextModel.named(given, state.schema.text_model), home=state.folder / VECTORS)
