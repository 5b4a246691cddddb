"""The ids of a Dask frame. They are checked and searched where its partitions are."""

from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from queryforest.table.columns import Cells
from queryforest.table.ids.finder import SearchedIds, id_text, sorted_faults, sorted_keys, whole_ids
from queryforest.table.remote.dask_table import DaskTable


class DaskIds(SearchedIds):
    _table: DaskTable

    def _faults(self) -> tuple[int | None, Any]:
        name, start, ranges = str(self.id_column), 0, []
        for length, (empty, twice), ends in self._table.scan(name, _survey):
            if empty is not None or twice is not None:
                return None if empty is None else start + empty, twice
            start += length
            ranges.append(ends)
        kinds = {type(low) for low, _ in ranges}
        if len(kinds) == 1 and all(before[1] < after[0] for before, after in pairwise(sorted(ranges))):
            return None, None  # No two partitions overlap, which saves a shuffle.
        return None, self._table.repeated(name, np.asarray if kinds == {int} else _texts)

    def _search(self, wanted: set[str]) -> dict[str, int]:
        start, found = 0, {}
        for length, places in self._table.scan(str(self.id_column), partial(_places, wanted)):
            found.update({text: start + place for text, place in places.items()})
            start += length
        return found


def _texts(values: NDArray[Any]) -> list[str]:
    return [id_text(value) for value in values.tolist()]


def _survey(cells: Cells, rows: slice) -> tuple[int, tuple[int | None, Any], list[Any]]:
    """A stretch's length, its faults, and its least and greatest id."""
    keys, order = sorted_keys(cells.original(rows))
    return len(keys), sorted_faults(keys, order), keys[[0, -1]].tolist()


def _places(wanted: set[str], cells: Cells, rows: slice) -> tuple[int, dict[str, int]]:
    """A stretch's length, and where in it the wanted ids are."""
    values = cells.original(rows)
    whole = values.dtype.kind in "iu"
    places = np.flatnonzero(np.isin(values, whole_ids(wanted, values.dtype))) if whole else np.arange(len(values))
    pairs = zip(_texts(values[places]), places.tolist(), strict=True)
    return len(values), {text: place for text, place in pairs if text in wanted}
