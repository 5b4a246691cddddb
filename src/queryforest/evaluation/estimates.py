"""How good the model is and how common each class, from the audit rows alone."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import islice
from typing import Any

import numpy as np

from queryforest.engine.randomness import make_key
from queryforest.engine.trees import Codes, Floats
from queryforest.errors import Action, QueryForestError, Remedy
from queryforest.evaluation import intervals, tag_counts
from queryforest.evaluation.intervals import Figure, Sample, YesCounts
from queryforest.evaluation.paired import Comparison
from queryforest.evaluation.rivals import rival_findings
from queryforest.evaluation.ties import Ties, group_notes
from queryforest.labels.answers import Answers
from queryforest.labels.classes import class_text, label_key, members
from queryforest.learner.snapshot import Snapshot, snapshot_of
from queryforest.strategies import Rare
from queryforest.table.ids.finder import Rows
from queryforest.table.pool import Part, total
from queryforest.wording import listed

OF_SHARES = "The shares are of the whole pool, training labels included and skipped rows left out."
LEAST_ROWS = 5  # of a class in the audit, for the figures that are about its rows
_LEAST_TAGGED = 20  # audit rows, for the figures of all tags together
_NOTABLY_TAKEN = 0.05  # of the rows that an audit was drawn from
_SEARCHED = 0.25  # of the labels. An audit that more of them followed was drawn before the search.
_ONLY_ITSELF = 1e-6  # the weight of an audit row that is to stand for no other
_MOST_RAISED = 2  # times the upper half of a precision's interval, which is added to it
_TOP = 0.1  # of an audit's rows

# The model's outputs for some rows in, and for each question a key a row out, which orders the rows into strata.
Keys = Callable[[Floats], Floats]
Findings = dict[str, Floats | str]  # each figure's draws, or why there are none


@dataclass(frozen=True, repr=False, eq=False)
class Estimate(Mapping[str, Figure]):
    """Figures by name, each with `value`, `low` and `high`.

    Attributes:
        withheld: For each figure that the audit cannot give, the reason and what would help.
        notes: What the figures speak for, and what could bias them.
        audited: The number of audit rows with a label.
        population: The number of rows that the model's figures speak for.
        positive: With two classes, the one that "precision" and "recall" are about.
        compared: Of predictions made elsewhere, for each figure `ours`, the `difference` and the `verdict`.
    """

    _figures: dict[str, Figure] = field(default_factory=dict)
    withheld: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    audited: int = 0
    population: int = 0
    positive: Any = None
    compared: dict[str, Comparison] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Figure:
        if name in self.withheld:
            raise KeyError(f"{name} is withheld. {self.withheld[name]}")
        return self._figures[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._figures)

    def __len__(self) -> int:
        return len(self._figures)

    def __repr__(self) -> str:
        width = max(map(len, [*self, *self.withheld]), default=0)
        lines = [
            f"{name:{width}}  {own.value:.4g} (95%: {own.low:.4g} to {own.high:.4g})"
            + (self.compared[name].beside() if name in self.compared else "")
            for name, own in self.items()
        ]
        return "\n".join([*lines, *(f"{name:{width}}  {why}" for name, why in self.withheld.items()), *self.notes])


class AuditNeeded(QueryForestError):
    """The answer takes about so many more audit `rows`, which may have to be `stratified` for the class."""

    def __init__(self, *sentences: object, rows: int = 200, stratified: bool = False) -> None:
        super().__init__(*sentences)
        self.rows, self.stratified = rows, stratified


def estimate(learner: Any, *, positive: Any = None, predictions: Any = None) -> Estimate:
    """Measure a learner's or a project's model on its audit rows. Without any, it raises an error that says so.

    For classes the figures are "accuracy", "auc", "precision" and "recall", and "share_C", "precision_C" and "recall_C"
    for each class C. With two classes, "precision" and "recall" are those of `positive`, by default the last class or
    the one that `rare` is told to seek. With more they are means over the classes, as "auc" is. For regression the
    figures are "mae" and "rmse". For tags they are "micro_f1", "micro_precision", "micro_recall", "macro_f1" and
    "accuracy", the share of rows that are wholly right. Each tag C has a class's figures, and "f1_C".

    With `predictions` that were made elsewhere, the figures are theirs, and `compared` says whether they beat the job's
    model. Give one for each row of the pool, or a frame or file with the ids of at least the audit rows.
    """
    audit = Audit.of(snapshot_of(learner))
    answers, strategy = audit.answers, audit.snapshot.strategy
    names, sought = answers.classes.names, strategy.wanted if isinstance(strategy, Rare) else None
    if positive is not None and audit.snapshot.tags:
        raise QueryForestError("Tags have no positive class: each has figures of its own. Leave it out.")
    if positive is not None and len(names) != 2:
        raise QueryForestError(
            f"A positive class is one of two, and this job has {len(names):,} classes. Leave it out."
        )
    if positive is not None:
        positive = answers.classes.named(positive)
    elif len(names) == 2 and not audit.snapshot.tags:
        positive = next((name for name in names if label_key(name) == label_key(sought)), names[-1])
    if predictions is not None:
        given = predictions, positive, getattr(learner, "__match_ids__", None)
        theirs, reasons, compared, notes = rival_findings(audit.snapshot, audit.rows, audit.whole(), *given)
        return Estimate(
            theirs, reasons, (*notes, *audit.notes(shares=False)), len(audit.rows), audit.population, positive, compared
        )
    found = _of_quantity(audit) if audit.snapshot.regression else _of_job(audit, positive)
    figures = {name: Figure.of(draws) for name, draws in found.items() if not isinstance(draws, str)}
    withheld = {name: str(reason) for name, reason in found.items() if isinstance(reason, str)}
    return Estimate(figures, withheld, audit.notes(), len(audit.rows), audit.population, positive)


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
                "The audit still holds their like, so these figures may not be true of the rest."
            )
        if later:
            notes.append(f"{later:,} rows were added after the last answered audit, and no figure speaks for them.")
        return (*notes, *group_notes(self.snapshot.groups, self.rows, answers.rows))

    def before_search(self) -> intervals.Flags:
        """The rows of audits that a search has followed. It took their like out of the pool, but not them."""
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
        """Imagined rows can only lower an AUC near 1, so in every other draw no class has any."""
        doubt = math.sqrt(2 / n_classes)
        ranked = self.tally(truth, np.resize([0, doubt], (intervals.DRAWS, 1)))
        return self.tally(truth, doubt)._replace(auc=ranked.auc)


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


_UNTRAINED = "There is no model yet, since no training row has a label."
_OUTRUN = (
    "The audit was drawn before the search took the clearest cases away. "
    "Draw a new one of about 200 rows, stratified for the sought class."
)


def _of_quantity(audit: Audit) -> Findings:
    figures: tuple[Floats | str, ...] = (_UNTRAINED,) * 2
    if len(audit.rows) < min(2 * LEAST_ROWS, audit.population):
        figures = (f"It takes {2 * LEAST_ROWS - len(audit.rows)} more audit rows, and about 200 are advisable.",) * 2
    elif audit.answers.labels:
        (strata,) = audit.stratify(np.transpose, intervals.quantity_cuts)
        figures = intervals.errors(strata.sample, np.abs(strata.keys - audit.labels))
    return dict(zip(("mae", "rmse"), figures, strict=True))


def _of_job(audit: Audit, positive: Any) -> Findings:
    """Precision rests on the top scores, which a search takes away, so only later audits can speak for it."""
    measure = _of_tags if audit.snapshot.tags else partial(_of_classes, positive=positive)
    found, early = measure(audit), audit.before_search()
    if not early.any() or len(audit.rows) == audit.population or not audit.snapshot.has_model:
        return found
    later = replace(audit, weights=np.where(early, _ONLY_ITSELF, 1) * audit.weights, spent=early)
    precisions = dict.fromkeys(found, _OUTRUN) if early.all() else measure(later)
    return found | {name: precisions[name] for name in found if name.startswith("precision")}


def _of_classes(audit: Audit, positive: Any) -> Findings:
    answers, total = audit.answers, audit.population
    names, truth = answers.classes.names, answers.classes.numbers(audit.labels)
    *by_class, overall = audit.stratify(class_keys, intervals.chance_cuts)
    said = np.array([own.keys for own in by_class]).argmax(axis=0)
    if len(names) == 2:  # One question answers both, so that their figures agree.
        yes = by_class[1].tally(truth == 1)
        tallies = [YesCounts(total - yes.present, by_class[0].said - (yes.present - yes.hits), yes.auc), yes]
        right = tallies[0].hits + yes.hits
    else:
        tallies = [strata.tally(truth == place) for place, strata in enumerate(by_class)]
        right = overall.tally(said == truth).present
    if (said == truth).all():  # Strata without audit rows have imagined errors, which belong in the interval alone.
        right = np.append(total, right[1:])
    found: Findings = {"accuracy": _share(right / total) if audit.snapshot.has_model else _UNTRAINED}
    figures = [_of_class(audit, place, by_class[place], tallies[place], truth == place) for place in range(len(names))]
    used = [place for place, name in enumerate(names) if name not in audit.unused]
    averaged = [figures[place] for place in used]
    if len(names) > 2 and not all(isinstance(_mean(figure, averaged), str) for figure in ("recall", "precision")):
        shared = {place: by_class[place].tally_for_mean(truth == place, len(used)) for place in used}
        averaged = [_of_class(audit, place, by_class[place], shared[place], truth == place) for place in used]
    for figure in ("auc", "precision", "recall"):
        one = len(names) == 2 and figure != "auc"
        found[figure] = figures[names.index(positive)][figure] if one else _mean(figure, averaged)
    known = Counter(label for row, label in answers.labels.items() if row < audit.reach)
    # Each class has strata of its own, so the shares need this to add up.
    scale = total / sum(tally.present[0] for tally in tallies)
    for name, tally, own in zip(names, tallies, figures, strict=True):
        own["share"] = _share((scale * tally.present + known[name]) / (total + known.total()))
        found |= {f"{figure}_{class_text(name)}": own[figure] for figure in ("share", "precision", "recall")}
    return found


def _of_tags(audit: Audit) -> Findings:
    answers, total = audit.answers, audit.population
    names, truth = answers.classes.names, answers.classes.marks(audit.labels)
    keys = partial(tag_counts.tag_keys, tag_counts.rule_of(audit.snapshot))
    *by_tag, overall = audit.stratify(keys, intervals.chance_cuts)
    said = np.array([own.keys > 1.5 for own in by_tag], np.bool_).reshape(truth.T.shape).T
    found = _of_all_tags(audit, overall, truth, said)
    known = [label for row, label in answers.labels.items() if row < audit.reach]
    used: dict[int, Findings] = {}
    for place, (name, strata) in enumerate(zip(names, by_tag, strict=True)):
        tally = strata.tally(truth[:, place])
        own = _of_tag(audit, place, strata, tally, truth[:, place])
        own["share"] = _share((tally.present + sum(name in label for label in known)) / (total + len(known)))
        found |= {f"{figure}_{class_text(name)}": own[figure] for figure in ("share", "precision", "recall", "f1")}
        if name not in audit.unused:
            used[place] = own
    found["macro_f1"] = _mean("f1", [*used.values()]) if used else "No row has a tag."
    if len(used) > 2 and not isinstance(found["macro_f1"], str):
        shared = {place: by_tag[place].tally(truth[:, place], math.sqrt(2 / len(used))) for place in used}
        found["macro_f1"] = _mean("f1", [_of_tag(audit, at, by_tag[at], shared[at], truth[:, at]) for at in used])
    return found


def _of_all_tags(audit: Audit, strata: Strata, truth: intervals.Flags, said: intervals.Flags) -> Findings:
    names = "micro_f1", "micro_precision", "micro_recall", "macro_f1", "accuracy"
    if not audit.snapshot.has_model:
        return dict.fromkeys(names, _UNTRAINED)
    few, unsaid = (
        _too_few(int(rows.sum()), max(rows.sum(), 0.5) / len(truth), what, audit, _LEAST_TAGGED)
        for rows, what in ((truth.any(axis=1), "are tagged"), (said.any(axis=1), "are given a tag by the model"))
    )
    micro = tag_counts.micro_figures(strata.sample, truth, said)
    found = [reason or _share(draws) for reason, draws in zip((few, unsaid, few), micro, strict=True)]
    right = _share(strata.tally((truth == said).all(axis=1)).present / audit.population)
    return dict(zip(names, [*found, "", right], strict=True))


def _of_tag(audit: Audit, place: int, strata: Strata, tally: YesCounts, truth: intervals.Flags) -> Findings:
    """A tag that the model gives to no row has an F1 of 0, however few audit rows have it."""
    own, f1 = _of_class(audit, place, strata, tally, truth), tag_counts.f1(tally.hits, tally.present, strata.said)
    unknown = isinstance(own["recall"], str) and (strata.said or not audit.snapshot.has_model)
    return own | {"f1": own["recall"] if unknown else _share(f1)}


def _of_class(audit: Audit, place: int, strata: Strata, tally: YesCounts, truth: intervals.Flags) -> Findings:
    names, total = audit.answers.classes.names, audit.population
    if not audit.snapshot.has_model:
        return dict.fromkeys(("auc", "precision", "recall"), _UNTRAINED)
    text = class_text(names[place])
    few = _too_few(int(np.sum(truth)), tally.present.mean() / total, f'are "{text}"', audit)
    what = f'are predicted as "{text}"{" and drawn since the search" if audit.spent.any() and strata.said else ""}'
    unsaid = _too_few(int(np.sum((strata.keys > 1.5) & ~audit.spent)), strata.said / total, what, audit)
    return {
        "auc": few or (tally.auc if len(names) > 1 else "Only one class is known."),
        "precision": unsaid or _share(_raised(tally.hits, audit.labelled_since(names[place]), strata) / strata.said),
        "recall": few or _share(tally.hits / np.maximum(tally.present, 1e-9)),
    }


def _raised(hits: Floats, taken: int, strata: Strata) -> Floats:
    """Queries take doubtful rows out of the pool and leave them in the audit, so the truth can be higher."""
    return np.asarray(hits + min(taken / strata.said, _MOST_RAISED) * np.maximum(hits - hits[0], 0))


def _share(draws: Floats) -> Floats:
    """Sums of weights miss 1 by a rounding error, which would read as "nearly all"."""
    return np.clip(draws, 0, 1).round(12)


def _mean(figure: str, classes: list[Findings]) -> Floats | str:
    reasons = [own for each in classes if isinstance(own := each[figure], str)]
    if reasons:
        return max(reasons, key=lambda reason: reason.more if isinstance(reason, _Need) else math.inf)
    return np.asarray(np.mean(np.array([each[figure] for each in classes]), axis=0))


class _Need(str):
    """Why a figure is withheld, where `more` audit rows would help."""

    more: int


def _too_few(count: int, share: float, what: str, audit: Audit, least: int = LEAST_ROWS) -> str | None:
    if count >= (1 if len(audit.rows) == audit.population else least):
        return None
    if share <= 1e-12:
        return f"No rows {what}."
    more = min(math.ceil((least + 1 - count) / share), audit.population - len(audit.rows))
    other = ", or far fewer in a stratified audit" if share < 0.05 and more > 200 else ""
    have = f"1 audit row is{what.removeprefix('are')}" if count == 1 else f"{count} audit rows {what}"
    need = _Need(f"{have}, and it takes {least}. About {more:,} more audit rows would help{other}.")
    need.more = more
    return need
