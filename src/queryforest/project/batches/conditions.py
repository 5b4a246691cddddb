"""Which rows a batch may be drawn from: those that meet conditions, or that a file lists."""

import operator
import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from sqlite3 import Connection

import numpy as np
import polars as pl
from numpy.typing import NDArray

from queryforest.errors import ProjectError, QueryForestWarning, TableError
from queryforest.project.batches.file_columns import find_column, own_columns
from queryforest.project.batches.id_matching import match_ids
from queryforest.project.batches.returned import read_text
from queryforest.project.state import State
from queryforest.reading.dates import read_dates
from queryforest.reading.numbers import read_numbers
from queryforest.reading.read_options import ReadOptions
from queryforest.table.streaming.stream import numbered
from queryforest.wording import suggestion

_SIGNS = {"=": operator.eq, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_SIGN = re.compile(r"[!<>=]=|[=<>]")


def allowed_rows(
    db: Connection, state: State, conditions: Sequence[str], only: Path | None, options: ReadOptions
) -> NDArray[np.bool_] | None:
    """None if nothing limits them."""
    if not (conditions or only):
        return None
    allowed = _meeting(state, conditions) & (_listed(db, state, only, options) if only else True)
    if not allowed.any():
        raise ProjectError("No row meets the conditions.", "Check the spelling. No batch was written.")
    return np.asarray(allowed)


def _meeting(state: State, conditions: Sequence[str]) -> NDArray[np.bool_]:
    """The rows that meet every condition. Several with `=` on one column are alternatives."""
    groups: dict[object, list[tuple[str, str, str]]] = {}
    for number, condition in enumerate(conditions):
        name, sign, value = _split(condition, state.table.names)
        groups.setdefault(name if sign == "=" else number, []).append((name, sign, value))
    allowed = np.ones(state.n_rows, bool)
    for group in groups.values():
        for start, cells in numbered(state.table.stream.column(group[0][0])):
            met = [
                ~_meets(cells, "=", value) if sign == "!=" else _meets(cells, sign, value) for _, sign, value in group
            ]
            allowed[start : start + len(cells)] &= np.any(met, axis=0)
    return allowed


def _listed(db: Connection, state: State, path: Path, options: ReadOptions) -> NDArray[np.bool_]:
    """The rows whose ids are in a file: under the id's name, or in its only column, with or without a header."""
    reading, wanted = read_text(state, path, options), state.settings.id_name
    frame, name = reading.frame, find_column(wanted, reading.frame.columns)
    if name is None and (frame.width > 1 or frame.columns[0] in state.settings.columns):
        raise TableError(f'{reading.file} has no column "{wanted}" with the ids. {suggestion(wanted, frame.columns)}')
    column = frame[name or frame.columns[0]]
    cells = [frame[given].alias(own) for given, own in own_columns(state.settings, frame, [column.name]).items()]
    found = match_ids(db, state, column.to_list(), pl.DataFrame(cells))
    rows = list(found.rows.values())
    if name is None:
        rows += match_ids(db, state, [column.name], pl.DataFrame()).rows.values()
    if found.ambiguous:
        raise TableError("\n".join(f"{reading.place(at)}: {fault}" for at, fault in found.ambiguous.items()))
    for at, fault in list(found.unknown.items())[:1]:
        if not rows:
            raise TableError(f"{reading.place(at)}: {fault} Nor is any other id in the file known.")
        message = f"{reading.place(at)}: {fault} Unknown ids are left out ({len(found.unknown):,})."
        warnings.warn(message, QueryForestWarning, stacklevel=2)
    allowed = np.zeros(state.n_rows, bool)
    allowed[rows] = True
    return allowed


def _split(condition: str, columns: Sequence[str]) -> tuple[str, str, str]:
    signs = list(_SIGN.finditer(condition))
    if not signs:
        raise TableError(f'"{condition}" is no condition.', "Write COLUMN=VALUE, or !=, <, <=, > or >=, in quotes.")
    for sign in reversed(signs):
        if name := find_column(condition[: sign.start()].strip(), columns):
            return name, sign[0].replace("==", "="), condition[sign.end() :].strip()
    name = condition[: signs[0].start()].strip()
    raise TableError(f'The table has no column "{name}". {suggestion(name, columns)}')


def _meets(cells: pl.Series, sign: str, value: str) -> NDArray[np.bool_]:
    if not value and sign == "=":
        return cells.is_null().to_numpy()
    typed = pl.Series([value])
    if cells.dtype.is_numeric():
        numbers = read_numbers(typed)
        readings, example = {numbers.point[0], numbers.comma[0]} if "," in value else {numbers.point[0]}, "1234.5"
    elif cells.dtype in (pl.Date, pl.Datetime):
        readings, example = {each[0] for each in read_dates(typed).values()}, "2024-01-31"
        cells = cells.dt.replace_time_zone(None) if cells.dtype == pl.Datetime else cells
        cells = (cells if ":" in value else cells.cast(pl.Date)).cast(pl.Datetime("us"))
    elif sign == "=" and not cells.dtype.is_nested():
        cells, readings, example = cells.cast(pl.String).str.strip_chars().str.to_lowercase(), {value.lower()}, ""
    else:
        raise TableError(f'"{cells.name}" holds neither numbers nor dates. Compare it with = or !=.')
    if len(readings := readings - {None}) != 1:
        raise TableError(f'"{value}" is no clear value for "{cells.name}". Write it like {example}.')
    met: pl.Series = _SIGNS[sign](cells, readings.pop())
    return met.fill_null(False).to_numpy()
