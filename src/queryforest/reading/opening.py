"""The one way in: a file, folder, frame or matrix as a `Table`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from queryforest.reading.matrix_files import is_sparse_file, read_sparse
from queryforest.reading.read_options import ReadOptions
from queryforest.table.frames import Table
from queryforest.table.schema import Schema
from queryforest.table.wrapping import as_table


@contextmanager
def open_rows(
    data: Any, options: ReadOptions | None = None, *, like: Schema | None = None, whole: bool = False
) -> Iterator[Table]:
    """The rows can be read until the block ends. They are read `like` those that a schema was learned from."""
    options = options or ReadOptions()
    if not isinstance(data, str | os.PathLike):
        yield as_table(data)
    elif is_sparse_file(data):
        yield read_sparse(data).table(like)
    else:
        from queryforest.reading.formats import open_file

        with open_file(data, replace(options, kinds=like.input_kinds) if like else options, whole=whole) as file:
            file.warn()
            yield as_table(file.rows.collect()) if whole else file.rows.table()


def read_rows(data: Any, options: ReadOptions | None = None, *, like: Schema | None = None) -> Table:
    """As `open_rows`, with a file's rows in memory."""
    with open_rows(data, options, like=like, whole=True) as table:
        return table
