"""Rows in regions that no label has reached."""

from dataclasses import replace

import numpy as np

from queryforest.engine.grower import Training, grow_trees
from queryforest.engine.rules import Rules
from queryforest.engine.scoring import LeafCounts, LeafSums
from queryforest.engine.sparse import recoded
from queryforest.engine.trees import Floats, Integers, Trees
from queryforest.strategies.leaves import spread_out
from queryforest.strategies.ranking import by_score, take_first, weighted_draw
from queryforest.strategies.round import Round, Rows
from queryforest.table.schema import Input

_SAMPLE_ROWS = 4096
_TREES = 100
_DEPTH = 7
_SHORTLIST = 500
_MOST_SPREAD = 200  # Each such pick costs a pass over the shortlist.


def _by_value(column: Input) -> Integers:
    """For each code, one that is spaced as the values are. Codes are ranks, which hide how far off a cluster lies."""
    codes = np.arange(column.n_codes)
    if len(column.cuts) < 2:
        return codes
    cuts = column.cuts / np.abs(column.cuts).max()
    middles = np.concatenate(
        [[1.5 * cuts[0] - cuts[1] / 2], (cuts[1:] + cuts[:-1]) / 2, [1.5 * cuts[-1] - cuts[-2] / 2]]
    )
    return np.append(0, np.rint(np.interp(middles, middles[[0, -1]], [1, 255])).astype(np.int64))


def _random_partitions(round: Round) -> Trees:
    """Trees that cut a sample of the pool at random values, and so give a distant cluster leaves of its own."""
    schema, sample = round.job.schema, round.pool.take(round.sample_open(_SAMPLE_ROWS, "partitions"))
    spaced = [_by_value(column) for column in schema.inputs]
    codes = recoded(sample, spaced)
    n_codes, all_different = np.where(schema.nominal, schema.n_codes, 256), np.arange(codes.shape[1], dtype=np.float64)
    rules = Rules(max_depth=_DEPTH, node_columns=1, random_cuts=True, bag_rows=-(-codes.shape[1] // 2))
    training = Training(codes, schema.nominal, n_codes, all_different, 0)
    trees = grow_trees(training, rules, _TREES, round.key("partitions"), round.pool.n_jobs)
    nodes = trees.nodes
    for column in np.unique(nodes["column"][~trees.is_leaf & (nodes["route"] < 0)]):
        own = np.flatnonzero(nodes["column"] == column)
        nodes["high"][own] = np.searchsorted(spaced[column], nodes["low"][own], side="right")
        nodes["low"][own] = nodes["high"][own] - 1
    return replace(trees, n_codes=schema.n_codes)


def take_unexplored(round: Round, n: int) -> Rows:
    """n rows, each with more small leaves that hold no labelled or picked row than the others have.

    Past the first few hundred, rows are drawn in proportion to that score, which spreads them at less cost.
    """
    trees = _random_partitions(round)
    labelled = LeafCounts(trees)(round.training.codes) * 1.0
    # A leaf of one stray row is no cluster, and a crowded one is not of a rare class. Worth peaks at seven rows.
    leaf_rows = np.maximum(trees.nodes["rows"], 1.0)
    worth = np.log(leaf_rows) / np.sqrt(leaf_rows)
    empty = LeafSums(trees, (worth / (1 + labelled) ** 2)[:, None])
    scores = round.score(lambda codes: empty(codes)[:, 0])
    listed = take_first(round, min(_SHORTLIST, round.n_open), scores, [by_score]).rows

    def merit(leaves: Integers) -> Floats:
        return np.asarray((worth / (1 + labelled) ** 2)[leaves].sum(axis=0))

    rows = listed[spread_out(round, trees, listed, listed[:0], min(n, _MOST_SPREAD), labelled, merit)]
    rankings = [weighted_draw(round.key("unexplored"), np.asarray), by_score]
    return np.append(rows, take_first(round, n - len(rows), scores, rankings, rows).rows)
