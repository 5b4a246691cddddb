"""A polars column of a rare type as one of the usual ones, which every later step can show and write."""

from datetime import date
from functools import cache
from typing import Any
from zoneinfo import available_timezones

import polars as pl

from queryforest.table.periods import PERIOD, period_starts

_DAYS = [(day - date(1970, 1, 1)).days for day in (date.min, date.max)]  # all that Python can hold
_TICKS = {"ms": 86_400_000, "us": 86_400_000_000}  # of a day. Nanoseconds reach only from 1677 to 2262.
_zones = cache(available_timezones)


def usual(cells: pl.Series) -> pl.Series:
    """Periods become dates, UUIDs text, other extension types what they store, and a zone such as +05:30 UTC."""
    dtype = cells.dtype
    if isinstance(dtype, pl.BaseExtension):
        stored = cells.ext.storage()
        if dtype.ext_name() == PERIOD:
            starts = pl.Series(cells.name, period_starts(stored.fill_null(0).to_numpy(), dtype.ext_metadata() or ""))
            return starts.scatter(stored.is_null().arg_true(), None)
        return uuid_texts(stored) if dtype.ext_name() == "arrow.uuid" else usual(stored)
    if isinstance(dtype, pl.Datetime) and dtype.time_zone not in (None, "UTC") and dtype.time_zone not in _zones():
        return cells.to_physical().cast(pl.Datetime(dtype.time_unit, "UTC"))
    if isinstance(dtype, pl.Map):
        return usual(cells.cast(pl.List(pl.Struct({"key": dtype.key, "value": dtype.value}))))
    if isinstance(dtype, pl.List) and "Date" in str(dtype):  # Such a list is only shown, so no warning is due.
        return cells.list.eval(_near(pl.element(), dtype.inner))
    return cells.cast(pl.Float32) if dtype == pl.Float16 else cells


def _near(cells: pl.Expr, dtype: Any) -> pl.Expr:
    """Without far dates, at any depth."""
    if isinstance(dtype, pl.List):
        return cells.list.eval(_near(pl.element(), dtype.inner))
    if isinstance(dtype, pl.Struct):
        return cells.struct.with_fields(_near(pl.field(each.name), each.dtype) for each in dtype.fields)
    return cells.map_batches(without_far_dates, dtype, is_elementwise=True) if dtype.is_temporal() else cells


def uuid_texts(cells: pl.Series) -> pl.Series:
    return cells.bin.encode("hex").str.replace("^(.{8})(.{4})(.{4})(.{4})", "$1-$2-$3-$4-")


def far_dates(cells: pl.Series) -> pl.Series:
    """The positions of dates outside the years 1 to 9999, such as a database's `infinity`."""
    dtype = cells.dtype
    ticks = _TICKS.get(dtype.time_unit) if isinstance(dtype, pl.Datetime) else dtype == pl.Date
    if not ticks:
        return pl.Series(dtype=pl.UInt32)
    margin = getattr(dtype, "time_zone", None) not in (None, "UTC")  # Local time may lie a day further.
    return (
        ~cells.to_physical().is_between((_DAYS[0] + margin) * ticks, (_DAYS[1] + 1 - margin) * ticks - 1)
    ).arg_true()


def without_far_dates(cells: pl.Series) -> pl.Series:
    return cells.clone().scatter(far, None) if len(far := far_dates(cells)) else cells


def far_warning(name: str, count: int) -> str:
    cells = "1 date" if count == 1 else f"{count:,} dates"
    return f'Column "{name}" has {cells} outside the years 1 to 9999, read as missing.'
