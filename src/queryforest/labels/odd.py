"""Numeric labels that are wildly out of line with the others, such as one typed 1,000 times too large or too small."""

import math
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from queryforest.errors import QueryForestWarning
from queryforest.wording import listed

_LEAST_OTHERS = 7  # Fewer say too little of what is usual.
_LEAST_RATIO = 15.0
_ODDS = 150  # against an honest tail leaving a gap that counts as wide
_MOST_NAMED = 5
# The least of: earlier labels, new labels, the ratio of their medians, and that in deviations of the earlier logarithms
_LIKELY_SHIFT, _SURE_SHIFT = (5, 2, 9.0, 4.0), (8, 3, 25.0, 5.0)


class Shift(NamedTuple):
    cause: str
    sure: bool  # Hardly any honest batch is so far off, not even one of the table's highest values.


def find_shift(earlier: Iterable[float], new: Iterable[float]) -> Shift | None:
    """Whether the new labels all lie far beyond the earlier ones, as psi do after MPa. Zeros have no scale."""
    before, after = (np.array([label for label in labels if label], np.float64) for labels in (earlier, new))
    if len(before) < _LIKELY_SHIFT[0] or len(after) < _LIKELY_SHIFT[1]:
        return None
    old, fresh = np.log(np.abs(before)), np.log(np.abs(after))
    one_sign = before.min() > 0 or before.max() < 0  # Among both signs, labels near 0 are nothing special.
    if not (fresh.min() > old.max() or (one_sign and fresh.max() < old.min())):
        return None
    step = float(np.median(fresh) - np.median(old))
    likely, sure = (
        len(old) >= n_old and len(fresh) >= n_new and abs(step) >= max(math.log(ratio), deviations * old.std(ddof=1))
        for n_old, n_new, ratio, deviations in (_LIKELY_SHIFT, _SURE_SHIFT)
    )
    times = float(f"{math.exp(min(abs(step), 700)):.2g}")
    cause = (
        f"The new labels seem to be on another scale: they lie from {after.min():.6g} to {after.max():.6g}, about "
        f"{times:,.12g} times {'larger' if step > 0 else 'smaller'} than the earlier ones, which lie from "
        f"{before.min():.6g} to {before.max():.6g}."
    )
    return Shift(cause, bool(sure)) if likely else None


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
    fresh = np.fromiter((row in new for row in labels), np.bool_, len(labels))
    if fresh.sum() > 1 and (shift := find_shift(values[~fresh], values[fresh])):
        remedy = "If they are in another unit, convert them and teach them again."
        warnings.warn(QueryForestWarning(shift.cause, remedy), stacklevel=2)
        return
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
