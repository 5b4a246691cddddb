"""Write rows as a table of a database, in one transaction."""

from typing import Any

import polars as pl

from queryforest import atomic
from queryforest.errors import Option, Remedy, TableError
from queryforest.scratch import scratch_folder
from queryforest.table.addresses import DUCKDB, POSTGRESQL, SQLITE
from queryforest.table.connecting import sa, transaction
from queryforest.table.destinations import DatabaseTable
from queryforest.table.plain_cells import plain
from queryforest.table.streaming.stream import Stream, without_nan
from queryforest.wording import spare_name

_NAME_BYTES = 63  # PostgreSQL cuts a longer name short, which can make it another table's.
_CELLS_AT_ONCE = 200_000  # as Python's objects


def check_free(target: DatabaseTable) -> None:
    """Refuse what writing would refuse. Call it before long work."""
    if file := target.address.file:
        atomic.check_output(file)
    if not file or file.exists():
        with transaction(target.address) as connection:
            _table(connection, target, {})


def insert_rows(rows: Stream, target: DatabaseTable) -> None:
    """Write the table whole, or leave what was there."""
    types = {name: _stored_type(dtype) for name, dtype in rows.types.items()}
    file = target.address.file
    new_file = file if file and not file.exists() else None
    try:
        with transaction(target.address, write=True) as connection:
            table = _table(connection, target, {name: declared for name, (_, declared) in types.items()})
            if target.replace:
                connection.execute(sa.schema.DropTable(table, if_exists=True))
            connection.execute(sa.schema.CreateTable(table))
            for block in rows:
                cells = [without_nan(plain(each)).cast(types[each.name][0]) for each in block]
                frame = pl.DataFrame(dict(zip(table.columns.keys(), cells, strict=True)))
                _LOADERS[target.address.system](connection, table, frame)
    except BaseException:
        if new_file:
            new_file.unlink(missing_ok=True)
        raise


def _table(connection: sa.Connection, target: DatabaseTable, types: dict[str, Any]) -> sa.Table:
    """What stands before a dot is a schema, if the database has one of that name."""
    inspector, (first, _, rest) = sa.inspect(connection), target.name.partition(".")
    schemas = {each.rpartition(".")[2] for each in inspector.get_schema_names()} if rest else ()
    schema, name = (first, rest) if first in schemas else (None, target.name)
    for each in (name, *types) if target.address.system == POSTGRESQL else ():
        if len(each.encode()) > _NAME_BYTES:
            raise TableError(f'PostgreSQL holds names of up to {_NAME_BYTES} bytes, and "{each}" is longer.')
    alike = inspector.get_table_names(schema) if target.address.system == DUCKDB else ()  # It ignores case.
    if not target.replace and (inspector.has_table(name, schema) or name.lower() in map(str.lower, alike)):
        replace = Remedy("To replace it, give {}.", Option("force", True))
        raise TableError(f'{target.address} has a table "{name}" already.', "Choose another name.", replace)
    named = types if target.address.system == POSTGRESQL else _apart_in_any_case(types)
    columns = (sa.Column(each, kind, key=f"c{at}", quote=True) for at, (each, kind) in enumerate(named.items()))
    return sa.Table(name, sa.MetaData(), *columns, schema=schema, quote=True)


def _apart_in_any_case(types: dict[str, Any]) -> dict[str, Any]:
    """SQLite and DuckDB take `Row` for `row`, so the later one gets a `_`."""
    given, taken, named = {*map(str.lower, types)}, set[str](), {}
    for name, kind in types.items():
        key = name.lower()
        taken.add(spare := spare_name(key, given | taken) if key in taken else key)
        named[name + spare.removeprefix(key)] = kind
    return named


def _stored_type(dtype: pl.DataType) -> tuple[Any, Any]:
    """As polars and as the database call it."""
    if dtype.is_integer() and dtype not in (pl.UInt64, pl.Int128):
        return pl.Int64, sa.BigInteger()
    if dtype.is_float():
        return pl.Float64, sa.Double()
    if isinstance(dtype, pl.Datetime):
        return pl.Datetime("us", dtype.time_zone and "UTC"), sa.DateTime(timezone=bool(dtype.time_zone))
    if dtype == pl.Date:
        return dtype, sa.Date()
    return (dtype, sa.Boolean()) if dtype == pl.Boolean else (pl.String, sa.Text())


def _by_insert(connection: sa.Connection, table: sa.Table, rows: pl.DataFrame) -> None:
    for some in rows.iter_slices(_CELLS_AT_ONCE // rows.width + 1):
        connection.execute(table.insert(), some.to_dicts())


def _by_copy(connection: sa.Connection, table: sa.Table, rows: pl.DataFrame) -> None:
    from psycopg import sql

    command = sql.SQL("COPY {} FROM STDIN").format(sql.Identifier(*filter(None, (table.schema, table.name))))
    with connection.connection.cursor().copy(command) as copy:
        for row in rows.iter_rows():
            copy.write_row(row)


def _by_parquet(connection: sa.Connection, table: sa.Table, rows: pl.DataFrame) -> None:
    with scratch_folder() as scratch:
        rows.write_parquet(path := scratch / "rows.parquet", compression="lz4")
        cells = sa.select(sa.text("*")).select_from(sa.func.read_parquet(str(path)))
        connection.execute(table.insert().from_select(list(table.columns), cells))


_LOADERS = {SQLITE: _by_insert, POSTGRESQL: _by_copy, DUCKDB: _by_parquet}  # INSERT is slow in the last two.
