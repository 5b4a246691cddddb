"""Finding the rows that a caller means: by batch, by position or by id."""

import re
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import cached_property
from numbers import Real
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from queryforest import checks
from queryforest.errors import LabelError, Option, Remedy, TableError
from queryforest.table.frames import Table

Rows = NDArray[np.int64]

_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,19}")


@runtime_checkable
class _Handed(Protocol):
    """A batch."""

    rows: Rows
    ids: NDArray[Any]
    table: Any
    scores: Any


def id_text(value: Any) -> str:
    """7, 7.0 and "7" are one id, and "007" is another. Empty for a gap."""
    if isinstance(value, str):
        return value.strip() if value.isascii() else checks.text(value.strip(), ", an id,")
    if value is None or type(value).__name__ == "NAType" or value != value:
        return ""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def whole_ids(texts: Iterable[str], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Those of these ids that a column of such whole numbers can hold."""
    limits, numbers = np.iinfo(dtype), map(int, filter(_WHOLE.fullmatch, texts))
    return np.array([number for number in numbers if limits.min <= number <= limits.max], dtype)


def sorted_keys(values: NDArray[Any]) -> tuple[NDArray[Any], Rows]:
    """Ids as whole numbers or as text, in order, and the position of each."""
    keys = values if values.dtype.kind in "iu" else np.array([*map(id_text, values.tolist())], np.dtypes.StringDType())
    order = np.argsort(keys, kind="stable")
    return keys[order], order


def sorted_faults(keys: NDArray[Any], order: Rows) -> tuple[int | None, Any]:
    """From `sorted_keys`, the first position without an id, and an id that occurs twice."""
    twice = keys[1:][keys[1:] == keys[:-1]]
    return int(order[0]) if keys.dtype.kind == "T" and keys[0] == "" else None, twice[0] if len(twice) else None


class RowFinder:
    """Turns what callers name rows by into checked positions. An id is never taken for a position."""

    def __init__(self, table: Table, id_column: str | None) -> None:
        self._table, self.id_column = table, id_column
        if id_column is not None:
            empty, twice = self._faults()
            if empty is not None:
                raise TableError(f'The id column "{id_column}" is empty at position {empty}. Every row needs an id.')
            if twice is not None:
                raise TableError(f'The id column "{id_column}" holds {twice} more than once. Ids must differ.')

    def _faults(self) -> tuple[int | None, Any]:
        return sorted_faults(*self._sorted_ids)

    @cached_property
    def _sorted_ids(self) -> tuple[NDArray[Any], Rows]:
        return sorted_keys(self._table.cells(str(self.id_column)))

    def ids(self, rows: Rows) -> NDArray[Any]:
        return rows.copy() if self.id_column is None else self._table.cells(self.id_column, rows)

    def find(self, which: Any = None, rows: Any = None, ids: Any = None) -> Rows:
        """The positions meant by exactly one of a bare argument, `rows=` and `ids=`."""
        if sum(given is not None for given in (which, rows, ids)) != 1:
            ways = Remedy("Give a Batch, {} (positions) or {}.", Option("rows"), Option("ids"))
            raise LabelError("Name the rows in exactly one way.", ways)
        given = next(each for each in (which, rows, ids) if each is not None)
        if isinstance(given, _Handed):  # By id, so that it also fits the same table in another order.
            return self._by_position(given.rows) if self.id_column is None else self._by_id(given.ids)
        if self.id_column is None and ids is not None:  # The ids are then the positions, which files give as text.
            given = [_as_position(each) for each in _listed(ids, "the ids")]
        if self.id_column is None or rows is not None:
            return self._by_position(given)
        if which is not None and len(checks.as_list(which, "the rows")):
            ways = Remedy("Say which with {} or {}.", Option("rows"), Option("ids"))
            raise LabelError(f'These could be positions or values of "{self.id_column}".', ways)
        return self._by_id(given)

    def describe(self, row: int) -> str:
        """A row as a message names it."""
        return f"{self.id_column or 'row'} {id_text(self.ids(np.array([row]))[0])}"

    def excluded(self, given: Any) -> Rows:
        """The rows that `exclude=` names."""
        return self.find(rows=() if given is None else given)

    def _by_position(self, given: Any) -> Rows:
        if isinstance(given, np.ndarray) and given.ndim == 1 and given.dtype.kind in "iu":
            positions = given
        else:
            items = _listed(given, "the rows")
            for item in items:
                if isinstance(item, bool) or not isinstance(item, Real) or item % 1 != 0:
                    raise LabelError(f"{item!r} is not a row position, which is a whole number from 0.")
            positions = np.array([int(item) for item in items])
        if len(outside := positions[(positions < 0) | (positions >= len(self._table))]):
            raise LabelError(f"Position {outside[0]} is out of range: the rows are 0 to {len(self._table) - 1}.")
        return positions.astype(np.int64)

    def positions(self, texts: Sequence[str]) -> dict[str, int]:
        """The position of each of these ids that the table has."""
        keys, order = self._sorted_ids
        wanted = texts if keys.dtype.kind == "T" else whole_ids(texts, keys.dtype)
        places = ((key, bisect_left(keys, key)) for key in wanted)
        return {str(key): order[at] for key, at in places if at < len(keys) and keys[at] == key}

    def _by_id(self, given: Any) -> Rows:
        ids = _listed(given, "the ids")
        texts = [id_text(each) for each in ids]
        found = self.positions(texts)
        if unknown := [each for each, text in zip(ids, texts, strict=True) if text not in found]:
            raise LabelError(f'No row has {unknown[0]!r} in the id column "{self.id_column}".')
        return np.array([found[text] for text in texts], np.int64)


class SearchedIds(RowFinder, ABC):
    """Ids that are too many to hold. Only those that were met are held, so that a batch comes back without a search."""

    def __init__(self, table: Table, id_column: str | None) -> None:
        self._met: dict[str, int] = {}
        super().__init__(table, id_column)

    @abstractmethod
    def _search(self, wanted: set[str]) -> dict[str, int]:
        """As `positions`, by a pass over the ids."""

    def ids(self, rows: Rows) -> NDArray[Any]:
        ids = super().ids(rows)
        if self.id_column is not None:
            self._met.update(zip(map(id_text, ids.tolist()), rows.tolist(), strict=True))
        return ids

    def positions(self, texts: Sequence[str]) -> dict[str, int]:
        found = {text: self._met[text] for text in texts if text in self._met}
        wanted = set(texts) - found.keys() - {""}
        return found | self._search(wanted) if wanted else found


def _as_position(given: Any) -> Any:
    return int(given) if isinstance(given, str) and _WHOLE.fullmatch(given.strip()) else given


def _listed(given: Any, what: str) -> list[Any]:
    return checks.as_list(list(given) if isinstance(given, set | frozenset) else given, what)
