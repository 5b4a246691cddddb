"""A simulation's pool and test rows, where no group is on both sides."""

import numpy as np

from queryforest.errors import Option, QueryForestError, Remedy
from queryforest.evaluation.oracle import AnyOracle, Oracle, Split
from queryforest.models.folds import group_strata
from queryforest.table.groups import Groups


def by_group(split: Split, groups: Groups | None, oracle: AnyOracle, generator: np.random.Generator) -> Split:
    """The same rows and first row, with that share of the groups held out, and some of each class if it has two."""
    if groups is None or not len(split.test):
        return split
    rows, first = np.union1d(split.pool, split.test), split.pool[split.first]
    numbers, classes = groups.of(rows), oracle.codes[rows] if isinstance(oracle, Oracle) else np.zeros_like(rows)
    strata, start = group_strata(classes, numbers), numbers[np.searchsorted(rows, first)]
    held = np.zeros(len(strata), np.bool_)
    for stratum in np.unique(strata):
        own = np.flatnonzero(strata == stratum)
        count = min(max(round(len(own) * len(split.test) / len(rows)), 1), len(own) - 1)
        held[generator.choice(own[own != start], count, replace=False)] = True
    tested = held[numbers]
    if len(np.unique(classes[tested])) < min(len(np.unique(classes)), 2):
        raise QueryForestError(
            f'"{groups.column}" has too few groups to test on some and learn from others. It takes two'
            f"{' for each class' if classes.any() else ''}.",
            Remedy("Leave out {}, or give a column with more.", Option("group_column")),
        )
    return Split(rows[~tested], rows[tested], int(np.searchsorted(rows[~tested], first)))
