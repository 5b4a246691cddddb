"""Changing a project's rows and settings. The long work is done first, and one short transaction makes it count."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from sqlite3 import Connection
from typing import Any, TypeVar

import numpy as np
import polars as pl

from queryforest.errors import (
    Action,
    CodeRemedy,
    LabelError,
    NoRows,
    Option,
    ProjectError,
    QueryForestError,
    QueryForestWarning,
    Remedy,
    StorageError,
    TableError,
)
from queryforest.labels.classes import Classes, check_tag_names, label_key, warn_of_skip_class
from queryforest.labels.descriptions import checked_descriptions
from queryforest.labels.goal import Goal
from queryforest.labels.hints import Hint
from queryforest.learner.goals.steering import strategy_for
from queryforest.learner.hinting import hinted_schema
from queryforest.learner.snapshot import Snapshot
from queryforest.models.choices import check_model
from queryforest.project.db import files, handouts, ledger, log, stored
from queryforest.project.db.database import Database
from queryforest.project.settings import VECTORS, Settings
from queryforest.project.state import State, stored_strategy
from queryforest.project.storage import creation, storing
from queryforest.project.storage.alignment import aligned
from queryforest.project.storage.cache import CodeCache
from queryforest.project.storage.intake import Intake
from queryforest.project.storage.sparse_intake import MatrixRows, refuse_ids
from queryforest.project.storage.stored_ids import check_ids, known_ids
from queryforest.project.teaching import record
from queryforest.project.workspace import Workspace
from queryforest.reading.read_options import ReadOptions
from queryforest.strategies import BY_NAME, resolve
from queryforest.table import limits
from queryforest.table.coding.meaning import embed_table
from queryforest.table.ids.streamed_ids import id_texts
from queryforest.table.language.text_model import TextModel
from queryforest.table.schema import Schema
from queryforest.table.streaming.stream import Stream
from queryforest.wording import counted

Result = TypeVar("Result")

_LONGEST_GUIDELINES = 20_000  # characters, which fit a sheet's cell


class _Overtaken(Exception):
    """Another process changed the rows or the settings first, so the work has to be done again."""


@dataclass(frozen=True)
class Added:
    """What `add` did."""

    rows: int
    known: int  # rows that the project had already
    labels: int


def with_learning(settings: Settings, strategy: Any, model: Any) -> Settings:
    """The settings with this strategy and model, if given. They are checked against the job."""
    if strategy is not None:
        chosen = resolve(strategy)
        if BY_NAME.get(chosen.name) is not type(chosen):
            raise ProjectError("A project stores no code, so it cannot keep your own strategy. Use ActiveLearner.")
        settings = replace(settings, strategy=chosen.name, strategy_settings=asdict(chosen))  # type: ignore[call-overload]
    if model is not None:
        if not isinstance(model, str):
            raise ProjectError(
                "A project stores no code, so it cannot keep an estimator.",
                CodeRemedy(
                    "Give it for each run, with `Project.open(path, model=estimator)` or `--model-from module:name`."
                ),
            )
        settings = replace(settings, model=check_model(model, settings.regression, settings.tags))
    if settings.regression and settings.classes:
        raise ProjectError('Regression has no classes. Leave out either the classes or the task "regression".')
    goal = Goal.given(settings.goal, settings.regression, settings.tags) if settings.goal else None
    if (serving := strategy_for(goal, stored_strategy(settings))).name != settings.strategy:
        return with_learning(settings, serving, None)
    stored_strategy(settings).check(settings.regression, listed_classes(settings))
    stored.encoded(asdict(settings))
    return settings


def listed_classes(settings: Settings) -> Classes:
    return Classes(tuple(settings.classes or ()), fixed=bool(settings.classes), tags=settings.tags)


def stored_goal(goal: Any, regression: bool) -> dict[str, float]:
    """An empty one takes the goal away."""
    return {} if goal is None or goal == {} else dict([Goal.given(goal, regression)])


def checked_guidelines(text: Any) -> str:
    if not isinstance(text, str):
        raise QueryForestError(f"The guidelines must be a text, not {text!r:.200}.")
    plain = text.replace("\r\n", "\n").strip()
    if len(plain) > _LONGEST_GUIDELINES:
        raise QueryForestError(
            f"The guidelines have {len(plain):,} characters, and {_LONGEST_GUIDELINES:,} is the limit."
        )
    return plain


def with_descriptions(settings: Settings, descriptions: Any, classes: Classes) -> Settings:
    described = checked_descriptions(descriptions, None if settings.regression else classes)
    return replace(settings, descriptions=[[name, text] for name, text in described.items()])


def add(workspace: Workspace, data: Any, reading: ReadOptions, relearn: bool) -> Added:
    try:
        return _in_turn(workspace, lambda state: _add(workspace.database, state, data, reading, relearn))
    except NoRows:
        if relearn:
            configure(workspace, {}, None, None, {}, True, None, None)
        return Added(0, 0, 0)


def configure(
    workspace: Workspace,
    given: Mapping[str, Any],
    strategy: Any,
    model: Any,
    rename: Mapping[Any, Any],
    relearn: bool,
    text_model: Any,
    descriptions: Any,
) -> None:
    """`given` has the fields of `Settings` that change."""

    def change(state: State) -> None:
        settings = replace(state.settings, **given)
        settings = with_learning(settings, strategy, model) if strategy or model is not None else settings
        _configure(workspace.database, state, settings, rename, relearn, _text_model(state, text_model), descriptions)

    _in_turn(workspace, change)


def change_hints(workspace: Workspace, change: Callable[[Snapshot], tuple[Sequence[Hint], Result]]) -> Result:
    """`change` gives the new hints, and what is to be returned."""

    def changed(state: State) -> Result:
        hints, result = change(workspace.snapshot())
        settings = replace(state.settings, hints=[*map(asdict, hints)])
        _configure(workspace.database, state, settings, {}, False, state.schema.text_model, None)
        return result

    return _in_turn(workspace, changed)


def _text_model(state: State, given: Any) -> TextModel | None:
    if given is None:
        return state.schema.text_model
    if given == "none":
        return None
    return replace(TextModel.named(given, state.schema.text_model), home=state.folder / VECTORS)


def _in_turn(workspace: Workspace, change: Callable[[State], Result]) -> Result:
    workspace.database.require_writable()
    while True:
        with suppress(_Overtaken), workspace.turn():
            return change(workspace.state())


def _add(database: Database, state: State, data: Any, reading: ReadOptions, relearn: bool) -> Added:
    settings, schema = state.settings, state.schema
    reading = replace(reading, like=schema.reading, kinds={} if settings.sparse_columns else _kinds_to_read(state))
    with creation.arriving(data, settings, replace(reading, known=state.cells), schema) as whole:
        _check_roles(settings, whole)
        rows = whole.rows if settings.sparse_columns else aligned(state, whole)
        intake = _unknown_rows(database, state, replace(whole, rows=rows))
        limits.check_rows(state.n_rows + len(intake.rows))
        priced = settings.cost_column is not None and len(intake.rows)
        costs = creation.costs_of(intake.rows.table(settings.named), settings) if priced else None
        with database.read() as db:
            lesson = intake.lesson(state.n_rows, None if settings.regression else log.classes(db, settings))
        if relearn:
            new = intake.rows
            everything = new.after(state.table) if isinstance(new, MatrixRows) else state.table.stream.extended(new)
            schema = creation.schema_of(everything.table(settings.named), settings, schema.text_model, state.n_jobs)
        if schema.meaning.any() and len(intake.rows):
            embed_table(schema, intake.rows.table(settings.named), state.n_jobs)
        try:
            parts = storing.store_rows(state.folder, intake.rows, schema, state.n_jobs)
        except OSError as error:
            raise StorageError(f"The rows cannot be stored: {error.strerror or error}. Nothing was changed.") from error
    try:
        with database.write() as db:
            _commit(db, state, settings, schema)
            creation.register(db, parts, intake)
            ledger.store(db, costs, state.n_rows)
            record(db, settings, lesson)
            # Listed before the commit, which overtakes any other `add` that has begun to write.
            abandoned = storing.unlisted(state.folder, {part[0] for part in (*state.parts, *parts)})
    except (_Overtaken, LabelError):  # After any other error it is not certain that the database lacks them.
        storing.discard(state.folder, [part.file for part in parts])
        raise
    storing.discard(state.folder, abandoned)
    CodeCache(state.folder, schema).drop_others()
    return Added(len(intake.rows), len(whole.rows) - len(intake.rows), len(lesson.rows))


def _check_roles(settings: Settings, intake: Intake) -> None:
    """Any other column that is no input may be missing, and is then filled with gaps."""
    if settings.named and intake.named and not settings.sparse_columns:
        for role, name in settings.roles._asdict().items():
            if name is not None and name not in intake.rows.types:
                raise TableError(f'The new rows lack the {role} column "{name}". Nothing was added.')


def _configure(
    database: Database,
    state: State,
    settings: Settings,
    rename: Mapping[Any, Any],
    relearn: bool,
    text_model: TextModel | None,
    descriptions: Any,
) -> None:
    old, schema = state.settings, state.schema
    settings.roles.check(settings.target, settings.id_column)
    if text_model is not schema.text_model:  # An equal one has the same files, which may be in another place.
        schema, relearn = replace(schema, text_model=text_model), relearn or text_model != schema.text_model
    if settings.id_column != old.id_column and settings.id_column is not None:
        if settings.sparse_columns:
            refuse_ids(settings)
        state.table.position(settings.id_column)
        check_ids(state.table.stream, settings.id_column)
    costs = creation.costs_of(state.table, settings) if settings.cost_column != old.cost_column else None
    if relearn or any(
        getattr(settings, name) != getattr(old, name) for name in ("ignore", "kinds", "id_column", "roles")
    ):
        schema = creation.schema_of(state.table, settings, text_model, state.n_jobs)
        embed_table(schema, state.table, state.n_jobs)
    elif settings.hints != old.hints:
        schema = hinted_schema(schema, state.table, settings.present_hints)
    if schema is not state.schema:
        CodeCache(state.folder, schema).pool(state.table, state.n_jobs).map(lambda part: part.block().shape)
    with database.write() as db:
        if settings.id_column != old.id_column and handouts.open_batches(db, on_page=False):
            raise ProjectError(
                "Batches with the old ids are still out.",
                Remedy("Before changing the id, use {} or {} on them.", Action("teach"), Action("release")),
            )
        if descriptions is not None:  # They may name a class as it is called before this change, or after it.
            present = log.classes(db, old)
            coming = [name for name in (*(settings.classes or ()), *rename.values()) if not present.knows(name)]
            known = replace(present, names=(*present.names, *dict.fromkeys(coming)), fixed=bool(settings.classes))
            settings = with_descriptions(settings, descriptions, known)
        _commit(db, state, with_learning(_with_classes(db, old, settings, rename), None, None), schema)
        ledger.store(db, costs)
    CodeCache(state.folder, schema).drop_others()


def _commit(db: Connection, state: State, settings: Settings, schema: Schema) -> None:
    if stored.edition(db) != state.edition:
        raise _Overtaken
    creation.describe(db, settings, replace(schema, reading=state.schema.reading), state.edition + 1)


def _with_classes(db: Connection, old: Settings, new: Settings, rename: Mapping[Any, Any]) -> Settings:
    """Labels stay as they are in the log. A class is renamed, or merged into another, where they are read."""
    if old.regression:
        if rename:
            raise ProjectError("Regression has no classes to rename.")
        return new
    present = Classes(log.classes(db, old).names, fixed=True)
    moves = dict(zip(present.spell(list(rename)), rename.values(), strict=True))
    if any(label_key(name) is None for name in moves.values()):
        raise LabelError("A class needs a name. Nothing was changed.")
    check_tag_names(moves.values() if old.tags else ())
    staying = Classes(tuple(name for name in present.names if name not in moves))
    moves = dict(zip(moves, staying.spell(list(moves.values())), strict=True))
    if new.classes == old.classes:
        new = replace(new, classes=old.classes and list(dict.fromkeys(moves.get(name, name) for name in old.classes)))
    else:
        listed = Classes(tuple(new.classes or ()), fixed=True)
        for name in log.classes_in_use(db, old):
            moved = moves.get(name, name)
            if label_key(moved) not in map(label_key, listed.names):
                raise LabelError(
                    f"Labels or hints have the class {name!r}, which the new classes lack.",
                    Remedy("Keep it, or rename it to one of them with {}.", Option("rename")),
                    "Nothing was changed.",
                )
            moves[name] = listed.spell([moved])[0]
    renamed = {was: moves.get(name, name) for was, name in old.renamed} | moves
    renamed = {was: name for was, name in renamed.items() if was != name}
    if reused := [name for name in (*renamed.values(), *(new.classes or ())) if name in renamed]:
        raise LabelError(f"{reused[0]!r} still stands for {renamed[reused[0]]!r} in old labels. Choose another name.")
    if new.classes:
        Classes.given(new.classes, new.tags)
    warn_of_skip_class([name for name in (*moves.values(), *(new.classes or ())) if name not in present.names])
    pairs = [[was, name] for was, name in renamed.items()]
    if (wanted := new.strategy_settings.get("wanted")) is not None and present.knows(wanted):
        sought = moves.get(present.named(wanted), wanted)
        new = replace(new, strategy_settings=new.strategy_settings | {"wanted": sought})
    return replace(new, renamed=pairs, descriptions=_moved_descriptions(new, moves))


def _moved_descriptions(settings: Settings, moves: Mapping[Any, Any]) -> list[list[Any]]:
    """A class that others are merged into keeps its own, and one that is no longer listed loses it."""
    listed, described = Classes(tuple(settings.classes or ())), dict[Any, str]()
    for name, text in sorted(settings.described.items(), key=lambda pair: moves.get(pair[0], pair[0]) != pair[0]):
        if listed.knows(moved := moves.get(name, name)) or not settings.classes:
            described.setdefault(listed.spell([moved])[0], text)
    return [[name, text] for name, text in described.items()]


def _kinds_to_read(state: State) -> dict[str, str]:
    """New rows are read as the first ones were, whatever their columns look like alone."""
    kinds = {column.name: column.kind for column in state.schema.columns}
    read = {}
    for name, dtype in state.table.frame(None, []).schema.items():
        if dtype.is_numeric() or dtype in (pl.Date, pl.Datetime):
            read[name] = "numeric" if dtype.is_numeric() else "date"
        elif dtype.is_nested():
            read[name] = "vector"  # Lists stay lists.
        elif kinds[name] != "constant":
            read[name] = kinds[name]
    return read


def _starts_alike(state: State, rows: Stream) -> bool:
    """Whether the rows look like a later export of the same table."""
    first = np.arange(min(state.n_rows, 20))
    return len(rows) >= len(first) and rows.gather(first).equals(state.table.frame(None, first))


def _changed_labels(database: Database, state: State, known: Intake, id_column: str) -> int:
    """How many of these rows, which the project has, come with another label than they have there."""
    if known.cells is None or not len(known.rows):
        return 0
    with database.read() as db:
        entries = log.current(db, state.settings)
    old = state.table.stream.select([id_column]).gather(np.array([each.row for each in entries], np.int64))
    have = {(name, label_key(each.label)) for name, each in zip(id_texts(old.to_series()), entries, strict=True)}
    ids = (name for block in known.rows.column(id_column) for name in id_texts(block))
    labels = (label_key(cell) for block in known.cells for cell in block.to_series())
    return sum(label is not None and (name, label) not in have for name, label in zip(ids, labels, strict=True))


def _unknown_rows(database: Database, state: State, intake: Intake) -> Intake:
    if state.settings.id_column is None:
        with database.read() as db:
            again = intake.path is not None and files.has_content(db, files.SOURCE, intake.path)
        if not again and _starts_alike(state, intake.rows):
            cause = "The new rows begin with the same rows as the project, and these are now in it twice."
            remedy = Remedy("Only an id column tells a row again: {}.", Action("configure", Option("id_column")))
            warnings.warn(QueryForestWarning(cause, remedy), stacklevel=2)
        return intake.keep(np.zeros(len(intake.rows), bool)) if again else intake
    known = known_ids(state.table.stream, intake.rows, state.settings.id_column)
    if changed := _changed_labels(database, state, intake.keep(known), state.settings.id_column):
        cause = f"A new or different label is left out in {counted(changed, 'row')} that the project has already."
        warnings.warn(QueryForestWarning(cause, Remedy("For those, use {}.", Action("teach"))), stacklevel=2)
    return intake.keep(~known)
