"""Scoring small trees without walking them.

A walk is a chain of dependent loads for each row. Here a tile of 256 rows keeps one byte a row, its *slot*, in
vector registers: the leaf that it would be in if the splits so far were the whole tree. A *step* moves the rows of
one slot whose code lies in a range to another slot, with no branch. The larger child keeps its parent's slot, and
so gets the gaps at no cost. An ordered split is one step, and a nominal split one for each run of levels that leaves.
"""

from typing import NamedTuple

import numpy as np

from queryforest.engine.jit import inner, kernel
from queryforest.engine.trees import Codes, Floats, Integers, Records, Trees
from queryforest.engine.vectors import add, load, move, store, zeros

TILE = 256
_QUARTER = TILE // 4
MOST_LEAVES = 256  # A slot is one byte.
_GROUP = 4  # Trees whose leaves are added in one pass over the sums.
_STEP = np.dtype([("offset", "u4"), ("shift", "u1"), ("limit", "u1"), ("parent", "u1"), ("child", "u1")])


class Plan(NamedTuple):
    columns: Integers  # those that any split uses, in the order of a tile's lines
    steps: Records
    first_step: Integers  # of each tree; empty trees fill up the last group
    first_leaf: Integers
    leaves: Integers  # leaves[first_leaf[tree] + slot] is the slot's node


@inner
def _write_step(steps: Records, at: int, line: int, low: int, high: int, parent: int, child: int) -> None:
    # low <= code <= high as one signed comparison: the shift takes `low` to -128.
    step = steps[at]
    step.offset, step.shift, step.limit = line * TILE, (128 - low) & 255, (high - low - 127) & 255
    step.parent, step.child = parent, child


@kernel
def _write_plan(
    roots: Integers,
    nodes: Records,
    cuts: Integers,
    routes: Integers,
    n_codes: Integers,
    lines: Integers,
    slots: Integers,
    plan: Plan,
) -> None:
    n_steps, n_leaves = 0, 0
    for tree in range(len(plan.first_step) - 1):
        n_slots = 0
        for at in range(roots[min(tree, len(roots) - 1)], roots[min(tree + 1, len(roots) - 1)]):
            node, slot, n_slots = nodes[at], slots[at], max(n_slots, 1)
            if node.column < 0:
                plan.leaves[n_leaves + slot] = at
                continue
            for child in range(node.children):
                slots[node.child + child] = slot if child == node.larger else n_slots
                n_slots += child != node.larger
            if node.route < 0:
                low, high = (1, cuts[at]) if node.larger else (cuts[at] + 1, 255)
                _write_step(plan.steps, n_steps, lines[node.column], low, high, slot, n_slots - 1)
                n_steps += 1
                continue
            route, low = routes[node.route : node.route + n_codes[node.column]], 1
            for code in range(1, len(route)):
                if code + 1 == len(route) or route[code + 1] != route[code]:
                    if route[code] != node.larger:
                        target = slots[node.child + route[code]]
                        _write_step(plan.steps, n_steps, lines[node.column], low, code, slot, target)
                        n_steps += 1
                    low = code + 1
        n_leaves += n_slots
        plan.first_step[tree + 1], plan.first_leaf[tree + 1] = n_steps, n_leaves


def plan_sweep(trees: Trees) -> Plan:
    """The steps of trees that have at most MOST_LEAVES leaves each, over one-byte codes."""
    is_leaf, n_trees = trees.is_leaf, -(-len(trees) // _GROUP) * _GROUP
    used = np.bincount(trees.nodes["column"][~is_leaf], minlength=len(trees.n_codes)) > 0
    plan = Plan(
        columns=np.flatnonzero(used),
        steps=np.empty(len(trees.nodes) + len(trees.routes), _STEP),
        first_step=np.zeros(n_trees + 1, np.int64),
        first_leaf=np.zeros(n_trees + 1, np.int64),
        leaves=np.empty(int(is_leaf.sum()), np.int64),
    )
    lines, slots = np.cumsum(used) - 1, np.zeros(len(trees.nodes), np.int64)
    _write_plan(trees.roots, trees.nodes, trees.cuts, trees.routes, trees.n_codes, lines, slots, plan)
    return plan._replace(steps=plan.steps[: plan.first_step[-1]].copy())


@inner
def _load_tile(plan: Plan, codes: Codes, start: int, tile: Integers) -> int:
    """Copy the used columns of up to TILE rows side by side, where they stay in the nearest cache."""
    n = min(TILE, codes.shape[1] - start)
    for line in range(len(plan.columns)):
        column = codes[plan.columns[line], start : start + n]
        if n == TILE:
            store(tile, line * TILE, load(column, 0, TILE))
        else:
            for i in range(n):
                tile[line, i] = column[i]
    return int(n)


@inner
def _find_slots(plan: Plan, tree: int, tile: Integers, out: Integers) -> None:
    # In four quarters: one vector of the whole tile is scheduled so that it spills out of the registers.
    a = b = c = d = zeros(tile, _QUARTER)
    for at in range(plan.first_step[tree], plan.first_step[tree + 1]):
        step = plan.steps[np.uint64(at)]
        line, shift, limit, parent, child = np.int64(step.offset), step.shift, step.limit, step.parent, step.child
        a = move(a, load(tile, line, _QUARTER), shift, limit, parent, child)
        b = move(b, load(tile, line + _QUARTER, _QUARTER), shift, limit, parent, child)
        c = move(c, load(tile, line + 2 * _QUARTER, _QUARTER), shift, limit, parent, child)
        d = move(d, load(tile, line + 3 * _QUARTER, _QUARTER), shift, limit, parent, child)
    store(out, 0, a)
    store(out, _QUARTER, b)
    store(out, 2 * _QUARTER, c)
    store(out, 3 * _QUARTER, d)


@kernel
def _sum_leaves(plan: Plan, pairs: Floats, codes: Codes, tile: Integers, slots: Integers, out: Floats) -> None:
    """out[row] += each tree's leaf entry. `pairs` is (width / 2, slots of all trees, 2), and `out` (rows, width).

    Every row's sum has the same terms in the same order, wherever the row lies.
    """
    width = out.shape[1]
    for start in range(0, codes.shape[1], TILE):
        n = _load_tile(plan, codes, start, tile)
        for tree in range(0, len(plan.first_step) - 1, _GROUP):
            for member in range(_GROUP):
                _find_slots(plan, tree + member, tile, slots[member])
            for pair in range(len(pairs)):
                a, b = pairs[pair, plan.first_leaf[tree] :], pairs[pair, plan.first_leaf[tree + 1] :]
                c, d = pairs[pair, plan.first_leaf[tree + 2] :], pairs[pair, plan.first_leaf[tree + 3] :]
                for i in range(n):
                    first = add(load(a, 2 * slots[0, i], 2), load(b, 2 * slots[1, i], 2))
                    second = add(load(c, 2 * slots[2, i], 2), load(d, 2 * slots[3, i], 2))
                    at = (start + i) * width + 2 * pair
                    store(out, at, add(load(out, at, 2), add(first, second)))


def _new_tile(lines: int) -> Integers:
    memory = np.zeros(lines * TILE + 64, np.uint8)
    skip = -memory.ctypes.data % 64
    return memory[skip : skip + lines * TILE].reshape(lines, TILE)


def pair_entries(plan: Plan, entries: Floats) -> Floats:
    """The (nodes, width) `entries` in slot order and in pairs of columns. The empty trees read a last slot of zeros."""
    padded = np.zeros((len(plan.leaves) + 1, entries.shape[1] + entries.shape[1] % 2))
    padded[:-1, : entries.shape[1]] = entries[plan.leaves]
    return np.ascontiguousarray(padded.reshape(len(padded), -1, 2).transpose(1, 0, 2))


def sweep_sums(plan: Plan, pairs: Floats, codes: Codes) -> Floats:
    """For each row, the sum over the trees of its leaf's entry, as (rows, width rounded up to even)."""
    out = np.zeros((codes.shape[1], 2 * len(pairs)))
    _sum_leaves(plan, pairs, codes, _new_tile(len(plan.columns)), _new_tile(_GROUP), out)
    return out
