"""Friedman's gradient boosted trees, with Newton steps, for two classes, K classes and regression."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from queryforest.engine.booster import Booster
from queryforest.engine.grower import Training
from queryforest.engine.randomness import generator, make_key
from queryforest.engine.rules import UNLIMITED, Rules
from queryforest.engine.scoring import LeafSums
from queryforest.engine.stepwise import Signal
from queryforest.engine.surrogates import MOST_SURROGATES
from queryforest.engine.threads import thread_count, thread_map
from queryforest.engine.trees import Codes, Floats, Trees, concatenate
from queryforest.models.folds import assign_folds
from queryforest.models.losses import derivatives, link, loss, start
from queryforest.models.pickling import PickledByFields

_LEAST_CURVATURE = 1e-3  # Of a leaf, for rows of weight 1. Below it a Newton step is mostly rounding.
_LEAST_DRAWS = 4  # Of fewer columns, a node could too often find none to split.
_PRIOR_ROWS = 10  # Without a given `l2`, a leaf steps as if it also held this many average rows that ask for no step.


@dataclass(frozen=True)
class BoostingSettings:
    rounds: int = 100
    shrinkage: float = 0.1
    max_depth: int = 6
    min_leaf: int = 20
    l2: float | None = None  # None follows the rows' mean curvature, tree by tree.
    level_cost: float = 2.0  # as in `Rules`, but in units of the noise
    subsample: float = 1.0
    surrogates: int = MOST_SURROGATES
    feature_selection: bool | None = None  # None draws columns evenly, and False takes them all.
    patience: int | None = None  # Stop after this many rounds that do not lower the held-out loss by `tolerance`.
    held_out: float = 0.1
    tolerance: float = 1e-7


@dataclass(frozen=True)
class Boosting(PickledByFields):
    """A score is its start plus its trees' leaves. Two classes have one score, the log-odds, and K classes have K."""

    trees: tuple[Trees, ...]  # for each score, one tree a round
    start: Floats
    n_classes: int  # 0 for regression

    @cached_property
    def _sums(self) -> list[LeafSums]:
        return [LeafSums(trees, trees.values) for trees in self.trees]

    def predict(self, codes: Codes) -> Floats:
        """Probabilities as (rows, classes), or (rows, 1) for regression."""
        return link(np.stack([sums(codes)[:, 0] for sums in self._sums]) + self.start[:, None], self.n_classes).T


def _chances(gains: Floats, round: int) -> Floats:
    """Each column's weight: its share of the squared gains so far, plus a uniform prior that decays.

    The scheme is Borisov, Eruhimov and Tuv's. These weights are ours.
    """
    prior, squares = 1 / (1 + round / 2), (gains / max(float(gains.sum()), 1e-300)) ** 2
    return np.cumsum((1 - prior) * squares / max(float(squares.sum()), 1e-300) + prior / max(len(gains), 1))


def _draws(training: Training, settings: BoostingSettings) -> int:
    """How many times a node draws a column. As many as vary, or more, takes them all."""
    if settings.feature_selection:
        return 2 * math.isqrt(len(training.codes))
    if settings.feature_selection is None:
        return max(math.ceil(len(training.varying_columns) / 2), _LEAST_DRAWS)
    return UNLIMITED


def _tempered(
    rules: Rules, settings: BoostingSettings, residuals: Floats, curvatures: Floats, n_rows: int
) -> list[Rules]:
    """Each score's rules for one round. Both penalties fade as the rows are fitted, and scale with their weights."""
    totals = np.maximum(curvatures.sum(axis=1), 1e-300)
    l2s = _PRIOR_ROWS * totals / n_rows if settings.l2 is None else np.full(len(totals), float(settings.l2))
    # Where there is nothing to find, a split in two gains this much on average.
    noises = np.einsum("ij,ij->i", residuals, residuals) / totals
    return [
        rules._replace(l2=l2, level_cost=settings.level_cost * noise)
        for l2, noise in zip(l2s.tolist(), noises.tolist(), strict=True)
    ]


def boost(
    training: Training, settings: BoostingSettings, key: int, n_jobs: int | None
) -> Iterator[tuple[list[Trees], Floats]]:
    """Yields each round's trees, and then every row's scores as (scores, rows). Rows of weight 0 are only scored."""
    weights, usable = training.row_weights, training.row_weights > 0
    scores = np.repeat(start(training)[:, None], len(training), axis=1)
    rules = Rules(
        max_depth=settings.max_depth,
        min_leaf=settings.min_leaf,
        min_weight=_LEAST_CURVATURE * float(weights[usable].min()),
        min_gain=1e-300,
        node_columns=_draws(training, settings),
    )
    # With many classes, each thread grows whole trees. Otherwise they share the work within a tree.
    threads = thread_count(n_jobs)
    teams = threads if len(scores) >= 2 * threads else 1
    boosters = [Booster(training, rules, settings.surrogates, threads // teams) for _ in range(teams)]
    gains, varying = np.zeros(len(training.codes)), boosters[0].varying
    # Plain boosting is expected to give the same model each time, so its draws of columns ignore the seed.
    columns_key, n_usable = key if settings.feature_selection else 0, int(usable.sum())
    for round in range(settings.rounds):
        bag = _draw_bag(usable, settings.subsample, make_key(key, "bag", round))
        chances, (residuals, curvatures) = _chances(gains[varying], round), derivatives(training, scores)
        signals = [Signal(*own, bag, chances) for own in zip(residuals, curvatures, strict=True)]
        own_rules = _tempered(rules, settings, residuals, curvatures, n_usable)
        trees = _grow_round(boosters, signals, own_rules, settings.shrinkage, make_key(columns_key, round), scores)
        for tree in trees if settings.feature_selection else ():
            gains += tree.gains
        yield trees, scores


def _grow_round(
    boosters: list[Booster], signals: list[Signal], rules: list[Rules], shrinkage: float, key: int, scores: Floats
) -> list[Trees]:
    """A tree for each score. Each booster is used by one thread."""
    teams = len(boosters)

    def grow(team: int) -> list[Trees]:
        own = range(team, len(scores), teams)
        return [boosters[team].grow(signals[k], rules[k], shrinkage, make_key(key, k), scores[k]) for k in own]

    grown = thread_map(grow, range(teams), teams)
    return [grown[k % teams][k // teams] for k in range(len(scores))]


def _draw_bag(usable: NDArray[np.bool_], share: float, key: int) -> NDArray[np.bool_]:
    if share == 1:
        return usable
    bag, rows = np.zeros_like(usable), np.flatnonzero(usable)
    bag[generator(key).choice(rows, math.ceil(share * len(rows)), replace=False, shuffle=False)] = True
    return bag


def fit_boosting(training: Training, settings: BoostingSettings, key: int, n_jobs: int | None) -> Boosting:
    """With `patience`, the model is cut back to its best round on held-out rows, which it is not trained on."""
    held = np.empty(0, np.int64)
    if settings.patience is not None:
        held = np.flatnonzero(assign_folds(training, [1 - settings.held_out, settings.held_out], key) == 1)
    check = training.take(held)
    training = training.without(held)
    rounds, best, best_loss = [], 0, math.inf
    for trees, scores in boost(training, settings, key, n_jobs):
        rounds.append(trees)
        if settings.patience is None or not len(held):
            best = len(rounds)
        elif (held_loss := loss(check, scores[:, held])) < best_loss - settings.tolerance * held_loss:
            best, best_loss = len(rounds), held_loss
        elif len(rounds) - best >= settings.patience:
            break
    by_score = tuple(concatenate(trees) for trees in zip(*rounds[:best], strict=True))
    return Boosting(by_score, start(training), training.n_classes)
