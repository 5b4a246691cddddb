"""Growing one tree of a boosted model, a level at a time.

Boosted trees depend on each other, so the cores share the work within a tree. Histograms, the split search and the
partition are those of `grower.py`. A level has four steps: PREPARE; SEARCH, shared out by column; CHOOSE; and
DIVIDE, shared out by node. A large node keeps its histograms, so that its larger child's can be found by
subtraction. Two siblings sum only the columns that one of them has drawn.

Rows outside the bag are carried along behind the others, so every row's score is updated without walking the tree.
"""

from typing import Any, NamedTuple

import numpy as np

from queryforest.engine.filled import Chains, Filled, chain_cells, code_at, fill_chained, spell_out
from queryforest.engine.histogram import (
    RECORD,
    ROWS,
    SUMS,
    WEIGHT,
    Histogram,
    add_rows,
    add_rows_thrice,
    clear,
    fill,
    list_filled,
)
from queryforest.engine.jit import inner, kernel
from queryforest.engine.partition import find_sides, partition, write_leaf, write_split
from queryforest.engine.randomness import mix
from queryforest.engine.rules import Rules
from queryforest.engine.simd import load, store, subtract, zeros
from queryforest.engine.splitter import Scratch, choose, search_column
from queryforest.engine.surrogates import Tally, find_surrogates, surrogate_side
from queryforest.engine.trees import Codes, Floats, Integers, Records

PREPARE, SEARCH, CHOOSE, DIVIDE = range(4)
STORED_ROWS = 1024  # In a smaller node, summing its rows again costs less than subtracting histograms.
_DRAWN = -2.0  # in place of the gain of a candidate that is still to be searched

SPAN = np.dtype([("start", "i8"), ("bagged", "i8"), ("stop", "i8"), ("store", "i8"), ("surrogates", "i8")])
# The entries of `Growth.counts`. The level that is being searched is nodes FIRST to LAST - 1.
FIRST, LAST, NODES, ROUTES, STORES = range(5)


class Columns(NamedTuple):
    codes: Codes  # of the dense inputs. There are stores only if all are.
    by_row: Codes  # their transpose, if there are to be surrogates
    filled: Filled
    nominal: Any
    n_codes: Integers
    varying: Integers
    searched: Integers  # the varying columns, less those with too few filled cells for a leaf
    ranks: Integers  # each varying column's place among those, or their number
    offsets: Integers  # where each searched column's cells start in a store
    route_offsets: Integers  # and its route among a node's candidates. An ordered column's is empty.
    gaps: Any  # whether each dense input has one


class Growth(NamedTuple):
    """A tree in the making."""

    counts: Integers
    nodes: Records
    spans: Records  # Each node's stretch of `rows`, with its bagged rows first, and its store or -1.
    totals: Floats
    routes: Integers
    surrogates: Records  # (nodes, most)
    surrogate_routes: Integers  # (nodes, 256 * most)
    rows: Integers
    spare: Integers
    sides: Integers
    places: Integers  # If there are sparse inputs, each bagged row's place in `rows`,
    homes: Integers  # and its node. Other rows have the last, which is never used.
    records: Floats  # in the order of `rows`
    stores: Floats  # (stores, all columns' codes, RECORD)
    held: Any  # (stores, searched columns): which histograms are in a store
    candidates: Records  # (nodes of a level, searched columns and a spare)
    candidate_routes: Integers  # (nodes of a level, the codes of the searched nominal columns)


class Signal(NamedTuple):
    """What one tree is fitted to."""

    residuals: Floats  # minus the loss's gradient, times the row's weight
    curvatures: Floats  # its second derivative, likewise
    bag: Any
    chances: Floats  # The varying columns' cumulative weights, by which a node draws `node_columns` times.


class Worker(NamedTuple):
    start: int  # its share of the searched columns
    stop: int
    waiting: Integers  # (2, 3): the lines and offsets of histograms that are to be summed together
    inherited: Any  # the searched columns in which a larger sibling's histogram is found by subtraction
    chains: Chains
    histogram: Histogram
    scratch: Scratch
    tally: Tally
    ends: Integers
    line: Codes  # for a sparse input's codes
    row: Codes  # for one row's codes, of which only its surrogates' are written


@inner
def _open(growth: Growth, signal: Signal, at: int, start: int, bagged: int, stop: int, kept: int) -> None:
    """Make node `at` a leaf of the given rows, and gather their records."""
    span, rows, records = growth.spans[at], growth.rows[start:bagged], growth.records[start:bagged]
    span.start, span.bagged, span.stop, span.store, span.surrogates = start, bagged, stop, kept, 0
    for i in range(len(rows) if len(growth.homes) else 0):
        growth.places[rows[i]], growth.homes[rows[i]] = start + i, at
    weight, summed = 0.0, 0.0
    for i in range(len(rows)):
        curvature, residual = signal.curvatures[rows[i]], signal.residuals[rows[i]]
        records[i, WEIGHT], records[i, SUMS] = curvature, residual
        weight, summed = weight + curvature, summed + residual
    growth.totals[at, ROWS], growth.totals[at, WEIGHT], growth.totals[at, SUMS] = len(rows), weight, summed
    write_leaf(growth.nodes[at], len(rows), weight)


@inner
def _draw_columns(rules: Rules, columns: Columns, growth: Growth, signal: Signal, key: int) -> None:
    """Mark the columns that each node of the level looks at."""
    chances, n_columns = signal.chances, len(signal.chances)
    for at in range(growth.counts[FIRST], growth.counts[LAST]):
        candidates, draws = growth.candidates[at - growth.counts[FIRST]], rules.node_columns < n_columns
        divisible = growth.nodes[at].rows >= max(rules.min_split, 2 * rules.min_leaf)
        for found in candidates:
            found.gain = _DRAWN if divisible and not draws else -1.0
        for draw in range(rules.node_columns if divisible and draws else 0):
            share = mix(mix(key, at), draw) * 2.0**-63
            point, low, high = share * chances[-1], min(int(share * n_columns), n_columns - 1), n_columns - 1
            if chances[low] <= point or (low and chances[low - 1] > point):  # With even chances the guess is right.
                low = 0
                while low < high:
                    middle = (low + high) // 2
                    low, high = (middle + 1, high) if chances[middle] <= point else (low, middle)
            candidates[columns.ranks[low]].gain = _DRAWN


@inner
def _start(growth: Growth, signal: Signal) -> None:
    n, bagged = len(signal.bag), 0
    for row in range(n):
        growth.rows[bagged] = row
        bagged += signal.bag[row]
    place = bagged
    for row in range(n if bagged < n else 0):
        growth.rows[place] = row
        place += not signal.bag[row]
    for row in range(len(growth.homes)):
        growth.homes[row] = len(growth.nodes) - 1
    _open(growth, signal, 0, 0, bagged, n, 0 if len(growth.stores) and bagged >= STORED_ROWS else -1)
    counts = growth.counts
    counts[FIRST], counts[LAST], counts[NODES], counts[ROUTES], counts[STORES] = 0, 1, 1, 0, 1


@inner
def _sum_store(columns: Columns, growth: Growth, worker: Worker, at: int, larger: bool) -> None:
    """Sum node `at`'s rows for the columns that its store is to hold, but for those that a `larger` inherits."""
    span, lines, starts, n_waiting = growth.spans[at], worker.waiting[0], worker.waiting[1], 0
    rows, records = growth.rows[span.start : span.bagged], growth.records[span.start :]
    cells = growth.stores[span.store]
    for place in range(worker.start, worker.stop):
        if growth.held[span.store, place] and not (larger and worker.inherited[place]):
            for code in range(columns.offsets[place], columns.offsets[place + 1]):
                store(cells, code * RECORD, zeros(cells, RECORD))
            lines[n_waiting], starts[n_waiting] = columns.searched[place], columns.offsets[place]
            n_waiting = (n_waiting + 1) % 3
            if not n_waiting:
                add_rows_thrice(columns.codes, lines, starts, rows, records, cells)
    for i in range(n_waiting):
        add_rows(columns.codes[lines[i]], rows, records, cells[starts[i] :])


@inner
def _fill_stores(columns: Columns, growth: Growth, worker: Worker, at: int) -> None:
    """The stored histograms that the root needs, or the siblings `at` and `at + 1`.

    The larger has its parent's store. The root plays both parts.
    """
    small = at + int(at > 0 and growth.nodes[at + 1].rows < growth.nodes[at].rows)
    large, first = 2 * at + 1 - small if at else 0, growth.counts[FIRST]
    small_store, large_store, inherited = growth.spans[small].store, growth.spans[large].store, worker.inherited
    for place in range(worker.start, worker.stop):
        by_small = growth.candidates[small - first, place].gain == _DRAWN
        by_large = growth.candidates[large - first, place].gain == _DRAWN
        inherited[place] = at > 0 and growth.held[large_store, place] and (by_small or by_large)
        growth.held[small_store, place] = by_small or inherited[place]
        growth.held[large_store, place] = by_large or inherited[place]
    for turn in range(2 if at else 1):  # A loop, so that the sums are compiled once.
        _sum_store(columns, growth, worker, large if turn else small, turn == 1)
    cells, others = growth.stores[large_store], growth.stores[small_store]
    for place in range(worker.start, worker.stop):
        for code in range(columns.offsets[place], columns.offsets[place + inherited[place]]):
            here = code * RECORD
            store(cells, here, subtract(load(cells, here, RECORD), load(others, here, RECORD)))


@inner
def _search(rules: Rules, columns: Columns, growth: Growth, worker: Worker, first: int, last: int) -> None:
    """Find the candidates of nodes `first` to `last` - 1 in the worker's columns."""
    histogram, filled, chains, level = worker.histogram, columns.filled, worker.chains, growth.counts[FIRST]
    route_offsets = columns.route_offsets
    for place in range(worker.start, worker.stop):
        column, low, high = columns.searched[place], columns.offsets[place], columns.offsets[place + 1]
        n_codes, line = high - low, filled.lines[column]
        if line < 0:
            chain_cells(filled, column, growth.homes, chains, first, last)
        for at in range(first, last):
            span, found, total = growth.spans[at], growth.candidates[at - level, place], growth.totals[at]
            if (line < 0 and chains.counts[at] < rules.min_leaf) or found.gain != _DRAWN:
                continue
            found.column, cells, records = column, histogram.cells[:n_codes], growth.records
            if span.store >= 0:
                cells = growth.stores[span.store, low:high]
                n_seen = list_filled(cells, n_codes, histogram.seen)
            elif line < 0:
                n_seen = fill_chained(histogram, filled, column, n_codes, chains, at, growth.places, records, total)
            else:
                rows = growth.rows[span.start : span.bagged]
                n_seen = fill(histogram, columns.codes[line], n_codes, rows, records[span.start :], 1)
            if n_seen > 1:
                route = growth.candidate_routes[at - level, route_offsets[place] : route_offsets[place + 1]]
                seen = histogram.seen[:n_seen]
                search_column(rules, columns.nominal[column], cells, seen, total, 1, worker.scratch, 0, found, route)
            if span.store < 0:
                clear(histogram, n_seen, 1)


@inner
def _choose(rules: Rules, columns: Columns, growth: Growth) -> None:
    counts = growth.counts
    for at in range(counts[FIRST], counts[LAST]):
        candidates = growth.candidates[at - counts[FIRST]][:-1]
        place = choose(rules, candidates, True)
        if place < 0:
            continue
        found, low, high = candidates[place], columns.route_offsets[place], columns.route_offsets[place + 1]
        route = growth.candidate_routes[at - counts[FIRST], low:high]
        counts[ROUTES] = write_split(growth.nodes[at], found, counts[NODES], route, growth.routes, counts[ROUTES])
        # The store for the smaller child waits in the first child's span.
        stored = growth.spans[at].store >= 0 and growth.nodes[at].rows >= STORED_ROWS
        stored = stored and counts[STORES] < len(growth.stores)
        growth.spans[counts[NODES]].store = counts[STORES] if stored else -1
        counts[NODES], counts[STORES] = counts[NODES] + 2, counts[STORES] + stored


@inner
def _divide(columns: Columns, growth: Growth, signal: Signal, worker: Worker, at: int) -> None:
    node, span = growth.nodes[at], growth.spans[at]
    rows, sides, n_bagged = growth.rows[span.start : span.stop], growth.sides[span.start :], node.rows
    line, routes = columns.filled.lines[node.column], growth.surrogate_routes[at]
    column = columns.codes[line] if line >= 0 else spell_out(columns.filled, node.column, rows, worker.line)
    find_sides(node, growth.routes, column, rows, sides)
    if growth.surrogates.shape[1]:
        span.surrogates = find_surrogates(
            columns.by_row,
            columns.filled,
            columns.nominal,
            columns.n_codes,
            columns.varying,
            node.column,
            column,
            rows[:n_bagged],
            sides,
            worker.tally,
            growth.surrogates[at],
            routes,
        )
        surrogates = growth.surrogates[at, : span.surrogates]
        for i in range(len(rows) if line < 0 or columns.gaps[line] else 0):
            if column[rows[i]] == 0:
                for each in surrogates:
                    worker.row[each.column] = code_at(columns.filled, columns.by_row, rows[i], each.column)
                sides[i] = surrogate_side(surrogates, routes, worker.row, node.larger)
    partition(rows, sides, 2, growth.spare[span.start :], worker.ends)
    n_right = len(rows) - worker.ends[0]
    for side in sides[n_bagged : len(rows)]:
        n_right -= side
    n_left, middle, new = n_bagged - n_right, span.start + worker.ends[0], growth.spans[node.child].store
    kept = span.store if new >= 0 else -1
    for side in range(2):
        start, n, stop = (middle, n_right, span.stop) if side else (span.start, n_left, middle)
        _open(growth, signal, node.child + side, start, start + n, stop, new if side == (n_right < n_left) else kept)


@kernel
def advance(
    rules: Rules,
    columns: Columns,
    growth: Growth,
    signal: Signal,
    worker: Worker,
    key: int,
    first: int,
    stop: int,
    share: int,
    shares: int,
) -> None:
    """Do one of `shares` shares of steps `first` to `stop` - 1. Level d's steps are 4 * d + PREPARE and so on."""
    counts = growth.counts
    for step in range(first, stop):
        if step % 4 == PREPARE:
            if step:
                counts[FIRST], counts[LAST] = counts[LAST], counts[NODES]
            else:
                _start(growth, signal)
            _draw_columns(rules, columns, growth, signal, key)
        elif step % 4 == SEARCH:
            # Siblings are searched while their stores are in the cache. A sparse column serves a level in one pass.
            together = counts[LAST] - counts[FIRST] if len(growth.homes) else 2
            for at in range(counts[FIRST], counts[LAST], max(together, 1)):
                if growth.spans[at].store >= 0:
                    _fill_stores(columns, growth, worker, at)
                _search(rules, columns, growth, worker, at, min(at + together, counts[LAST]))
        elif step % 4 == CHOOSE:
            _choose(rules, columns, growth)
        else:
            for at in range(counts[FIRST], counts[LAST]):
                middle = (growth.spans[at].start + growth.spans[at].stop) // 2
                if growth.nodes[at].column >= 0 and middle * shares // len(signal.bag) == share:
                    _divide(columns, growth, signal, worker, at)


@kernel
def add_leaves(nodes: Records, spans: Records, rows: Integers, values: Floats, scores: Floats) -> None:
    """Add its leaf's value to each row's score."""
    for at in range(len(nodes)):
        if nodes[at].column < 0:
            for row in rows[spans[at].start : spans[at].stop]:
                scores[row] += values[at]
