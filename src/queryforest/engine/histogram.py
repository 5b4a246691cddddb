"""A node's rows, summed by their code in one column.

A cell holds [rows, weight, sums...]: one weighted sum of the target, or the weight of each of the node's classes.
A row's record is [1, weight, what it adds to a sum, which sum]. With one sum, record and cell have the same four
numbers, and one vector instruction adds them.
"""

from typing import Any, NamedTuple

import numpy as np

from queryforest.engine.jit import inner
from queryforest.engine.simd import add, load, lowest_bit, store, zeros
from queryforest.engine.trees import Floats, Integers

ROWS, WEIGHT, SUMS = 0, 1, 2
RECORD = 4


class Histogram(NamedTuple):
    cells: Floats  # (codes, width), all zero between uses
    seen: Integers  # the codes in use, gaps aside
    marks: Integers  # A bit for each code in use, so that a small node never scans empty cells or sorts.
    summary: Integers  # A bit for each word of `marks`, for the many codes of an exact tree.


def aligned_zeros(*shape: int) -> Floats:
    """Zeros that start on a cache line, so that no cell lies across two."""
    size = int(np.prod(shape))
    memory = np.zeros(size + 8)
    skip = -memory.ctypes.data % 64 // 8
    return memory[skip : skip + size].reshape(shape)


def cell_width(n_sums: int) -> int:
    return -(-(SUMS + n_sums) // RECORD) * RECORD


def new_histogram(most_codes: int, n_sums: int) -> Histogram:
    marks, summary = np.zeros(most_codes // 64 + 1, np.int64), np.zeros(most_codes // 4096 + 1, np.int64)
    return Histogram(aligned_zeros(most_codes, cell_width(n_sums)), np.zeros(most_codes, np.uint32), marks, summary)


@inner
def add_rows(column: Any, rows: Integers, records: Floats, cells: Floats) -> None:
    """Add records[i], which have one sum, to the cell of row rows[i]."""
    for i in range(len(rows)):
        at = np.int64(column[rows[i]]) * RECORD
        store(cells, at, add(load(cells, at, RECORD), load(records, i * RECORD, RECORD)))


@inner
def add_rows_thrice(codes: Any, lines: Any, starts: Any, rows: Integers, records: Floats, out: Floats) -> None:
    """`add_rows` for three lines of codes, whose cells are from `starts` in `out`. Each record is read once.

    More would not fit the nearest cache.
    """
    first, second, third = codes[lines[0]], codes[lines[1]], codes[lines[2]]
    ones, twos, threes = out[starts[0] :], out[starts[1] :], out[starts[2] :]
    for i in range(len(rows)):
        row, record = rows[i], load(records, i * RECORD, RECORD)
        one, two, three = np.int64(first[row]) * RECORD, np.int64(second[row]) * RECORD, np.int64(third[row]) * RECORD
        store(ones, one, add(load(ones, one, RECORD), record))
        store(twos, two, add(load(twos, two, RECORD), record))
        store(threes, three, add(load(threes, three, RECORD), record))


@inner
def list_filled(cells: Floats, n_codes: int, seen: Integers) -> int:
    """Write the codes of the cells that hold rows to `seen`, gaps aside, and return their number."""
    n_seen = 0
    for code in range(1, n_codes):
        seen[n_seen] = code
        n_seen += int(cells[code, ROWS] > 0)
    return n_seen


@inner
def _list_word(histogram: Histogram, word: int, n_seen: int) -> int:
    bits = histogram.marks[word]
    histogram.marks[word] = 0
    while bits:
        histogram.seen[np.uint32(n_seen)] = word * 64 + lowest_bit(bits)
        n_seen += 1
        bits &= bits - 1
    return n_seen


@inner
def mark(histogram: Histogram, code: Any, n_codes: int) -> None:
    histogram.marks[code >> 6] |= 1 << (code & 63)
    if n_codes > 256:
        histogram.summary[code >> 12] |= 1 << (code >> 6 & 63)


@inner
def fill(histogram: Histogram, column: Any, n_codes: int, rows: Integers, records: Floats, n_sums: int) -> int:
    """Sum the rows into an empty histogram. Returns how many codes it lists in `seen`, in rising order."""
    cells = histogram.cells
    if n_sums == 1 and len(rows) >= n_codes:
        add_rows(column, rows, records, cells)
        return list_filled(cells, n_codes, histogram.seen)
    for i in range(len(rows)):
        code = column[rows[i]]
        if n_sums == 1:
            at = np.int64(code) * RECORD
            store(cells, at, add(load(cells, at, RECORD), load(records, i * RECORD, RECORD)))
        else:
            cells[code, ROWS] += 1
            cells[code, WEIGHT] += records[i, WEIGHT]
            cells[code, SUMS + np.uint32(records[i, 3])] += records[i, SUMS]
        mark(histogram, code, n_codes)
    return list_marked(histogram, n_codes)


@inner
def list_marked(histogram: Histogram, n_codes: int) -> int:
    """As `list_filled`, from the marks, which it clears."""
    histogram.marks[0] &= ~1
    summary, n_seen = histogram.summary, 0
    if n_codes <= 256:
        for word in range((n_codes + 63) >> 6):
            n_seen = _list_word(histogram, word, n_seen)
        return n_seen
    for group in range((n_codes + 4095) >> 12):
        words = summary[group]
        summary[group] = 0
        while words:
            n_seen = _list_word(histogram, group * 64 + lowest_bit(words), n_seen)
            words &= words - 1
    return n_seen


@inner
def clear(histogram: Histogram, n_seen: int, n_sums: int) -> None:
    cells = histogram.cells
    width = cells.shape[1]
    for part in range(0, SUMS + n_sums, RECORD):
        store(cells, part, zeros(cells, RECORD))
        for j in range(n_seen):
            store(cells, np.int64(histogram.seen[j]) * width + part, zeros(cells, RECORD))
