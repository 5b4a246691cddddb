"""The known labels that answer a simulation's queries, and their split into pool and test rows."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from queryforest.errors import LabelError, QueryForestWarning
from queryforest.labels import MOST_CLASSES, label_key


@dataclass(frozen=True)
class Split:
    """One repeat's rows, as sorted positions in the table."""

    pool: NDArray[np.int64]
    test: NDArray[np.int64]
    first: int  # The given positive row, as a position in `pool`.


@dataclass(frozen=True)
class Oracle:
    classes: tuple[Any, ...]  # Each as it is first spelt.
    codes: NDArray[np.int64]  # For each row its place in `classes`, or -1 if it has no label.
    positive: int

    @classmethod
    def from_labels(cls, labels: Sequence[Any], positive: Any = None) -> "Oracle":
        """Sort labels into classes. The positive one is by default the rarest that has two rows."""
        keys, classes, codes = _code_labels(labels)
        counts = np.bincount(codes[codes >= 0], minlength=len(classes))
        _check_classes(classes, counts)
        if positive is None:
            chosen = int(np.argmin(np.where(counts > 1, counts, len(codes))))
        elif (key := label_key(positive)) in keys:
            chosen = keys.index(key)
        else:
            raise LabelError(f'The positive class "{positive}" is not one of the target\'s: {_listed(classes)}.')
        if gaps := int(np.sum(codes < 0)):
            _warn(f"The target is empty in {gaps:,} of {len(codes):,} rows. Those are left out.")
        if lone := [name for name, count in zip(classes, counts, strict=True) if count == 1]:
            _warn(f"A class with one row stays in the pool and is not scored: {_listed(lone)}. Is it misspelt?")
        return cls(tuple(classes), codes, chosen)

    @property
    def counts(self) -> NDArray[np.int64]:
        return np.bincount(self.codes[self.codes >= 0])

    def answer(self, rows: NDArray[np.int64]) -> list[Any]:
        return [self.classes[code] for code in self.codes[rows]]

    def test_counts(self, share: float) -> NDArray[np.int64]:
        """The test rows of each class. A class with two rows or more is on both sides, however rare."""
        counts = self.counts
        return np.asarray(np.minimum(np.maximum(np.rint(share * counts), 1), counts - 1), np.int64)

    def split(self, share: float, generator: np.random.Generator) -> Split:
        """Hold out about `share` of each class, and draw the positive row that labelling starts from."""
        held_out = [
            generator.choice(np.flatnonzero(self.codes == code), count, replace=False)
            for code, count in enumerate(self.test_counts(share))
        ]
        test = np.sort(np.concatenate(held_out))
        pool = np.setdiff1d(np.flatnonzero(self.codes >= 0), test, assume_unique=True)
        return Split(pool, test, int(generator.choice(np.flatnonzero(self.codes[pool] == self.positive))))


def _code_labels(labels: Sequence[Any]) -> tuple[list[str], list[Any], NDArray[np.int64]]:
    """The classes' sorted keys, a spelling of each, and each row's class."""
    row_keys = list(map(lru_cache(MOST_CLASSES, typed=True)(label_key), labels))
    spellings = dict(zip(reversed(row_keys), reversed(labels), strict=True))
    keys = sorted(key for key in spellings if key is not None)
    places = {None: -1} | {key: place for place, key in enumerate(keys)}
    return keys, [spellings[key] for key in keys], np.array([places[key] for key in row_keys], np.int64)


def _check_classes(classes: list[Any], counts: NDArray[np.int64]) -> None:
    if not classes:
        raise LabelError("The target is empty in every row. A simulation needs a table that is already labelled.")
    if len(classes) > MOST_CLASSES or len(classes) > max(10, counts.sum() / 4):
        raise LabelError(
            f"The target has {len(classes):,} different values in {counts.sum():,} rows, so it looks like a "
            f"measurement or an id. Choose a column of at most {MOST_CLASSES:,} classes, each with several rows."
        )
    if np.sum(counts > 1) < 2:
        found = _listed([f"{name} ({count:,})" for name, count in zip(classes, counts, strict=True)])
        raise LabelError(f"A simulation needs two classes with at least two rows each. The target has: {found}.")


def _listed(names: Sequence[Any]) -> str:
    return ", ".join(map(str, names[:10])) + (", ..." if len(names) > 10 else "")


def _warn(message: str) -> None:
    warnings.warn(message, QueryForestWarning, stacklevel=4)
