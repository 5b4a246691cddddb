"""One transaction on a user's database, through SQLAlchemy. This is all that needs the extra `sql`."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from queryforest.errors import TableError
from queryforest.table.addresses import DUCKDB, POSTGRESQL, SQLITE, Address

__all__ = ["sa", "table_names", "transaction"]

_INSTALL = 'A database needs the extra sql: pip install "queryforest[sql]"'
_PATIENCE = "10"  # seconds for a server to answer

try:
    import sqlalchemy as sa
except ImportError as error:
    raise TableError(_INSTALL) from error


@contextmanager
def transaction(address: Address, *, write: bool = False) -> Iterator[sa.Connection]:
    """It is committed if the block ends well. Unless it is to `write`, the database itself refuses every change."""
    if address.file and not write and not address.file.is_file():
        raise TableError(f"There is no file {address.file}.")
    try:
        engine = _ENGINES[address.system](address, write)
    except (ImportError, sa.exc.NoSuchModuleError) as error:
        raise TableError(_INSTALL) from error
    except (ValueError, sa.exc.ArgumentError):
        raise TableError("The URL is not of the form postgresql://USER:PASSWORD@HOST:PORT/DATABASE.") from None
    try:
        with engine.connect() as connection:
            if address.system == SQLITE and write:
                connection.exec_driver_sql("BEGIN IMMEDIATE")  # Its driver would begin only after DROP and CREATE.
            yield connection
            if write:
                connection.commit()
    except (sa.exc.SQLAlchemyError, engine.dialect.loaded_dbapi.Error) as error:
        said = str(getattr(error, "orig", error)).strip().partition("\nLINE ")[0]
        raise TableError(f"{address} cannot be {'written' if write else 'read'}: {' '.join(said.split())}") from None
    finally:
        engine.dispose()


def table_names(connection: sa.Connection, address: Address) -> list[str]:
    """The tables and views, as a query must spell them."""
    listing = (
        "SELECT NULL, name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*' ORDER BY 2"
        if address.system == SQLITE
        else "SELECT nullif(table_schema, current_schema()), table_name FROM information_schema.tables "
        "WHERE table_schema NOT IN ('pg_catalog', 'information_schema') ORDER BY 1 NULLS FIRST, 2"
    )
    quote = sa.engine.default.DefaultDialect().identifier_preparer.quote
    return [".".join(map(quote, filter(None, parts))) for parts in connection.exec_driver_sql(listing)]


def _sqlite(address: Address, write: bool) -> sa.Engine:
    return sa.create_engine("sqlite://", creator=partial(_open_sqlite, Path(str(address.file)), write))


def _open_sqlite(file: Path, write: bool) -> sqlite3.Connection:
    uri = f"{file.absolute().as_uri()}?mode={'rwc' if write else 'ro'}"
    connection = sqlite3.connect(uri, uri=True, isolation_level=None)
    connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # ATTACH and VACUUM INTO would make files.
    return connection


def _duckdb(address: Address, write: bool) -> sa.Engine:
    url = sa.URL.create("duckdb", database=str(Path(str(address.file)).absolute()))
    return sa.create_engine(url, connect_args={"read_only": not write})


def _postgresql(address: Address, write: bool) -> sa.Engine:
    url = sa.make_url(f"postgresql+psycopg://{address.shown.partition('://')[2]}")
    given: dict[str, Any] = {"connect_timeout": url.query.get("connect_timeout", _PATIENCE), **address.secrets}
    options = {"postgresql_readonly": not write}
    return sa.create_engine(url, connect_args=given, execution_options=options, use_native_hstore=False)


_ENGINES = {SQLITE: _sqlite, DUCKDB: _duckdb, POSTGRESQL: _postgresql}
