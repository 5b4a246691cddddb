"""Which rows belong together, such as one customer's."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from queryforest.errors import Option, Remedy, TableError
from queryforest.table.frames import Table
from queryforest.table.schema import Schema
from queryforest.table.values import spelling

Integers = NDArray[np.int64]

_MANY_GROUPS = 1000
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key|no|nr|nbr))$|[a-z]I[Dd]$")


@dataclass(frozen=True, eq=False)
class Groups:
    """Rows whose cells in a column are spelt alike. An empty cell is a group of its own.

    The column is read once, when it is first needed, and leaves eight bytes a row.
    """

    table: Table
    column: str

    @classmethod
    def named(cls, table: Table, column: str | None) -> "Groups | None":
        if column is None:
            return None
        if table.sparse:
            remedy = Remedy("Leave out {}.", Option("group_column"))
            raise TableError("A sparse matrix has no column for groups.", remedy)
        table.position(column)
        return cls(table, column)

    def of(self, rows: Integers) -> Integers:
        """A number from 0 for each of these rows' groups, in the order in which they first occur."""
        _, first, numbers = np.unique(self._keys[rows], return_index=True, return_inverse=True)
        return np.argsort(np.argsort(first))[numbers]

    def shared(self, rows: Integers, others: Integers) -> NDArray[np.bool_]:
        """Which of `rows` are in a group with one of the `others`."""
        return _among(self._keys[rows], self._keys[others])

    def around(self, rows: Integers) -> Integers:
        """All rows of these rows' groups, sorted."""
        return np.flatnonzero(_among(self._keys, self._keys[rows]))

    def count(self) -> tuple[int, int]:
        """The groups that have several rows, and the rows in them."""
        sizes = np.unique_counts(self._keys).counts
        return int(np.sum(sizes > 1)), int(sizes[sizes > 1].sum())

    @cached_property
    def _keys(self) -> Integers:
        """Hashes differ between processes, so they are all made in this one, and only compared."""
        keys, start = np.arange(len(self.table)), 0
        for index, values in self.table.scan(self.column, lambda cells, rows: cells.encode(rows)):
            hashes = np.fromiter(map(hash, map(_spelt, [*values, None])), np.int64, len(values) + 1)
            np.copyto(keys[start : start + len(index)], hashes[index], where=hashes[index] != hashes[-1])
            start += len(index)
        return keys


def _spelt(cell: Any) -> str:
    return cell.strip() if isinstance(cell, str) else str(cell) if type(cell) is int else spelling(cell)


def _among(keys: Integers, few: Integers) -> NDArray[np.bool_]:
    """Unlike `np.isin`, it never sorts the many."""
    if not len(few := np.unique(few)):
        return np.zeros(len(keys), np.bool_)
    return np.asarray(few.take(np.searchsorted(few, keys), mode="clip") == keys)


def likely_group(table: Table, schema: Schema, settled: Collection[str]) -> tuple[str, int] | None:
    """An input that seems to hold a great many repeated ids, and their number. Numbers need the name of an id."""
    for each in schema.inputs:
        like_ids = each.has_other or (each.kind == "numeric" and _ID_NAME.search(each.name))
        if like_ids and not each.role and each.name not in settled:
            groups, rows = Groups(table, each.name).count()
            if groups >= _MANY_GROUPS and rows >= len(table) / 2:
                return each.name, groups
    return None
