"""A job's audits as one weighted sample, and its strata by the model's outputs."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from queryforest.engine.randomness import make_key
from queryforest.engine.trees import Codes, Floats
from queryforest.errors import Action, QueryForestError, Remedy
from queryforest.evaluation import intervals
from queryforest.evaluation.intervals import Sample, YesCounts
from queryforest.evaluation.ties import Ties, group_notes
from queryforest.labels.answers import Answers
from queryforest.labels.classes import class_text, members
from queryforest.learner.snapshot import Snapshot
from queryforest.strategies import Rare
from queryforest.table.ids.finder import Rows
from queryforest.table.pool import Part, total
from queryforest.wording import listed

OF_SHARES = "The shares are of the whole pool, training labels included and skipped rows left out."
_NOTABLY_TAKEN = 0.05  # of the rows that an audit was drawn from
_SEARCHED = 0.25  # of the labels. An audit that more of them followed was drawn before the search.
_TOP = 0.1  # of an audit's rows
# The model's outputs for some rows in, and for each question a key a row out, which orders the rows into strata.
Keys = Callable[[Floats], Floats]


class AuditNeeded(QueryForestError):
    """The answer takes about so many more audit `rows`, which may have to be `stratified` for the class."""

    def __init__(self, *sentences: object, rows: int = 200, stratified: bool = False) -> None:
        super().__init__(*sentences)
        self.rows, self.stratified = rows, stratified


@dataclass(frozen=True)
class Audit:
    """All of a job's audits, as one weighted sample of the rows that are not trained on or skipped."""

    snapshot: Snapshot
    rows: Rows  # those with a label, sorted
    weights: Floats
    outside: Rows  # sorted training and skipped rows
    reach: int  # Rows from here on were added after the last audit.
    spent: intervals.Flags | np.bool_ = np.False_  # rows that stand only for themselves

    @classmethod
    def of(cls, snapshot: Snapshot) -> "Audit":
        answers = snapshot.answers
        if not answers.drawn:
            raise AuditNeeded(
                "There is no audit yet, and training rows cannot measure the model: they were chosen as hard ones.",
                Remedy("Draw about 200 rows with {}, and label and teach them.", Action("audit")),
            )
        rows = sorted(row for row, label in answers.audited.items() if label is not None)
        if not rows:
            remedy = "Teach them first" if len(answers.audited) < len(answers.drawn) else "All were skipped: draw more"
            raise AuditNeeded(f"None of the {len(answers.drawn):,} audit rows has a label yet.", f"{remedy}.")
        outside = np.union1d(answers.rows, np.fromiter(answers.skipped, np.int64))
        reach = max(answers.drawn[row].table_rows for row in rows)
        return cls(snapshot, np.array(rows, np.int64), _weights(answers, rows), outside[outside < reach], reach)

    @property
    def answers(self) -> Answers:
        return self.snapshot.answers

    @cached_property
    def unused(self) -> list[Any]:
        """The classes without any label, as long as two others have some."""
        seen = {name for label in {*self.answers.labels.values(), *self.labels} for name in members(label)}
        return [name for name in self.answers.classes.names if name not in seen] if len(seen) > 1 else []

    @property
    def population(self) -> int:
        return self.reach - len(self.outside)

    @property
    def labels(self) -> list[Any]:
        return [self.answers.audited[row] for row in self.rows.tolist()]

    @property
    def trained(self) -> Counter[Any]:
        """How often each training label occurs among the rows that the table had at the last audit."""
        return Counter(label for row, label in self.answers.labels.items() if row < self.reach)

    @cached_property
    def ties(self) -> Ties:
        return Ties.of(self.snapshot.groups, self.rows, self.labels, self.snapshot.regression)

    def weights_near_top(self, scores: Floats) -> Floats:
        """Each audit counts by how densely it holds the high scores, so that a uniform one drowns no stratified one."""
        drawn = [self.answers.drawn[row] for row in self.rows.tolist()]
        audits, own = np.array([each.audit for each in drawn]), np.array([each.weight for each in drawn])
        boosts = np.ones(len(own))
        for audit in np.unique(audits):
            its = audits == audit
            boosts[its] = own[its].mean() / own[its & (scores >= np.quantile(scores[its], 1 - _TOP))].mean()
        return _weights(self.answers, self.rows.tolist(), boosts)

    def notes(self, shares: bool = True) -> tuple[str, ...]:
        answers, later = self.answers, len(self.snapshot.pool) - self.reach
        skipped, unanswered = len(answers.audited) - len(self.rows), len(answers.drawn) - len(answers.audited)
        notes = [
            f"From {len(self.rows):,} audit rows. The model's figures speak for the {self.population:,} rows that it "
            f"was not trained on, and not for the {len(self.outside):,} labelled or skipped in training."
        ]
        if shares and answers.classes.names and answers.labels:
            notes.append(OF_SHARES)
        if unused := [f'"{class_text(name)}"' for name in self.unused]:
            notes.append(f"Means over the classes leave out those that no row is labelled as: {listed(unused, 5)}.")
        if skipped or unanswered:
            notes.append(
                f"Of {len(answers.drawn):,} audit rows, {skipped:,} were skipped and {unanswered:,} are unanswered. "
                "If those are the harder ones, the figures are biased."
            )
        if (taken := self._taken_since()) > _NOTABLY_TAKEN and len(answers.drawn) < self.population:
            notes.append(
                f"Since the first audit was drawn, {taken:.0%} of the rows that it stood for were labelled or skipped. "
                "The rows that are left may differ from the audit's. To be sure of the figures, draw a new audit."
            )
        if later:
            notes.append(f"{later:,} rows were added after the last answered audit, and no figure speaks for them.")
        return (*notes, *group_notes(self.snapshot.groups, self.rows, answers.rows))

    def before_search(self) -> intervals.Flags:
        """The rows of audits that a search has followed. Rows like them have left the pool since."""
        most = _SEARCHED * len(self.outside) if isinstance(self.snapshot.strategy, Rare) else math.inf
        early = [audit for audit, (taken, _) in self._taken().items() if round(taken) > most]
        return np.isin([self.answers.drawn[row].audit for row in self.rows.tolist()], early)

    def labelled_since(self, name: Any) -> int:
        """The training labels of a class that came after the first audit."""
        taken, _ = min(self._taken().items())[1]
        since = islice(reversed(self.answers.labels.values()), max(round(taken), 0))
        return sum(name in members(label) for label in since)

    def _taken_since(self) -> float:
        taken, open_then = min(self._taken().items())[1]
        return taken / open_then

    def _taken(self) -> dict[int, tuple[float, float]]:
        """For each audit, the rows that were labelled or skipped since its draw, and those that it stood for."""
        open_then, reaches = dict[int, float](), {}
        for each in self.answers.drawn.values():
            open_then[each.audit], reaches[each.audit] = open_then.get(each.audit, 0) + each.weight, each.table_rows
        left = {audit: reach - int(np.searchsorted(self.outside, reach)) for audit, reach in reaches.items()}
        return {audit: (then - left[audit], then) for audit, then in open_then.items()}

    def predictor(self) -> Callable[[Codes, Rows], Floats]:
        """Where there is no model yet, one that knows nothing."""
        if self.snapshot.has_model:
            return self.snapshot.predictor()
        width = len(self.answers.classes.names)
        return lambda _, rows: np.full((len(rows), width), 0.5)

    def whole(self) -> Sample:
        """As one stratum."""
        strata, sizes = np.zeros(len(self.rows), np.int64), np.array([float(self.population)])
        key = make_key(self.snapshot.seed, "estimate")
        return Sample(intervals.standing_for(self.weights, strata, sizes), strata, sizes, key, ties=self.ties)

    def stratify(self, keys: Keys, cut: Callable[[Floats], Floats]) -> list["Strata"]:
        """Each question's strata, from one pass over the pool."""
        predict, pool, outside, reach = self.predictor(), self.snapshot.pool, self.outside, self.reach
        own = keys(predict(pool.take(self.rows), self.rows))
        cuts = [cut(each) for each in own]
        fine = [intervals.cell_bounds(*pair) for pair in zip(own, cuts, strict=True)]

        def in_part(part: Part) -> list[Floats]:
            totals, inside = (
                [np.zeros((2, len(each) + 1)) for each in fine],
                part.mark(part.rows < reach, outside, False),
            )
            for codes, rows in part.pieces(len(cuts)):
                found = keys(predict(codes, rows))[:, inside[rows - part.start]]
                for tally, values, bounds in zip(totals, found, fine, strict=True):
                    cells = np.searchsorted(bounds, values)
                    tally += [np.bincount(cells, each, len(bounds) + 1) for each in (None, values)]
            return totals

        def merge(lists: list[list[Floats]]) -> list[Floats]:
            return [total(list(own)) for own in zip(*lists, strict=True)]

        key, result = make_key(self.snapshot.seed, "estimate"), []
        for question, totals in enumerate(pool.reduce(in_part, merge)):
            (sizes, sums), cells = totals, np.searchsorted(fine[question], own[question])
            sizes = np.maximum(sizes, np.bincount(cells, minlength=len(sizes)))  # Rounding may differ at a cut.
            weights = intervals.standing_for(self.weights, cells, sizes)
            stratum = np.searchsorted(cuts[question], np.append(fine[question], np.inf))
            sizes, sums = np.bincount(stratum, sizes), np.bincount(stratum, sums)
            sample = Sample(weights, stratum[cells], sizes.astype(np.float64), key, question, self.ties)
            result.append(Strata(sample, own[question], np.append(0, cuts[question]), sums / np.maximum(sizes, 1)))
        return result


@dataclass(frozen=True)
class Strata:
    sample: Sample
    keys: Floats  # of the audit rows
    floors: Floats  # each stratum's lower cut
    means: Floats  # of its keys in the population

    @property
    def said(self) -> int:
        """The rows of the population for which the model says yes."""
        return int(self.sample.sizes[self.floors > 1].sum())

    def tally(self, truth: intervals.Flags, doubt: float | Floats = 1) -> YesCounts:
        said = self.floors > 1
        means = np.clip(self.means - 2 * said, 1e-6, 1 - 1e-6)
        return intervals.tally(self.sample, truth, self.keys % 2, said, means, doubt)

    def tally_for_mean(self, truth: intervals.Flags, n_classes: int) -> YesCounts:
        """Imagined rows can only lower a figure near 1, so in every other draw no class has any."""
        return self.tally(truth, np.resize([0, math.sqrt(2 / n_classes)], (intervals.DRAWS, 1)))


def class_keys(chances: Floats) -> Floats:
    """For each class, whether a row is of it. Last, whether the model is right about the row."""
    said = chances.argmax(axis=1) == np.arange(chances.shape[1])[:, None]
    return np.vstack([chances.T + 2 * said, chances.max(axis=1) + 2])


def _weights(answers: Answers, rows: list[int], boosts: Floats | float = 1) -> Floats:
    """Each audit counts by its size. Rows that were added later could be drawn by fewer audits, and so weigh more."""
    counts: Counter[int] = Counter()
    totals: dict[int, float] = {}
    for each in answers.drawn.values():
        totals[each.audit] = totals.get(each.audit, 0) + each.weight
        counts[each.audit] += 1
    drawn = [answers.drawn[row] for row in rows]
    rates = boosts / np.array([totals[each.audit] for each in drawn])
    reaches, which = np.unique([each.table_rows for each in drawn], return_inverse=True)
    chances = np.cumsum(np.bincount(which, rates)[::-1])[::-1][np.searchsorted(reaches, rows, side="right")]
    return np.asarray(np.array([each.weight * counts[each.audit] for each in drawn]) * rates / chances)
