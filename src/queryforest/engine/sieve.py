"""Scoring trees of up to a few thousand leaves with sets of rows.

A *set* has one bit for each row of a tile, so a few vector instructions split all of a node's rows. A table holds, for
each column and code, the rows with at most that code. The rows with a code in some range are then the difference of
two sets. As in a sweep, each leaf has a *slot*, and the larger child keeps its parent's. A *step* takes one child's
rows out of it, into the next free slot. Writing sets is what takes the time, so two sibling leaves share a slot, and
their split, a *twig*, only marks the rows that leave.

The children of a nominal split have many ranges. The sets at their ends are toggled into one running set, whose every
state is kept, so that a child's rows are again the difference of two sets.
"""

from typing import Any, NamedTuple

import numpy as np

from queryforest.engine.histogram import aligned_zeros
from queryforest.engine.jit import inner, kernel
from queryforest.engine.simd import add, both, load, push_bit, store, toggle, zeros
from queryforest.engine.trees import Codes, Floats, Integers, Records, Trees

_WORDS = 32  # of a set. Row r is bit r // _WORDS of word r % _WORDS.
TILE = 16 * _WORDS
_MOST_STEPS = 3000  # of an average tree. With more, a walk is faster.
_MOST_NODES = 2**15  # of any tree, so that 16 bits number its leaves
_MOST_SETS = 2**16
_STEP = np.dtype([("parent", "u4"), ("one", "u4"), ("other", "u4")])  # a slot, and two sets


class Sieve(NamedTuple):
    """A set is named by the place of its first word. The table comes first, and then the running set's states."""

    first_set: Integers  # of each column, counted in sets. One that no split uses has none.
    ends: Integers  # the sets to toggle
    steps: Records
    twigs: Records
    starts: Integers  # (trees + 1, 3): each tree's first end, step and twig
    leaves: Integers  # leaves[2 * (tree + its first step + slot) + mark] is a row's node


def _sets_by_column(trees: Trees) -> Integers:
    return trees.n_codes * (np.bincount(trees.nodes["column"] + 1, minlength=len(trees.n_codes) + 1)[1:] > 0)


def can_sieve(trees: Trees) -> bool:
    """Whether the trees fit a sieve, and are scored sooner by it than by a walk."""
    if trees.n_codes.max() > 256 or len(trees.surrogates) or np.diff(trees.roots).max() > _MOST_NODES:
        return False
    n_sets = int(_sets_by_column(trees).sum())
    work = len(trees.nodes) / 2 + len(trees.routes) / 16 + n_sets
    return n_sets <= _MOST_SETS and work <= _MOST_STEPS * len(trees)


@kernel
def _write_sieve(roots: Integers, nodes: Records, routes: Integers, slots: Integers, sieve: Sieve) -> None:
    first_set, ends = sieve.first_set, sieve.ends
    n_ends = n_steps = n_twigs = 0
    for tree in range(len(roots) - 1):
        states, first_step = first_set[-1] - n_ends, n_steps
        for at in range(roots[tree], roots[tree + 1]):
            node, slot = nodes[at], slots[at]  # twice its number, plus the mark
            if node.column < 0:
                sieve.leaves[2 * (tree + first_step) + slot] = at
                continue
            gaps, last = first_set[node.column], first_set[node.column + 1] - 1
            twig = node.children == 2 and nodes[node.child].column < 0 and nodes[node.child + 1].column < 0
            for child in range(node.children):
                if child == node.larger:
                    slots[node.child + child] = slot
                    continue
                one, other = gaps + (node.low + node.high - 1) // 2, last if child else gaps
                if node.route >= 0:
                    one, inside = states + n_ends, False
                    for end in range(gaps, last + 1):
                        if inside != (end < last and routes[node.route + end - gaps + 1] == child):
                            ends[n_ends], n_ends, inside = end * _WORDS, n_ends + 1, not inside
                    other = states + n_ends
                step = sieve.twigs[n_twigs] if twig else sieve.steps[n_steps]
                step.parent, step.one, step.other = slot // 2 * _WORDS, one * _WORDS, other * _WORDS
                n_twigs, n_steps = n_twigs + twig, n_steps + 1 - twig
                slots[node.child + child] = slot + 1 if twig else 2 * (n_steps - first_step)
        sieve.starts[tree + 1, 0], sieve.starts[tree + 1, 1], sieve.starts[tree + 1, 2] = n_ends, n_steps, n_twigs


def plan_sieve(trees: Trees) -> Sieve:
    n_leaves, nominal = int(trees.is_leaf.sum()), trees.nodes["column"][trees.nodes["route"] >= 0]
    sieve = Sieve(
        first_set=np.append(0, np.cumsum(_sets_by_column(trees), dtype=np.int64)),
        ends=np.empty(2 * int(trees.n_codes[nominal].sum()), np.uint32),
        steps=np.empty(n_leaves, _STEP),
        twigs=np.empty(n_leaves // 2, _STEP),
        starts=np.zeros((len(trees) + 1, 3), np.int64),
        leaves=np.full(2 * n_leaves, np.argmax(trees.is_leaf), np.int64),
    )
    _write_sieve(trees.roots, trees.nodes, trees.routes, np.zeros(len(trees.nodes), np.int32), sieve)
    n_ends, n_steps, _ = sieve.starts[-1]
    return sieve._replace(ends=sieve.ends[:n_ends].copy(), leaves=sieve.leaves[: 2 * (len(trees) + n_steps)])


@inner
def _fill_table(first_set: Integers, codes: Codes, start: int, n: int, sets: Integers) -> None:
    for column in range(len(first_set) - 1):
        n_codes = first_set[column + 1] - first_set[column]
        own, line, running = sets[first_set[column] * _WORDS :], codes[column, start:], zeros(sets, _WORDS)
        for code in range(n_codes):
            store(own, code * _WORDS, running)
        for row in range(n if n_codes else 0):
            own[np.uint64(line[row] * _WORDS + row % _WORDS)] |= 1 << row // _WORDS
        for code in range(n_codes):
            running = toggle(running, load(own, code * _WORDS, _WORDS))
            store(own, code * _WORDS, running)


@inner
def _leaving(step: Any, sets: Integers, slots: Integers) -> Any:
    return both(load(slots, step.parent, _WORDS), toggle(load(sets, step.one, _WORDS), load(sets, step.other, _WORDS)))


@inner
def _fill_slots(sieve: Sieve, tree: int, sets: Integers, slots: Integers, marks: Integers) -> int:
    """Put each row of the tile in its leaf's slot, and write the set of those marked. Returns the number of slots."""
    ends = sieve.ends[sieve.starts[tree, 0] : sieve.starts[tree + 1, 0]]
    steps = sieve.steps[sieve.starts[tree, 1] : sieve.starts[tree + 1, 1]]
    running = zeros(sets, _WORDS)
    for at in range(len(ends)):
        running = toggle(running, load(sets, ends[at], _WORDS))
        store(sets, (sieve.first_set[-1] + 1 + at) * _WORDS, running)
    for word in range(_WORDS):
        slots[word] = 0xFFFF
    for at in range(len(steps)):
        parent, leaving = steps[at].parent, _leaving(steps[at], sets, slots)
        store(slots, parent, toggle(load(slots, parent, _WORDS), leaving))
        store(slots, (at + 1) * _WORDS, leaving)
    marked, twigs = zeros(sets, _WORDS), sieve.twigs[sieve.starts[tree, 2] : sieve.starts[tree + 1, 2]]
    for at in range(len(twigs)):
        marked = toggle(marked, _leaving(twigs[at], sets, slots))
    store(marks, 0, marked)
    return len(steps) + 1


@inner
def _number_rows(slots: Integers, n_slots: int, digits: Integers, numbers: Integers) -> None:
    """Write 2 * slot + mark for each row. `digits` has a set for each bit of that, and starts with the marks.

    Merging the slots in fours, again and again, gives two more each time.
    """
    n_digits, empty = 1, zeros(slots, _WORDS)
    while n_slots > 1:
        for spare in range(n_slots, n_slots + 3):
            store(slots, spare * _WORDS, empty)
        n_slots, low, high = (n_slots + 3) // 4, empty, empty
        for group in range(n_slots):
            at = 4 * group * _WORDS
            second, fourth = load(slots, at + _WORDS, _WORDS), load(slots, at + 3 * _WORDS, _WORDS)
            upper = toggle(load(slots, at + 2 * _WORDS, _WORDS), fourth)
            low, high = toggle(low, toggle(second, fourth)), toggle(high, upper)
            store(slots, group * _WORDS, toggle(toggle(load(slots, at, _WORDS), second), upper))
        store(digits, n_digits * _WORDS, low)
        store(digits, (n_digits + 1) * _WORDS, high)
        n_digits += 2
    for bit in range(16):
        found = empty
        for digit in range(n_digits - 1, -1, -1):
            found = push_bit(found, load(digits, digit * _WORDS, _WORDS), np.uint16(bit))
        store(numbers, bit * _WORDS, found)


@kernel
def _sum_slots(
    sieve: Sieve, pairs: Floats, codes: Codes, sets: Integers, slots: Integers, spare: Integers, out: Floats
) -> None:
    """out[pair, row] += each tree's leaf entry. `pairs` is (width / 2, slots of all trees, 2)."""
    numbers = spare[TILE:]
    for start in range(0, codes.shape[1], TILE):
        n = min(TILE, codes.shape[1] - start)
        _fill_table(sieve.first_set, codes, start, n, sets)
        for tree in range(len(sieve.starts) - 1):
            _number_rows(slots, _fill_slots(sieve, tree, sets, slots, spare), spare, numbers)
            for pair in range(len(pairs)):
                entries, sums = pairs[pair, 2 * (tree + sieve.starts[tree, 1]) :], out[pair, start:]
                for row in range(n):
                    store(sums, 2 * row, add(load(sums, 2 * row, 2), load(entries, 2 * numbers[row], 2)))


def _new_sets(count: int) -> Integers:
    return aligned_zeros(count * _WORDS // 4).view(np.uint16)


def sieve_sums(sieve: Sieve, pairs: Floats, codes: Codes) -> Floats:
    """As `sweep_sums`, but the trees are added in turn, as in a walk. So those two agree to the last digit."""
    most_ends, most_steps, _ = np.diff(sieve.starts, axis=0).max(axis=0)
    sets, slots = _new_sets(sieve.first_set[-1] + 1 + most_ends), _new_sets(most_steps + 4)
    out = np.zeros((len(pairs), codes.shape[1], 2))
    _sum_slots(sieve, pairs, codes, sets, slots, _new_sets(32), out)
    return out.transpose(1, 0, 2).reshape(codes.shape[1], 2 * len(pairs))
