"""Dividing labelled rows, for cross-validation and for held-out sets. A group's rows stay together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from numpy.typing import NDArray

from queryforest.engine.grower import Training
from queryforest.engine.randomness import generator, make_key
from queryforest.engine.trees import Integers
from queryforest.models.tagged import Tagged

ALWAYS_TRAINED = -1


@dataclass(frozen=True, kw_only=True)
class Grouped(Training):
    """Labelled rows of which some belong together, so that one of them cannot judge a fit on another."""

    groups: Integers

    def take(self, rows: Integers) -> "Grouped":
        return replace(cast("Grouped", super().take(rows)), groups=self.groups[rows])


@dataclass(frozen=True)
class _GroupedTags(Grouped, Tagged):
    def take(self, rows: Integers) -> "_GroupedTags":
        return cast("_GroupedTags", super().take(rows))


def grouped(training: Training, groups: Integers) -> Training:
    """With each row's group, if any two rows share one. A single group cannot be held out, and so counts as none."""
    if not 1 < len(np.unique(groups)) < len(groups):
        return training
    return (_GroupedTags if isinstance(training, Tagged) else Grouped)(**vars(training), groups=groups)


def shared_groups(training: Training) -> list[Integers]:
    """The rows of each group that has several."""
    if not isinstance(training, Grouped):
        return []
    order = np.argsort(training.groups, kind="stable")
    return [rows for rows in np.split(order, np.flatnonzero(np.diff(training.groups[order])) + 1) if len(rows) > 1]


def group_strata(strata: Integers, groups: Integers) -> Integers:
    """For each group's number, the rarest stratum among its rows. Rows of the stratum -1 do not count."""
    counted = np.flatnonzero(strata >= 0)
    counted = counted[np.argsort(np.bincount(strata[counted])[strata[counted]], kind="stable")]
    present, first = np.unique(groups[counted], return_index=True)
    rarest = np.full(groups.max(initial=-1) + 1, -1)
    rarest[present] = strata[counted[first]]
    return rarest


def assign_folds(training: Training, shares: Sequence[float], key: int) -> NDArray[np.int64]:
    """Each row's fold. Every class is divided in the given shares, and fold 0 gets at least one of its rows.

    A class's only row is ALWAYS_TRAINED, since holding it out would remove the class, and so is a row of no weight.
    Where rows are grouped, all this holds for whole groups.
    """
    strata = np.where(training.row_weights > 0, training.targets if training.n_classes else 0, -1).astype(np.int64)
    if not isinstance(training, Grouped):
        return _divided(strata, shares, key)
    folds = _divided(group_strata(strata, training.groups), shares, key)
    return np.where(strata >= 0, folds[training.groups], ALWAYS_TRAINED)


def _divided(strata: Integers, shares: Sequence[float], key: int) -> NDArray[np.int64]:
    folds, random = np.full(len(strata), ALWAYS_TRAINED), generator(make_key(key, "folds"))
    for stratum in np.unique(strata[strata >= 0]):
        rows = random.permutation(np.flatnonzero(strata == stratum))
        if len(rows) > 1:
            folds[rows] = np.searchsorted(np.cumsum(shares)[:-1], (np.arange(len(rows)) + 0.5) / len(rows))
            folds[rows[0]] = 0
    return folds
