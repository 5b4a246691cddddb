"""Finding the rows that a caller means: by batch, by position or by id."""

from bisect import bisect_left
from functools import cached_property, partial
from itertools import pairwise
from numbers import Real
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from queryforest.batch import Batch
from queryforest.errors import LabelError, TableError
from queryforest.labels import as_list
from queryforest.table.columns import Cells
from queryforest.table.frames import Table

if TYPE_CHECKING:
    from queryforest.table.dask_table import DaskTable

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


def _sorted_keys(values: NDArray[Any]) -> tuple[NDArray[Any], Rows]:
    keys = _id_keys(values)
    order = np.argsort(keys, kind="stable")
    return keys[order], order


def _faults(keys: NDArray[Any], order: Rows) -> tuple[int | None, Any]:
    twice = keys[1:][keys[1:] == keys[:-1]]
    return int(order[0]) if keys.dtype.kind == "T" and keys[0] == "" else None, twice[0] if len(twice) else None


class RowFinder:
    """Turns what callers name rows by into checked positions. An id is never taken for a position."""

    def __init__(self, table: Table, id_column: str | None) -> None:
        self._table, self._id_column = table, id_column
        if id_column is not None:
            empty, twice = self._faults()
            if empty is not None:
                raise TableError(f'The id column "{id_column}" is empty at position {empty}. Every row needs an id.')
            if twice is not None:
                raise TableError(f'The id column "{id_column}" holds {twice} more than once. Ids must differ.')

    def _faults(self) -> tuple[int | None, Any]:
        """The first position without an id, and an id that occurs twice."""
        return _faults(*self._sorted_ids)

    @cached_property
    def _sorted_ids(self) -> tuple[NDArray[Any], Rows]:
        return _sorted_keys(self._table.cells(str(self._id_column)))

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


class ScannedIds(RowFinder):
    """The ids of a table on a cluster. They are checked and searched there, and only those that were met are held."""

    def __init__(self, table: Table, id_column: str | None) -> None:
        self._met: dict[str, int] = {}
        super().__init__(table, id_column)

    def _faults(self) -> tuple[int | None, Any]:
        name, start, ranges = str(self._id_column), 0, []
        for length, (empty, twice), ends in self._table.scan(name, _survey):
            if empty is not None or twice is not None:
                return None if empty is None else start + empty, twice
            start += length
            ranges.append(ends)
        kinds = {type(low) for low, _ in ranges}
        if len(kinds) == 1 and all(before[1] < after[0] for before, after in pairwise(sorted(ranges))):
            return None, None
        return None, cast("DaskTable", self._table).repeated(name, np.asarray if kinds == {int} else _texts)

    def ids(self, rows: Rows) -> NDArray[Any]:
        ids = super().ids(rows)
        if self._id_column is not None:
            self._met.update(zip(_texts(ids), rows.tolist(), strict=True))
        return ids

    def _by_id(self, given: Any) -> Rows:
        values = as_list(list(given) if isinstance(given, set | frozenset) else given, "the ids")
        if wanted := {id_text(value) for value in values} - self._met.keys():
            start = 0
            for length, found in self._table.scan(str(self._id_column), partial(_search, wanted)):
                self._met.update({text: start + place for text, place in found.items()})
                start += length
        if unknown := [value for value in values if id_text(value) not in self._met]:
            raise LabelError(f'No row has {unknown[0]!r} in the id column "{self._id_column}".')
        return np.array([self._met[id_text(value)] for value in values], np.int64)


def _texts(values: NDArray[Any]) -> list[str]:
    return [id_text(value) for value in values.tolist()]


def _survey(cells: Cells, rows: slice) -> tuple[int, tuple[int | None, Any], list[Any]]:
    """A stretch's length, its faults, and its least and greatest id."""
    keys, order = _sorted_keys(cells.original(rows))
    return len(keys), _faults(keys, order), keys[[0, -1]].tolist()


def _search(wanted: set[str], cells: Cells, rows: slice) -> tuple[int, dict[str, int]]:
    """A stretch's length, and where in it the wanted ids are."""
    values = cells.original(rows)
    places = np.arange(len(values))
    if values.dtype.kind in "iu":
        limits = np.iinfo(values.dtype)
        numbers = [int(text) for text in wanted if text.removeprefix("-").isdecimal()]
        fitting = np.array([number for number in numbers if limits.min <= number <= limits.max], values.dtype)
        places = np.flatnonzero(np.isin(values, fitting))
    pairs = zip(_texts(values[places]), places.tolist(), strict=True)
    return len(values), {text: place for text, place in pairs if text in wanted}
