"""What a typed sign and value, such as `>= 31.01.2024`, ask of a column."""

import math
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta, tzinfo
from zoneinfo import ZoneInfo

import numpy as np

from queryforest.errors import TableError
from queryforest.table.coding.kinds import typed_kind
from queryforest.table.columns import Cells
from queryforest.table.comparison import ORDERED, Comparison
from queryforest.table.frames import Table
from queryforest.table.schema import Schema
from queryforest.table.values import as_date, as_number, level_key
from queryforest.wording import suggestion

_EXAMPLES = {"numeric": "1234.5", "date": "2024-01-31"}


def compared(table: Table, schema: Schema, column: str, sign: str, typed: str, value: str) -> Comparison:
    """`value` is what was `typed`, without its quotes."""
    cells = table.sample(np.zeros(1, np.int64))[0].column(column)
    kind = typed_kind(cells) or schema.input_kinds.get(column)
    if sign == "contains":
        if not value.strip():
            raise TableError('"contains" needs a text after it.')
        return Comparison(column, "contains", level_key(value))
    if sign == "!=":
        equal = compared(table, schema, column, "=", typed, value)
        return equal._replace(negated=not equal.negated)
    if kind not in ORDERED:
        if sign != "=" or kind == "vector":
            raise TableError(f'"{column}" holds neither numbers nor dates. Compare it with =, != or contains.')
        return Comparison(column, "is", level_key(typed if is_level(schema, column, typed) else value))
    if sign == "=" and not value:
        return Comparison.between(column, kind, -math.inf, math.inf)._replace(negated=True)
    if (span := _numbers(value, cells) if kind == "numeric" else _moments(value, cells)) is None:
        raise TableError(f'"{value}" is no clear value for "{column}". Write it like {_EXAMPLES[kind]}.')
    first, last = span
    bounds = {
        "=": (first, last),
        "<": (-math.inf, math.nextafter(first, -math.inf)),
        "<=": (-math.inf, last),
        ">": (math.nextafter(last, math.inf), math.inf),
        ">=": (first, math.inf),
    }
    return Comparison.between(column, kind, *bounds[sign])


def is_level(schema: Schema, column: str, typed: str) -> bool:
    inputs = (schema.inputs[place] for place in schema.by_column.get(column, ()))
    return any(level_key(typed) in map(str.casefold, each.levels) for each in inputs)


def unknown_level(schema: Schema, comparison: Comparison) -> str | None:
    """A message, if the schema lists all the levels of the column, and the value is none of them."""
    if comparison.test == "is" and comparison.value:
        for each in (schema.inputs[place] for place in schema.by_column.get(comparison.column, ())):
            if each.nominal and not each.has_other and comparison.value not in map(str.casefold, each.levels):
                return f'"{each.name}" has no level "{comparison.value}". {suggestion(comparison.value, each.levels)}'
    return None


def _numbers(value: str, cells: Cells) -> tuple[float, float] | None:
    """The least and the greatest number that stand for it. They differ where the column has single precision."""
    readings = {as_number(value)}
    with suppress(ValueError):
        readings = {as_number(time.fromisoformat(value))} if ":" in value else readings
    if None in readings:  # Only spellings such as 1,5 or $5 need the readers of files, and so polars.
        import polars as pl

        from queryforest.reading.numbers import read_numbers

        numbers = read_numbers(pl.Series([value]))
        readings = {numbers.point[0], numbers.comma[0] if "," in value else None}
    found = [float(each) for each in readings if each is not None and not math.isnan(each)]
    if len(found) != 1:
        return None
    if cells.original(slice(1)).dtype == np.float32 and abs(found[0]) <= np.finfo(np.float32).max:
        found.append(float(np.float32(found[0])))
    return min(found), max(found)


def _moments(value: str, cells: Cells) -> tuple[float, float] | None:
    """The first and last second of a day, or twice that of a time. Without a zone, it is in the column's."""
    if as_date(value) is None:
        import polars as pl

        from queryforest.reading.dates import read_dates

        readings = {each[0] for each in read_dates(pl.Series([value])).values()} - {None}
        spelt = readings.pop().isoformat() if len(readings) == 1 else ""
    else:
        spelt = value.strip()
    try:
        first = datetime.fromisoformat(spelt)
        first = first if first.tzinfo else first.replace(tzinfo=_zone(cells.zone))
        after = first + timedelta(days=":" not in value)
    except (ValueError, OverflowError, KeyError):
        return None
    return first.timestamp(), max(first.timestamp(), math.nextafter(after.timestamp(), -math.inf))


def _zone(name: str | None) -> tzinfo | None:
    if name is None:
        return UTC
    offset = name.removeprefix("UTC")
    return datetime.strptime(offset, "%z").tzinfo if offset.startswith(("+", "-")) else ZoneInfo(name)
