"""Pruning one tree from the bottom up. Children come after their parent, so each pass is one loop over the nodes."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from queryforest.engine.trees import Floats, Integers, Trees

_TIE = 1e-9  # Costs this close, relatively, are equal: sums of weights are rounded.


def class_errors(tree: Trees, leaves: Integers, classes: Floats, weights: Floats) -> Floats:
    """The weight that each node would misclassify as a leaf, of rows that end in `leaves`."""
    counts = np.zeros(tree.values.shape)
    np.add.at(counts, (leaves, classes.astype(np.int64)), weights)
    for at, children in _splits(tree):
        counts[at] = counts[children].sum(axis=0)
    counts[np.arange(len(counts)), tree.values.argmax(axis=1)] = 0
    return np.asarray(counts.sum(axis=1))


def squared_errors(tree: Trees, leaves: Integers, targets: Floats, weights: Floats) -> Floats:
    """Each node's squared error as a leaf. Sums are taken about the node's value, so large targets lose no digits."""
    values = tree.values[:, 0]
    residuals = targets - values[leaves]
    weight, summed, squared = (np.bincount(leaves, weights * residuals**power, len(values)) for power in range(3))
    for at, children in _splits(tree):
        for child in range(children.start, children.stop):
            shift = values[child] - values[at]
            squared[at] += squared[child] + shift * (2 * summed[child] + shift * weight[child])
            summed[at] += summed[child] + shift * weight[child]
            weight[at] += weight[child]
    return np.asarray(squared, np.float64)


def prune(tree: Trees, errors: Floats, *, mdl: bool) -> Trees:
    """Make a leaf of each subtree that costs no less than the leaf would.

    Reduced-error pruning counts only errors. MDL adds 1 for each node, and log2(children) for each split.
    """
    costs = (errors + mdl).tolist()
    is_leaf = tree.is_leaf
    for at, children in _splits(tree):
        as_split = sum(costs[children]) + mdl * (1 + math.log2(children.stop - children.start))
        is_leaf[at] = costs[at] <= as_split * (1 + _TIE)
        costs[at] = min(costs[at], as_split)
    return _compact(tree, is_leaf)


def _splits(tree: Trees) -> list[tuple[int, slice]]:
    """Each split with its children, and after every split below it."""
    inner = np.flatnonzero(~tree.is_leaf)[::-1]
    firsts, counts = tree.nodes["child"][inner].tolist(), tree.nodes["children"][inner].tolist()
    return [(at, slice(first, first + n)) for at, first, n in zip(inner.tolist(), firsts, counts, strict=True)]


def _compact(tree: Trees, is_leaf: NDArray[np.bool_]) -> Trees:
    """The tree without the nodes and routes below its new leaves."""
    kept = np.ones(len(is_leaf), np.bool_)
    for at, children in reversed(_splits(tree)):
        kept[children] = kept[at] and not is_leaf[at]
    nodes, is_leaf = tree.nodes[kept], is_leaf[kept]
    nodes["child"] = (np.cumsum(kept) - 1)[nodes["child"]]
    for field in ("child", "children", "larger", "low", "high", "gain"):
        nodes[field][is_leaf] = 0
    nodes["column"][is_leaf] = nodes["route"][is_leaf] = -1
    nominal = nodes["route"] >= 0
    sizes = tree.n_codes[nodes["column"][nominal]]
    starts = np.cumsum(sizes) - sizes
    routes = tree.routes[np.arange(sizes.sum()) + np.repeat(nodes["route"][nominal] - starts, sizes)]
    nodes["route"][nominal] = starts
    return replace(
        tree, roots=np.array([0, len(nodes)], np.int64), nodes=nodes, values=tree.values[kept], routes=routes
    )
