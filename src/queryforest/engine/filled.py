"""Training codes in the form that growers read: dense inputs as lines, and sparse ones as lists of filled cells."""

from typing import Any, NamedTuple

import numpy as np

from queryforest.engine.histogram import RECORD, ROWS, SUMS, WEIGHT, Histogram, list_marked, mark
from queryforest.engine.jit import inner
from queryforest.engine.simd import add, lane, load, store, subtract
from queryforest.engine.sparse import Block, SparseCodes
from queryforest.engine.trees import Codes, Floats, Integers, plain


class Filled(NamedTuple):
    """Sparse input c has the code codes[i] in row rows[i], for i in starts[c] : starts[c + 1], and else its default."""

    lines: Integers  # each input's line among the dense codes, or -1 if it is sparse
    defaults: Codes
    starts: Integers
    rows: Integers
    codes: Codes
    row_starts: Integers  # Row r has cells in row_inputs[row_starts[r] : row_starts[r + 1]].
    row_inputs: Integers
    row_codes: Codes


class Chains(NamedTuple):
    """One sparse input's filled cells, as a list for each node."""

    counts: Integers  # of each node's cells
    heads: Integers  # each node's first cell
    links: Integers  # each cell's next


def new_chains(n_nodes: int, n_rows: int) -> Chains:
    return Chains(np.zeros(n_nodes, np.uint32), np.zeros(n_nodes, np.uint32), np.zeros(n_rows, np.uint32))


def separate(codes: Block) -> tuple[Codes, Filled]:
    """The dense inputs' codes, and the others'. Both forms of a table give the same types, so kernels compile once."""
    if not isinstance(codes, SparseCodes):
        none, no_codes, no_starts = np.empty(0, np.int32), np.empty(0, codes.dtype), np.empty(0, np.int64)
        lines = np.arange(len(codes), dtype=np.int32)
        return plain(codes), Filled(lines, no_codes, no_starts, none, no_codes, no_starts, none, no_codes)
    lines = np.full(len(codes), -1, np.int32)
    lines[codes.dense_inputs] = np.arange(len(codes.dense_inputs))
    arrays = (lines, codes.defaults, *codes.by_input, codes.starts.astype(np.int64), codes.inputs, codes.codes)
    return plain(codes.dense), Filled(*map(plain, arrays))


@inner
def note_places(rows: Integers, places: Integers) -> None:
    """Row r is then in the node exactly if rows[places[r]] == r, whatever `places` held before."""
    for i in range(len(rows) if len(places) else 0):
        places[rows[i]] = i


@inner
def fill_sparse(
    histogram: Histogram,
    filled: Filled,
    column: int,
    n_codes: int,
    rows: Integers,
    places: Integers,
    records: Floats,
    total: Floats,
    n_sums: int,
) -> int:
    """As `fill`, at the cost of the column's filled cells. The default's cell is what they leave of the `total`."""
    cells, default = histogram.cells, filled.defaults[column]
    for k in range(SUMS + n_sums):
        cells[default, k] = total[k]
    for at in range(filled.starts[column], filled.starts[column + 1]):
        i = places[filled.rows[at]]
        if i < len(rows) and rows[i] == filled.rows[at]:
            code, own = filled.codes[at], SUMS + (int(records[i, 3]) if n_sums > 1 else 0)
            cells[code, ROWS] += 1
            cells[code, WEIGHT] += records[i, WEIGHT]
            cells[code, own] += records[i, SUMS]
            cells[default, ROWS] -= 1
            cells[default, WEIGHT] -= records[i, WEIGHT]
            cells[default, own] -= records[i, SUMS]
            mark(histogram, code, n_codes)
    if cells[default, ROWS]:
        mark(histogram, default, n_codes)
    else:
        for k in range(SUMS + n_sums):
            cells[default, k] = 0
    return list_marked(histogram, n_codes)


@inner
def chain_cells(filled: Filled, column: int, homes: Integers, chains: Chains, first: int, last: int) -> None:
    """List the cells of nodes `first` to `last` - 1, all in one pass. `homes` has each row's node."""
    counts, heads, links = chains
    for node in range(first, last):
        counts[node] = 0
    rows = filled.rows[filled.starts[column] : filled.starts[column + 1]]
    for i in range(len(rows)):
        cell = np.uint32(len(rows) - 1 - i)
        home = homes[np.uint32(rows[cell])]
        links[cell], heads[home] = heads[home], cell
        counts[home] += 1


@inner
def fill_chained(
    histogram: Histogram,
    filled: Filled,
    column: int,
    n_codes: int,
    chains: Chains,
    node: int,
    places: Integers,
    records: Floats,
    total: Floats,
) -> int:
    """As `fill_sparse` with one sum, at the cost of the node's own cells. Row r's record is records[places[r]]."""
    rows, codes = filled.rows[filled.starts[column] :], filled.codes[filled.starts[column] :]
    cells, cell, rest = histogram.cells, chains.heads[node], load(total, 0, RECORD)
    for _ in range(chains.counts[node]):
        at, record = np.int64(codes[cell]) * RECORD, load(records, places[np.uint32(rows[cell])] * RECORD, RECORD)
        store(cells, at, add(load(cells, at, RECORD), record))
        mark(histogram, codes[cell], n_codes)
        cell, rest = chains.links[cell], subtract(rest, record)
    if lane(rest, ROWS):
        store(cells, np.int64(filled.defaults[column]) * RECORD, rest)
        mark(histogram, filled.defaults[column], n_codes)
    return list_marked(histogram, n_codes)


@inner
def spell_out(filled: Filled, column: int, rows: Integers, line: Codes) -> Any:
    """`line`, with a sparse column's codes at these rows."""
    for row in rows:
        line[row] = filled.defaults[column]
    for at in range(filled.starts[column], filled.starts[column + 1]):
        line[filled.rows[at]] = filled.codes[at]
    return line


@inner
def code_at(filled: Filled, by_row: Codes, row: int, column: int) -> Any:
    """One cell's code. `by_row` is the transpose of the dense codes."""
    if filled.lines[column] >= 0:
        return by_row[row, filled.lines[column]]
    low, high = filled.starts[column], filled.starts[column + 1]
    while low < high:
        middle = (low + high) // 2
        if filled.rows[middle] == row:
            return filled.codes[middle]
        low, high = (middle + 1, high) if filled.rows[middle] < row else (low, middle)
    return filled.defaults[column]


@inner
def flag_columns(filled: Filled, rows: Integers, flags: Any, value: bool) -> None:
    """Set the flag of each sparse column in which one of these rows has a cell."""
    for row in rows:
        for at in range(filled.row_starts[row], filled.row_starts[row + 1]):
            flags[filled.row_inputs[at]] = value
