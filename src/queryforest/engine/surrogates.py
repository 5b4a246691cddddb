"""Surrogate splits: for a row with a gap in a split's column, the splits on other columns that best mimic it.

As in rpart, a surrogate's agreement is the number of rows that it sends the same way as the split, and it is kept only
if that beats sending every row to the larger child.
"""

from typing import Any, NamedTuple

import numpy as np

from queryforest.engine.filled import Filled
from queryforest.engine.jit import inner
from queryforest.engine.trees import NO_SIDE, Codes, Integers, Records

MOST_SURROGATES = 5
SAMPLE_ROWS = 512  # Larger nodes are judged on a sample, where an agreement's standard error is at most 2.2%.


class Tally(NamedTuple):
    rows: Integers  # the sample
    votes: Integers  # 1 for a row that goes left, and 1 << 16 for one that goes right
    by_code: Integers  # their sums, zero between uses
    agreements: Integers  # of the surrogates kept so far, best first
    row_votes: Integers  # If there are sparse inputs, the votes by row. Zero between uses.


def new_tally(most_codes: int, sparse_rows: int) -> Tally:
    rows, votes = np.zeros(SAMPLE_ROWS, np.uint32), np.zeros(SAMPLE_ROWS, np.int32)
    by_code, row_votes = np.zeros(most_codes, np.int32), np.zeros(sparse_rows, np.int32)
    return Tally(rows, votes, by_code, np.zeros(MOST_SURROGATES, np.int64), row_votes)


@inner
def surrogate_side(surrogates: Records, routes: Integers, row: Integers, larger: int) -> int:
    """The child, 0 or 1, by the first of a node's surrogates that knows the row with these codes."""
    for surrogate in surrogates:
        code = row[surrogate.column]
        if code and surrogate.route < 0:
            return int((code > surrogate.cut) != (surrogate.reversed == 1))
        if code and routes[surrogate.route + code] != NO_SIDE:
            return int(routes[surrogate.route + code])
    return larger


@inner
def _tally(column: Any, tally: Tally, n: int) -> None:
    for i in range(n):
        tally.by_code[column[tally.rows[i]]] += tally.votes[i]


@inner
def _tally_sparse(filled: Filled, column: int, tally: Tally, all_votes: int) -> bool:
    """Returns whether the sample has a cell in the column. If not, it tallies nothing."""
    rest = all_votes
    for at in range(filled.starts[column], filled.starts[column + 1]):
        votes = tally.row_votes[filled.rows[at]]
        tally.by_code[filled.codes[at]] += votes
        rest -= votes
    if rest == all_votes:
        return False
    tally.by_code[filled.defaults[column]] = rest
    return True


@inner
def _ordered_agreement(by_code: Integers, n_left: int, n_right: int) -> tuple[int, int, int]:
    """(agreement, cut, reversed) of the best cut, placed midway between the codes on its two sides."""
    known_left, known_right = n_left - (by_code[0] & 0xFFFF), n_right - (by_code[0] >> 16)
    # Each balance of left over right carries its code in the low bits, so that the loop needs no branch.
    balance, highest, lowest = 0, 0, 0
    for code in range(1, len(by_code) - 1):
        balance += (by_code[code] & 0xFFFF) - (by_code[code] >> 16)
        highest, lowest = max(highest, (balance << 32) - code), min(lowest, (balance << 32) + code)
    forward, backward = known_right - (-highest >> 32), known_left - (lowest >> 32)
    low = (-highest if forward >= backward else lowest) & 0xFFFFFFFF
    high = low + 1
    while high < len(by_code) - 1 and by_code[high] == 0:
        high += 1
    return max(forward, backward), (low + high - 1) // 2, int(backward > forward)


@inner
def _keep(found: Records, agreements: Integers, n_found: int, agreement: int, column: int) -> int:
    """Make room among the best for one more, and return its place."""
    place = min(n_found, len(found) - 1)
    while place and agreements[place - 1] < agreement:
        agreements[place], found[place] = agreements[place - 1], found[place - 1]
        place -= 1
    agreements[place], found[place].column = agreement, column
    return place


@inner
def _draw_sample(primary: Any, rows: Integers, sides: Integers, tally: Tally) -> tuple[int, int]:
    """Evenly spaced rows, less those with a gap in the split's column. Returns how many, and how many go right."""
    n, n_right, wanted = 0, 0, min(len(rows), SAMPLE_ROWS)
    for step in range(wanted):
        i = step * len(rows) // wanted
        if primary[rows[i]]:
            tally.rows[n], tally.votes[n] = rows[i], 1 << 16 * sides[i]
            n, n_right = n + 1, n_right + int(sides[i])
    return n, n_right


@inner
def find_surrogates(
    by_row: Codes,
    filled: Filled,
    nominal: Any,
    n_codes: Integers,
    columns: Integers,
    primary: int,
    primary_codes: Codes,
    rows: Integers,
    sides: Integers,
    tally: Tally,
    found: Records,
    routes: Integers,
) -> int:
    """Write the best surrogates among `columns` to `found`, and return their number.

    The dense codes are (rows, lines), so that the sample's stay in the cache. `routes` has 256 bytes for each, which
    a nominal one uses.
    """
    n, n_right = _draw_sample(primary_codes, rows, sides, tally)
    for i in range(n if len(tally.row_votes) else 0):
        tally.row_votes[tally.rows[i]] = tally.votes[i]
    n_found, to_beat = 0, max(n_right, n - n_right)
    for column in columns:
        if column == primary:
            continue
        if filled.lines[column] >= 0:
            _tally(by_row[:, filled.lines[column]], tally, n)
        elif not _tally_sparse(filled, column, tally, n - n_right + (n_right << 16)):
            continue
        by_code = tally.by_code[: n_codes[column]]
        agreement, cut, reverse = 0, 0, 0
        if nominal[column]:
            for code in range(1, len(by_code)):
                agreement += max(by_code[code] & 0xFFFF, by_code[code] >> 16)
        else:
            agreement, cut, reverse = _ordered_agreement(by_code, n - n_right, n_right)
        for code in range(len(by_code)):
            by_code[code] = 0
        if agreement > to_beat:
            surrogate = found[_keep(found, tally.agreements, n_found, agreement, column)]
            surrogate.cut, surrogate.reversed, surrogate.route = cut, reverse, -1
            n_found = min(n_found + 1, len(found))
            if n_found == len(found):
                to_beat = tally.agreements[n_found - 1]
    for i in range(n if len(tally.row_votes) else 0):
        tally.row_votes[tally.rows[i]] = 0
    for place in range(n_found):
        column = found[place].column
        if nominal[column]:
            found[place].route = 256 * place
            _tally(by_row[:, filled.lines[column]], tally, n)
            for code in range(n_codes[column]):
                left, right = tally.by_code[code] & 0xFFFF, tally.by_code[code] >> 16
                routes[256 * place + code], tally.by_code[code] = NO_SIDE if left == right else int(right > left), 0
    return n_found
