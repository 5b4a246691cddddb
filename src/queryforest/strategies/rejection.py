"""The paper's own way to draw: propose a random row, and accept it with a chance that follows its weight.

It has the distribution of `ranking.weighted_draw`, but reads and scores only the proposed rows, whose number does not
depend on the pool's size. Each proposal is a function of its turn alone, so parts, threads and workers play no part.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from queryforest.engine.fingerprints import fingerprints
from queryforest.engine.randomness import uniform
from queryforest.engine.sparse import Block
from queryforest.engine.threads import spans, thread_map
from queryforest.engine.trees import Floats
from queryforest.strategies.round import Picks, Round, Rows
from queryforest.table.pool import PART_ROWS

Score = Callable[[Block], Floats]

_SMALL = 100_000  # So many open rows are all scored.
_MOST_SHARE, _MOST_ROWS = 0.25, 2**20  # Scattered rows are slow to read, so past these a pass over the pool is better.
_MOST_TURNS = 2**20  # held at once
_TASK_ROWS = 2560


def affordable(round: Round) -> int:
    """How many rows are worth reading one by one, to save a pass over the pool."""
    return min(int(_MOST_SHARE * round.n_open), _MOST_ROWS) if round.n_open > _SMALL else 0


def sample_scores(round: Round, n: int, score: Score) -> Floats:
    """The scores of n random open rows. Those of the round's fixed sample come first, since they are read already."""
    rows, codes = round.sample()
    found = [_scores(round, codes, score)[round.is_open(rows)][:n]]
    more = np.sort(round.sample_open(n - len(found[0]), "sample"))
    found += [_scores(round, round.pool.take(more[low:high]), score) for low, high in spans(len(more), PART_ROWS)]
    return np.concatenate(found)


def accepted(round: Round, n: int, score: Score, chance: Callable[[Floats], Floats], rate: float, taken: Rows) -> Picks:
    """Up to n open rows, drawn one after another in proportion to `chance(scores)`, which is at most 1.

    None is a copy of another, or of a labelled or `taken` row. `rate` is a guess at the mean chance.
    It stops short once the rest would cost more than is `affordable`. A weighted draw can go on from there.
    """
    picks, left, turn, size = Picks.none(), affordable(round), 0, len(round.pool)
    known: list[NDArray[np.uint64]] = []
    while 0 < (wanted := n - len(picks.rows)) < rate * left:
        known = known or [fingerprints(round.training.codes), fingerprints(round.pool.take(taken))]
        step = min((wanted + 2 * math.sqrt(wanted) + 2) / rate, PART_ROWS)
        # Closed rows are proposed too, so that closing some leaves the turns of the others as they were.
        turns = turn + np.arange(min(math.ceil(step * size / round.n_open), _MOST_TURNS))
        turn += len(turns)
        rows = (uniform(round.key("proposals"), turns) * size).astype(np.int64)
        is_open = round.is_open(rows)
        turns, rows = turns[is_open], rows[is_open]
        if not len(rows):
            continue
        codes = round.pool.take(rows)
        scores = _scores(round, codes, score)
        places = np.flatnonzero(uniform(round.key("acceptance"), turns) < chance(scores))
        prints = fingerprints(codes)[places]
        firsts = np.sort(np.unique(prints, return_index=True)[1])
        new = places[firsts[~np.isin(prints[firsts], np.concatenate(known))]][:wanted]
        known.append(prints)
        picks = picks.then(Picks(rows[new], scores[new]))
        left, rate = left - len(rows), (len(new) + 1) / (len(rows) + 1)
    return picks


def _scores(round: Round, codes: Block, score: Score) -> Floats:
    """Rounded as `Round.score` rounds them."""
    blocks = [codes[:, start:stop] for start, stop in spans(codes.shape[1], _TASK_ROWS)]
    return np.concatenate(thread_map(score, blocks, round.pool.n_jobs)).astype(np.float32).astype(np.float64)
