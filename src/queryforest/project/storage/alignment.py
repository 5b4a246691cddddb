"""Rows that are added to a project, in its columns, and in their types where no cell changes by that."""

import warnings
from collections.abc import Callable

import polars as pl

from queryforest.errors import QueryForestWarning, TableError
from queryforest.project.state import State
from queryforest.project.storage.intake import Intake
from queryforest.reading.clocks import DAY, times_of_day
from queryforest.table.coding.coder import match_columns
from queryforest.table.ids.streamed_ids import id_texts
from queryforest.table.streaming.stream import Recipe, Stream, StreamedTable
from queryforest.wording import listed

_FAMILIES = (lambda dtype: dtype.is_numeric(), lambda dtype: dtype in (pl.Date, pl.Datetime))


def aligned(state: State, intake: Intake) -> Stream:
    rows, types = intake.rows, state.table.frame(None, []).schema
    if not (intake.named and state.settings.named):
        names = match_columns(state.schema, StreamedTable(rows, False), [each.name for each in state.schema.columns])
        rows = rows.derive({own: Recipe(name, rows.types[name]) for own, name in zip(types, names, strict=True)})
    if missing := [name for name in state.schema.input_columns if name not in rows.types]:
        shown = listed([f'"{name}"' for name in missing], 8)
        raise TableError(f"The new rows lack columns that the project learns from: {shown}. Nothing was added.")
    if extra := [name for name in rows.types if name not in types]:
        shown = listed([f'"{name}"' for name in extra], 8)
        warnings.warn(f"Left out, since the project has no such column: {shown}.", QueryForestWarning, stacklevel=2)

    def recipe(name: str, dtype: pl.DataType) -> Recipe:
        if name not in rows.types:
            return Recipe(state.schema.input_columns[0], dtype, lambda any_cells: _gaps(dtype, len(any_cells)))
        if rows.types[name] == dtype:
            return Recipe(name, dtype)
        return (_ids_like if name == state.settings.id_column else _like)(rows, name, dtype)

    return rows.derive({name: recipe(name, dtype) for name, dtype in types.items()})


def _gaps(dtype: pl.DataType, count: int) -> pl.Series:
    return pl.Series(dtype=dtype).clear(count)


def _ids_like(rows: Stream, name: str, old: pl.DataType) -> Recipe:
    """Ids of two types meet as text, which rounds none of them."""
    if _holds(rows, name, lambda ids: id_texts(ids.cast(old)).equals(id_texts(ids))):
        return Recipe(name, old, lambda ids: ids.cast(old))
    if old.is_float() or old.is_temporal():
        raise TableError(f'The ids in "{name}" are {rows.types[name]}, and the project has {old}. Nothing was added.')
    return Recipe(name, pl.String(), id_texts)


def _like(rows: Stream, name: str, old: pl.DataType) -> Recipe:
    new = rows.types[name]
    if old == pl.Categorical and new.is_integer():
        return Recipe(name, old, lambda cells: cells.cast(pl.String).cast(old))
    if old == pl.Time and new.is_numeric():  # A later file's times are read as seconds.
        if not _holds(rows, name, lambda cells: cells.is_between(0, DAY, "left").all()):
            raise TableError(f'Column "{name}" holds times of day in the project, and other times in the new rows.')
        return Recipe(name, old, times_of_day)
    if _holds(rows, name, lambda cells: cells.cast(old).cast(new).equals(cells)):
        return Recipe(name, old, lambda cells: cells.cast(old))
    if not any(fits(old) and fits(new) for fits in _FAMILIES) and pl.String not in (old, new):
        raise TableError(f'Column "{name}" holds {new} in the new rows, and {old} in the project.')
    return Recipe(name, new)


def _holds(rows: Stream, name: str, test: Callable[[pl.Series], bool]) -> bool:
    try:
        return all(map(test, rows.column(name)))
    except pl.exceptions.PolarsError:
        return False
