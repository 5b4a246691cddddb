"""The one way in: a file, folder, database, frame or matrix as a `Table`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from queryforest.errors import Option, Remedy, TableError
from queryforest.reading.matrix_files import is_sparse_file, read_sparse
from queryforest.reading.read_options import ReadOptions
from queryforest.table.addresses import is_place
from queryforest.table.frames import Table, wrap_polars
from queryforest.table.schema import Schema
from queryforest.table.wrapping import as_table


@contextmanager
def open_rows(
    data: Any, options: ReadOptions | None = None, *, like: Schema | None = None, whole: bool = False
) -> Iterator[Table]:
    """The rows can be read until the block ends. They are read `like` those that a schema was learned from.

    Unless its rows are wanted `whole`, a file that is not sparse gives a `FileTable`.
    """
    if options and options.sql is not None and (not is_place(data) or is_sparse_file(data)):
        raise TableError("Only a database takes a query.", Remedy("Leave out {}.", Option("sql")))
    if not is_place(data):
        yield as_table(data)
    elif is_sparse_file(data):
        yield read_sparse(data).table(like)
    else:
        from queryforest.reading.formats import open_file  # It loads polars, which frames and arrays do without.

        options = options or ReadOptions()
        if like:
            options = replace(options, kinds={**like.input_kinds, **options.kinds}, like=like.reading or options.like)
            options = replace(options, known=lambda name: (each.levels for each in like.inputs if each.column == name))
        with open_file(data, options, whole=whole) as file:
            file.warn()
            yield wrap_polars(file.rows.collect(), True, file.reading) if whole else file


def read_rows(data: Any, options: ReadOptions | None = None, *, like: Schema | None = None) -> Table:
    """As `open_rows`, with a file's rows in memory."""
    with open_rows(data, options, like=like, whole=True) as table:
        return table
