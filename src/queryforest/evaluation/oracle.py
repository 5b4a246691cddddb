"""The known labels that answer a simulation's queries, split the rows into pool and test, and score a learner."""

import warnings
from collections.abc import Collection
from dataclasses import dataclass
from itertools import compress
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from queryforest.errors import LabelError, QueryForestWarning
from queryforest.evaluation.metrics import class_score, rmse, tag_score
from queryforest.evaluation.tag_counts import rule_of
from queryforest.labels.classes import Classes
from queryforest.labels.target import Target
from queryforest.learner.snapshot import Snapshot
from queryforest.wording import abridged

_FEWEST_QUANTITIES = 4  # two for the pool and two to test
_NAMED = 10  # classes in a message


@dataclass(frozen=True)
class Split:
    """One repeat's rows, as sorted positions in the table."""

    pool: NDArray[np.int64]
    test: NDArray[np.int64]
    first: int  # The given row, as a position in `pool`.


@dataclass(frozen=True)
class Oracle:
    """Knows each row's class."""

    classes: tuple[Any, ...]
    codes: NDArray[np.int64]  # For each row its place in `classes`, or -1 if it has no label.
    positive: int

    @classmethod
    def of(cls, target: Target, positive: Any = None) -> "Oracle":
        """Sort labels into classes. The positive one is by default the rarest that has two rows."""
        rows, labels = target.labelled(regression=False)
        classes = Classes.of(labels)
        codes = np.full(len(target.cells), -1, np.int64)
        codes[rows] = classes.numbers(labels)
        counts = np.bincount(codes[rows])
        if np.sum(counts > 1) < 2:
            found = abridged([f"{each} ({count:,})" for each, count in zip(classes.names, counts, strict=True)], _NAMED)
            raise LabelError(f"A simulation needs two classes with at least two rows each. The target has: {found}.")
        if positive is None:
            chosen = int(np.argmin(np.where(counts > 1, counts, len(codes))))
        elif classes.knows(positive):
            chosen = classes.names.index(classes.named(positive))
        else:
            known = abridged(classes.names, _NAMED)
            raise LabelError(f'The positive class "{positive}" is not one of the target\'s: {known}.')
        if lone := [each for each, count in zip(classes.names, counts, strict=True) if count == 1]:
            message = f"A class with one row stays in the pool and is not scored: {abridged(lone, _NAMED)}."
            warnings.warn(f"{message} Is it misspelt?", QueryForestWarning, stacklevel=3)
        return cls(classes.names, codes, chosen)

    @property
    def rows(self) -> NDArray[np.int64]:
        """Those that have a label."""
        return np.flatnonzero(self.codes >= 0)

    @property
    def positives(self) -> NDArray[np.int64]:
        return np.flatnonzero(self.codes == self.positive)

    @property
    def counts(self) -> NDArray[np.int64]:
        return np.bincount(self.codes[self.codes >= 0])

    def answer(self, rows: NDArray[np.int64]) -> list[Any]:
        return [self.classes[code] for code in self.codes[rows]]

    def score(self, snapshot: Snapshot, split: Split, test: Any, metrics: Collection[str]) -> dict[str, float]:
        """These metrics, from one prediction of `test`, the table of the test rows. A search has only "found"."""
        if "found" in metrics:
            return {"found": float(np.sum(self.codes[split.pool[snapshot.answers.rows]] == self.positive))}
        truth, probabilities = self.codes[split.test], snapshot.predict_proba(test)
        return {metric: class_score(metric, truth, probabilities, self.positive) for metric in metrics}

    def unskilled(self, split: Split, metric: str) -> float:
        """What guessing scores on the test rows. For accuracy it names the commonest class."""
        shares = np.bincount(self.codes[split.test], minlength=len(self.classes)) / len(split.test)
        if metric == "auc":
            return 0.5
        if metric == "accuracy":
            return float(shares.max())
        if metric == "average_precision" and len(shares) == 2:
            return float(shares[self.positive])
        return float(1 / np.count_nonzero(shares))

    def test_rows(self, share: float) -> int:
        return int(self._test_counts(share).sum())

    def split(self, share: float, generator: np.random.Generator) -> Split:
        """Hold out about `share` of each class, and draw the positive row that labelling starts from."""
        held_out = [
            generator.choice(np.flatnonzero(self.codes == code), count, replace=False)
            for code, count in enumerate(self._test_counts(share))
        ]
        test = np.sort(np.concatenate(held_out))
        pool = np.setdiff1d(self.rows, test, assume_unique=True)
        return Split(pool, test, int(generator.choice(np.flatnonzero(self.codes[pool] == self.positive))))

    def _test_counts(self, share: float) -> NDArray[np.int64]:
        """Unless none is held out, a class with two rows or more is on both sides, however rare."""
        counts = self.counts
        return np.asarray(np.minimum(np.maximum(np.rint(share * counts), share > 0), counts - 1), np.int64)


@dataclass(frozen=True)
class TagOracle:
    """Knows each row's tags. Its methods are `Oracle`'s."""

    classes: tuple[Any, ...]
    rows: NDArray[np.int64]
    marks: NDArray[np.bool_]  # (all rows, tags)

    @classmethod
    def of(cls, target: Target) -> "TagOracle":
        rows, labels = target.labelled(regression=False, tags=True)
        classes, tagged = Classes.of(labels), sum(map(bool, labels))
        if len(classes.names) < 2 or tagged < 2:
            found = abridged(classes.names, _NAMED) or "none"
            raise LabelError(f"A simulation needs two tags, and two rows with a tag. The target's tags are: {found}.")
        marks = np.zeros((len(target.cells), len(classes.names)), np.bool_)
        marks[rows] = classes.marks(labels)
        return cls(classes.names, rows, marks)

    @property
    def counts(self) -> NDArray[np.int64]:
        return np.asarray(self.marks.sum(axis=0))

    def answer(self, rows: NDArray[np.int64]) -> list[Any]:
        return [frozenset(compress(self.classes, own)) for own in self.marks[rows]]

    def score(self, snapshot: Snapshot, split: Split, test: Any, metrics: Collection[str]) -> dict[str, float]:
        said = rule_of(snapshot)(snapshot.predict_proba(test))
        return {metric: tag_score(metric, self.marks[split.test], said) for metric in metrics}

    def unskilled(self, split: Split, metric: str) -> float:
        """What it scores to give each tag at random, as often as it occurs."""
        shares = self.marks[split.test].mean(axis=0)
        return float(np.average(shares, weights=shares if metric == "micro_f1" else shares > 0))

    def test_rows(self, share: float) -> int:
        return self._by_any_tag.test_rows(share)

    def split(self, share: float, generator: np.random.Generator) -> Split:
        """Hold out `share` of the rows with a tag and of those without, and start from a row with one."""
        return self._by_any_tag.split(share, generator)

    @property
    def _by_any_tag(self) -> Oracle:
        codes = np.full(len(self.marks), -1, np.int64)
        codes[self.rows] = ~self.marks[self.rows].any(axis=1)
        return Oracle((True, False), codes, 0)


@dataclass(frozen=True)
class QuantityOracle:
    """Knows each row's number. Its methods are `Oracle`'s."""

    values: NDArray[np.float64]  # NaN for a row with no label
    classes: ClassVar[tuple[Any, ...]] = ()
    counts: ClassVar[NDArray[np.int64]] = np.zeros(0, np.int64)

    @classmethod
    def of(cls, target: Target) -> "QuantityOracle":
        rows, labels = target.labelled(regression=True)
        if len(rows) < _FEWEST_QUANTITIES:
            raise LabelError(f"A simulation needs {_FEWEST_QUANTITIES} labelled rows, and there are {len(rows)}.")
        if not np.ptp(labels):
            raise LabelError("The target has the same number in every labelled row, so there is nothing to learn.")
        values = np.full(len(target.cells), np.nan)
        values[rows] = labels
        return cls(values)

    @property
    def rows(self) -> NDArray[np.int64]:
        return np.flatnonzero(~np.isnan(self.values))

    def answer(self, rows: NDArray[np.int64]) -> list[Any]:
        return list(self.values[rows].tolist())

    def score(self, snapshot: Snapshot, split: Split, test: Any, metrics: Collection[str]) -> dict[str, float]:
        return {"rmse": rmse(self.values[split.test], snapshot.predict(test))}

    def unskilled(self, split: Split, metric: str) -> float:
        """The RMSE of predicting the test rows' mean. If they are all equal, that of all rows stands in."""
        rows = split.test
        return float(np.std(self.values[rows if np.ptp(self.values[rows]) else self.rows]))

    def test_rows(self, share: float) -> int:
        rows = len(self.rows)
        return min(max(round(share * rows), 2), rows - 2)

    def split(self, share: float, generator: np.random.Generator) -> Split:
        """Hold out `share` of the rows, and draw the row that labelling starts from, both uniformly."""
        test, pool = map(np.sort, np.split(generator.permutation(self.rows), [self.test_rows(share)]))
        return Split(pool, test, int(generator.integers(len(pool))))


AnyOracle = Oracle | QuantityOracle | TagOracle


def oracle_of(target: Target, task: str, positive: Any) -> AnyOracle:
    if task == "classification":
        return Oracle.of(target, positive)
    return TagOracle.of(target) if task == "tags" else QuantityOracle.of(target)
