"""Telling which library made a frame or matrix, and wrapping it as a `Table`."""

import sys
from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from queryforest.errors import TableError
from queryforest.table.frames import ArrayTable, ArrowTable, PolarsTable, Table, wrap_pandas

_ACCEPTED = "Give a path, a pandas, polars, Arrow or Dask frame, a 2-D array or a sparse matrix."


def as_table(data: Any) -> Table:
    """Wrap a frame, a matrix or a list of rows."""
    if isinstance(data, Table):
        return data
    table = _wrap(data)
    if not len(table) or not table.names:
        raise TableError(f"The table is empty: it has {len(table)} rows and {len(table.names)} columns.")
    name, count = Counter(table.names).most_common(1)[0] if table.named else ("", 1)
    if count > 1:
        raise TableError(f'The table has {count} columns named "{name}".', "Give each a name of its own.")
    return table


def is_dask_frame(data: Any) -> bool:
    return _is(data, "dask.dataframe", "DataFrame")


def _is(data: Any, library: str, *classes: str) -> bool:
    # A library that nobody has imported cannot have made the object.
    return any(isinstance(data, getattr(sys.modules.get(library), name, ())) for name in classes)


def _wrap(data: Any) -> Table:
    if _is(data, "pandas", "DataFrame"):
        return wrap_pandas(data)
    if _is(data, "polars", "DataFrame", "LazyFrame"):
        frame = data.collect() if _is(data, "polars", "LazyFrame") else data
        return PolarsTable(frame, frame.columns)
    if _is(data, "pyarrow", "Table", "RecordBatch"):
        return ArrowTable(sys.modules["pyarrow"].table(data), data.schema.names)
    if _is(data, "scipy.sparse", "sparray", "spmatrix"):
        from queryforest.table.matrix import SparseTable

        return SparseTable.of(data)
    if is_dask_frame(data):
        from queryforest.table.remote.dask_table import DaskTable

        return DaskTable(data, map(str, data.columns))
    if not isinstance(data, np.ndarray | list | tuple):
        raise TableError(f"An object of type {type(data).__name__} is not a table. {_ACCEPTED}")
    array = _as_matrix(data)
    return ArrayTable(array, (f"x{position}" for position in range(array.shape[1])))


def _as_matrix(data: Any) -> NDArray[Any]:
    if isinstance(data, np.ndarray):
        array = data if np.ma.isMaskedArray(data) else np.asarray(data)
    else:
        widths = {len(row) for row in data if isinstance(row, list | tuple | np.ndarray)}
        if len(widths) > 1:
            raise TableError(f"The rows differ in length, from {min(widths)} to {max(widths)} cells.")
        array = np.array(data, object) if data else np.empty((0, 0))  # As objects, so that each cell keeps its type.
    if array.ndim != 2:
        raise TableError(
            f"A table has 2 dimensions, and this has {array.ndim}.",
            "Reshape your data: `.reshape(-1, 1)` makes one column, and `.reshape(1, -1)` one row.",
        )
    return array
