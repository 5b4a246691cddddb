"""Which columns a job's model leans on."""

import numpy as np

from queryforest.engine.randomness import generator, make_key
from queryforest.engine.sparse import shuffled
from queryforest.engine.threads import thread_map
from queryforest.learner.snapshot import Snapshot
from queryforest.models.forest import fit_forest
from queryforest.models.importance import impurity_importance

_ROWS = 2000
_MOST_COLUMNS = 60  # Each takes a prediction of all the rows, so in a wider table a forest picks those to try.


def influence(snapshot: Snapshot) -> dict[str, float]:
    """For each column, largest first, the mean change of a prediction when it is shuffled among rows of the pool.

    The change is in probability for classes, and in the target's unit for regression. It is taken on the pool, because
    the labelled rows are the hard ones, on which every column looks weak.
    """
    pool, key = snapshot.pool, make_key(snapshot.seed, "influence")
    predict, rng = snapshot.predictor(), generator(key)
    rows = np.sort(rng.choice(len(pool), min(_ROWS, len(pool)), replace=False))
    codes, order, schema = pool.take(rows), rng.permutation(len(rows)), snapshot.schema
    before, columns = predict(codes, rows), schema.input_columns
    if len(columns) > _MOST_COLUMNS:
        forest = fit_forest(snapshot.training, key, snapshot.n_jobs)
        shares = schema.column_sums(impurity_importance(forest, schema))
        columns = sorted(columns, key=lambda name: -shares[name])[:_MOST_COLUMNS]

    def change(column: str) -> float:
        mixed = shuffled(codes, schema.by_column[column], order)
        moved = float(np.abs(predict(mixed, rows) - before).sum(axis=1).mean())
        return moved if snapshot.regression else moved / 2  # What one class loses, others gain.

    found = zip(columns, thread_map(change, columns, snapshot.n_jobs), strict=True)
    return dict(sorted(found, key=lambda each: -each[1]))
