"""A query's rows. It runs once, and they wait in Parquet files, whose reader reconciles the types of the blocks."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import polars as pl

from queryforest.errors import NoRows, Option, Remedy, TableError
from queryforest.reading.grids import Grid, row_numbers
from queryforest.reading.layout import labelled
from queryforest.reading.parquet import read_pieces
from queryforest.table import limits
from queryforest.table.addresses import DUCKDB, Address
from queryforest.table.connecting import sa, table_names, transaction
from queryforest.wording import listed

_FIRST_ROWS, _FETCHED_CELLS, _FETCHED_BYTES = 100, 2**17, 2**23  # at once, as Python's objects
_FILE_BYTES = 2**25
_SHOWN = 20
_TYPES = {int: pl.Int64, float: pl.Float64, str: pl.String, bool: pl.Boolean, date: pl.Date, timedelta: pl.Duration}


def read_query(address: Address, sql: str | None, scratch: Path) -> Grid:
    pointed, paths = set[str](), list[Path]()
    with transaction(address) as connection:
        if not (sql or "").strip():
            raise _query_needed(address, table_names(connection, address))
        for number, rows in enumerate(_joined(_fetched(_run(connection, address, str(sql)), address.name, pointed))):
            paths.append(scratch / f"{number}.parquet")
            try:
                rows.write_parquet(paths[-1], compression="lz4", statistics=False)
            except (OSError, pl.exceptions.ComputeError) as error:
                raise limits.no_room(OSError(str(error))) from error
    if not paths:
        raise NoRows(f"The query gives no rows from {address}.")
    grid = read_pieces(paths, address.name)
    blocks = [
        replace(block, lines=partial(row_numbers, first, first + block.rows))
        for block, first in zip(grid.blocks, accumulate((each.rows for each in grid.blocks), initial=0), strict=False)
    ]
    return replace(grid, blocks=blocks, found={"format": address.system}, pointed=grid.pointed | pointed)


def _query_needed(address: Address, tables: list[str]) -> TableError:
    if not tables:
        return TableError(f"{address} is a database without tables.")
    example = Remedy("Say which rows to read, as in {}.", Option("sql", f"SELECT * FROM {tables[0]}"))
    return TableError(f"{address} is a database. Its tables: {listed(tables, _SHOWN)}.", example)


def _run(connection: sa.Connection, address: Address, sql: str) -> sa.CursorResult[Any]:
    """The others take only one statement. DuckDB would run several, and let COPY write over its own file."""
    if address.system == DUCKDB:
        import duckdb

        if [each.type for each in duckdb.extract_statements(sql)] != [duckdb.StatementType.SELECT]:
            raise TableError(f"{address} cannot be read: the query must be one SELECT statement.")
    result = connection.exec_driver_sql(sql, execution_options={"stream_results": True, "no_parameters": True})
    if not result.returns_rows:
        raise TableError(f"{address} cannot be read: the query must be one SELECT statement.")
    return result


def _fetched(result: sa.CursorResult[Any], database: str, pointed: set[str]) -> Iterator[pl.DataFrame]:
    """`pointed` gains the columns in which numbers were spelled as text."""
    with result:
        limits.check_columns(len(result.keys()), database)
        names = [each.name for each in labelled([pl.Series(name, []) for name in result.keys()], database)]  # noqa: SIM118
        count = _FIRST_ROWS
        while rows := result.fetchmany(count):
            columns = zip(names, zip(*rows, strict=True), strict=True)
            frame = pl.DataFrame([_column(name, cells, pointed) for name, cells in columns])
            fitting = int(_FETCHED_BYTES * len(rows) / max(frame.estimated_size(), 1))
            count = max(min(_FETCHED_CELLS // len(names), fitting), 1)
            yield frame


def _column(name: str, cells: Sequence[Any], pointed: set[str]) -> pl.Series:
    """Typed if its cells agree, and else text."""
    types = set(map(type, cells)) - {type(None)}
    if not types <= _TYPES.keys():
        cells = list(map(_simple, cells))
        types = set(map(type, cells)) - {type(None)}
    if not types or types == {datetime}:
        return pl.Series(name, cells)
    if len(types) == 1 or types == {int, float}:
        series = pl.Series(name, cells, _TYPES[float if float in types else next(iter(types))], strict=False)
        if not series.has_nulls() or series.null_count() == cells.count(None):  # Whole numbers can be too long.
            return series
    if float in types:
        pointed.add(name)
    return pl.Series(name, [None if cell is None else str(cell) for cell in cells], pl.String)


def _simple(cell: Any) -> Any:
    if cell is None or type(cell) in _TYPES:
        return cell
    if isinstance(cell, Decimal):
        return int(cell) if cell.is_finite() and int(cell.as_tuple().exponent) >= 0 else float(cell)
    if isinstance(cell, datetime):
        return cell.astimezone(UTC) if cell.tzinfo else cell
    if isinstance(cell, list | tuple | dict):
        return json.dumps(cell, ensure_ascii=False, default=_in_json)
    return cell.hex() if isinstance(cell, bytes) else str(cell)


def _in_json(cell: Any) -> Any:
    return _simple(cell) if isinstance(cell, Decimal | bytes) else str(_simple(cell))


def _joined(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Fewer and larger frames. Only those are joined whose types agree, but for columns without a cell."""
    held: list[pl.DataFrame] = []
    types: dict[str, pl.DataType] = {}
    size = 0.0
    for frame in frames:
        own = {name: dtype for name, dtype in frame.schema.items() if dtype != pl.Null}
        if size > _FILE_BYTES or any(types.get(name, dtype) != dtype for name, dtype in own.items()):
            yield pl.concat(held, how="vertical_relaxed")
            held, types, size = [], {}, 0
        held.append(frame)
        types, size = types | own, size + frame.estimated_size()
    if held:
        yield pl.concat(held, how="vertical_relaxed")
