"""From per-row keys to a batch: the rows with the smallest keys, without ties by row order and without copies.

Each part hands in a short list, and the lists are merged, so the result does not depend on how the pool is cut.
Arrays as long as a part are changed in place: a Dask worker gets each new one from the system, a page fault at a time.
"""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from queryforest.engine.fingerprints import fingerprints
from queryforest.engine.randomness import uniform
from queryforest.strategies.rejection import accepted
from queryforest.strategies.round import PerRow, Picks, Round, Rows
from queryforest.table.pool import Part, total

# A part and its rows' scores in, a new array of keys out. Smaller keys go first, and infinite ones not at all.
Ranking = Callable[[Part, NDArray[Any]], NDArray[np.float64]]
Prints = NDArray[np.uint64]

_ENTRY = np.dtype([("key", "f8"), ("tie", "f8"), ("row", "i8"), ("score", "f8"), ("print", "u8")])
Entries = NDArray[Any]
_GLANCE = 8_000  # The smallest of so many keys rule out nearly all of a part's others.
_MOST_MERGED = 50_000  # Past this many entries from all parts, a first pass finds which of them can matter.


def by_score(part: Part, scores: NDArray[Any]) -> NDArray[np.float64]:
    """The ranking that takes the highest scores first."""
    return np.asarray(np.negative(scores, dtype=np.float64))


def weighted_draw(key: int, weight: Callable[[NDArray[np.float64]], NDArray[np.float64]]) -> Ranking:
    """The ranking that draws without replacement, in proportion to `weight(scores)` where that is positive.

    Sorting by Exp(1) / weight has the same distribution as drawing one row after another (Efraimidis and Spirakis).
    `weight` may overwrite its argument.
    """

    def keys(part: Part, scores: NDArray[Any]) -> NDArray[np.float64]:
        draws = uniform(key, part.rows)
        with np.errstate(divide="ignore", over="ignore"):
            weights = weight(scores.astype(np.float64))
            np.abs(np.maximum(weights, 0, out=weights), out=weights)
            return np.divide(np.negative(np.log(draws, out=draws), out=draws), weights, out=draws)

    return keys


def _smallest(keys: NDArray[np.float64], n: int) -> Rows:
    """Where the n smallest finite keys are, with all that tie with the last of them."""

    def nth(some: NDArray[np.float64]) -> float:
        return min(sys.float_info.max, float(np.partition(some, n - 1)[n - 1]) if 0 < n <= len(some) else np.inf)

    places = np.flatnonzero(keys <= nth(keys[:_GLANCE]))
    near = keys[places]
    return places[near <= nth(near)]


def _first(entries: Entries, n: int) -> Entries:
    entries = entries.take(_smallest(entries["key"], n))
    return entries.take(np.lexsort((entries["tie"], entries["key"]))[:n])


def _distinct(entries: Entries, known: Prints) -> Entries:
    """Of sorted entries, the first of each fingerprint that is not `known`."""
    entries = entries[np.sort(np.unique(entries["print"], return_index=True)[1])]
    return entries[~np.isin(entries["print"], known)]


def _bound(round: Round, scores: PerRow, open_keys: Ranking, n: int) -> float:
    """A key that the n-th smallest does not exceed, from a few of each part's smallest."""
    few = 2 * n // len(scores) + 64

    def in_part(part: Part, own_scores: NDArray[Any]) -> NDArray[np.float64]:
        return np.partition(open_keys(part, own_scores), min(few, len(part)) - 1)[:few].copy()

    keys = round.pool.reduce(in_part, lambda lists: np.sort(np.concatenate(lists))[:n], scores)
    return float(keys[n - 1]) if n <= len(keys) else np.inf


def _shortlist(round: Round, scores: PerRow, ranking: Ranking, n: int, taken: Rows, known: Prints | None) -> Entries:
    """The first n open rows that are not `taken`. With `known`, only distinct ones that are not among those."""
    tie_key, closed = round.key("ties"), round.closed

    def open_keys(part: Part, own_scores: NDArray[Any]) -> NDArray[np.float64]:
        return part.mark(part.mark(ranking(part, own_scores), closed, np.inf), taken, np.inf)

    many = known is None and len(scores) > 2 and n * len(scores) > _MOST_MERGED
    bound = _bound(round, scores, open_keys, n) if many else np.inf

    def in_part(part: Part, own_scores: NDArray[Any]) -> Entries:
        keys = open_keys(part, own_scores)
        places = _smallest(keys, n if known is None else len(keys))
        places = places[keys[places] <= bound]
        entries = np.zeros(len(places), _ENTRY)
        entries["key"], entries["row"], entries["score"] = keys[places], places + part.start, own_scores[places]
        entries["tie"] = uniform(tie_key, entries["row"])
        if known is None:
            return entries if len(entries) <= n else _first(entries, n)
        entries["print"] = fingerprints(part.block())[places]
        return _distinct(_first(entries, len(entries)), known)[:n].copy()

    def merge(lists: list[Entries]) -> Entries:
        merged = np.concatenate(lists)
        return _first(merged, n) if known is None else _distinct(_first(merged, len(merged)), known)[:n]

    return round.pool.reduce(in_part, merge, scores)


def _distinct_shortlist(round: Round, scores: PerRow, ranking: Ranking, n: int, taken: Rows, known: Prints) -> Entries:
    # Copies are few in most tables, so a list with some room to spare saves fingerprinting the whole pool.
    room = n + n // 4 + 64
    entries = _shortlist(round, scores, ranking, room, taken, None)
    entries["print"] = fingerprints(round.pool.take(entries["row"]))
    distinct = _distinct(entries, known)
    if len(distinct) >= n or len(entries) < room:
        return distinct[:n]
    return _shortlist(round, scores, ranking, n, taken, known)


def take_first(round: Round, n: int, scores: PerRow, rankings: Sequence[Ranking], taken: Rows | None = None) -> Picks:
    """n rows by the first ranking, filled up by the next where it runs out.

    A copy of a labelled, `taken` or picked row comes only when no other row is left.
    """
    taken = np.empty(0, np.int64) if taken is None else taken
    known = np.concatenate([fingerprints(round.training.codes), fingerprints(round.pool.take(taken))])
    picked = np.empty(0, _ENTRY)
    for copies_allowed in (False, True):
        for ranking in rankings:
            if len(picked) < n:
                used, wanted = np.sort(np.concatenate([taken, picked["row"]])), n - len(picked)
                if copies_allowed:
                    more = _shortlist(round, scores, ranking, wanted, used, None)
                else:
                    more = _distinct_shortlist(round, scores, ranking, wanted, used, np.append(known, picked["print"]))
                picked = np.concatenate([picked, more])
    return Picks(picked["row"].copy(), picked["score"].copy())


def are_copies(round: Round, rows: Rows) -> NDArray[np.bool_]:
    """Which of these rows are identical to an earlier one, or to a labelled row."""
    prints, copies = fingerprints(round.pool.take(rows)), np.ones(len(rows), np.bool_)
    copies[np.unique(prints, return_index=True)[1]] = False
    return copies | np.isin(prints, fingerprints(round.training.codes))


def take_any(round: Round, n: int, taken: Rows | None = None) -> Picks:
    """A uniform draw that avoids copies, for when the labels say nothing yet."""
    taken = np.empty(0, np.int64) if taken is None else taken
    picks = accepted(round, n, lambda codes: np.zeros(codes.shape[1]), np.ones_like, 1.0, taken)
    if len(picks.rows) == n:
        return picks
    scores = round.pool.keep(lambda part: np.zeros(len(part), np.float32))
    evenly = weighted_draw(round.key("draw"), np.ones_like)
    return picks.then(take_first(round, n - len(picks.rows), scores, [evenly], np.append(taken, picks.rows)))


def kth_highest(round: Round, scores: PerRow, k: int) -> float:
    """The exact k-th highest, from 1, of float32 scores that are at least 0. Negative ones are passed over.

    Such floats are ordered as their bits are, so three histograms, each of the next bits, find it with no sort.
    """
    prefix = 0
    for shift, width in ((20, 11), (10, 10), (0, 10)):

        def count(part: Part, own: NDArray[Any], shift: int = shift, width: int = width, prefix: int = prefix) -> Rows:
            bits, low = own.view(np.uint32), prefix << (width + shift)
            if shift + width < 31:
                bits = bits[(bits >= low) & (bits < low + (1 << (width + shift)))] - low
            return np.bincount(np.right_shift(bits, shift, dtype=np.int64), minlength=1 << width)[: 1 << width]

        from_top = np.cumsum(round.pool.reduce(count, total, scores)[::-1])
        place = int(np.searchsorted(from_top, k))
        k -= int(from_top[place - 1]) if place else 0
        prefix = prefix << width | (1 << width) - 1 - place
    return float(np.uint32(prefix).view(np.float32))
