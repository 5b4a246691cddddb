"""Growing independent trees, depth first, on all cores: single trees, forests and the committee."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from queryforest.engine.filled import Filled, fill_sparse, flag_columns, note_places, separate, spell_out
from queryforest.engine.histogram import (
    RECORD,
    ROWS,
    SUMS,
    WEIGHT,
    Histogram,
    aligned_zeros,
    cell_width,
    clear,
    fill,
    new_histogram,
)
from queryforest.engine.jit import inner, kernel
from queryforest.engine.lines import Lines
from queryforest.engine.partition import find_sides, partition, write_leaf, write_split
from queryforest.engine.randomness import below, mix
from queryforest.engine.rules import SQUARES, Rules
from queryforest.engine.sparse import Block, varying
from queryforest.engine.splitter import CANDIDATE, Scratch, choose, new_scratch, search_column
from queryforest.engine.threads import spans, thread_count, thread_map
from queryforest.engine.trees import NODE, Codes, Floats, Integers, Records, Trees, concatenate, plain

_CACHED_ROWS = 3000
_FEW_CLASSES = 8  # With more, the shares of all classes in every node would outweigh the nodes.
_ROWS_PER_CALL = 200_000  # Rows times trees in one kernel call: a small fraction of a second.


@dataclass(frozen=True)
class Training:
    """Labelled rows, as codes."""

    codes: Block
    nominal: NDArray[np.bool_]
    n_codes: Integers
    targets: Floats  # numbers, or each row's class from 0
    n_classes: int  # 0 for regression
    weights: Floats | None = None
    crowd: NDArray[np.bool_] | None = None  # Inputs that come by the hundred from one column, such as words.

    def __len__(self) -> int:
        return len(self.targets)

    @property
    def row_weights(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights

    def take(self, rows: Integers) -> "Training":
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, codes=self.codes.take(rows, axis=1), targets=self.targets[rows], weights=weights)

    def without(self, rows: Integers) -> "Training":
        """The same codes, with no weight on these rows."""
        weights = self.row_weights.copy()
        weights[rows] = 0
        return replace(self, weights=weights) if len(rows) else self

    @property
    def varying_columns(self) -> Integers:
        return varying(self.codes)


class _Data(NamedTuple):
    codes: Codes  # of the dense inputs
    by_row: Codes  # their transpose
    filled: Filled
    nominal: NDArray[np.bool_]
    n_codes: Integers
    varying: Integers
    targets: Floats
    weights: Floats
    n_sums: int


class _Work(NamedTuple):
    bag: Integers
    answers: Floats  # each row's target and its weight in this tree, side by side
    rows: Integers
    spare: Integers
    sides: Integers
    records: Floats
    total: Floats
    classes: Integers  # the class of each of the node's sums
    sum_of: Integers  # and the sum of each class, which is -1 between uses
    columns: Integers  # A permutation. Those known to be constant in the current node come first.
    candidates: Records
    candidate_routes: Integers
    stack: Integers  # (node, start, stop, depth, constant columns)
    ends: Integers
    places: Integers  # These three are for sparse inputs: each row's place in the node,
    line: Codes  # one input's codes,
    flags: NDArray[np.bool_]  # and the inputs in which a small node has a cell.


class _Output(NamedTuple):
    roots: Integers
    nodes: Records
    values: Floats  # If it has no lines, the leaves' shares are listed instead:
    cells: Integers  # each one's node and class,
    shares: Floats  # and the share itself.
    routes: Integers
    n_shares: Integers  # one number


@kernel
def draw_bag(rules: Rules, key: int, tree: int, bag: Integers) -> None:
    """How many times each row is in the tree's sample. Out-of-bag figures draw it again, so it is never stored."""
    n, key = len(bag), mix(mix(key, tree), 0)
    wanted = rules.bag_rows or n
    if rules.replace:
        for row in range(n):
            bag[row] = 0
        for draw in range(wanted):
            bag[below(key, draw, n)] += 1
    else:
        for row in range(n):
            taken = below(key, row, n - row) < wanted
            bag[row] = taken
            wanted -= taken


@inner
def _number_classes(data: _Data, work: _Work, rows: Integers) -> int:
    """Give the node a sum for each class that it holds, in rising order, so that absent ones cost nothing.

    Returns their number. The first three always count, since the split search tells the kind of task by it.
    """
    classes, sum_of, n_sums = work.classes, work.sum_of, min(data.n_sums, 3)
    for k in range(n_sums):
        classes[k] = sum_of[k] = k
    for row in rows:
        own = int(work.answers[row, 0])
        if sum_of[own] < 0:
            at, sum_of[own] = n_sums, 0
            while classes[at - 1] > own:
                classes[at] = classes[at - 1]
                at -= 1
            classes[at], n_sums = own, n_sums + 1
    for k in range(n_sums):
        sum_of[classes[k]] = k
    return n_sums


@inner
def _gather(data: _Data, work: _Work, rows: Integers) -> tuple[bool, int]:
    """Write the rows' records and their total. Returns whether the targets differ, and the number of sums."""
    n_sums = 1 if data.n_sums == 1 else _number_classes(data, work, rows)
    records, total = work.records, work.total
    first, mixed, weight, summed = work.answers[rows[0], 0], False, 0.0, 0.0
    for k in range(SUMS + n_sums):
        total[k] = 0
    for i in range(len(rows)):
        row = rows[i]
        target, own = work.answers[row, 0], work.answers[row, 1]
        mixed |= target != first
        weight += own
        records[i, WEIGHT] = own
        if n_sums == 1:  # Measured from one of the node's own targets, so that large targets lose no digits.
            records[i, SUMS] = own * (target - first)
            summed += own * (target - first)
        else:
            k = work.sum_of[int(target)]
            records[i, SUMS], records[i, 3] = own, k
            total[SUMS + k] += own
    total[ROWS], total[WEIGHT] = len(rows), weight
    if n_sums == 1:
        total[SUMS] = summed
    else:
        for k in range(n_sums):
            work.sum_of[work.classes[k]] = -1
    return mixed, n_sums


@inner
def _write_value(work: _Work, rows: Integers, n_sums: int, out: _Output, at: int, n_shares: int) -> int:
    """Write the node's mean or its shares. Returns how many shares are listed with its own."""
    total = work.total
    if n_sums == 1:
        out.values[at, 0] = work.answers[rows[0], 0] + total[SUMS] / total[WEIGHT]
        return n_shares
    for k in range(n_sums):
        share = total[SUMS + k] / total[WEIGHT]
        if len(out.values):
            out.values[at, work.classes[k]] = share
        elif share:
            out.cells[n_shares, 0], out.cells[n_shares, 1], out.shares[n_shares] = at, work.classes[k], share
            n_shares += 1
    return n_shares


@inner
def _search_node(
    rules: Rules,
    data: _Data,
    work: _Work,
    histogram: Histogram,
    scratch: Scratch,
    rows: Integers,
    n_sums: int,
    n_constant: int,
    key: int,
) -> tuple[int, int]:
    """Draw columns until enough of them vary, and search each. Returns (candidates, constant columns)."""
    columns, n_found = work.columns[: min(rules.tree_columns, len(work.columns))], 0
    note_places(rows, work.places)
    # Nearly all sparse columns are empty in a small node, and its rows tell which sooner than the columns do.
    flagged = 0 < len(rows) * len(data.filled.codes) < (len(columns) - n_constant) * len(work.places)
    if flagged:
        flag_columns(data.filled, rows, work.flags, True)
    for at in range(n_constant, len(columns)):
        if n_found == rules.node_columns:
            break
        drawn = at + below(key, 2 * at, len(columns) - at)
        column = columns[drawn]
        columns[drawn], columns[at] = columns[at], column
        if flagged and not work.flags[column]:
            columns[at], columns[n_constant] = columns[n_constant], column
            n_constant += 1
            continue
        n_codes, line = data.n_codes[column], data.filled.lines[column]
        if line < 0:
            n_seen = fill_sparse(
                histogram, data.filled, column, n_codes, rows, work.places, work.records, work.total, n_sums
            )
        else:
            # A small node's rows lie far apart. By row, all their codes stay in the cache for the whole subtree.
            codes = data.by_row[:, line] if len(rows) <= _CACHED_ROWS else data.codes[line]
            n_seen = fill(histogram, codes, n_codes, rows, work.records, n_sums)
        if n_seen < 2:
            columns[at], columns[n_constant] = columns[n_constant], column
            n_constant += 1
        else:
            found, route = work.candidates[n_found], work.candidate_routes[n_found, :n_codes]
            found.column = column
            cells, seen, cut_key = histogram.cells, histogram.seen[:n_seen], mix(key, 2 * at + 1)
            search_column(rules, data.nominal[column], cells, seen, work.total, n_sums, scratch, cut_key, found, route)
            n_found += 1
        clear(histogram, n_seen, n_sums)
    if flagged:
        flag_columns(data.filled, rows, work.flags, False)
    return n_found, n_constant


@inner
def _start_tree(rules: Rules, data: _Data, work: _Work, key: int) -> int:
    """List the rows of the bag and draw the tree's columns. Returns the number of rows."""
    n_rows, columns = 0, work.columns
    for row in range(len(work.bag)):
        work.rows[n_rows], work.answers[row, 1] = row, work.bag[row] * data.weights[row]
        n_rows += work.answers[row, 1] > 0
    if n_rows == 0:  # The bag holds only rows of no weight.
        for row in range(len(work.bag)):
            work.rows[n_rows], work.answers[row, 1] = row, data.weights[row]
            n_rows += data.weights[row] > 0
    for at in range(len(columns)):
        columns[at] = data.varying[at]
    for at in range(rules.tree_columns if rules.tree_columns < len(columns) else 0):
        drawn = at + below(key, at, len(columns) - at)
        columns[drawn], columns[at] = columns[at], columns[drawn]
    return n_rows


@kernel
def _grow(
    rules: Rules, data: _Data, work: _Work, histogram: Histogram, scratch: Scratch, out: _Output, key: int, first: int
) -> int:
    """Grow trees number `first` and up into `out`. Returns the routes used, or -1 if they need more room.

    A node's rows are one stretch of `work.rows`, and its records are gathered once for all its columns.
    """
    stack, n_nodes, n_routes, n_shares = work.stack, 0, 0, 0
    # Where nothing is drawn, equal splits go to the first column, and the tree does not depend on the seed.
    unsampled = rules.bag_rows == 0 and rules.node_columns >= len(work.columns) and not rules.random_cuts
    for tree in range(len(out.roots) - 1):
        draw_bag(rules, key, first + tree, work.bag)
        tree_key, root = mix(key, first + tree), n_nodes
        n_rows = _start_tree(rules, data, work, mix(tree_key, 1))
        stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3], stack[0, 4] = root, 0, n_rows, 0, 0
        n_nodes, top = n_nodes + 1, 1
        while top:
            top -= 1
            at, start, stop, depth = stack[top, 0], stack[top, 1], stack[top, 2], stack[top, 3]
            node, rows = out.nodes[at], work.rows[start:stop]
            mixed, n_sums = _gather(data, work, rows)
            listed_before, n_shares = n_shares, _write_value(work, rows, n_sums, out, at, n_shares)
            write_leaf(node, len(rows), work.total[WEIGHT])
            if not mixed or depth >= rules.max_depth or len(rows) < max(rules.min_split, 2 * rules.min_leaf):
                continue
            node_key, n_constant = mix(tree_key, 2 + at - root), stack[top, 4]
            n_found, n_constant = _search_node(
                rules, data, work, histogram, scratch, rows, n_sums, n_constant, node_key
            )
            best = choose(rules, work.candidates[:n_found], unsampled)
            if best < 0:
                continue
            if n_routes + 256 > len(out.routes):
                return -1
            found, n_shares = work.candidates[best], listed_before  # Only a leaf keeps its list.
            route = work.candidate_routes[best, : data.n_codes[found.column] * data.nominal[found.column]]
            n_routes = write_split(node, found, n_nodes, route, out.routes, n_routes)
            line = data.filled.lines[found.column]
            if line < 0:
                codes = spell_out(data.filled, found.column, rows, work.line)
            else:
                codes = data.by_row[:, line] if len(rows) <= _CACHED_ROWS else data.codes[line]
            find_sides(node, out.routes, codes, rows, work.sides)
            partition(rows, work.sides, found.children, work.spare, work.ends)
            for child in range(found.children - 1, -1, -1):
                stack[top, 0], stack[top, 1] = n_nodes + child, start + (work.ends[child - 1] if child else 0)
                stack[top, 2], stack[top, 3], stack[top, 4] = start + work.ends[child], depth + 1, n_constant
                top += 1
            n_nodes += found.children
        out.roots[tree + 1] = n_nodes
    out.n_shares[0] = n_shares
    return n_routes


def _new_work(rules: Rules, data: _Data) -> _Work:
    n, n_columns = len(data.targets), len(data.varying)
    n_found, n_sparse = min(n_columns, rules.node_columns), n * (len(data.codes) < len(data.n_codes))
    records = aligned_zeros(n, RECORD)
    records[:, ROWS] = 1
    return _Work(
        bag=np.empty(n, np.int32),
        answers=np.column_stack([data.targets, data.weights]),
        rows=np.empty(n + 1, np.uint32),
        spare=np.empty(n, np.uint32),
        sides=np.empty(n, np.uint8),
        records=records,
        total=np.zeros(cell_width(data.n_sums)),
        classes=np.empty(data.n_sums, np.int64),
        sum_of=np.full(data.n_sums, -1, np.int64),
        columns=np.empty(n_columns, np.int64),
        candidates=np.zeros(n_found, CANDIDATE),
        candidate_routes=np.empty((n_found, 256), np.uint8),
        stack=np.empty((n + 1, 5), np.int64),
        ends=np.empty(257, np.int64),
        places=np.zeros(n_sparse, np.uint32),
        line=np.empty(n_sparse, data.codes.dtype),
        flags=data.filled.lines >= 0,
    )


def _grow_span(rules: Rules, data: _Data, listed: bool, key: int, span: tuple[int, int]) -> Trees:
    first, stop = span
    most_leaves = len(data.targets) if rules.multiway else min(len(data.targets), 1 << min(rules.max_depth, 31))
    room = 2 * most_leaves * (stop - first)
    work, scratch = _new_work(rules, data), new_scratch(int(data.n_codes.max()), data.n_sums)
    histogram = new_histogram(int(data.n_codes.max()), data.n_sums)
    most_shares = len(data.targets) * (stop - first) * listed  # A node has no more classes than rows.
    out = _Output(
        roots=np.zeros(stop - first + 1, np.int64),
        nodes=np.zeros(room, NODE),
        values=np.zeros((0 if listed else room, data.n_sums)),
        cells=np.empty((most_shares, 2), np.int32),
        shares=np.empty(most_shares),
        routes=np.empty(16 * room + 256, np.uint8),
        n_shares=np.zeros(1, np.int64),
    )
    while (n_routes := _grow(rules, data, work, histogram, scratch, out, key, first)) < 0:
        out = out._replace(routes=np.empty(4 * len(out.routes), np.uint8))
    n_nodes, (lines, classes) = int(out.roots[-1]), out.cells[: out.n_shares[0]].T
    nodes = out.nodes[:n_nodes].view(np.uint8).copy().view(NODE)
    trees = Trees(out.roots, nodes, out.values[:n_nodes].copy(), out.routes[:n_routes].copy(), data.n_codes)
    return trees.holding(Lines.of_cells(lines, classes, out.shares, n_nodes, data.n_sums)) if listed else trees


def _drawn_from(training: Training, rules: Rules) -> Integers:
    """The varying columns. Those outside the crowd are listed several times, or a node would seldom draw one."""
    columns = training.varying_columns
    if training.crowd is None or rules.node_columns >= len(columns):
        return columns
    crowd = np.pad(training.crowd, (0, len(training.codes) - len(training.crowd)))[columns]
    times = -(-int(crowd.sum()) // max(int(np.sum(~crowd)), rules.node_columns))
    return np.repeat(columns, np.where(crowd, 1, max(times, 1)))


def grow_trees(training: Training, rules: Rules, n_trees: int, key: int, n_jobs: int | None = None) -> Trees:
    """Tree t depends only on `key` and t. A node's value is each class's share, or the mean target."""
    # Two classes' Gini impurity is twice the variance of one indicator, which takes the faster path of a single sum.
    indicator = training.n_classes == 2 and rules.criterion == SQUARES
    if indicator:
        rules = rules._replace(min_gain=rules.min_gain / 2)
    codes, filled = separate(training.codes)
    data = _Data(
        codes,
        plain(codes.T),
        filled,
        np.array(training.nominal, np.bool_),
        np.array(training.n_codes, np.int32),
        _drawn_from(training, rules),
        np.array(training.targets, np.float64),
        np.array(training.row_weights, np.float64),
        1 if indicator else max(training.n_classes, 1),
    )
    step = min(_ROWS_PER_CALL // len(training), -(-n_trees // (2 * thread_count(n_jobs))))
    listed = n_trees > 1 and training.n_classes > _FEW_CLASSES  # A single tree is pruned and shown node by node.
    trees = concatenate(thread_map(partial(_grow_span, rules, data, listed, key), spans(n_trees, max(step, 1)), n_jobs))
    if indicator:
        trees.nodes["gain"] *= 2
        values = np.column_stack([1 - trees.values, trees.values]).clip(0, 1)
    else:
        values = np.ones_like(trees.values) if training.n_classes == 1 else trees.values
    return replace(trees, values=values)
