"""Changing a project's rows and settings. The long work is done first, and one short transaction makes it count."""

import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from sqlite3 import Connection
from typing import Any

import polars as pl

from queryforest import checks
from queryforest.errors import LabelError, ProjectError, QueryForestWarning, TableError
from queryforest.labels import Classes, label_key
from queryforest.models.choices import NAMES
from queryforest.project import creation, files, handouts, log, store
from queryforest.project.cache import CodeCache
from queryforest.project.database import Database
from queryforest.project.ids import check_ids, id_texts, warn_of_lost_zeros
from queryforest.project.intake import Intake, take_in
from queryforest.project.settings import Settings, encoded, put
from queryforest.project.state import State, edition, next_edition, stored_strategy
from queryforest.strategies import BY_NAME, resolve
from queryforest.table.coding import match_columns
from queryforest.table.frames import wrap_polars
from queryforest.table.options import ReadOptions
from queryforest.table.schema import Schema


class Overtaken(Exception):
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
            raise ProjectError("A project stores no code, so it cannot keep an estimator. Fit it on `labelled()`.")
        settings = replace(settings, model=checks.one_of("model", model, NAMES))
    if settings.regression and settings.classes:
        raise ProjectError('Regression has no classes. Leave out either the classes or the task "regression".')
    classes = Classes(tuple(settings.classes or ()), fixed=bool(settings.classes))
    stored_strategy(settings)._check(settings.regression, classes)
    encoded(asdict(settings))
    return settings


def add(database: Database, state: State, data: Any, reading: ReadOptions, relearn: bool) -> Added:
    settings, schema = state.settings, state.schema
    stored: dict[str, Any] = {name: getattr(reading, name) or value for name, value in settings.reading.items()}
    reading = replace(reading, kinds=_kinds_to_read(state), **stored)
    whole = take_in(data, settings.target, settings.regression, settings.id_column, reading)
    intake = _unknown_rows(database, state, replace(whole, rows=_aligned(state, whole)))
    if settings.id_column is not None:
        warn_of_lost_zeros(state.ids.texts, intake.rows[settings.id_column])
    with database.read() as db:
        lesson = intake.lesson(state.n_rows, None if settings.regression else _with_old_names(db, settings))
    if relearn:
        everything = pl.concat([state.table.frame(), intake.rows], how="vertical_relaxed")
        schema = creation.schema_of(wrap_polars(everything, settings.named), settings, state.n_jobs)
    try:
        parts = creation.store_rows(state.folder, intake.rows, schema, state.n_jobs)
    except OSError as error:
        raise ProjectError(f"The rows cannot be stored: {error.strerror or error}. Nothing was changed.") from error
    try:
        with database.write() as db:
            _commit(db, state, settings, schema)
            creation.register(db, parts, intake)
            log.record(db, settings, lesson)
            # Listed before the commit, which overtakes any other `add` that has begun to write.
            abandoned = store.unlisted(state.folder, {part[0] for part in (*state.parts, *parts)})
    except (Overtaken, LabelError):  # After any other error it is not certain that the database lacks them.
        store.discard(state.folder, parts)
        raise
    for path in abandoned:
        with suppress(OSError):
            path.unlink()
    CodeCache(state.folder, schema).drop_others()
    return Added(len(intake.rows), len(whole.rows) - len(intake.rows), len(lesson.rows))


def configure(database: Database, state: State, settings: Settings, rename: Mapping[Any, Any], relearn: bool) -> None:
    old, schema = state.settings, state.schema
    if settings.id_column != old.id_column and settings.id_column is not None:
        check_ids(state.table.frame([settings.id_column]).to_series())
    if relearn or (settings.ignore, settings.kinds, settings.id_column) != (old.ignore, old.kinds, old.id_column):
        schema = creation.schema_of(state.table, settings, state.n_jobs)
        CodeCache(state.folder, schema).pool(state.table, state.n_jobs).map(lambda part: part.block().shape)
    with database.write() as db:
        if settings.id_column != old.id_column and handouts.open_batches(db):
            raise ProjectError("Batches with the old ids are still out. Teach or release them before changing the id.")
        _commit(db, state, with_learning(_with_classes(db, old, settings, rename), None, None), schema)
    CodeCache(state.folder, schema).drop_others()


def _commit(db: Connection, state: State, settings: Settings, schema: Schema) -> None:
    if edition(db) != state.edition:
        raise Overtaken
    settings.save(db)
    put(db, "schema", schema.to_json())
    next_edition(db)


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
    staying = Classes(tuple(name for name in present.names if name not in moves))
    moves = dict(zip(moves, staying.spell(list(moves.values())), strict=True))
    if new.classes == old.classes:
        new = replace(new, classes=old.classes and list(dict.fromkeys(moves.get(name, name) for name in old.classes)))
    else:
        listed = Classes(tuple(new.classes or ()), fixed=True)
        for name in set(log.tallies(db, old, None)) - {None}:
            moved = moves.get(name, name)
            if label_key(moved) not in map(label_key, listed.names):
                raise LabelError(
                    f"Rows are labelled {name!r}, which the new classes lack. Keep it, or rename it to one of them "
                    "(--rename OLD=NEW). Nothing was changed."
                )
            moves[name] = listed.spell([moved])[0]
    renamed = {was: moves.get(name, name) for was, name in old.renamed} | moves
    renamed = {was: name for was, name in renamed.items() if was != name}
    if reused := [name for name in (*renamed.values(), *(new.classes or ())) if name in renamed]:
        raise LabelError(f"{reused[0]!r} still stands for {renamed[reused[0]]!r} in old labels. Choose another name.")
    if new.classes:
        Classes.given(new.classes)
    return replace(new, renamed=[[was, name] for was, name in renamed.items()])


def _with_old_names(db: Connection, settings: Settings) -> Classes:
    classes = log.classes(db, settings)
    return replace(classes, names=(*classes.names, *(was for was, _ in settings.renamed)))


def _kinds_to_read(state: State) -> dict[str, str]:
    """New rows are read as the first ones were, whatever their columns look like alone."""
    kinds = {column.name: column.kind for column in state.schema.columns}
    read = {}
    for name, dtype in state.table.frame(None, []).schema.items():
        if dtype.is_numeric() or dtype in (pl.Date, pl.Datetime):
            read[name] = "numeric" if dtype.is_numeric() else "date"
        elif kinds[name] != "constant":
            read[name] = kinds[name]
    return read


def _aligned(state: State, intake: Intake) -> pl.DataFrame:
    """The new rows in the project's columns, and in their types where no cell changes by that."""
    rows, empty = intake.rows, state.table.frame(None, [])
    if not (intake.named and state.settings.named):
        names = match_columns(state.schema, wrap_polars(rows, False), [c.name for c in state.schema.columns])
        rows = rows.rename(dict(zip(names, empty.columns, strict=True)))
    if missing := [name for name in state.schema.input_columns if name not in rows.columns]:
        listed = ", ".join(f'"{name}"' for name in missing[:8])
        raise TableError(f"The new rows lack columns that the project learns from: {listed}. Nothing was added.")
    if extra := [name for name in rows.columns if name not in empty.columns]:
        listed = ", ".join(f'"{name}"' for name in extra[:8])
        warnings.warn(f"Left out, since the project has no such column: {listed}.", QueryForestWarning, stacklevel=2)
    if (name := state.settings.id_column) and rows[name].dtype != empty[name].dtype:
        rows = rows.with_columns(_ids_like(rows[name], empty[name]))
    return pl.DataFrame(
        [_like(rows[old.name], old) if old.name in rows.columns else old.clear(len(rows)) for old in empty]
    )


def _ids_like(new: pl.Series, old: pl.Series) -> pl.Series:
    """Ids of two types meet as text, which rounds none of them."""
    texts = id_texts(new)
    with suppress(pl.exceptions.PolarsError):
        if id_texts(cast := new.cast(old.dtype)).equals(texts):
            return cast
    if old.dtype.is_float() or old.dtype.is_temporal():
        raise TableError(
            f'The ids in "{new.name}" are {new.dtype}, and the project has {old.dtype}. Nothing was added.'
        )
    return texts


def _like(new: pl.Series, old: pl.Series) -> pl.Series:
    try:
        cast = new.cast(old.dtype)
        if cast.cast(new.dtype).equals(new):
            return cast
    except pl.exceptions.PolarsError:
        pass
    if not any(all(map(fits, (old.dtype, new.dtype))) for fits in _FAMILIES) and pl.String not in (
        old.dtype,
        new.dtype,
    ):
        raise TableError(f'Column "{new.name}" holds {new.dtype} in the new rows, and {old.dtype} in the project.')
    return new


_FAMILIES = (lambda dtype: dtype.is_numeric(), lambda dtype: dtype in (pl.Date, pl.Datetime))


def _starts_alike(state: State, rows: pl.DataFrame) -> bool:
    """Whether the rows look like a later export of the same table."""
    count = min(state.n_rows, 20)
    return rows.head(count).equals(state.table.frame(None, range(count)))


def _unknown_rows(database: Database, state: State, intake: Intake) -> Intake:
    if state.settings.id_column is None:
        with database.read() as db:
            again = intake.path is not None and files.has_content(db, files.SOURCE, intake.path)
        if not again and _starts_alike(state, intake.rows):
            message = (
                "The new rows begin with the same rows as the project, and these are now in it twice. "
                "Only with an id column (`configure --id`) does `add` know a row again."
            )
            warnings.warn(message, QueryForestWarning, stacklevel=2)
        return intake.keep(pl.repeat(not again, len(intake.rows), eager=True))
    ids = id_texts(intake.rows[state.settings.id_column])
    known = ids.is_in(state.ids.texts.implode())
    _refuse_respelt(ids.filter(~known), state.ids.texts)
    if intake.cells is not None and (labelled := intake.cells.filter(known).count()):
        message = f"{labelled:,} rows that the project has already carry a label. `add` leaves those: use `teach`."
        warnings.warn(message, QueryForestWarning, stacklevel=2)
    return intake.keep(~known)


def _refuse_respelt(new: pl.Series, old: pl.Series) -> None:
    """An export that writes the id 100 as 100.0 would put every known row in a second time."""
    bare_new, bare_old = (ids.str.replace(r"^([0-9]+)\.0+$", "$1") for ids in (new, old))
    if len(twice := bare_new.is_in(bare_old.implode()).arg_true()):
        spelt, before = new[twice[0]], old.filter(bare_old == bare_new[twice[0]])[0]
        raise TableError(
            f'The new rows have the id "{spelt}", and the project has "{before}". Spell the ids as before, so that no '
            "row is doubled. Nothing was added."
        )
