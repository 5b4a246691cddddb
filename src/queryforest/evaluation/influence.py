"""Which columns a job's model leans on."""

from dataclasses import replace

import numpy as np

from queryforest.engine.grower import grow_trees
from queryforest.engine.randomness import generator, make_key
from queryforest.engine.sparse import shuffled
from queryforest.engine.threads import thread_map
from queryforest.engine.trees import concatenate
from queryforest.learner.snapshot import Snapshot
from queryforest.models.forest import Forest, ForestSettings, fit_forest
from queryforest.models.importance import impurity_importance

_ROWS = 2000
_MOST_COLUMNS = 60  # Each takes a prediction of all the rows, so in a wider table a forest picks those to try.
_GROVES, _GROVE_TREES = 25, 4


def forest_of(snapshot: Snapshot, key: int) -> Forest:
    """Trees to read splits and leaves from. Sets of tags are too many for classes, so each few learn a mix of tags."""
    training, answers = snapshot.training, snapshot.answers
    if not snapshot.tags:
        return fit_forest(training, key, snapshot.n_jobs)
    marks, groves = answers.classes.marks(answers.values), []
    for grove, mix in enumerate(generator(key).standard_normal((_GROVES, marks.shape[1]))):
        own = replace(training, targets=marks @ mix, n_classes=0)
        groves.append(grow_trees(own, ForestSettings().rules(own), _GROVE_TREES, make_key(key, grove), snapshot.n_jobs))
    return Forest(concatenate(groves))


def influence(snapshot: Snapshot) -> dict[str, float]:
    """For each column, largest first, the mean change of a prediction when it is shuffled among rows of the pool.

    The change is in probability for classes, for tags in that of the row's most moved tag, and for regression in the
    target's unit. It is taken on the pool, because the labelled rows are the hard ones, on which all columns look weak.
    """
    pool, key = snapshot.pool, make_key(snapshot.seed, "influence")
    predict, rng = snapshot.predictor(), generator(key)
    rows = np.sort(rng.choice(len(pool), min(_ROWS, len(pool)), replace=False))
    codes, order, schema = pool.take(rows), rng.permutation(len(rows)), snapshot.schema
    before, columns = predict(codes, rows), schema.input_columns
    if len(columns) > _MOST_COLUMNS:
        shares = schema.column_sums(impurity_importance(forest_of(snapshot, key), schema))
        columns = sorted(columns, key=lambda name: -shares[name])[:_MOST_COLUMNS]

    def change(column: str) -> float:
        mixed = shuffled(codes, schema.by_column[column], order)
        moved = np.abs(predict(mixed, rows) - before)
        shared = snapshot.task == "classification"  # What one class loses, others gain.
        return float(np.mean(moved.sum(axis=1) / 2 if shared else moved.max(axis=1)))

    found = zip(columns, thread_map(change, columns, snapshot.n_jobs), strict=True)
    return dict(sorted(found, key=lambda each: -each[1]))
