"""New rows for a schema that was learned elsewhere. Those of a large file are streamed."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from queryforest.table.files.sparse import is_sparse_file, read_sparse
from queryforest.table.frames import Table, as_table
from queryforest.table.options import ReadOptions
from queryforest.table.schema import Schema


@contextmanager
def opened(data: Any, schema: Schema) -> Iterator[Table]:
    """A file, folder, frame or matrix as a table, which can be read until the block ends."""
    if not isinstance(data, str | os.PathLike) or is_sparse_file(data):
        yield new_rows(data, schema)
        return
    from queryforest.table.files.reading import open_file

    with open_file(data, ReadOptions(kinds=schema.input_kinds)) as file:
        file.warn()
        yield file.rows.table()


def new_rows(data: Any, schema: Schema) -> Table:
    """A file, frame or matrix, read as rows for a schema that was learned elsewhere."""
    return read_sparse(data).table(schema) if is_sparse_file(data) else as_table(data, kinds=schema.input_kinds)
