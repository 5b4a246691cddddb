"""New rows for a schema that was learned elsewhere. Those of a large file are streamed."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from queryforest.table.files.sparse import is_sparse_file, new_rows
from queryforest.table.frames import Table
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
