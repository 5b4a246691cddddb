"""Growing one tree of a boosted model, a level at a time.

Boosted trees depend on each other, so the cores share the work within a tree. Histograms, the split search and the
partition are those of `grower.py`. A level has four steps: PREPARE; SEARCH, shared out by column; CHOOSE; and
DIVIDE, shared out by node. A large node keeps its histograms, so that its larger child's are found by subtraction.

Rows outside the bag are carried along behind the others, so every row's score is updated without walking the tree.
"""

from typing import Any, NamedTuple

import numpy as np

from queryforest.engine.filled import Filled, code_at, fill_sparse, note_places, spell_out
from queryforest.engine.histogram import (
    RECORD,
    ROWS,
    SUMS,
    WEIGHT,
    Histogram,
    add_rows,
    add_rows_twice,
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
    offsets: Integers  # where each varying column's cells start in a store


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
    places: Integers  # each bagged row's place in its node, if there are sparse inputs
    records: Floats  # in the order of `rows`
    stores: Floats  # (stores, all columns' codes, RECORD)
    candidates: Records  # (nodes of a level, varying columns)
    candidate_routes: Integers


class Signal(NamedTuple):
    """What one tree is fitted to."""

    residuals: Floats  # minus the loss's gradient, times the row's weight
    curvatures: Floats  # its second derivative, likewise
    bag: Any
    chances: Floats  # The varying columns' cumulative weights, by which a node draws `node_columns` times.


class Worker(NamedTuple):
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
    note_places(rows, growth.places)
    weight, summed = 0.0, 0.0
    for i in range(len(rows)):
        curvature, residual = signal.curvatures[rows[i]], signal.residuals[rows[i]]
        records[i, WEIGHT], records[i, SUMS] = curvature, residual
        weight, summed = weight + curvature, summed + residual
    growth.totals[at, ROWS], growth.totals[at, WEIGHT], growth.totals[at, SUMS] = len(rows), weight, summed
    write_leaf(growth.nodes[at], len(rows), weight)


@inner
def _draw_columns(rules: Rules, growth: Growth, signal: Signal, key: int) -> None:
    """Mark the columns that each node of the level looks at, by a gain of 0 in place of -1."""
    n_columns = len(signal.chances)
    for at in range(growth.counts[FIRST], growth.counts[LAST]):
        candidates, wanted = growth.candidates[at - growth.counts[FIRST]], rules.node_columns < n_columns
        for found in candidates:
            found.gain = -1.0 if wanted else 0.0
        for draw in range(rules.node_columns if wanted else 0):
            point, low, high = mix(mix(key, at), draw) * 2.0**-63 * signal.chances[-1], 0, n_columns - 1
            while low < high:
                middle = (low + high) // 2
                low, high = (middle + 1, high) if signal.chances[middle] <= point else (low, middle)
            candidates[low].gain = 0.0


@inner
def _start(rules: Rules, growth: Growth, signal: Signal) -> None:
    n, bagged = len(signal.bag), 0
    for row in range(n):
        growth.rows[bagged] = row
        bagged += signal.bag[row]
    place = bagged
    for row in range(n if bagged < n else 0):
        growth.rows[place] = row
        place += not signal.bag[row]
    # A store holds every column, which pays unless a node looks at few of them.
    stored = len(growth.stores) > 0 and bagged >= STORED_ROWS and 2 * rules.node_columns >= len(signal.chances)
    _open(growth, signal, 0, 0, bagged, n, 0 if stored else -1)
    counts = growth.counts
    counts[FIRST], counts[LAST], counts[NODES], counts[ROUTES], counts[STORES] = 0, 1, 1, 0, 1


@inner
def _fill_stores(columns: Columns, growth: Growth, place: int, stop: int, at: int) -> None:
    """The stored histograms of one or two columns from `place`, of the root or of the siblings `at` and `at + 1`."""
    spans, low, middle, high = growth.spans, columns.offsets[place], columns.offsets[place + 1], columns.offsets[stop]
    small = at + int(at > 0 and growth.nodes[at + 1].rows < growth.nodes[at].rows)
    span = spans[small]
    cells = growth.stores[span.store, low:high]
    for code in range(len(cells)):
        store(cells, code * RECORD, zeros(cells, RECORD))
    rows, records = growth.rows[span.start : span.bagged], growth.records[span.start : span.bagged]
    first, second = columns.codes[columns.varying[place]], columns.codes[columns.varying[stop - 1]]
    if stop == place + 1:
        add_rows(first, rows, records, cells)
    else:
        add_rows_twice(first, second, rows, records, cells, cells[middle - low :])
    if at:
        parent = growth.stores[spans[2 * at + 1 - small].store, low:high]
        for code in range(len(cells)):
            here = code * RECORD
            store(parent, here, subtract(load(parent, here, RECORD), load(cells, here, RECORD)))


@inner
def _search(rules: Rules, columns: Columns, growth: Growth, worker: Worker, share: int, shares: int) -> None:
    histogram, first, n_columns = worker.histogram, growth.counts[FIRST], len(columns.varying)
    start, stop, filled = share * n_columns // shares, (share + 1) * n_columns // shares, columns.filled
    for place in range(start, stop):
        column = columns.varying[place]
        n_codes, line = columns.n_codes[column], filled.lines[column]
        too_few = line < 0 and filled.starts[column + 1] - filled.starts[column] < rules.min_leaf
        for at in range(first, growth.counts[LAST]):
            span, found = growth.spans[at], growth.candidates[at - first, place]
            if span.store >= 0 and (at == 0 or at % 2) and (place - start) % 2 == 0:
                _fill_stores(columns, growth, place, min(place + 2, stop), at)
            drawn, found.gain, found.column = found.gain == 0, -1.0, column
            if not drawn or too_few or span.bagged - span.start < max(rules.min_split, 2 * rules.min_leaf):
                continue
            if span.store >= 0:
                cells = growth.stores[span.store, columns.offsets[place] : columns.offsets[place + 1]]
                n_seen = list_filled(cells, n_codes, histogram.seen)
            else:
                rows, cells = growth.rows[span.start : span.bagged], histogram.cells[:n_codes]
                records, total = growth.records[span.start :], growth.totals[at]
                if line < 0:
                    n_seen = fill_sparse(histogram, filled, column, n_codes, rows, growth.places, records, total, 1)
                else:
                    n_seen = fill(histogram, columns.codes[line], n_codes, rows, records, 1)
            if n_seen > 1:
                route = growth.candidate_routes[at - first, columns.offsets[place] : columns.offsets[place + 1]]
                seen, total = histogram.seen[:n_seen], growth.totals[at]
                search_column(rules, columns.nominal[column], cells, seen, total, 1, worker.scratch, 0, found, route)
            if span.store < 0:
                clear(histogram, n_seen, 1)


@inner
def _choose(rules: Rules, columns: Columns, growth: Growth) -> None:
    counts = growth.counts
    for at in range(counts[FIRST], counts[LAST]):
        candidates = growth.candidates[at - counts[FIRST]]
        place = choose(rules, candidates, True)
        if place < 0:
            continue
        found, low = candidates[place], columns.offsets[place]
        high = columns.offsets[place + 1] if columns.nominal[found.column] else low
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
        for i in range(len(rows)):
            if column[rows[i]] == 0:
                for each in surrogates:
                    worker.row[each.column] = code_at(columns.filled, columns.by_row, rows[i], each.column)
                sides[i] = surrogate_side(surrogates, routes, worker.row, node.larger)
    n_right = 0
    for i in range(n_bagged):
        n_right += int(sides[i])
    partition(rows, sides, 2, growth.spare[span.start :], worker.ends)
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
                _start(rules, growth, signal)
            _draw_columns(rules, growth, signal, key)
        elif step % 4 == SEARCH:
            _search(rules, columns, growth, worker, share, shares)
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
