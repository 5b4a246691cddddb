"""One round for a library that keeps the rows and the labels itself."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from queryforest.errors import TableError
from queryforest.learner.active import ActiveLearner
from queryforest.learner.batch import Batch
from queryforest.table.ids.finder import Rows
from queryforest.table.wrapping import as_table


def pick(table: Any, labelled: Rows, labels: Any, candidates: Rows, n: int, **settings: Any) -> Batch:
    """At most n of the `candidates`, none of which is `labelled`. `settings` are `ActiveLearner`'s."""
    learner = ActiveLearner(table, **settings)
    if len(labelled):
        learner.teach(rows=labelled, labels=labels)
    barred = np.ones(len(as_table(table)), bool)
    barred[candidates] = False
    return learner.query(n, exclude=np.flatnonzero(barred))


def stack(first: Any, second: Any) -> Any:
    """The rows of both tables. Two frames are matched by their columns' names, and anything else by position."""
    top, bottom = as_table(first), as_table(second)
    if len(top.names) != len(bottom.names):
        raise TableError(f"One table has {len(top.names):,} columns and the other {len(bottom.names):,}.")
    if top.sparse or bottom.sparse:
        return sparse.vstack([sparse.csr_matrix(each.data) for each in (top, bottom)], format="csr")
    if top.named and bottom.named:
        return _stack_frames([top.data, bottom.select(top.names)])
    blocks = [np.asarray(each.data) for each in (top, bottom)]
    numeric = all(block.dtype.kind in "biuf" for block in blocks)
    return np.concatenate(blocks, dtype=None if numeric else object)  # NumPy would turn numbers into text.


def _stack_frames(frames: Sequence[Any]) -> Any:
    libraries = {type(frame).__module__.partition(".")[0] for frame in frames}
    if libraries == {"pandas"}:
        return sys.modules["pandas"].concat(frames)
    if libraries == {"polars"}:
        return sys.modules["polars"].concat(frames, how="vertical_relaxed")
    raise TableError(
        f"Give both tables as pandas frames or as polars frames, not as {' and '.join(sorted(libraries))}."
    )
