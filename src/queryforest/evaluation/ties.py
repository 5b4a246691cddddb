"""How far audit rows of one group are a single piece of evidence."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from queryforest.engine.trees import Floats, Integers
from queryforest.table.groups import Groups

_CAUTION = 2  # times the labels' correlation within groups, which a small audit knows only roughly


@dataclass(frozen=True)
class Ties:
    groups: Integers  # of the audit rows
    strength: float = 0.0  # 0 where each row counts in full, and 1 where a group counts once

    @classmethod
    def of(cls, groups: Groups | None, rows: Integers, labels: Sequence[Any], regression: bool) -> "Ties":
        """By how much less the labels vary within groups than between all rows."""
        numbers = np.arange(len(rows)) if groups is None else groups.of(rows)
        if not (repeats := len(rows) - len(np.unique(numbers))):
            return cls(numbers)
        within, overall = (_scatter(labels, each, regression) for each in (numbers, np.zeros_like(numbers)))
        correlation = 1 - within / repeats / (overall / (len(rows) - 1)) if overall > 0 else 1.0
        return cls(numbers, float(np.clip(_CAUTION * correlation, 0, 1)))

    @property
    def effects(self) -> Floats:
        """The factor by which each row's group raises the variance that the row adds (Kish's design effect)."""
        return np.asarray(1 + self.strength * (np.bincount(self.groups)[self.groups] - 1))

    def take(self, rows: NDArray[np.bool_]) -> "Ties":
        return Ties(self.groups[rows], self.strength)

    def draws(self, random: np.random.Generator, n: int, n_strata: int = 1) -> Floats:
        """(n, rows) of a Bayesian bootstrap's weights. Each has a mean of 1, and a group's share a part of theirs.

        Where a stratum has few groups, such draws vary too little, and so the shared part is made to vary more.
        """
        if not self.strength:
            return random.standard_exponential((n, len(self.groups)))
        per_stratum = max(len(self.groups) / self.effects.mean() / n_strata, 2)
        scale = (per_stratum + 1) / (per_stratum - 1)
        shared = random.gamma(self.strength / scale, scale, (n, self.groups.max() + 1))[:, self.groups]
        return shared + random.standard_gamma(1 - self.strength, shared.shape)


def _scatter(labels: Sequence[Any], groups: Integers, regression: bool) -> float:
    """The sum of squares about each group's mean, of numbers or of the indicators of each different label."""
    sizes = np.bincount(groups)
    if regression:
        return float(np.sum((np.array(labels) - (np.bincount(groups, labels) / sizes)[groups]) ** 2))
    places = {label: place for place, label in enumerate(dict.fromkeys(labels))}
    cells, counts = np.unique_counts(groups * len(places) + np.array([places[label] for label in labels], np.int64))
    return float(len(labels) - np.sum(counts**2 / sizes[cells // len(places)]))


def group_notes(groups: Groups | None, audited: Integers, trained: Integers) -> list[str]:
    if groups is None:
        return []
    notes = []
    if (count := len(np.unique(groups.of(audited)))) < len(audited):
        notes.append(
            f'The intervals allow for the audit rows being in only {count:,} of the groups of "{groups.column}".'
        )
    if shared := int(groups.shared(audited, trained).sum()):
        notes.append(
            f'Audit rows that share their "{groups.column}" with a training row: {shared:,} of {len(audited):,}. '
            "So the figures are for the rest of this table, and the model may do worse on new groups."
        )
    return notes
