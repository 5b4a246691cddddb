"""Drawing an audit: rows whose chance of being drawn is known, so that they can measure the model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from queryforest.engine.randomness import uniform
from queryforest.engine.trees import Floats
from queryforest.strategies.round import Round, Rows
from queryforest.table.pool import Part, total

_SURVEYED = 50_000  # open rows, whose scores place the strata
_GROWTH = 4  # of the strata's sizes, from the top
_MOST_STRATA = 6
_LEAST_ROWS = 4  # of the audit, for each stratum


@dataclass(frozen=True)
class AuditPlan:
    """Strata by the model's probability of one class. Without cuts the audit is uniform."""

    wanted: int
    cuts: Floats
    expected: Floats  # the rows of each class that the model expects in the audit


def plan_audit(round: Round, n: int, stratified: bool, wanted: int | None) -> AuditPlan:
    """`wanted` is a class's place. By default it is the one that the model takes for the rarest."""
    rows = np.sort(round.sample_open(_SURVEYED, "audit plan"))
    chances = round.job.predictor()(round.pool.take(rows), rows)
    wanted = int(chances.mean(axis=0).argmin()) if wanted is None else wanted
    scores, cuts = chances[:, wanted].astype(np.float32), np.zeros(0)
    if stratified:
        top = np.clip(scores.mean() / 2, n / round.n_open / 2, 1 / 8)
        shares = top * _GROWTH ** np.arange(min(_MOST_STRATA, n // _LEAST_ROWS) - 1)
        cuts = np.unique(np.quantile(scores, 1 - shares[shares <= 0.5], method="lower")).astype(np.float64)
    strata = np.searchsorted(cuts, scores)
    sizes = np.bincount(strata, minlength=len(cuts) + 1)
    drawn = _allocate(np.ceil(sizes * round.n_open / len(rows)).astype(np.int64), n)
    return AuditPlan(wanted, cuts, (drawn / np.maximum(sizes, 1))[strata] @ chances)


def draw_uniform(round: Round, n: int, purpose: str) -> tuple[Rows, Floats]:
    """n open rows in random order, and the number of rows that each stands for."""
    return round.sample_open(n, purpose), np.full(n, round.n_open / max(n, 1))


def draw_stratified(round: Round, n: int, purpose: str, plan: AuditPlan) -> tuple[Rows, Floats]:
    """As `draw_uniform`, with more rows from the high scores. Their order does not tell their strata."""
    key, wanted, cuts = round.key(purpose), plan.wanted, plan.cuts
    scores = round.score_predictions(lambda chances: chances[:, wanted].astype(np.float32))
    sizes = round.pool.reduce(lambda _, own: _sizes(own, cuts), total, scores)
    counts = _allocate(sizes, n)

    def first(rows: Rows, count: int) -> Rows:
        return rows if len(rows) <= count else rows[np.argpartition(uniform(key, rows), count)[:count]]

    def in_part(part: Part, own: NDArray[Any]) -> list[Rows]:
        strata = np.where(own < 0, -1, np.searchsorted(cuts, own))
        return [first(part.rows[strata == stratum], count) for stratum, count in enumerate(counts)]

    def merge(lists: list[list[Rows]]) -> list[Rows]:
        return [first(np.concatenate(own), count) for count, *own in zip(counts, *lists, strict=True)]

    rows = np.concatenate(round.pool.reduce(in_part, merge, scores))
    order = np.argsort(uniform(round.key(f"{purpose} order"), rows))
    return rows[order], np.repeat(sizes / np.maximum(counts, 1), counts)[order]


def _sizes(scores: NDArray[Any], cuts: Floats) -> Rows:
    return np.bincount(np.searchsorted(cuts, scores[scores >= 0]), minlength=len(cuts) + 1)


def _allocate(sizes: Rows, n: int) -> Rows:
    """Half of the rows by the strata's sizes, so that no row weighs over twice a uniform one, and half evenly."""
    shares = sizes / sizes.sum() + (sizes > 0) / np.count_nonzero(sizes)
    counts: Rows = np.minimum(np.floor(shares * n / 2).astype(np.int64), sizes)
    while (left := n - counts.sum()) > 0:
        room = np.flatnonzero(counts < sizes)
        counts[room[np.argsort(counts[room] / shares[room], kind="stable")[:left]]] += 1
    return counts
