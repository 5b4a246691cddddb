"""Turns the cuts of a tree that was grown on codes into thresholds between real values."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from queryforest.engine.trees import Floats, Trees
from queryforest.table.coding.derived import read_derived
from queryforest.table.coding.kinds import read_ordered
from queryforest.table.frames import Table
from queryforest.table.schema import Input, Schema

SPLIT_POINTS = ("midpoint", "lower", "upper")
_DATE_UNITS = (86_400, 60, 1)  # seconds


@dataclass(frozen=True)
class Placed:
    """A tree, and a schema whose only cuts are the tree's thresholds."""

    tree: Trees
    schema: Schema
    shown: Floats  # each node's threshold as it is printed
    strict: NDArray[np.bool_]  # Whether a value equal to it goes right.


def place_thresholds(tree: Trees, schema: Schema, table: Table, split_point: str) -> Placed:
    """`tree` was grown on the codes that `schema` gives `table`. Those rows go the same way in the result."""
    nodes, inputs, used = tree.nodes.copy(), list(schema.inputs), set(tree.nodes["column"].tolist())
    shown, strict = np.zeros(len(nodes)), np.zeros(len(nodes), np.bool_)

    @lru_cache(1)  # A column's inputs follow each other.
    def derived(name: str, role: str) -> dict[int, Floats]:
        places = [place for place in schema.by_column[name] if schema.inputs[place].role == role]
        read = read_derived(table.column(name), slice(None), [schema.inputs[place] for place in places])
        return dict(zip(places, read, strict=True))

    def numbers(place: int) -> Floats:
        each = schema.inputs[place]
        return (
            derived(each.column, each.role)[place]
            if each.role
            else read_ordered(table.column(each.name), slice(None), each.kind)
        )

    for column, each in enumerate(schema.inputs):
        if each.nominal or each.is_word:
            continue
        if column not in used:
            inputs[column] = replace(each, cuts=each.cuts[:0], counts=np.add.reduceat(each.counts, [0, 1]))
            continue
        own = np.flatnonzero(nodes["column"] == column)
        values = np.sort(numbers(column))
        lows = values[values.searchsorted(each.cuts[nodes["low"][own] - 1], "right") - 1].tolist()
        highs = values[values.searchsorted(each.cuts[nodes["high"][own] - 2], "right")].tolist()
        placed = [_threshold(low, high, split_point, each.kind) for low, high in zip(lows, highs, strict=True)]
        cuts, shown[own], strict[own] = np.array(placed, np.float64).reshape(-1, 3).T
        distinct, places = np.unique(cuts + 0.0, return_inverse=True)  # Minus zero becomes zero.
        nodes["low"][own], nodes["high"][own] = places + 1, places + 2
        inputs[column] = _with_cuts(each, distinct, values)
    small = replace(schema, inputs=tuple(inputs))
    return Placed(replace(tree, nodes=nodes, n_codes=small.n_codes), small, shown, strict)


def _with_cuts(each: Input, cuts: Floats, values: Floats) -> Input:
    """`values` is sorted, with its gaps last."""
    ends = values.searchsorted(np.append(cuts, np.inf), "right")
    return replace(each, cuts=cuts, counts=np.append(len(values) - ends[-1], np.diff(ends, prepend=0)))


def _threshold(low: float, high: float, split_point: str, kind: str) -> tuple[float, float, bool]:
    """A finite cut with low <= cut < high, the number that is printed for it, and whether that reads as "below"."""
    if math.isinf(low) and math.isinf(high):
        return 0.0, 0.0, False
    if math.isinf(low) or (split_point == "upper" and not math.isinf(high)):
        return math.nextafter(high, -math.inf), high, True
    middle = low / 2 + high / 2
    if split_point == "lower" or not low < middle < high:  # Neighbouring floats have none between them.
        return low, low, False
    # Between 0.1 and 0.7 the cut is 0.4 and not 0.39999999999999997, or a new row's 0.4 would go against the print.
    cut = _rounded(middle, low, high, 15)
    if kind != "date":
        return cut, _rounded(cut, low, high, 6), False
    unit = next((unit for unit in _DATE_UNITS if low % unit == high % unit == 0), None)
    return cut, cut // unit * unit if unit else _rounded(cut, low, high, 10), False


def _rounded(middle: float, low: float, high: float, least_digits: int) -> float:
    """The shortest decimal that still lies close to the middle of the gap."""
    for digits in range(least_digits, 17):
        short = float(f"{middle:.{digits}g}")
        if low <= short < high and abs(short - middle) <= high / 20 - low / 20:
            return short
    return middle
