"""Which label is meant for which row, when the labels bring a pandas index."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from queryforest.checks import as_list
from queryforest.errors import LabelError
from queryforest.learner.batch import Batch
from queryforest.table.ids.finder import id_text


@dataclass(frozen=True, eq=False, repr=False)
class _IndexedBatch(Batch):
    index: Any  # of `table` as it was handed out, since a frame can be sorted in place


def pairable(batch: Batch) -> Batch:
    """The same batch, able to tell later whether its table was sorted."""
    index = _index_of(batch.table)
    return batch if index is None else _IndexedBatch(batch.rows, batch.ids, batch.table, batch.scores, index)


def labels_in_order(which: Any, labels: Any) -> list[Any]:
    """The labels in the order of `which`: a `Batch`, or a list of positions or ids.

    They are matched by their index if it names those very rows. Two readings that differ are an error.
    """
    values = [] if labels is None else as_list(labels, "the labels", sets=True)
    return _in_order(which, values, _index_of(labels), "the labels")


def notes_in_order(which: Any, notes: Any) -> list[Any]:
    return _in_order(which, as_list(notes, "the notes"), _index_of(notes), "the notes")


def _in_order(which: Any, values: list[Any], index: Any, what: str) -> list[Any]:
    if isinstance(which, Batch):
        readings = _for_batch(which, values, _names(range(len(values)) if index is None else index), index is not None)
    else:
        readings = [values] if index is None else _for_list(which, values, _names(index))
    if len({repr(reading) for reading in readings}) > 1:
        raise LabelError(
            f"It is unclear which row each of {what} is for: their order and the index say different things.",
            "Name each one's row by its position or id, and give them as two plain lists. Nothing was saved.",
        )
    return readings[0]


def _for_batch(batch: Batch, values: list[Any], index: list[str], indexed: bool) -> list[list[Any]]:
    if len(values) != len(batch):
        return [values]
    shown = [_names(batch.index)] if isinstance(batch, _IndexedBatch) else []
    namings = [*shown, _names(batch.rows), _names(batch.ids)] if indexed else []
    if index in namings:
        return [values]
    places = _names(range(len(values)))
    named = [reading for names in namings for reading in _matched(values, index, names)]
    if named and index != places:
        return named
    # The index may only count the labels. They then follow the batch, or its table as that now stands.
    readings = [values, *named, *_matched(values, index, places)]
    if shown and (present := _names(batch.table.index)) != shown[0]:
        readings += _matched(values, present, shown[0])
    return readings


def _for_list(which: Any, values: list[Any], index: list[str]) -> list[list[Any]]:
    """An index from 0 to n - 1, in any order, may be that of a whole table, whose rows count by position."""
    names = _names(which if isinstance(which, set | frozenset) else as_list(which, "the rows"))
    beside = _index_of(which) is not None and _names(which.index) == index  # two columns of one frame
    if beside or names == index or set(index) == set(_names(range(len(index)))):
        return [values]
    return _matched(values, index, names) or [values]


def _matched(values: list[Any], index: list[str], names: list[str]) -> list[list[Any]]:
    """The values in the order of `names`, if `index` holds the same. A repeated name can give two readings."""
    if Counter(index) != Counter(names):
        return []
    pairs = list(zip(index, values, strict=True))
    by_name = {name: repr(value) for name, value in pairs}
    odd = [(name, value) for name, value in pairs if repr(value) != by_name[name]]
    return [[found[name] for name in names] for found in (dict(pairs), dict(pairs + odd))]


def _index_of(values: Any) -> Any:
    return values.index if hasattr(values, "iloc") else None


def _names(values: Any) -> list[str]:
    return [id_text(value) for value in (values.tolist() if hasattr(values, "tolist") else values)]
