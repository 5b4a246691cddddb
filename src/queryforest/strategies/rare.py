"""Searching for the few rows of one class, rather than training a model."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from queryforest import checks
from queryforest.engine.grower import Training, grow_trees
from queryforest.engine.randomness import generator
from queryforest.engine.rules import Rules
from queryforest.engine.scoring import LeafSums
from queryforest.engine.sparse import joined
from queryforest.engine.trees import Codes, Floats
from queryforest.errors import Option, QueryForestError, Remedy
from queryforest.labels.answers import Answers
from queryforest.labels.classes import Classes, label_key
from queryforest.models.forest import fit_forest
from queryforest.strategies.ranking import are_copies, by_score, take_any, take_first
from queryforest.strategies.round import Picks, Round, Rows, Strategy
from queryforest.strategies.spreading import turns
from queryforest.strategies.unexplored import take_unexplored

_TREES = 100  # in each of two forests
_WEAK_ROWS = 1000
_FEWEST_WEAK_ROWS = 100
_WEAK_WEIGHT = 0.1  # of an unlabelled row that stands for "not wanted", where a labelled one has 1
_MOST_EXPLORED = 0.5  # of a batch, unless a share is given
_LEAST_SHARE = 0.01  # so that a hint ranks the rows that no label speaks for
_ROWS_TO_BOUND = 10
_FEWEST_DRAWN = 5  # Fewer rows of a uniform draw may well be of the rare class alone.
_FOLLOWED = 20  # rows of a group in one batch, for each find in it
_MOST_MATES = 20_000  # that are scored

Scorer = Callable[[Codes], Floats]


@dataclass(frozen=True)
class Rare(Strategy):
    """Takes the rows likeliest to be of one class. Known rows of that class alone are enough to start.

    Args:
        wanted: The class to find. By default that of the hints, or the one that the first labels show to be rarest.
        explore: The share of each batch that goes to regions without labels, where another cluster may lie.
            By default it shrinks while the search finds rows, and grows when the finds run out.
    """

    name: ClassVar[str] = "rare"
    wanted: Any = None
    explore: float | None = None

    def __post_init__(self) -> None:
        if self.explore is not None and checks.not_negative("explore", self.explore):
            checks.share("explore", self.explore)

    def check(self, regression: bool, classes: Classes) -> None:
        super().check(regression, classes)
        if regression:
            remedy = Remedy("Use {}.", Option("strategy", "auto"))
            raise QueryForestError('The strategy "rare" looks for a class, and regression has none.', remedy)
        if self.wanted is not None and classes.fixed:
            classes.spell([self.wanted])

    def pick(self, round: Round, n: int) -> Picks:
        wanted = self.wanted_labels(round)
        hinted = _hint_factor(round, self._hinted_class(round, wanted))
        if not (len(wanted) or hinted):
            return take_any(round, n)
        wanted = np.pad(wanted, (0, len(round.training) - len(wanted)))
        scores = round.score(_favoured(_likeness(round, wanted) if wanted.any() or not hinted else None, hinted))
        share = _share_that_pays(round.job.answers, wanted) if self.explore is None else self.explore
        if not (wanted.any() or hinted):
            # All scores tie, so the rest is a uniform draw, which also reaches the crowded regions.
            share = max(share, _MOST_EXPLORED)
        rows = _interleaved(round, take_first(round, n, scores, [by_score]).rows, share)
        return Picks(rows, round.gather(scores, rows))

    def worth(self, picks: Picks) -> Floats:
        """The chance of a find. An unexplored row has that of the place that it was given."""
        return np.sort(picks.scores)[::-1] + 1e-3 * super().worth(picks)

    def follow_ups(self, round: Round, n: int) -> Picks:
        """The other rows of the groups with a find, while those are likelier than the search's next row."""
        groups, labelled = round.job.groups, round.job.answers.rows
        if groups is None or not (wanted := self.wanted_labels(round)).any():
            return super().follow_ups(round, n)
        numbers = groups.of(labelled)
        finds, chances = _group_chances(numbers, wanted, np.isin(labelled, round.job.answers.first))
        rows = np.setdiff1d(groups.around(labelled[chances[numbers] > 0]), round.closed, assume_unique=True)
        if not len(rows := generator(round.key("mates")).permutation(rows)[: max(_MOST_MATES, n)]):
            return super().follow_ups(round, n)
        scores = _likeness(round, wanted)(round.pool.take(rows))
        own = groups.of(np.append(labelled, rows))[len(labelled) :]
        order = np.argsort(-scores, kind="stable")
        waits = turns(own[order]) / finds[own[order]]
        best = order[np.lexsort((-chances[own[order]], waits))[: min(n, int(np.sum(waits < _FOLLOWED)))]]
        return Picks(rows[best], scores[best])

    def sought(self, round: Round) -> Any:
        """The wanted class, or the commonest of several, once one of its rows has a label. Else None."""
        wanted = round.training.targets[np.flatnonzero(self.wanted_labels(round))].astype(np.int64)
        return round.job.answers.classes.names[round.job.taught[np.bincount(wanted).argmax()]] if len(wanted) else None

    def wanted_labels(self, round: Round) -> NDArray[np.bool_]:
        """Which labels are of the wanted class, or an empty array while that cannot be told.

        A search that goes well makes that class the commonest among the labels, so only the first ones are asked.
        """
        training, answers = round.training, round.job.answers
        if not len(training):
            return np.zeros(0, np.bool_)
        if (named := self._named(round)) is not None:
            names = [answers.classes.names[place] for place in round.job.taught]
            exact = [name == named for name in names]
            matches = exact if any(exact) else [label_key(name) == label_key(named) for name in names]
            return np.isin(training.targets, np.flatnonzero(matches))
        first = list(answers.first)
        if answers.first_queried and len(first) < _FEWEST_DRAWN:  # The uniform draw goes on.
            if len(training) < _FEWEST_DRAWN:
                return np.zeros(0, np.bool_)
            first = list(answers.labels)[:_FEWEST_DRAWN]
        opening, none = training.take(np.flatnonzero(np.isin(answers.rows, first))), round.closed[:0]
        if len(seen := np.unique(opening.targets)) > 1:
            cold = replace(round, training=training.take(none), closed=none)
            return np.asarray(training.targets == _rarest(cold, opening))
        # One class. Rows that our first, uniform draw found are of the common one. Rows that a user brought are wanted.
        return np.asarray((training.targets == seen[0]) != answers.first_queried)

    def _named(self, round: Round) -> Any:
        """The wanted class, if it was given. Else that of the hints, if all have one and few rows meet them."""
        hinted, said = round.job.hinted, {hint.label for hint in round.job.answers.hints}
        if self.wanted is None and hinted and len(said) == 1:
            return said.pop() if hinted.met(round.job.survey.sample).mean() < 0.5 else None
        return self.wanted

    def _hinted_class(self, round: Round, wanted: NDArray[np.bool_]) -> int | None:
        """The place of the wanted class among the job's, if it is known."""
        classes, named = round.job.answers.classes, self._named(round)
        if wanted.any():
            return round.job.taught[int(round.training.targets[wanted][0])]
        return classes.names.index(classes.named(named)) if named is not None and classes.knows(named) else None


def _hint_factor(round: Round, place: int | None) -> Scorer | None:
    """By how much the hints raise a row's odds of that class. None if none of them counts."""
    hinted, embedding = round.job.hinted, round.job.survey.embedding
    if hinted is None or place is None or not hinted.trust.any():
        return None
    weight = hinted.weight(len(round.training))

    def factor(codes: Codes) -> Floats:
        scores = hinted.alone(embedding, codes)
        others = (scores.sum(axis=1) - scores[:, place]) / max(scores.shape[1] - 1, 1)
        return np.asarray(np.exp(np.clip(weight * (scores[:, place] - others), -30, 30)))

    return factor


def _favoured(likeness: Scorer | None, hinted: Scorer | None) -> Scorer:
    def score(codes: Codes) -> Floats:
        shares = likeness(codes) if likeness else np.zeros(codes.shape[1])
        return (shares + _LEAST_SHARE) * hinted(codes) if hinted else shares

    return score


def _group_chances(groups: Rows, wanted: NDArray[np.bool_], given: NDArray[np.bool_]) -> tuple[Floats, Floats]:
    """Each group's finds, and the chance of one in its next row: 0 without a find, or if other rows promise more.

    A group's first find says nothing of how finds cluster, so the chance comes from the other labels of such groups.
    The groups of the `given` rows were not the search's choice, and say nothing of how well it does.
    """
    finds, sizes = np.bincount(groups, wanted).astype(np.float64), np.bincount(groups)
    hits, tries, found = finds - 1, sizes - 1, finds > 0
    usual = (hits[found].sum() + 1) / (tries[found].sum() + 1)
    searched = np.delete(found, groups[given])
    chances, elsewhere = (hits + 2 * usual) / (tries + 2), (searched.sum() + 0.5) / (len(searched) + 5)
    return finds, np.where(found & (chances > elsewhere), chances, 0)


def _share_that_pays(answers: Answers, wanted: NDArray[np.bool_]) -> float:
    """The share to explore, from what a find costs now against what the search has spent in vain.

    The misses since the last find tell the cost of keeping to the likeliest rows. All the misses stand for the cost of
    exploring, whose rows are nearly all among them. The first labels were not the search's choice, and do not count.
    """
    in_order = np.fromiter(answers.labels, np.int64, len(wanted))
    found = wanted[np.searchsorted(answers.rows, in_order[~np.isin(in_order, answers.first)])]
    since_last_find = np.append(found[::-1], True).argmax()
    return float(_MOST_EXPLORED * ((since_last_find + 1) / (np.sum(~found) + 2)) ** 2)


def _interleaved(round: Round, likeliest: Rows, share: float) -> Rows:
    """As many rows, with unexplored ones at even steps, so that every prefix has its `share` of them."""
    n, offset = len(likeliest), generator(round.key("explore")).random()  # At random, so that a batch of one explores.
    if not (n_explored := math.floor(n * share + offset)):
        return likeliest
    # Some are spare, for those that are among the likeliest too.
    unexplored = take_unexplored(round, min(2 * n_explored + 8, n))
    counts = np.arange(1, len(unexplored) + 1)
    likeliest_before = np.ceil((counts - offset) / share) - counts
    rows = np.append(unexplored, likeliest)[np.argsort(np.append(likeliest_before, np.arange(n)), kind="stable")]
    rows = rows[np.sort(np.unique(rows, return_index=True)[1])]
    return rows[np.argsort(are_copies(round, rows), kind="stable")[:n]]


def _rarest(cold: Round, labelled: Training) -> int:
    """The labelled class that seems to have the smallest share of the pool."""
    sample = cold.pool.take(cold.sample_open(_WEAK_ROWS, "rarest"))
    shares = fit_forest(labelled, cold.key("rarest"), cold.pool.n_jobs).predict(sample).mean(axis=0)
    seen, counts = np.unique(labelled.targets.astype(np.int64), return_counts=True)
    # The forest overrates a class of which a user brought many rows. Half of a class scores above its own median,
    # so twice the pool's share above that median bounds the class's share, however the labels were gathered.
    if counts.max() >= _ROWS_TO_BOUND:
        commonest = seen[counts.argmax()]
        own = generator(cold.key("halves")).permutation(np.flatnonzero(labelled.targets == commonest))
        fitted, held_out = labelled.take(own[::2]), labelled.take(own[1::2])
        likeness = _likeness(replace(cold, training=fitted), np.ones(len(fitted), np.bool_))
        bound = 2 * np.mean(likeness(sample) >= np.median(likeness(held_out.codes)))
        shares[commonest] = min(shares[commonest], bound)
    return int(seen[shares[seen].argmin()])


def _likeness(round: Round, wanted: NDArray[np.bool_]) -> Scorer:
    """The wanted class's share in two forests that take some unlabelled rows as weak examples of the others.

    One has the best cuts and one random cuts. Both also see the pool's main directions, along which no column runs.
    """
    # In a small pool they hide the very rows that are sought, so there they give way as real examples come in.
    fewest = min(max(len(round.pool) // 200, _FEWEST_WEAK_ROWS), _WEAK_ROWS)
    n_weak = max(_WEAK_ROWS * 3 // (3 + int(np.sum(~wanted))), fewest)
    labelled, weak = round.training, round.pool.take(round.sample_open(n_weak, "weak"))
    targets = np.pad(wanted.astype(np.float64), (0, weak.shape[1]))
    weights = np.append(np.ones(len(wanted)), np.full(weak.shape[1], _WEAK_WEIGHT))
    training = Training(joined([labelled.codes, weak]), labelled.nominal, labelled.n_codes, targets, 2, weights)
    embedding = round.job.survey.embedding
    training = embedding.with_components(training)
    best = Rules(min_leaf=3, node_columns=math.isqrt(len(training.n_codes)), bag_rows=math.ceil(0.6 * len(training)))
    forests = []
    for purpose, rules in (("best cuts", best), ("random cuts", best._replace(random_cuts=True, bag_rows=0))):
        trees = grow_trees(training, rules, _TREES, round.key(purpose), round.pool.n_jobs)
        forests.append(LeafSums(trees, trees.values[:, 1:] / _TREES))

    def likeness(codes: Codes) -> Floats:
        extended = embedding.extended(codes)
        return np.asarray(np.mean([shares(extended)[:, 0] for shares in forests], axis=0))

    return likeness
