"""Numeric labels that are wildly out of line with the others, such as one typed 1,000 times too large or too small."""

import math
import warnings
from collections.abc import Callable, Collection, Mapping

import numpy as np
from numpy.typing import NDArray

from queryforest.errors import QueryForestWarning
from queryforest.wording import listed

_LEAST_OTHERS = 7  # Fewer say too little of what is usual.
_LEAST_RATIO = 15.0
_ODDS = 150  # against an honest tail leaving a gap that counts as wide
_MOST_NAMED = 5


def find_odd(labels: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Marks the few labels that a wide gap parts from all others. The longer the others' tail, the wider it must be."""
    if len(labels) <= _LEAST_OTHERS:
        return np.zeros(len(labels), np.bool_)
    odd = _beyond_a_gap(np.abs(labels - np.median(labels))) | _beyond_a_gap(np.abs(labels))
    if labels.min() >= 0 or labels.max() <= 0:  # Among both signs, a label near 0 is nothing special.
        odd |= _beyond_a_gap(np.abs(labels), smallest=True)
    return odd


def _beyond_a_gap(sizes: NDArray[np.float64], smallest: bool = False) -> NDArray[np.bool_]:
    """Sizes of 0 take no part: a target may well be 0 in most rows."""
    places, odd = np.flatnonzero(sizes), np.zeros(len(sizes), np.bool_)
    logs = np.log(sizes[places]) * (-1 if smallest else 1)
    order = np.argsort(-logs)
    logs, root = logs[order], math.isqrt(len(places))
    for count in range(1, min(max(root // 3, 1), len(places) - _LEAST_OTHERS) + 1):
        tail = logs[count : count + 2 * root + 1]
        wide = np.sum(tail - tail[-1]) * (_ODDS ** (1 / (len(tail) - 1)) - 1)  # exact for a Pareto tail
        if logs[count - 1] - logs[count] > max(math.log(_LEAST_RATIO), wide):
            odd[places[order[:count]]] = True
    return odd


def warn_of_odd(labels: Mapping[int, float], new_rows: Collection[int], name_of_row: Callable[[int], str]) -> None:
    """Point at those of `new_rows` whose labels are odd among all `labels`. A row's name reads like `row 7`."""
    values, new = np.fromiter(labels.values(), np.float64, len(labels)), set(new_rows)
    odd = find_odd(values)
    rows = [row for row, is_odd in zip(labels, odd, strict=True) if is_odd and row in new]
    if not rows:
        return
    named = listed([f"{labels[row]:.10g} for {name_of_row(row)}" for row in rows], _MOST_NAMED)
    head = "A label is" if len(rows) == 1 else f"{len(rows):,} labels are"
    cause = f"{head} far from the others, which lie from {values[~odd].min():.10g} to {values[~odd].max():.10g}"
    remedy = (
        "If that is a slip, teach the right value in its place. The default model believes such a label only where "
        "similar rows have one too."
    )
    warnings.warn(QueryForestWarning(f"{cause}: {named}.", remedy), stacklevel=2)
