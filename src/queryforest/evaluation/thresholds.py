"""The probability from which to flag a class, for a wanted precision or recall."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from queryforest import checks
from queryforest.errors import Action, Option, QueryForestError, Remedy
from queryforest.evaluation.estimates import Audit
from queryforest.evaluation.intervals import Figure
from queryforest.evaluation.tradeoff import Tradeoff
from queryforest.labels.classes import class_text
from queryforest.learner.saving import checked_cut, place_to_flag
from queryforest.learner.snapshot import Snapshot, snapshot_of
from queryforest.models.predicting import Cut
from queryforest.table.pool import Part

_LARGER = (1.25, 1.5, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)  # audits that are tried, as multiples of the present one
_NOTABLY_TAKEN = 0.2  # of a class's rows
_RARE = 0.25  # Below this share, a stratified audit holds clearly more of the flagged rows.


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
    audit, name = Audit.of(snapshot), snapshot.answers.classes.names[place]
    tradeoff = tradeoff_of(audit, place, first)
    if not tradeoff.truth.any():
        among = " among the last rows" if first else ""
        raise QueryForestError(
            f'None of the {len(tradeoff.truth):,} audit rows{among} is "{class_text(name)}".',
            Remedy("Draw about 200 with {}, and label and teach them.", _stratified(name)),
        )
    cut = checked_cut(snapshot, name, _chosen(tradeoff, name, *wanted.popitem()) if wanted else at)
    if not (tradeoff.scores >= cut.value).any():
        remedy = Remedy("Lower it, or draw more rows with {}.", _stratified(name))
        raise QueryForestError(f"A threshold of {cut.value} flags no audit row, so it cannot be measured.", remedy)
    figures = [band.at(0) for band in tradeoff.bands(np.array([cut.value])).values()]
    flagged, rows = _flagged(snapshot, cut, first)
    return Threshold(name, cut.value, figures[0], figures[1], flagged, rows, _notes(audit, tradeoff, name, first))


def tradeoff_of(audit: Audit, place: int, first: int = 0) -> Tradeoff:
    """For the class with this place, from the audit rows at the position `first` or later."""
    snapshot, kept = audit.snapshot, audit.rows >= first
    scores = snapshot.predictor()(snapshot.pool.take(audit.rows), audit.rows)[:, place]
    truth = audit.answers.classes.numbers(audit.labels) == place
    return Tradeoff(scores[kept], truth[kept], audit.weights[kept])


def _chosen(tradeoff: Tradeoff, name: Any, measure: str, wanted: float) -> float:
    if checks.share(measure, wanted) == 1:
        raise QueryForestError(f"No audit can show a {measure} of 100%. Ask for less, such as 0.95.")
    cuts, n = tradeoff.cuts, len(tradeoff.truth)
    band = tradeoff.bands(cuts)[measure]
    if len(sure := cuts[band.low >= wanted]):
        return float(sure.min() if measure == "precision" else sure.max())
    shown = f"The most that it shows is {math.floor(100 * band.low.max())}%."
    times = next((each for each in _LARGER if tradeoff.bands(cuts, each)[measure].low.max() >= wanted), None)
    if band.value.max() <= wanted:
        raise QueryForestError(
            f"On the audit, no threshold has a {measure} above {100 * wanted:g}%. {shown}",
            Remedy("Ask for less, or improve the model with more labels from {}.", Action("query")),
        )
    more = f"over {(_LARGER[-1] - 1) * n:,}" if times is None else f"about {10 * math.ceil((times - 1) * n / 10):,}"
    remedies = [Remedy("Ask for less, or draw {} more rows with {}, in the same way.", more, Action("audit"))]
    if measure == "precision" and np.allclose(tradeoff.weights, tradeoff.weights[0]) and tradeoff.truth.mean() < _RARE:
        remedies.append(Remedy("It takes fewer with {}.", _stratified(name)))
    found = f'{n:,} rows, {tradeoff.truth.sum():,} of them "{class_text(name)}"'
    raise QueryForestError(
        f"The audit ({found}) is too small to show a {measure} of {100 * wanted:g}%. {shown}", *remedies
    )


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
    if taken > _NOTABLY_TAKEN * (taken + others * np.average(tradeoff.truth, weights=tradeoff.weights)):
        notes.append(
            f'The training labels hold {taken:,} of the "{text}" rows, so the rows that are left are unlike new ones. '
            "An audit from before those labels speaks for new rows, and a later one for the rows that are left. "
            "To be sure of new rows, add them, audit again, and use only the last rows."
        )
    if missing := sum(row >= first for row in answers.drawn) - len(tradeoff.truth):
        notes.append(f"{missing:,} audit rows have no label. If those are the harder ones, the figures are biased.")
    if later := len(audit.snapshot.pool) - audit.reach:
        notes.append(f"{later:,} rows were added after the last answered audit, and no figure speaks for them.")
    return tuple(notes)
