"""Carrying out a chosen split: writing it into its node, and sending the node's rows to the children."""

from typing import Any

import numpy as np

from queryforest.engine.jit import inner
from queryforest.engine.trees import Integers


@inner
def write_leaf(node: Any, rows: int, weight: float) -> None:
    node.column, node.child, node.route, node.children, node.larger = -1, 0, -1, 0, 0
    node.low, node.high, node.rows, node.weight, node.gain = 0, 0, rows, weight, 0.0


@inner
def write_split(node: Any, found: Any, child: int, route: Integers, routes: Integers, n_routes: int) -> int:
    """Turn a leaf into the split `found`. `route` is empty for an ordered column. Returns the new n_routes."""
    node.column, node.child, node.gain = found.column, child, found.gain
    node.children, node.larger = found.children, found.larger
    if len(route):
        node.route = n_routes
        for code in range(len(route)):
            routes[n_routes + code] = route[code]
    else:
        node.low, node.high = found.low, found.high
    return n_routes + len(route)


@inner
def find_sides(node: Any, routes: Integers, column: Any, rows: Integers, sides: Integers) -> None:
    """The number of the child that each row goes to. Gaps go to the larger."""
    if node.route >= 0:
        route = routes[node.route :]
        for i in range(len(rows)):
            sides[i] = route[column[rows[i]]]
    else:
        cut, gaps_go_right = (node.low + node.high - 1) // 2, node.larger == 1
        for i in range(len(rows)):
            code = column[rows[i]]
            sides[i] = (code > cut) | ((code == 0) & gaps_go_right)


@inner
def partition(rows: Integers, sides: Integers, children: int, spare: Integers, ends: Integers) -> None:
    """Group `rows` by side, keeping their order so that reads stay sequential. Child c's rows stop at ends[c]."""
    if children == 2:
        n_left, n_right = np.uint64(0), np.uint64(0)
        for i in range(len(rows)):  # No branch: the row is written to both sides, and one of them keeps it.
            row, side = rows[i], np.uint64(sides[i])
            rows[n_left], spare[n_right] = row, row
            n_left, n_right = n_left + (side ^ np.uint64(1)), n_right + side
        for j in range(n_right):
            rows[n_left + np.uint64(j)] = spare[j]
        ends[0], ends[1] = n_left, len(rows)
        return
    for child in range(children + 1):
        ends[child] = 0
    for i in range(len(rows)):
        spare[i] = rows[i]
        ends[sides[i] + 1] += 1
    for child in range(children):
        ends[child + 1] += ends[child]
    for i in range(len(rows)):
        rows[ends[sides[i]]] = spare[i]
        ends[sides[i]] += 1
