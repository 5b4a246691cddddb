"""Finding the rows that a caller means: by batch, by position or by id."""

from bisect import bisect_left
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from queryforest.batch import Batch
from queryforest.errors import LabelError, TableError
from queryforest.labels import as_list
from queryforest.table.frames import Table

Rows = NDArray[np.int64]


def id_text(value: Any) -> str:
    """7, 7.0 and "7" are one id, and "007" is another. Empty for a gap."""
    if isinstance(value, str):
        return value.strip()
    if value is None or type(value).__name__ == "NAType" or value != value:
        return ""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _id_keys(values: NDArray[Any]) -> NDArray[Any]:
    return (
        values
        if values.dtype.kind in "iu"
        else np.array([id_text(v) for v in values.tolist()], np.dtypes.StringDType())
    )


class RowFinder:
    """Turns what callers name rows by into checked positions. An id is never taken for a position."""

    def __init__(self, table: Table, id_column: str | None) -> None:
        self._table, self._id_column = table, id_column
        if id_column is not None:
            keys, order = self._sorted_ids
            if keys.dtype.kind == "T" and keys[0] == "":
                raise TableError(f'The id column "{id_column}" is empty at position {order[0]}. Every row needs an id.')
            if len(twice := np.flatnonzero(keys[1:] == keys[:-1])):
                raise TableError(f'The id column "{id_column}" holds {keys[twice[0]]} more than once. Ids must differ.')

    @cached_property
    def _sorted_ids(self) -> tuple[NDArray[Any], Rows]:
        keys = _id_keys(self._table.cells(str(self._id_column)))
        order = np.argsort(keys, kind="stable")
        return keys[order], order

    def ids(self, rows: Rows) -> NDArray[Any]:
        return rows.copy() if self._id_column is None else self._table.cells(self._id_column, rows)

    def find(self, which: Any = None, rows: Any = None, ids: Any = None) -> Rows:
        """The positions meant by exactly one of a bare argument, `rows=` and `ids=`."""
        if sum(given is not None for given in (which, rows, ids)) != 1:
            raise LabelError("Name the rows in exactly one way: a Batch, rows= (positions) or ids=.")
        given = next(each for each in (which, rows, ids) if each is not None)
        if isinstance(given, Batch):  # By id, so that it also fits the same table in another order.
            return self._by_position(given.rows) if self._id_column is None else self._by_id(given.ids)
        if self._id_column is None or rows is not None:
            return self._by_position(given)
        if which is not None and len(as_list(which, "the rows")):
            raise LabelError(
                f'These could be positions or values of "{self._id_column}". Say which with rows= or ids=.'
            )
        return self._by_id(given)

    def _by_position(self, given: Any) -> Rows:
        if isinstance(given, np.ndarray) and given.ndim == 1 and given.dtype.kind in "iu":
            positions = given
        else:
            items = as_list(list(given) if isinstance(given, set | frozenset) else given, "the rows")
            for item in items:
                if isinstance(item, bool) or not isinstance(item, Real) or item % 1 != 0:
                    raise LabelError(f"{item!r} is not a row position, which is a whole number from 0.")
            positions = np.array([int(item) for item in items])
        if len(outside := positions[(positions < 0) | (positions >= len(self._table))]):
            raise LabelError(f"Position {outside[0]} is out of range: the rows are 0 to {len(self._table) - 1}.")
        return positions.astype(np.int64)

    def _by_id(self, given: Any) -> Rows:
        keys, order = self._sorted_ids
        positions = []
        for value in as_list(list(given) if isinstance(given, set | frozenset) else given, "the ids"):
            key: Any = id_text(value)
            if keys.dtype.kind != "T":
                fits = key.removeprefix("-").isdecimal() and str(int(key)) == key
                limits = np.iinfo(keys.dtype)
                key = keys.dtype.type(key) if fits and limits.min <= int(key) <= limits.max else None
            place = len(keys) if key is None else bisect_left(keys, key)
            if place == len(keys) or keys[place] != key:
                raise LabelError(f'No row has {value!r} in the id column "{self._id_column}".')
            positions.append(order[place])
        return np.array(positions, np.int64)
