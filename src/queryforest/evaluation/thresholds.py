"""The probability from which to flag a class, for a wanted precision or recall."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from queryforest import checks
from queryforest.errors import Action, Option, QueryForestError, Remedy
from queryforest.evaluation.audit_sample import Audit, AuditNeeded
from queryforest.evaluation.intervals import Figure
from queryforest.evaluation.ties import group_notes
from queryforest.evaluation.tradeoff import Tradeoff
from queryforest.labels.classes import class_text
from queryforest.learner.auditing import preview_audit
from queryforest.learner.saving import checked_cut, place_to_flag
from queryforest.learner.snapshot import Snapshot, snapshot_of
from queryforest.models.predicting import Cut
from queryforest.strategies import Rare
from queryforest.table.pool import Part

_LARGER = (1.25, 1.5, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)  # audits that are tried, as multiples of the present one
_NOTABLY_TAKEN = 0.2  # of a class's rows
_FIRST_STEP = 600  # rows to draw, where a small audit foretells a far larger one
# An audit that is just large enough fails every other time, and the best of many cuts looks better than it is.
_MARGINS = {"precision": 2.0, "recall": 1.3}
_AFTER_SEARCH = (
    "But the search has taken the clearest cases out of this table. For a threshold that suits new rows, {} some, "
    "draw an audit with {}, and give the number of new rows as {}."
)


class _Aim(NamedTuple):
    measure: str
    wanted: float


@dataclass(frozen=True, repr=False)
class Threshold:
    """Flag a row as `positive` where that class's probability is at least `value`.

    Attributes:
        precision: Of the flagged rows, the share that are of the class, with `value`, `low` and `high`.
        recall: Of the class's rows, the share that are flagged.
        flagged: How many of the `rows` it flags.
        rows: The number of rows that have no label yet.
        notes: What the figures speak for.
    """

    positive: Any
    value: float
    precision: Figure
    recall: Figure
    flagged: int
    rows: int
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        lines = [
            f'Flag a row as "{class_text(self.positive)}" where that probability is at least {self.value}.',
            f"That flags {self.flagged:,} of the {self.rows:,} rows without a label.",
        ]
        for name, own in (("Precision", self.precision), ("Recall", self.recall)):
            lines.append(f"{name}: {own.value:.1%} (95%: {own.low:.1%} to {own.high:.1%})")
        return "\n".join([*lines, *self.notes])


def threshold(
    job: Any,
    positive: Any,
    *,
    precision: float | None = None,
    recall: float | None = None,
    at: float | None = None,
    last: int | None = None,
) -> Threshold:
    """Find the probability from which to flag a class, by a learner's or a project's audit.

    The whole interval of the wanted figure reaches it. If the audit is too small for that, an error says what to draw.

    Args:
        job: A learner or a project.
        positive: The class to flag.
        precision: Flag as many rows as possible, of which at least this share are of the class.
        recall: Or flag as few as possible, with at least this share of the class's rows among them.
        at: Or choose nothing, and measure this threshold.
        last: Use only so many rows at the table's end, such as those that were added last.
    """
    snapshot = snapshot_of(job)
    wanted = {name: own for name, own in (("precision", precision), ("recall", recall)) if own is not None}
    if len(wanted) + (at is not None) != 1:
        remedy = Remedy("Give {}, {} or {}.", Option("precision", 0.9), Option("recall", 0.9), Option("at", 0.5))
        raise QueryForestError("A threshold has exactly one aim.", remedy)
    place, n_rows = place_to_flag(snapshot, positive), len(snapshot.pool)
    first = 0 if last is None else n_rows - checks.whole_number("last", last, most=n_rows)
    name = snapshot.answers.classes.names[place]
    aim = _checked_aim(*wanted.popitem()) if wanted else checked_cut(snapshot, name, at)
    try:
        return _by_audit(snapshot, place, first, aim)
    except QueryForestError as refusal:
        if isinstance(snapshot.strategy, Rare) and name in snapshot.answers.labels.values() and not first:
            refusal.args += (Remedy(_AFTER_SEARCH, Action("add"), _stratified(name), Option("last")),)
        raise


def _checked_aim(measure: str, wanted: float) -> _Aim:
    if checks.share(measure, wanted) == 1:
        raise QueryForestError(f"No audit can show a {measure} of 100%. Ask for less, such as 0.95.")
    return _Aim(measure, wanted)


def _by_audit(snapshot: Snapshot, place: int, first: int, aim: _Aim | Cut) -> Threshold:
    audit, name = Audit.of(snapshot), snapshot.answers.classes.names[place]
    tradeoff = tradeoff_of(audit, place, first)
    if not tradeoff.truth.any():
        among = " among the last rows" if first else ""
        raise AuditNeeded(
            f'None of the {len(tradeoff.truth):,} audit rows{among} is "{class_text(name)}".',
            Remedy("Draw about 200 with {}, and label and teach them.", _stratified(name)),
            stratified=True,
        )
    cut = aim if isinstance(aim, Cut) else Cut(place, _chosen(snapshot, tradeoff, name, first, *aim))
    if not (tradeoff.scores >= cut.value).any():
        remedy = Remedy("Lower it, or draw more rows with {}.", _stratified(name))
        raise QueryForestError(f"A threshold of {cut.value} flags no audit row, so it cannot be measured.", remedy)
    figures = [band.at(0) for band in tradeoff.bands(np.array([cut.value])).values()]
    flagged, rows = _flagged(snapshot, cut, first)
    return Threshold(name, cut.value, figures[0], figures[1], flagged, rows, _notes(audit, tradeoff, name, first))


def tradeoff_of(audit: Audit, place: int, first: int = 0) -> Tradeoff:
    """For the class with this place, from the audit rows at the position `first` or later.

    Audits from before and after a search together would speak for no rows at all, so it takes those with more finds.
    """
    snapshot, early = audit.snapshot, audit.before_search()
    scores = snapshot.outputs_at(audit.rows)[:, place]
    truth, within = audit.answers.classes.numbers(audit.labels) == place, audit.rows >= first
    outrun = bool(np.sum(truth & within & early) > np.sum(truth & within & ~early))
    kept = within & (early == outrun)
    weights = audit.weights[kept], audit.weights_near_top(scores)[kept]
    return Tradeoff(scores[kept], truth[kept], *weights, outrun, audit.ties.take(kept).effects)


def _chosen(snapshot: Snapshot, tradeoff: Tradeoff, name: Any, first: int, measure: str, wanted: float) -> float:
    cuts = tradeoff.cuts
    band = tradeoff.bands(cuts)[measure]
    if len(sure := cuts[band.low >= wanted]):
        return float(sure.min() if measure == "precision" else sure.max())
    shown = f"The most that it can promise is {math.floor(100 * band.low.max())}%."
    less = Remedy("Ask for less, or improve the model with more labels from {}.", Action("query"))
    if band.value.max() <= wanted:
        raise QueryForestError(f"On the audit, no threshold has a {measure} above {100 * wanted:g}%. {shown}", less)
    found = f'{len(tradeoff.truth):,} rows, {tradeoff.truth.sum():,} of them "{class_text(name)}"'
    cause = f"The audit ({found}) is too small to show a {measure} of {100 * wanted:g}%. {shown}"
    if tradeoff.outrun:
        raise QueryForestError(f"{cause} It was drawn before the search, so it cannot be enlarged.", "Ask for less.")
    if (more := _rows_to_draw(snapshot, tradeoff, name, first, measure, wanted)) is None:
        raise QueryForestError(f"{cause} All the rows that are left would probably not be enough.", less)
    if more > 2 * (step := max(_FIRST_STEP, 10 * math.ceil(len(tradeoff.truth) / 10))):
        more, outcome = step, f"Then ask again. A rough guess is that it takes {more:,} in all."
    else:
        outcome = "That is enough if the model is as good as it looks."
    draw = _stratified(name) if measure == "precision" else Action("audit")
    remedy = Remedy("Ask for less, or draw about {} more rows with {}.", f"{more:,}", draw)
    raise AuditNeeded(cause, remedy, outcome, rows=more, stratified=measure == "precision")


def _rows_to_draw(
    snapshot: Snapshot, tradeoff: Tradeoff, name: Any, first: int, measure: str, wanted: float
) -> int | None:
    """For a uniform audit of recall, or a stratified one of precision. None if the table has too few."""
    times = next((each for each in _LARGER if tradeoff.bands(tradeoff.cuts, each)[measure].low.max() >= wanted), None)
    n_rows, truth = len(snapshot.pool), tradeoff.truth
    n_open = n_rows - len(snapshot.closed())
    # The uniform audit of the whole table that tells as much as the present one.
    worth = truth.sum() / np.average(truth, weights=tradeoff.weights) if measure == "precision" else len(truth)
    worth *= n_rows / (n_rows - first)
    if times is None or worth * (times - 1) > n_open:
        return None
    more = uniform = worth * (_MARGINS[measure] * times - 1)
    if measure == "precision":
        for _ in range(2):  # What stratifying gains depends on the audit's size.
            stratified, plain = (preview_audit(snapshot, math.ceil(more), how)[name] for how in (name, False))
            more = uniform * plain / stratified if stratified > plain > 0 else uniform
    return min(10 * math.ceil(more / 10), n_open)


def _stratified(name: Any) -> Action:
    return Action("audit", Option("stratify", name))


def _flagged(snapshot: Snapshot, cut: Cut, first: int) -> tuple[int, int]:
    """Among the rows without a label from `first` on, and the number of those."""
    answers, predict = snapshot.answers, snapshot.predictor()
    audited = [row for row, label in answers.audited.items() if label is not None]
    known = np.union1d(answers.rows, np.array(audited, np.int64))

    def in_part(part: Part) -> tuple[int, int]:
        counted = part.rows >= first
        counted[part.locate(known)] = False
        if not counted.any():
            return 0, 0
        return int(np.sum(predict(part.block(), part.rows)[counted, cut.place] >= cut.value)), int(counted.sum())

    flagged, rows = np.sum(snapshot.pool.map(in_part), axis=0).tolist()
    return flagged, rows


def _notes(audit: Audit, tradeoff: Tradeoff, name: Any, first: int) -> tuple[str, ...]:
    answers, text = audit.answers, class_text(name)
    notes = [
        f'From {len(tradeoff.truth):,} audit rows, {tradeoff.truth.sum():,} of them "{text}". The figures speak for '
        "this model, and for rows like those that the audit was drawn from."
    ]
    taken = sum(label == name for row, label in answers.labels.items() if row >= first)
    others = audit.reach - first - np.count_nonzero(audit.outside >= first)
    if tradeoff.outrun:
        notes.append(
            "These audit rows were drawn before the search, so the figures are for new rows. They do not hold for the "
            "rows that are left here, from which the search has taken the clearest cases."
        )
    elif taken > _NOTABLY_TAKEN * (taken + others * np.average(tradeoff.truth, weights=tradeoff.weights)):
        notes.append(
            f'The training labels hold {taken:,} of the "{text}" rows, so the rows that are left are unlike new ones. '
            "An audit from before those labels speaks for new rows, and a later one for the rows that are left. "
            "To be sure of new rows, add them, audit again, and use only the last rows."
        )
    answered = np.count_nonzero(audit.rows >= first)
    if unused := answered - len(tradeoff.truth):
        notes.append(f"{unused:,} audit rows from {'after' if tradeoff.outrun else 'before'} the search are left out.")
    if missing := sum(row >= first for row in answers.drawn) - answered:
        notes.append(f"{missing:,} audit rows have no label. If those are the harder ones, the figures are biased.")
    if later := len(audit.snapshot.pool) - audit.reach:
        notes.append(f"{later:,} rows were added after the last answered audit, and no figure speaks for them.")
    return (*notes, *group_notes(audit.snapshot.groups, audit.rows[audit.rows >= first], answers.rows))
