"""Scoring large trees by walking them.

Eight rows walk a tree side by side until all have reached a leaf. Their steps do not wait for each other and have no
branch, so the processor overlaps them. The codes are read by row, so a row's are one cache line.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from queryforest.engine.jit import inner, kernel
from queryforest.engine.lines import Entries, Lines
from queryforest.engine.sparse import Block, SparseCodes
from queryforest.engine.surrogates import surrogate_side
from queryforest.engine.threads import spans
from queryforest.engine.trees import Codes, Floats, Integers, Records, Trees

_LANES = 8
_SPARSE_CELLS = 2**22  # spelt out at once
_MOST_LEAVES = 2**18  # rows times trees in one kernel call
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
def _hop(trees: Map, by_row: Codes, row: int, at: Any, mimic: bool | None) -> Any:
    hop = trees.hops[at]
    code = by_row[row, hop.column]
    side, larger = np.uint32(trees.routes[hop.route + code]), hop.larger
    if mimic is not None and not code:
        surrogates = trees.surrogates[trees.first_surrogate[at] : trees.first_surrogate[at + 1]]
        larger = np.uint32(surrogate_side(surrogates, trees.routes, by_row[row], larger))
    return np.uint32(hop.child + (side if code else larger))


@inner
def _descend(trees: Map, tree: int, by_row: Codes, reached: Integers, mimic: bool | None) -> None:
    for start in range(0, len(by_row), _LANES):
        rows = by_row[start:]
        a = b = c = d = e = f = g = h = np.uint32(trees.roots[tree])
        before, after = -1, 0
        while after > before:  # A child's number is higher than its parent's, so the sum rises until all have stopped.
            a, b = _hop(trees, rows, 0, a, mimic), _hop(trees, rows, 1, b, mimic)
            c, d = _hop(trees, rows, 2, c, mimic), _hop(trees, rows, 3, d, mimic)
            e, f = _hop(trees, rows, 4, e, mimic), _hop(trees, rows, 5, f, mimic)
            g, h = _hop(trees, rows, 6, g, mimic), _hop(trees, rows, 7, h, mimic)
            before, after = after, np.int64(a + b + c + d + e + f + g + h)  # type: ignore[assignment]
        for lane, leaf in enumerate((a, b, c, d, e, f, g, h)):
            reached[start + lane] = leaf


@kernel
def _walk(trees: Map, by_row: Codes, out: Integers, mimic: bool | None) -> None:
    for tree in range(len(trees.roots) - 1):
        _descend(trees, tree, by_row, out[tree], mimic)


def _find_leaves(trees: Map, by_row: Codes, out: Integers) -> None:
    """out[tree, row] becomes the row's leaf. The number of rows is a multiple of _LANES."""
    _walk(trees, by_row, out, True if len(trees.surrogates) else None)  # None compiles a loop without surrogates.


@kernel
def _set_cells(starts: Integers, inputs: Integers, codes: Codes, defaults: Codes, restore: bool, by_row: Codes) -> None:
    """Write some rows' filled cells into `by_row`, or restore the defaults there."""
    for row in range(len(starts) - 1):
        for at in range(starts[row], starts[row + 1]):
            by_row[row, inputs[at]] = defaults[inputs[at]] if restore else codes[at]


@kernel
def _add_whole(leaves: Integers, entries: Floats, out: Floats) -> None:
    for tree in range(len(leaves)):
        for row in range(len(out)):
            for k in range(entries.shape[1]):
                out[row, k] += entries[leaves[tree, row], k]


@kernel
def _add_listed(leaves: Integers, starts: Integers, places: Integers, numbers: Floats, out: Floats) -> None:
    for row in range(len(out)):  # A row's sums are wide, so they stay in the cache while the trees take turns.
        sums = out[row]
        for leaf in leaves[:, row]:
            own_places, own_numbers = places[starts[leaf] : starts[leaf + 1]], numbers[starts[leaf] :]
            for at in range(len(own_places)):
                sums[np.uint32(own_places[at])] += own_numbers[at]


def _add_entries(leaves: Integers, entries: Entries, out: Floats) -> None:
    if isinstance(entries, Lines):
        _add_listed(leaves, entries.starts, entries.places, entries.numbers, out)
    else:
        _add_whole(leaves, entries, out)


def _by_row(codes: Codes) -> Codes:
    by_row = np.zeros((-(-codes.shape[1] // _LANES) * _LANES, len(codes)), codes.dtype)
    by_row[: codes.shape[1]] = codes.T
    return by_row


def _sparse_leaves(trees: Map, codes: SparseCodes) -> Iterator[tuple[slice, Integers]]:
    """Stretches of rows, and their (trees, rows) leaves. Only filled cells are written, into one array of defaults."""
    step = max(_SPARSE_CELLS // len(codes) // _LANES, 1) * _LANES
    step = min(step, max(_MOST_LEAVES // len(trees.roots) // _LANES, 1) * _LANES, -(-codes.shape[1] // _LANES) * _LANES)
    by_row = np.tile(codes.defaults, (step, 1))
    for start, stop in spans(codes.shape[1], max(step, 1)):
        cells = codes.starts[start : stop + 1], codes.inputs, codes.codes, codes.defaults
        leaves = np.empty((len(trees.roots) - 1, step), np.uint32)
        by_row[: stop - start, codes.dense_inputs] = codes.dense[:, start:stop].T
        _set_cells(*cells, False, by_row)
        _find_leaves(trees, by_row, leaves)
        _set_cells(*cells, True, by_row)
        yield slice(start, stop), leaves


def walk_sums(trees: Map, entries: Entries, codes: Block) -> Floats:
    """For each row, the sum over the trees of its leaf's line of the (nodes, width) `entries`."""
    if isinstance(codes, SparseCodes):
        out = np.zeros((codes.shape[1], entries.shape[1]))
        for rows, leaves in _sparse_leaves(trees, codes):
            _add_entries(leaves, entries, out[rows])
        return out
    by_row, out = _by_row(codes), np.zeros((codes.shape[1], entries.shape[1]))
    for first, stop in spans(len(trees.roots) - 1, max(_MOST_LEAVES // max(len(by_row), 1), 1)):
        leaves = np.empty((stop - first, len(by_row)), np.uint32)
        _find_leaves(trees._replace(roots=trees.roots[first : stop + 1]), by_row, leaves)
        _add_entries(leaves, entries, out)
    return out


def walk_leaves(trees: Map, codes: Block) -> Integers:
    """The node that each row ends in, as (trees, rows). For a bounded number of rows, or of trees."""
    if isinstance(codes, SparseCodes):
        out = np.empty((len(trees.roots) - 1, codes.shape[1]), np.uint32)
        for rows, leaves in _sparse_leaves(trees, codes):
            out[:, rows] = leaves[:, : rows.stop - rows.start]
        return out
    by_row = _by_row(codes)
    out = np.empty((len(trees.roots) - 1, len(by_row)), np.uint32)
    _find_leaves(trees, by_row, out)
    return out[:, : codes.shape[1]]
