"""Slow and plain twins of the kernels, and small coded tables to compare them on."""

from itertools import combinations

import numpy as np

from queryforest.engine.grower import Training
from queryforest.engine.sparse import SparseCodes
from queryforest.engine.trees import NO_SIDE


def coded_rows(rng, n_codes, n_rows, gaps=0.1, dtype=np.uint8):
    codes = np.array([rng.integers(1, most, n_rows) for most in n_codes], dtype)
    codes[rng.random(codes.shape) < gaps] = 0
    return codes


def as_sparse(codes, dense_inputs, default):
    """The same codes, of which the other inputs store only those that are not `default`."""
    stored = codes != default
    stored[dense_inputs] = False
    rows, inputs = np.nonzero(stored.T)
    starts, defaults = np.append(0, stored.sum(axis=0).cumsum()), np.full(len(codes), default, codes.dtype)
    return SparseCodes(
        codes[dense_inputs], dense_inputs, defaults, starts, inputs.astype(np.int32), codes[inputs, rows]
    )


def training_set(n_classes, n_rows=120, n_codes=(256, 40, 7, 5, 3), gaps=0.1, dtype=np.uint8, seed=0):
    """The third and fourth columns are nominal. With no classes, the targets are the size of house prices."""
    rng = np.random.default_rng(seed)
    codes = coded_rows(rng, n_codes, n_rows, gaps, dtype)
    signal = codes[0] / n_codes[0] + codes[2] % 2 + rng.normal(0, 0.5, n_rows)
    if n_classes:
        targets = np.digitize(signal, np.quantile(signal, np.linspace(0, 1, n_classes + 1)[1:-1] ** 0.5))
    else:
        targets = 5e7 + 1e3 * signal
    nominal = np.isin(np.arange(len(n_codes)), (2, 3))
    return Training(codes, nominal, np.array(n_codes, np.int32), targets.astype(float), n_classes)


def sides(trees, at, codes):
    """The number of the child that each of a column's codes goes to at one node."""
    node, codes = trees.nodes[at], codes.astype(np.int64)
    nearer_to_high = codes - node["low"] >= node["high"] - codes
    known = trees.routes[node["route"] + codes] if node["route"] >= 0 else nearer_to_high
    return np.where(codes == 0, node["larger"], known)


def surrogate_sides(trees, surrogate, codes):
    column = codes[surrogate["column"]].astype(int)
    if surrogate["route"] >= 0:
        return np.where(column > 0, trees.routes[surrogate["route"] + column], NO_SIDE)
    return np.where(column > 0, (column > surrogate["cut"]) ^ bool(surrogate["reversed"]), NO_SIDE)


def row_sides(trees, at, codes):
    """As `sides`, for whole rows. One with a gap follows the first surrogate that knows it."""
    column = codes[trees.nodes[at]["column"]]
    found, open_rows = sides(trees, at, column).astype(int), column == 0
    for surrogate in trees.surrogates[trees.surrogates["node"] == at]:
        own = surrogate_sides(trees, surrogate, codes)
        found = np.where(open_rows & (own != NO_SIDE), own, found)
        open_rows &= own == NO_SIDE
    return found


def visits(trees, tree, codes, rows):
    """Each node of a tree with its depth and the rows that reach it."""
    stack = [(trees.roots[tree], 0, rows)]
    while stack:
        at, depth, rows = stack.pop()
        yield at, depth, rows
        node = trees.nodes[at]
        if node["column"] >= 0:
            side = row_sides(trees, at, codes[:, rows])
            stack += [(node["child"] + child, depth + 1, rows[side == child]) for child in range(node["children"])]


def leaves(trees, codes):
    """The node that each row ends in, as (trees, rows)."""
    found = np.full((len(trees), codes.shape[1]), -1)
    for tree in range(len(trees)):
        for at, _, rows in visits(trees, tree, codes, np.arange(codes.shape[1])):
            if trees.nodes[at]["column"] < 0:
                found[tree, rows] = at
    return found


def leaf_values(trees, codes):
    """As (trees, rows, outputs)."""
    return np.array([trees.entries[own] for own in leaves(trees, codes)])


def outputs(training):
    """Each row's class indicators, or its target."""
    return np.eye(training.n_classes)[training.targets.astype(int)] if training.n_classes else training.targets[:, None]


def gain(values, left):
    """The fall in Gini impurity or variance, times rows."""
    whole, first, second = (len(part) * part.var(axis=0).sum() for part in (values, values[left], values[~left]))
    return whole - first - second


def best_gain(training, rows):
    """Of all cuts and all subsets of levels, each scored on the rows where its column is known."""
    best, values = 0.0, outputs(training)
    for column, nominal in zip(training.codes, training.nominal, strict=True):
        known = rows[column[rows] > 0]
        seen = np.unique(column[known])
        for size in range(1, len(seen)):
            for left in combinations(seen, size) if nominal else [seen[:size]]:
                best = max(best, gain(values[known], np.isin(column[known], left)))
    return best


def disagreement(trees, training, codes):
    """q(x), from the whole trees x rows matrix."""
    values = leaf_values(trees, codes)
    if not training.n_classes:
        return values[..., 0].std(axis=0)
    priors = outputs(training).mean(axis=0)
    opinions = values / priors / (values / priors).sum(axis=2, keepdims=True)
    if training.n_classes == 2:
        return opinions[..., priors.argmin()].std(axis=0)
    return np.sqrt(opinions.var(axis=0).sum(axis=1) / 2)
