"""The best split of one column, from its histogram, and the choice among columns.

Gaps are left out. A gain is a fall in impurity times the weight of the known rows, which scales it by their share.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from queryforest.engine.histogram import RECORD, ROWS, SUMS, WEIGHT, cell_width
from queryforest.engine.jit import inner
from queryforest.engine.randomness import below
from queryforest.engine.rules import GAIN_RATIO, SQUARES, Rules
from queryforest.engine.simd import add, lane, load, zeros
from queryforest.engine.trees import Floats, Integers, Records

ALL_SUBSETS_LEVELS = 10
_TIE = 1e-11  # Scores this close, relatively, are equal: rounding must not choose between them.
_PLACES = 2**26 - 1  # more than the codes of any column

CANDIDATE = np.dtype(
    [
        ("gain", "f8"),  # -1 if the column cannot be split
        ("information", "f8"),  # C4.5's split information
        ("column", "i4"),
        ("low", "i4"),
        ("high", "i4"),
        ("children", "i4"),
        ("larger", "i4"),
    ],
    align=True,
)


class Scratch(NamedTuple):
    known: Floats  # the sum of all cells but the gaps'
    left: Floats
    keys: Floats  # what levels are sorted by
    order: Integers  # the best order of levels so far
    rows: Floats  # These three are running totals, a code at a time.
    weights: Floats
    sums: Floats


def new_scratch(most_codes: int, n_sums: int) -> Scratch:
    known, left = np.zeros((2, cell_width(n_sums)))
    return Scratch(known, left, np.zeros(256), np.zeros(256, np.uint32), *np.zeros((3, most_codes + 8)))


@inner
def _xlogx(x: float) -> float:
    return x * math.log2(x) if x > 0 else 0.0


@inner
def _purity(rules: Rules, cell: Floats, n_sums: int) -> float:
    """Minus the impurity times the weight, but for a term that no split changes."""
    total = 0.0
    for k in range(n_sums):
        total += cell[SUMS + k] ** 2 if rules.criterion == SQUARES else _xlogx(cell[SUMS + k])
    return float(total / (cell[WEIGHT] + rules.l2) if rules.criterion == SQUARES else total - _xlogx(cell[WEIGHT]))


@inner
def _allowed(rules: Rules, rows: float, weight: float, known: Floats) -> bool:
    return bool(
        min(rows, known[ROWS] - rows) >= rules.min_leaf and min(weight, known[WEIGHT] - weight) > rules.min_weight
    )


@inner
def _split_purity(rules: Rules, left: Floats, known: Floats, n_sums: int) -> float:
    """The summed purity of `left` and of the rest of `known`."""
    if not _allowed(rules, left[ROWS], left[WEIGHT], known):
        return -np.inf
    on_left, on_right, right_weight = 0.0, 0.0, known[WEIGHT] - left[WEIGHT]
    if rules.criterion == SQUARES:
        for k in range(n_sums):
            on_left += left[SUMS + k] ** 2
            on_right += (known[SUMS + k] - left[SUMS + k]) ** 2
        return float(on_left / (left[WEIGHT] + rules.l2) + on_right / (right_weight + rules.l2))
    for k in range(n_sums):
        on_left += _xlogx(left[SUMS + k]) + _xlogx(known[SUMS + k] - left[SUMS + k])
    return on_left - _xlogx(left[WEIGHT]) - _xlogx(right_weight)


@inner
def _shift(left: Floats, cells: Floats, code: int, sign: float, n_sums: int) -> None:
    for k in range(SUMS + n_sums):
        left[k] += sign * cells[code, k]


@inner
def _scan_one_sum(
    rules: Rules, cells: Floats, seen: Integers, first: int, last: int, scratch: Scratch
) -> tuple[float, int, float]:
    """`_scan` for two classes, regression and boosting, in two loops without a branch. The second is vectorised."""
    known, rows, weights, sums = scratch.known, scratch.rows, scratch.weights, scratch.sums
    running = zeros(cells, RECORD)
    for j in range(last):
        running = add(running, load(cells, np.int64(seen[j]) * RECORD, RECORD))
        rows[j], weights[j], sums[j] = lane(running, ROWS), lane(running, WEIGHT), lane(running, SUMS)
    all_rows, all_weight, all_sum, best = known[ROWS], known[WEIGHT], known[SUMS], 0
    for j in range(last):
        on_left, on_right = weights[j] + rules.l2, all_weight - weights[j] + rules.l2
        purity = (sums[j] ** 2 * on_right + (all_sum - sums[j]) ** 2 * on_left) / (on_left * on_right)
        allowed = (rows[j] >= rules.min_leaf) & (all_rows - rows[j] >= rules.min_leaf) & (j >= first - 1)
        allowed &= (weights[j] > rules.min_weight) & (all_weight - weights[j] > rules.min_weight)
        # A float of at least 0 is ordered as its bits are. The last bits give way to the place, so that one maximum
        # finds the best split, and of those that differ only by rounding, the first.
        ranked = (np.float64(purity).view(np.int64) + _PLACES // 3 | _PLACES) - j
        best = max(best, int(ranked) if allowed else 0)
    if best == 0:
        return -np.inf, 0, 0.0
    at = _PLACES - (best & _PLACES)
    purity = sums[at] ** 2 / (weights[at] + rules.l2) + (all_sum - sums[at]) ** 2 / (
        all_weight - weights[at] + rules.l2
    )
    return purity, at + 1, weights[at]


@inner
def _scan(
    rules: Rules, cells: Floats, seen: Integers, first: int, last: int, n_sums: int, scratch: Scratch
) -> tuple[float, int, float]:
    """The best `at` from first to last, where seen[:at] go left. Returns (purity, at, the weight on the left)."""
    if n_sums == 1:
        return _scan_one_sum(rules, cells, seen, first, last, scratch)
    best, best_at, best_weight = -np.inf, 0, 0.0
    left = scratch.left
    for k in range(SUMS + n_sums):
        left[k] = 0
    for j in range(last):
        _shift(left, cells, seen[j], 1.0, n_sums)
        if j >= first - 1:
            purity = _split_purity(rules, left, scratch.known, n_sums)
            if purity - _TIE * abs(purity) > best:
                best, best_at, best_weight = purity, j + 1, left[WEIGHT]
    return best, best_at, best_weight


@inner
def _sort_levels(seen: Integers, keys: Floats) -> None:
    """Shell sort of at most 255 levels by keys[level], and then by level."""
    for gap in (23, 10, 4, 1):
        for j in range(gap, len(seen)):
            code, i = seen[j], j
            while i >= gap and (keys[seen[i - gap]], seen[i - gap]) > (keys[code], code):
                seen[i] = seen[i - gap]
                i -= gap
            seen[i] = code


@inner
def _all_subsets(
    rules: Rules, cells: Floats, seen: Integers, n_sums: int, scratch: Scratch
) -> tuple[float, int, float]:
    """Try every subset in Gray-code order, where each differs by one level. The best leads `scratch.order`."""
    best, best_subset, best_weight, subset = -np.inf, 0, 0.0, 0
    left = scratch.left
    for k in range(SUMS + n_sums):
        left[k] = 0
    for step in range(1, 1 << (len(seen) - 1)):
        level = 0
        while not step >> level & 1:
            level += 1
        subset ^= 1 << level
        _shift(left, cells, seen[level], 1.0 if subset >> level & 1 else -1.0, n_sums)
        purity = _split_purity(rules, left, scratch.known, n_sums)
        if purity - _TIE * abs(purity) > best:
            best, best_subset, best_weight = purity, subset, left[WEIGHT]
    at, back = 0, len(seen)
    for level in range(len(seen)):
        if best_subset >> level & 1:
            scratch.order[at] = seen[level]
            at += 1
        else:
            back -= 1
            scratch.order[back] = seen[level]
    return best, at, best_weight


@inner
def _two_way(
    rules: Rules, nominal: bool, cells: Floats, seen: Integers, n_sums: int, scratch: Scratch, key: int, found: Any
) -> tuple[float, int, float]:
    """The best split in two, as `_scan` returns it. For a nominal column `at` counts in `scratch.order`."""
    if nominal and n_sums > 2 and len(seen) <= ALL_SUBSETS_LEVELS and not rules.random_cuts:
        return _all_subsets(rules, cells, seen, n_sums, scratch)
    first, last, cut = 1, len(seen) - 1, 0
    if rules.random_cuts and nominal:
        first = last = 1 + below(key, 0, len(seen) - 1)
    elif rules.random_cuts:
        cut = np.int64(seen[0]) + below(key, 0, np.int64(seen[last]) - np.int64(seen[0]))  # type: ignore[arg-type]
        while seen[first] <= cut:
            first += 1
        last = first
    best, best_at, best_weight = -np.inf, 0, 0.0
    # Levels sorted by their mean hold the best subset for two classes and regression.
    # With more classes it is a heuristic, tried for each class in turn.
    for k in range(n_sums if nominal and n_sums > 2 and not rules.random_cuts else 1):
        if nominal:
            for code in seen:
                mean = cells[code, SUMS + k] / (cells[code, WEIGHT] + rules.l2)
                scratch.keys[code] = below(key, code, 1 << 30) if rules.random_cuts else mean
            _sort_levels(seen, scratch.keys)
        purity, at, weight = _scan(rules, cells, seen, first, last, n_sums, scratch)
        if purity - _TIE * abs(purity) > best:
            best, best_at, best_weight = purity, at, weight
            for j in range(len(seen) if nominal else 0):
                scratch.order[j] = seen[j]
    if not nominal and best_at:
        found.low, found.high = (cut, cut + 1) if cut else (np.int64(seen[best_at - 1]), np.int64(seen[best_at]))
    return best, best_at, best_weight


@inner
def _multiway(
    rules: Rules, cells: Floats, seen: Integers, n_sums: int, scratch: Scratch, found: Any, route: Integers
) -> float:
    """One child a level. Levels too small for a leaf join the largest. Returns the children's summed purity."""
    largest = seen[0]
    for code in seen:
        if cells[code, WEIGHT] > cells[largest, WEIGHT]:
            largest = code
    rest = scratch.left
    for k in range(SUMS + n_sums):
        rest[k] = scratch.known[k]
    for code in range(len(route)):
        route[code] = 255
    purity, spread, children = 0.0, 0.0, 0
    for code in seen:
        if code == largest:
            found.larger = children
            children += 1
        elif cells[code, ROWS] >= rules.min_leaf and cells[code, WEIGHT] > rules.min_weight:
            _shift(rest, cells, code, -1.0, n_sums)
            purity, spread = purity + _purity(rules, cells[code], n_sums), spread + _xlogx(cells[code, WEIGHT])
            route[code] = children
            children += 1
    for code in range(len(route)):
        if route[code] == 255:
            route[code] = found.larger
    found.children, found.information = children, -spread - _xlogx(rest[WEIGHT])
    return purity + _purity(rules, rest, n_sums) if children > 1 and rest[ROWS] >= rules.min_leaf else -np.inf


@inner
def search_column(
    rules: Rules,
    nominal: bool,
    cells: Floats,
    seen: Integers,
    total: Floats,
    n_sums: int,
    scratch: Scratch,
    key: int,
    found: Any,
    route: Integers,
) -> None:
    """Describe the column's best split in the CANDIDATE `found` and, if it is nominal, each code's child in `route`.

    `seen` lists two or more codes in rising order, and may be reordered. `total` is the sum of all the node's cells.
    """
    known = scratch.known
    for k in range(SUMS + n_sums):
        known[k] = total[k] - cells[0, k]
    if nominal and rules.multiway:
        purity = _multiway(rules, cells, seen, n_sums, scratch, found, route)
    else:
        purity, at, weight = _two_way(rules, nominal, cells, seen, n_sums, scratch, key, found)
        found.children, found.larger = 2, known[WEIGHT] - weight > weight
        if rules.criterion == GAIN_RATIO:
            found.information = -_xlogx(weight) - _xlogx(known[WEIGHT] - weight)
        if nominal and at:
            for code in range(len(route)):
                route[code] = found.larger
            for j in range(len(seen)):
                route[scratch.order[j]] = j >= at
    if rules.criterion == GAIN_RATIO:  # As in C4.5, the gaps count as one more branch.
        found.information += _xlogx(total[WEIGHT]) - _xlogx(cells[0, WEIGHT])
    gain = purity - _purity(rules, known, n_sums)
    found.gain = -1.0 if purity == -np.inf else gain if gain > _TIE * abs(purity) else 0.0
    if nominal and rules.level_cost and found.gain > 0:  # A large gain loses the cost, and a small one stays above 0.
        found.gain *= gain / (gain + rules.level_cost * (len(seen) - 2))


@inner
def choose(rules: Rules, candidates: Records, lowest_column_wins: bool) -> int:
    """Which candidate to take, or -1. Of equal ones, the first or that of the lowest column."""
    floor = rules.min_gain
    if rules.criterion == GAIN_RATIO:  # C4.5: the best ratio among those that reach the mean gain.
        summed, count = 0.0, 0
        for found in candidates:
            if found.gain >= 0:
                summed, count = summed + found.gain, count + 1
        floor = max(floor, summed / max(count, 1) * (1 - 1e-9))
    best, best_merit = -1, -1.0
    for c in range(len(candidates)):
        found = candidates[c]
        if found.gain < floor:
            continue
        merit = found.gain / found.information if rules.criterion == GAIN_RATIO else found.gain
        ties = lowest_column_wins and merit >= best_merit * (1 - 1e-9) and found.column < candidates[best].column
        if merit > best_merit * (1 + 1e-9) or ties:
            best, best_merit = c, merit
    return best
