"""Surrogate splits: for a row with a gap in a split's column, the splits on other columns that best mimic it.

As in rpart, a surrogate's agreement is the number of rows that it sends the same way as the split, and it is kept only
if that beats sending every row to the larger child.
"""

from typing import Any, NamedTuple

import numpy as np

from queryforest.engine.filled import Filled
from queryforest.engine.jit import inner
from queryforest.engine.simd import add, load, maximum, minimum, store, zeros
from queryforest.engine.trees import NO_SIDE, Codes, Integers, Records

MOST_SURROGATES = 5
SAMPLE_ROWS = 512  # Larger nodes are judged on a sample, where an agreement's standard error is at most 2.2%.
_LANES = 16  # Dense columns that are tallied and scanned together. Their votes fit the nearest cache.
# In a sum of votes, the high half is the balance of left over right, and the low half counts the rows.
_LEFT, _RIGHT = 1 + (1 << 16), 1 - (1 << 16)


class Tally(NamedTuple):
    rows: Integers  # the sample
    votes: Integers
    by_code: Integers  # Their sums, zero between uses. A sparse input's are from its entry in `starts`.
    starts: Integers
    by_input: Integers  # the votes of each sparse input's cells, zero between uses
    lanes: Integers  # code by code, the sums of _LANES neighbouring dense columns
    firsts: Integers  # the sample's codes in the first of them
    extremes: Integers  # the highest of each one's running sums, and then the lowest
    agreements: Integers  # of the surrogates kept so far, best first


def new_tally(n_codes: Integers, sparse: bool) -> Tally:
    most, starts = int(n_codes.max()), np.append(0, np.cumsum(n_codes))
    return Tally(
        rows=np.zeros(SAMPLE_ROWS, np.uint32),
        votes=np.zeros(SAMPLE_ROWS, np.int32),
        by_code=np.zeros(starts[-1] if sparse else most, np.int32),
        starts=starts.astype(np.uint64),
        by_input=np.zeros(len(n_codes) * sparse, np.int32),
        lanes=np.zeros(most * _LANES, np.int32),
        firsts=np.zeros(SAMPLE_ROWS, np.uint32),
        extremes=np.zeros(2 * _LANES, np.int32),
        agreements=np.zeros(MOST_SURROGATES, np.int64),
    )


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
def _sides(votes: int) -> tuple[int, int]:
    """How many of the summed votes are for the left, and for the right."""
    return ((votes & 0xFFFF) + (votes >> 16)) >> 1, ((votes & 0xFFFF) - (votes >> 16)) >> 1


@inner
def _tally_lanes(by_row: Codes, first: int, tally: Tally, n: int) -> None:
    """Sum the votes by code, and find the extremes, for the dense lines from `first`."""
    lanes, width = tally.lanes, min(_LANES, by_row.shape[1] - first)
    running = highest = lowest = zeros(lanes, _LANES)
    for at in range(0, len(lanes), _LANES):
        store(lanes, at, running)
    for i in range(n):  # A short loop has many rows on their way from memory at once.
        tally.firsts[i] = by_row[tally.rows[i], first]
    for i in range(n):
        codes, votes = by_row[tally.rows[i]][first:], tally.votes[i]
        lanes[tally.firsts[i] * _LANES] += votes
        for lane in range(1, _LANES):  # A loop of a fixed length is unrolled.
            if lane < width:
                lanes[codes[lane] * _LANES + lane] += votes
    for at in range(_LANES, len(lanes), _LANES):
        running = add(running, load(lanes, at, _LANES))
        highest, lowest = maximum(highest, running), minimum(lowest, running)
    store(tally.extremes, 0, highest)
    store(tally.extremes, _LANES, lowest)


@inner
def _lane_agreement(tally: Tally, lane: int, nominal: bool, n_codes: int, n_left: int, n_right: int) -> int:
    if nominal:
        agreement = 0
        for code in range(1, n_codes):
            agreement += max(_sides(tally.lanes[code * _LANES + lane]))
        return agreement
    (left, right), extremes = _sides(tally.lanes[lane]), tally.extremes
    return int(max(n_right - right + (extremes[lane] >> 16), n_left - left - (extremes[_LANES + lane] >> 16)))


@inner
def _tally_cells(filled: Filled, tally: Tally, n: int, sign: int) -> None:
    """Add the votes of the sample's sparse cells, or take them off again."""
    for i in range(n if len(tally.by_input) else 0):
        start, stop = filled.row_starts[tally.rows[i]], filled.row_starts[tally.rows[i] + 1]
        inputs, codes, votes = filled.row_inputs[start:stop], filled.row_codes[start:stop], sign * tally.votes[i]
        for at in range(len(inputs)):
            tally.by_input[np.uint32(inputs[at])] += votes
            tally.by_code[tally.starts[np.uint32(inputs[at])] + codes[at]] += votes


@inner
def _ordered_agreement(by_code: Integers, n_left: int, n_right: int) -> tuple[int, int, int]:
    """(agreement, cut, reversed) of the best cut, placed midway between the codes on its two sides."""
    left, right = _sides(by_code[0])
    known_left, known_right = n_left - left, n_right - right
    # Each balance of left over right carries its code in the low bits, so that the loop needs no branch.
    balance, highest, lowest = 0, 0, 0
    for code in range(1, len(by_code) - 1):
        balance += by_code[code] >> 16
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
            tally.rows[n], tally.votes[n] = rows[i], _RIGHT if sides[i] else _LEFT
            n, n_right = n + 1, n_right + int(sides[i])
    return n, n_right


@inner
def _write_surrogate(
    surrogate: Any, nominal: bool, by_code: Integers, n_left: int, n_right: int, routes: Integers, route: int
) -> None:
    """Its route or its cut, from its column's votes, which it clears. The lanes gave only its agreement."""
    if nominal:
        surrogate.route = route
        for code in range(len(by_code)):
            balance = by_code[code] >> 16
            routes[route + code] = int(balance < 0) if balance else NO_SIDE
    else:
        _, surrogate.cut, surrogate.reversed = _ordered_agreement(by_code, n_left, n_right)
    for code in range(len(by_code)):
        by_code[code] = 0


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

    The dense codes are (rows, lines), so that the sample's stay in the cache. A nominal surrogate gets 256 bytes of
    `routes`.
    """
    n, n_right = _draw_sample(primary_codes, rows, sides, tally)
    _tally_cells(filled, tally, n, 1)
    n_found, n_left, to_beat, tallied = 0, n - n_right, max(n_right, n - n_right), np.int64(0)
    for column in columns:
        line, agreement, cut, reverse = filled.lines[column], 0, 0, 0
        if line >= 0:
            if line >= tallied:
                _tally_lanes(by_row, line, tally, n)
                tallied = line + _LANES
            lane = line + _LANES - tallied
            agreement = _lane_agreement(tally, lane, nominal[column], n_codes[column], n_left, n_right)
        else:
            left, right = _sides(tally.by_input[column])
            if max(n_left + right, n_right + left) > to_beat:  # The empty cells all go one way.
                by_code = tally.by_code[tally.starts[column] : tally.starts[column + 1]]
                rest = n_left * _LEFT + n_right * _RIGHT - tally.by_input[column]
                by_code[filled.defaults[column]] += rest
                agreement, cut, reverse = _ordered_agreement(by_code, n_left, n_right)
                by_code[filled.defaults[column]] -= rest
        if agreement > to_beat and column != primary:
            surrogate = found[_keep(found, tally.agreements, n_found, agreement, column)]
            surrogate.cut, surrogate.reversed, surrogate.route = cut, reverse, -1
            n_found = min(n_found + 1, len(found))
            if n_found == len(found):
                to_beat = tally.agreements[n_found - 1]
    _tally_cells(filled, tally, n, -1)
    for place in range(n_found):
        surrogate = found[place]
        line, by_code = filled.lines[surrogate.column], tally.by_code[: n_codes[surrogate.column]]
        if line < 0:
            continue
        for i in range(n):
            by_code[by_row[tally.rows[i], line]] += tally.votes[i]
        _write_surrogate(surrogate, nominal[surrogate.column], by_code, n_left, n_right, routes, 256 * place)
    return n_found
