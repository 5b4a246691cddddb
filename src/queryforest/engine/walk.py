"""Scoring large trees by walking them.

All the rows of a block take one step, those that have reached a leaf drop out, and the rest step again. The steps of
different rows do not wait for each other and have no branch, so the processor overlaps many of them.
"""

from typing import NamedTuple

import numpy as np

from queryforest.engine.jit import inner, kernel
from queryforest.engine.surrogates import surrogate_side
from queryforest.engine.trees import Codes, Floats, Integers, Records, Trees, plain

BLOCK = 4096  # Its codes and one tree fit the second-level cache together.
_HOP = np.dtype([("column", "u4"), ("child", "u4"), ("route", "u4"), ("larger", "u4")])


class Map(NamedTuple):
    """Trees in the form that a walk reads. Every node looks its child up in `routes`, and a leaf is its own child."""

    roots: Integers
    hops: Records
    routes: Integers
    surrogates: Records
    first_surrogate: Integers  # of each node; empty if there are none


def map_trees(trees: Trees) -> Map:
    # An ordered split reads a window on one shared ramp of zeros and then ones, and a leaf reads the zeros.
    most, nodes, is_leaf = int(trees.n_codes.max()), trees.nodes, trees.is_leaf
    routes = np.concatenate([np.repeat(np.array([0, 1], np.uint8), most), trees.routes])
    hops = np.empty(len(nodes), _HOP)
    hops["column"], hops["larger"] = np.maximum(nodes["column"], 0), nodes["larger"]
    hops["child"] = np.where(is_leaf, np.arange(len(nodes)), nodes["child"])
    hops["route"] = np.where(is_leaf, 0, np.where(nodes["route"] < 0, most - 1 - trees.cuts, 2 * most + nodes["route"]))
    surrogates = trees.surrogates.copy()
    surrogates["route"] += 2 * most * (surrogates["route"] >= 0)
    first_surrogate = np.searchsorted(surrogates["node"], np.arange(len(nodes) + 1 if len(surrogates) else 0))
    return Map(trees.roots, hops, routes, surrogates, first_surrogate)


@inner
def _descend(trees: Map, tree: int, codes: Codes, start: int, active: Integers, reached: Integers) -> None:
    """reached[i] becomes the leaf of row start + i. `active` is (2, BLOCK) scratch."""
    n, now, then, first = len(reached), active[0], active[1], np.uint64(start)
    for i in range(n):
        now[i], reached[i] = i, trees.roots[tree]
    while n:
        kept = np.uint64(0)
        for j in range(n):
            i = now[j]
            at = reached[i]
            hop = trees.hops[at]
            code = codes[hop.column, first + i]
            side, larger = np.uint32(trees.routes[hop.route + code]), hop.larger
            if len(trees.surrogates) and not code:
                surrogates = trees.surrogates[trees.first_surrogate[at] : trees.first_surrogate[at + 1]]
                larger = np.uint32(surrogate_side(surrogates, trees.routes, codes, start + i, larger))
            child = hop.child + (side if code else larger)
            reached[i], then[kept] = child, i
            kept += np.uint64(child != at)
        n, now, then = np.int64(kept), then, now  # type: ignore[assignment]


@kernel
def _sum_leaves(trees: Map, entries: Floats, codes: Codes, active: Integers, reached: Integers, out: Floats) -> None:
    for tree in range(len(trees.roots) - 1):
        for start in range(0, codes.shape[1], BLOCK):
            leaves, sums = reached[: min(BLOCK, codes.shape[1] - start)], out[start:]
            _descend(trees, tree, codes, start, active, leaves)
            for i in range(len(leaves)):
                for k in range(entries.shape[1]):
                    sums[i, k] += entries[leaves[i], k]


@kernel
def _find_leaves(trees: Map, codes: Codes, active: Integers, out: Integers) -> None:
    for tree in range(len(trees.roots) - 1):
        for start in range(0, codes.shape[1], BLOCK):
            _descend(trees, tree, codes, start, active, out[tree, start : start + BLOCK])


def walk_sums(trees: Map, entries: Floats, codes: Codes) -> Floats:
    """For each row, the sum over the trees of its leaf's line of the (nodes, width) `entries`."""
    out = np.zeros((codes.shape[1], entries.shape[1]))
    _sum_leaves(trees, entries, codes, np.empty((2, BLOCK), np.uint32), np.empty(BLOCK, np.uint32), out)
    return out


def walk_leaves(trees: Map, codes: Codes) -> Integers:
    """The node that each row ends in, as (trees, rows). For a bounded number of rows, or of trees."""
    out = np.empty((len(trees.roots) - 1, codes.shape[1]), np.uint32)
    _find_leaves(trees, plain(codes), np.empty((2, BLOCK), np.uint32), out)
    return out
