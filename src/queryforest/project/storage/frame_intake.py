"""A frame of any library as a stream of polars frames. A Dask frame's partitions wait on disk."""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import polars as pl

from queryforest.engine.threads import spans
from queryforest.errors import QueryForestWarning, TableError, invalid_text
from queryforest.labels.classes import label_key
from queryforest.project.storage.stored_ids import exact_ids
from queryforest.table.coding.kinds import ordered_kind
from queryforest.table.coding.vectors import vector_series
from queryforest.table.frames import Table
from queryforest.table.odd_types import far_dates, far_warning, usual, without_far_dates
from queryforest.table.streaming.census import tally
from queryforest.table.streaming.spill import Packed, spill_frames, unpack
from queryforest.table.streaming.stream import Stream, as_types, common_types, regrouped
from queryforest.table.values import spelling

if TYPE_CHECKING:
    from queryforest.table.remote.dask_table import DaskTable

_CONVERTED_ROWS = 128_000  # at once. Text passes through Python's objects.


def stream_of(table: Table, id_column: str | None) -> tuple[Stream, list[str]]:
    """The rows, and the categorical columns that they would pass off as numbers or dates."""
    categories = set[str]()

    def converted(piece: Table) -> pl.DataFrame:
        for cells in map(piece.column, piece.names):
            if cells.form == "category" and ordered_kind(cells.distinct(slice(None))):
                categories.add(cells.name)
        frame = _as_polars(piece)
        for column in frame:
            if far := len(far_dates(column)):
                warnings.warn(QueryForestWarning(far_warning(column.name, far)), stacklevel=2)
                frame = frame.with_columns(without_far_dates(column))
        return frame.with_columns(exact_ids(frame[id_column])) if id_column and id_column in piece.names else frame

    if table.remote:
        wholes = cast("DaskTable", table).fetched()
        pieces = (each.subset(np.arange(*span)) for each in wholes for span in spans(len(each), _CONVERTED_ROWS))
        rows = _spilled(map(converted, pieces), len(table))
    else:
        rows = Stream.of(converted(table))
    return rows, [name for name in table.names if name in categories and len(tally(rows.column(name), 1)) > 1]


def _spilled(frames: Iterator[pl.DataFrame], n_rows: int) -> Stream:
    """Each frame's types follow its own cells, so a column of gaps has no say in the common ones."""
    first: dict[str, pl.DataType] = {}
    filled: dict[str, list[pl.DataType]] = defaultdict(list)

    def noted(frame: pl.DataFrame) -> pl.DataFrame:
        for column in frame:
            first.setdefault(column.name, column.dtype)
            if column.count() and column.dtype not in filled[column.name]:
                filled[column.name].append(column.dtype)
        return frame

    groups = spill_frames(map(noted, frames))
    types = {name: _common_type(name, filled[name] or [dtype]) for name, dtype in first.items()}
    places = {name: place for place, name in enumerate(types)}

    def read(group: Packed, names: list[str]) -> pl.DataFrame:
        columns = unpack(group, [places[name] for name in names])
        gaps = (pl.Series(each.name, dtype=types[each.name]).clear(len(each)) for each in columns if not each.count())
        return as_types(columns.with_columns(gaps), types)

    return Stream(types, n_rows, lambda names: regrouped(read(group, names) for group in groups))


def _common_type(name: str, dtypes: list[pl.DataType]) -> pl.DataType:
    if len(dtypes) == 1:
        return dtypes[0]
    if all(each.is_numeric() for each in dtypes) or all(each in (pl.Date, pl.Datetime("us")) for each in dtypes):
        return common_types([pl.DataFrame(schema={"x": each}) for each in dtypes])["x"]
    if any(each.is_nested() or each == pl.Duration for each in dtypes):
        raise TableError(f'Column "{name}" holds {dtypes[0]} in some rows and {dtypes[1]} in others. Give it one type.')
    return pl.String()


def _as_polars(table: Table) -> pl.DataFrame:
    if isinstance(table.data, pl.DataFrame) and pl.Object not in table.data.dtypes:
        return pl.DataFrame([usual(column) for column in table.data])
    columns = []
    for name in table.names:
        try:
            columns.append(_as_series(name, table.cells(name)))
        except UnicodeEncodeError as error:
            mend = "Read the table again in its own encoding, or remove that part."
            raise TableError(invalid_text(error, f" in the column {name!r}"), mend) from error
    return pl.DataFrame(columns)


def _as_series(name: str, values: np.ndarray[Any, Any]) -> pl.Series:
    if values.dtype.kind in "Mm":
        return pl.Series(name, values.astype(f"{values.dtype.kind}8[us]"))
    if values.dtype.kind in "iufb":
        return pl.Series(name, values.astype(np.float32) if values.dtype == np.float16 else values, nan_to_null=True)
    if (vectors := vector_series(name, values)) is not None:
        return vectors
    cells = [cell if (cell.strip() if type(cell) is str else label_key(cell)) else None for cell in values.tolist()]
    # polars fails on a gap among arrays.
    cells = [cell.tolist() if isinstance(cell, np.ndarray) else cell for cell in cells]
    types = set(map(type, cells)) - {type(None)}
    if types == {int, float} or len(types) == 1:
        series = pl.Series(name, cells, pl.Float64 if float in types else None, strict=False)
        if series.dtype != pl.Object and series.null_count() == cells.count(None):
            return series
    return pl.Series(name, [None if cell is None else spelling(cell) for cell in cells], pl.String)
