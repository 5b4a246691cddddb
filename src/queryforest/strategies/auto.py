"""The default strategy: take the rows whose labels say most about the rows in doubt.

It joins the predictor's doubt, the pool's density and a batch's spread. The idea is variance reduction (Cohn,
Ghahramani and Jordan), with the predictor's embedding and leaves in the kernel.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from queryforest.engine.fingerprints import fingerprints
from queryforest.engine.randomness import uniform
from queryforest.engine.sparse import joined
from queryforest.engine.trees import Floats
from queryforest.models.auto.member import Material
from queryforest.strategies.doubt import Doubted, doubted_rows
from queryforest.strategies.ranking import take_any
from queryforest.strategies.round import Picks, Round, Rows, Strategy
from queryforest.strategies.variance import kernel, most_telling

_CANDIDATES = 1000
_MOST_GREEDY = 400  # Later picks are drawn by their doubt alone, so that a huge batch costs no more.
_MOST_KNOWN = 600  # labelled rows, on which the candidates are conditioned
_LABELS_FOR_LEAVES = 20
_CLASS_NOISE, _NUMBER_NOISE = 0.5, 0.15  # of a label whose row has a doubt of 1. A surer row's label says less.
_LEAST_DOUBT, _MOST_KNOWN_NOISE = 0.02, 2.0


@dataclass(frozen=True)
class Auto(Strategy):
    """Takes doubted rows that are typical of many others, and spreads the batch. It needs no labels to start.

    Its doubt is that of queryforest's own predictor, whichever `model` makes the predictions.
    """

    name: ClassVar[str] = "auto"
    serves_tags: ClassVar[bool] = True
    weighs_costs: ClassVar[bool] = True

    def pick(self, round: Round, n: int) -> Picks:
        # 1. Weigh a bounded set of rows by the predictor's doubt.
        found = doubted_rows(round)
        # 2. Order the distinct ones by a draw in proportion to that, over their cost. The first are the candidates.
        order, mass = _drawn(round, found)
        candidates = order[:_CANDIDATES]
        # 3. Take the candidate that most lowers the doubted rows' variance for its cost, count it labelled, repeat.
        if len(candidates):
            best = candidates[_greedy(round, found, candidates, mass, min(n, _MOST_GREEDY, len(candidates)))]
            order = np.append(best, order[~np.isin(order, best)])[:n]
        rows, scores = found.rows[order], found.doubt[order]
        if len(rows) < n:
            rows = np.append(rows, take_any(round, n - len(rows), rows).rows)
        return Picks(rows, np.pad(scores, (0, n - len(scores))))


def _drawn(round: Round, found: Doubted) -> tuple[Rows, Floats]:
    """The places of the rows that copy no other, and the doubt that each place would stand for as a candidate."""
    prints, ties = fingerprints(found.codes), uniform(round.key("copies"), found.rows)
    shuffled = np.argsort(ties)
    _, first, group = np.unique(prints[shuffled], return_index=True, return_inverse=True)
    mass = np.zeros(len(prints))
    mass[shuffled[first]] = np.bincount(group, (found.doubt * found.stands_for)[shuffled])
    mass[np.isin(prints, fingerprints(round.training.codes))] = 0
    places = np.flatnonzero(mass)
    prices = round.prices(found.rows)
    keys = uniform(round.key("draw"), found.rows[places]) * prices[places] / mass[places]
    ranks = np.argsort(keys)
    # Priority sampling (Duffield, Lund and Thorup): a light row that is drawn stands for those that are not.
    return places[ranks], np.maximum(mass, prices / keys[ranks[_CANDIDATES]]) if len(keys) > _CANDIDATES else mass


def _greedy(round: Round, found: Doubted, candidates: Rows, mass: Floats, n: int) -> Rows:
    training, answers = round.training, round.job.answers
    latest = np.flatnonzero(np.isin(answers.rows, list(answers.labels)[-_MOST_KNOWN:]))  # They lie where the doubt is.
    codes = joined([found.codes.take(candidates, axis=1), training.codes.take(latest, axis=1)])
    leaves = round.job.blend().leaves(codes) if round.can_learn and len(training) >= _LABELS_FOR_LEAVES else None
    scale = _NUMBER_NOISE if len(training) and not training.n_classes else _CLASS_NOISE
    noise = scale / np.maximum(np.append(found.doubt[candidates], found.of_labelled[latest]), _LEAST_DOUBT)
    noise[len(candidates) :] = np.minimum(noise[len(candidates) :], _MOST_KNOWN_NOISE)
    material = Material(training, round.job.survey, round.key("kernel"), round.pool.n_jobs)
    return most_telling(
        kernel(material, codes, leaves), noise, mass[candidates], n, round.prices(found.rows[candidates])
    )
