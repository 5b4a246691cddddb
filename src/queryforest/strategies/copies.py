"""Asking for a copy of a labelled row where much rests on that label, since one slip would go to all its copies."""

import math
from typing import NamedTuple

import numpy as np

from queryforest.engine.fingerprints import fingerprints
from queryforest.engine.randomness import generator
from queryforest.engine.trees import Floats
from queryforest.strategies.round import Picks, Round, Rows

_FEWEST_SEEN = 4  # in the sample
_FEWEST_COPIES = 100
_MANY_COPIES = 1000  # So many are worth a check even if an average label stands for more rows.
_LEAD = 2  # of the labels that agree over those that do not, which settles a row
_MOST_LABELS = 8  # If as many do not settle it, its copies really differ.
_SHARE = 0.1  # of a batch, at most


class Unsettled(NamedTuple):
    """A labelled row with many copies, and with one label or labels that differ."""

    copies: int  # about so many
    open_copy: int  # the position of one


def unsettled_rows(round: Round) -> list[Unsettled]:
    """Those with the most copies first."""
    training, n_rows = round.training, len(round.pool)
    if not len(training) or n_rows < _FEWEST_COPIES:
        return []
    sample, codes = round.sample()
    size, prints, labelled = len(sample), fingerprints(codes), fingerprints(training.codes)
    shared, counts = np.unique_counts(prints[np.isin(prints, labelled)])
    least = max(_FEWEST_COPIES, min(n_rows / len(training), _MANY_COPIES), _FEWEST_SEEN * n_rows / size)
    found = []
    for own, copies in zip(shared, counts * n_rows // size, strict=True):
        if copies >= least and not _is_settled(round, training.targets[labelled == own]):
            rows = sample[prints == own]
            found += [Unsettled(int(copies), int(row)) for row in rows[round.is_open(rows)][:1]]
    return sorted(found, reverse=True)


def with_checks(round: Round, picks: Picks) -> Picks:
    """As many rows, with copies of the unsettled ones at even steps among them."""
    n = len(picks.rows)
    rows: Rows = np.array([each.open_copy for each in unsettled_rows(round)], np.int64)
    first = generator(round.key("checks")).integers(3)  # Not always 0, lest batches of one row be nothing else.
    places = first + np.arange(len(rows)) * (math.ceil(1 / _SHARE) - 1)
    rows, places = rows[places < n], places[places < n]
    others = ~np.isin(picks.rows, rows)
    places = np.minimum(places, others.sum())
    return Picks(np.insert(picks.rows[others], places, rows)[:n], np.insert(picks.scores[others], places, 0)[:n])


def _is_settled(round: Round, labels: Floats) -> bool:
    if round.training.n_classes:
        agreeing = np.unique_counts(labels).counts.max()
    else:  # Numbers agree if they are close beside the spread of all labels.
        spread = np.median(np.abs(round.training.targets - np.median(round.training.targets)))
        agreeing = np.sum(np.abs(labels - np.median(labels)) <= spread)
    return bool(2 * agreeing - len(labels) >= _LEAD or len(labels) >= _MOST_LABELS)
