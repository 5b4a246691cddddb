"""Where rows are to be written: a file, or a table of a database."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from queryforest.errors import Option, Remedy, TableError
from queryforest.table.addresses import DUCKDB, SQLITE, Address, database_at, located

_ENDINGS = {".db": SQLITE, ".sqlite": SQLITE, ".sqlite3": SQLITE, ".duckdb": DUCKDB}


@dataclass(frozen=True)
class DatabaseTable:
    address: Address
    name: str
    replace: bool

    def __str__(self) -> str:
        return f'the table "{self.name}" of {self.address}'


def destination(place: str | PathLike[str] | Address, table: str | None, force: bool) -> Path | DatabaseTable:
    """A database's file that is yet to be is known by its ending."""
    address = database_at(found := located(place))
    if isinstance(found, Path) and address is None:
        if system := _ENDINGS.get(found.suffix.lower()):
            address = Address(system, str(found), found)
        elif table is None:
            return found
    if address is None:
        other = f"Give a URL, or a file that ends in {', '.join(_ENDINGS)}."
        raise TableError(f"{found} is no database.", other, Remedy("For a file, leave out {}.", Option("table")))
    if not isinstance(table, str) or not table.strip():
        raise TableError(f"{address} is a database.", Remedy("Name the table to write with {}.", Option("table")))
    return DatabaseTable(address, table, force)
