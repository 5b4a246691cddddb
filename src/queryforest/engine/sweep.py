"""Scoring small trees without walking them.

A walk is a chain of dependent loads for each row. Here a tile of 256 rows keeps one byte a row, its *slot*, in
vector registers: the leaf that it would be in if the splits so far were the whole tree. A *step* moves the rows of
one slot whose code lies in a range to another slot, with no branch. The larger child keeps its parent's slot, and
so gets the gaps at no cost. An ordered split is one step. A nominal column is laid out as one bit a level, eight
levels to a line of the tile, and its split is one step for each line with levels that leave.
"""

from typing import Any, NamedTuple

import numpy as np

from queryforest.engine.histogram import aligned_zeros
from queryforest.engine.jit import inner, kernel
from queryforest.engine.lines import Entries
from queryforest.engine.simd import add, load, move, store, zeros
from queryforest.engine.trees import Codes, Floats, Integers, Records, Trees

TILE = 256
_QUARTER = TILE // 4
MOST_LEAVES = 256  # A slot is one byte.
_GROUP = 4  # Trees whose leaves are added in one pass over the sums.
_STEP = np.dtype(
    [("offset", "u4"), ("mask", "u1"), ("shift", "u1"), ("limit", "u1"), ("parent", "u1"), ("child", "u1")], align=True
)


class Plan(NamedTuple):
    columns: Integers  # of each line of a tile
    first_level: Integers  # of each line: the code of its lowest bit, or 0 if it holds an ordered column's codes
    steps: Records
    first_step: Integers  # of each tree; empty trees fill up the last group
    first_leaf: Integers
    leaves: Integers  # leaves[first_leaf[tree] + slot] is the slot's node
    masked: bool  # Whether any step has a mask.


@inner
def _write_step(step: Any, line: int, mask: int, low: int, high: int, parent: int, child: int) -> None:
    # low <= byte & mask <= high as one signed comparison: the shift takes `low` to -128.
    step.offset, step.shift, step.limit = line * TILE, (128 - low) & 255, (high - low - 127) & 255
    step.mask, step.parent, step.child = mask, parent, child


@inner
def _write_level_steps(steps: Records, node: Any, route: Integers, line: int, slot: int, slots: Integers) -> int:
    """The steps of a nominal split. Returns their number."""
    n_steps = 0
    for first in range(1, len(route), 8):
        sides, done = route[first : first + 8], 0
        for bit in range(len(sides)):
            if sides[bit] != node.larger and not done >> bit & 1:
                mask = 0
                for other in range(bit, len(sides)):
                    mask |= int(sides[other] == sides[bit]) << other
                _write_step(steps[n_steps], line + first // 8, mask, 1, 255, slot, slots[node.child + sides[bit]])
                n_steps, done = n_steps + 1, done | mask
    return n_steps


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
                _write_step(plan.steps[n_steps], lines[node.column], 255, low, high, slot, n_slots - 1)
                n_steps += 1
            else:
                route = routes[node.route : node.route + n_codes[node.column]]
                n_steps += _write_level_steps(plan.steps[n_steps:], node, route, lines[node.column], slot, slots)
        n_leaves += n_slots
        plan.first_step[tree + 1], plan.first_leaf[tree + 1] = n_steps, n_leaves


def plan_sweep(trees: Trees) -> Plan:
    """The steps of trees that have at most MOST_LEAVES leaves each, over one-byte codes."""
    is_leaf, n_trees = trees.is_leaf, -(-len(trees) // _GROUP) * _GROUP
    columns, nominal = trees.nodes["column"], np.zeros(len(trees.n_codes), np.bool_)
    nominal[columns[trees.nodes["route"] >= 0]] = True
    used = np.bincount(columns[~is_leaf], minlength=len(nominal)) > 0
    n_lines = np.where(nominal, (trees.n_codes + 6) // 8, used)
    lines, of_line = np.cumsum(n_lines, dtype=np.int64) - n_lines, np.repeat(np.arange(len(used)), n_lines)
    plan = Plan(
        columns=of_line,
        first_level=(1 + 8 * (np.arange(len(of_line)) - lines[of_line])) * nominal[of_line],
        steps=np.empty(len(trees.nodes) + len(trees.routes), _STEP),
        first_step=np.zeros(n_trees + 1, np.int64),
        first_leaf=np.zeros(n_trees + 1, np.int64),
        leaves=np.empty(int(is_leaf.sum()), np.int64),
        masked=bool(nominal.any()),
    )
    slots = np.zeros(len(trees.nodes), np.int64)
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
        first, bits = np.uint8(plan.first_level[line]), tile[line]
        for i in range(TILE if first else 0):
            level = np.uint8(bits[i] - first)
            bits[i] = np.uint8(1 << (level & 7)) if level < 8 and bits[i] >= first else 0
    return int(n)


@inner
def _take_steps(plan: Plan, tree: int, tile: Integers, out: Integers, masked: bool) -> None:
    # In four quarters: one vector of the whole tile is scheduled so that it spills out of the registers.
    a = b = c = d = zeros(tile, _QUARTER)
    for at in range(plan.first_step[tree], plan.first_step[tree + 1]):
        step = plan.steps[np.uint64(at)]
        line, shift, limit, parent, child = np.int64(step.offset), step.shift, step.limit, step.parent, step.child
        mask = step.mask if masked else np.uint8(255)
        a = move(a, load(tile, line, _QUARTER), mask, shift, limit, parent, child)
        b = move(b, load(tile, line + _QUARTER, _QUARTER), mask, shift, limit, parent, child)
        c = move(c, load(tile, line + 2 * _QUARTER, _QUARTER), mask, shift, limit, parent, child)
        d = move(d, load(tile, line + 3 * _QUARTER, _QUARTER), mask, shift, limit, parent, child)
    store(out, 0, a)
    store(out, _QUARTER, b)
    store(out, 2 * _QUARTER, c)
    store(out, 3 * _QUARTER, d)


@inner
def _find_slots(plan: Plan, tree: int, tile: Integers, out: Integers) -> None:
    if plan.masked:  # Two copies of the loop, so that tables of numbers do not pay for the mask.
        _take_steps(plan, tree, tile, out, True)
    else:
        _take_steps(plan, tree, tile, out, False)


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


@kernel
def _count_leaves(plan: Plan, codes: Codes, tile: Integers, slots: Integers, out: Integers) -> None:
    """out[slot of all trees] += its rows. Several trees take turns, so that no count waits for its own last update."""
    for start in range(0, codes.shape[1], TILE):
        n = _load_tile(plan, codes, start, tile)
        for tree in range(0, len(plan.first_step) - 1, _GROUP):
            for member in range(_GROUP):
                _find_slots(plan, tree + member, tile, slots[member])
            a, b = out[plan.first_leaf[tree] :], out[plan.first_leaf[tree + 1] :]
            c, d = out[plan.first_leaf[tree + 2] :], out[plan.first_leaf[tree + 3] :]
            for i in range(n):
                a[slots[0, i]] += 1
                b[slots[1, i]] += 1
                c[slots[2, i]] += 1
                d[slots[3, i]] += 1


def _new_tile(lines: int) -> Integers:
    return aligned_zeros(lines, TILE // 8).view(np.uint8)


def pair_entries(leaves: Integers, entries: Entries) -> Floats:
    """The (nodes, width) `entries` in slot order and in pairs of columns. The empty trees read a last slot of zeros."""
    padded = np.zeros((len(leaves) + 1, entries.shape[1] + entries.shape[1] % 2))
    padded[:-1, : entries.shape[1]] = entries[leaves]
    return np.ascontiguousarray(padded.reshape(len(padded), -1, 2).transpose(1, 0, 2))


def sweep_sums(plan: Plan, pairs: Floats, codes: Codes) -> Floats:
    """For each row, the sum over the trees of its leaf's entry, as (rows, width rounded up to even)."""
    out = np.zeros((codes.shape[1], 2 * len(pairs)))
    _sum_leaves(plan, pairs, codes, _new_tile(len(plan.columns)), _new_tile(_GROUP), out)
    return out


def sweep_counts(plan: Plan, codes: Codes) -> Integers:
    """The rows that end in each of `plan.leaves`."""
    out = np.zeros(len(plan.leaves) + 1, np.int32)
    _count_leaves(plan, codes, _new_tile(len(plan.columns)), _new_tile(_GROUP), out)
    return out[:-1]
