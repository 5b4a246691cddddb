"""Whether more labels are worth their cost. It is advice with its reasons, and never blocks work."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from queryforest.engine.trees import Floats
from queryforest.evaluation import progress
from queryforest.evaluation.estimates import LEAST_ROWS, Audit, estimate
from queryforest.labels.classes import class_text
from queryforest.labels.goal import Pursuit
from queryforest.learner.goals.outlook import outlook_of
from queryforest.learner.goals.reporting import goal_report
from queryforest.learner.snapshot import Snapshot, snapshot_of
from queryforest.strategies import Rare
from queryforest.strategies.copies import unsettled_rows
from queryforest.wording import listed

_LEAST_LABELS = 100
_LEAST_OF_CLASS = 20
_SMALL_AUC, _SMALL_RMSE = 0.01, 0.03  # gains that are not worth twice the labels
_SETTLED_MOVE = 0.18  # of the error. A larger move is often followed by a gain of over 3% of the RMSE.
_MEDIAN_TO_RMSE = 1.48  # for normal errors
_GUESSING_AUC = 0.6
_MOST_FOUND = 0.9
_NAMED_CLASSES = 5


@dataclass(frozen=True, repr=False)
class Advice:
    """Whether to go on labelling.

    Attributes:
        verdict: "too early", "continue" or "done".
        headline: The verdict as a sentence.
        reasons: What it rests on, in plain words.
        figures: The numbers behind the reasons, by name.
    """

    verdict: str
    headline: str
    reasons: tuple[str, ...] = ()
    figures: dict[str, float] = field(default_factory=dict)

    def __repr__(self) -> str:
        return "\n".join([self.headline, *(f"- {reason}" for reason in self.reasons)])


class _Sign(NamedTuple):
    reason: str
    goes_on: bool  # whether it speaks for more labels
    figures: dict[str, float]


def advise(learner: Any) -> Advice:
    """Say whether a learner or a project needs more labels, and why. It changes no state.

    It compares the model with that of the first half of the labels, on a fixed sample of the pool and on the audit
    rows. For the strategy "rare" it says what share of the sought class has been found, which takes an audit.
    With a goal it says how far that is, and "done" once it is proved.
    """
    snapshot = snapshot_of(learner)
    answers = snapshot.answers
    if snapshot.pursuit is not None:
        return _of_goal(snapshot, snapshot.pursuit)
    if len(answers.labels) + len(answers.skipped) + len(answers.audited) == len(snapshot.pool):
        return Advice("done", "Every row is labelled or skipped.")
    if len(answers.labels) + len(answers.skipped) + len(answers.drawn) == len(snapshot.pool):
        return Advice("done", "No row is left to ask for. Only audit rows still lack a label.")
    if isinstance(snapshot.strategy, Rare):
        return _of_search(snapshot, snapshot.strategy)
    if lack := _lack(snapshot):
        return _too_early(lack)
    return _of_model(snapshot)


def is_quick(snapshot: Snapshot) -> bool:
    """Whether `advise` needs no pass over the pool."""
    return snapshot.pursuit is None and not (isinstance(snapshot.strategy, Rare) and progress.has_audit(snapshot))


def _of_goal(snapshot: Snapshot, pursuit: Pursuit) -> Advice:
    renewed = outlook_of(snapshot, pursuit).pursuit
    report = goal_report(renewed, snapshot.answers, len(snapshot.pool))
    figures = {
        name: report[name] for name in ("progress", "labels_left", "checks", "wrong") if report[name] is not None
    }
    verdict = "done" if report["stage"] == "proved" else "continue"
    return Advice(verdict, report["headline"], tuple(report["reasons"]), figures)


def _too_early(reason: str) -> Advice:
    return Advice("too early", "It is too early to tell. Keep labelling.", (reason,))


def _lack(snapshot: Snapshot) -> str | None:
    """What the labels lack for any advice."""
    counts = Counter(snapshot.answers.labels.values())
    if counts.total() < _LEAST_LABELS:
        return f"Advice starts at {_LEAST_LABELS} training labels, and the job has {counts.total()}."
    if few := [name for name in snapshot.answers.classes.names if counts[name] < _LEAST_OF_CLASS]:
        counted = listed([f'"{class_text(name)}" has {counts[name]}' for name in few], _NAMED_CLASSES)
        return f"Advice takes {_LEAST_OF_CLASS} training labels of each class: {counted}."
    return "All labels so far are the same." if len(counts) == 1 else None


def _of_model(snapshot: Snapshot) -> Advice:
    if not len(rows := progress.fixed_sample(snapshot)):
        return Advice("done", "Hardly any rows are left to label.")
    half = progress.earlier(snapshot, len(snapshot.answers.labels) // 2)
    before, after = progress.outputs(half, rows), progress.outputs(snapshot, rows)
    if snapshot.regression:
        signs = [_moved(snapshot, half, before, after)]
    else:
        signs = [_reordered(half, before, after), *_blind_spots(snapshot, after)]
    signs += [*_unchecked(snapshot), _audited(snapshot, half)]
    reasons = tuple(sign.reason for sign in signs)
    figures = {name: value for sign in signs for name, value in sign.figures.items()}
    if any(sign.goes_on for sign in signs):
        return Advice("continue", "Keep labelling: the model may still improve.", reasons, figures)
    return Advice("done", "You can stop: twice the labels would probably gain little.", reasons, figures)


def _settling(half: Snapshot, goes_on: bool) -> str:
    state = "are still changing" if goes_on else "have settled"
    return f"Predictions {state}. Since the first {len(half.answers.labels):,} labels,"


def _reordered(half: Snapshot, before: Floats, after: Floats) -> _Sign:
    """Today's probabilities stand in for the labels. Unlike a count of changed classes, this sees a rare class."""
    gain, change = progress.auc_gain(before, after, after, np.ones(len(after))), progress.change(before, after)
    goes_on = gain >= _SMALL_AUC
    reason = (
        f"{_settling(half, goes_on)} {change:.1%} of a fixed sample of rows changed class, and by the model's own "
        f"reckoning the AUC rose by {gain:.3f}. Under {_SMALL_AUC} counts as settled."
    )
    return _Sign(reason, goes_on, {"change": change, "expected_gain": gain})


def _blind_spots(snapshot: Snapshot, chances: Floats) -> list[_Sign]:
    """A model can stand still because it has not begun to learn."""
    names = snapshot.answers.classes.names
    unsaid = np.setdiff1d(np.arange(len(names)), chances.argmax(axis=1))
    reasons = []
    if len(unsaid):
        never = listed([f'"{class_text(names[place])}"' for place in unsaid], _NAMED_CLASSES)
        reasons.append(f"No row of the sample is predicted as {never}, so steady predictions prove little.")
    if 0.5 + progress.auc_gain(np.zeros_like(chances), chances, chances, np.ones(len(chances))) < _GUESSING_AUC:
        reasons.append(
            "The model can hardly tell the classes apart. If that lasts, the columns may not hold the answer."
        )
    return [_Sign(reason, True, {}) for reason in reasons]


def _unchecked(snapshot: Snapshot) -> list[_Sign]:
    """One wrong label on a row with many copies leaves the predictions steady, and wrong."""
    usual = len(snapshot.pool) / len(snapshot.answers.labels)
    copies = sum(each.copies for each in unsettled_rows(snapshot.round()) if each.copies >= usual)
    reason = (
        f"About {copies:,} identical rows rest on one label, or on labels that differ. The next batches check that."
    )
    return [_Sign(reason, True, {})] if copies else []


def _moved(snapshot: Snapshot, half: Snapshot, before: Floats, after: Floats) -> _Sign:
    """The yardstick is the earlier model's error on the later labels. Those are hard rows, hence the median."""
    labels = snapshot.answers.labels
    later = np.setdiff1d(snapshot.answers.rows, half.answers.rows)
    errors = progress.outputs(half, later)[:, 0] - [labels[row] for row in later.tolist()]
    change, limit = progress.change(before, after), _SETTLED_MOVE * _MEDIAN_TO_RMSE * float(np.median(np.abs(errors)))
    reason = (
        f"{_settling(half, change > limit)} those for a fixed sample of rows typically moved by {_short(change)}. "
        f"Beside the model's errors, under {_short(limit)} counts as settled."
    )
    return _Sign(reason, change > limit, {"change": change, "settled_change": limit})


def _short(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def _audited(snapshot: Snapshot, half: Snapshot) -> _Sign:
    """An audit of a few hundred rows can prove a large gain, but seldom a small one. So it only ever objects."""
    if not progress.has_audit(snapshot):
        return _Sign("No audit has labels, so nothing measures the gain or how good the model is.", False, {})
    audit = Audit.of(snapshot)
    counts = Counter(audit.labels)
    if counts.total() < 2 * LEAST_ROWS or not (
        snapshot.regression or sum(n >= LEAST_ROWS for n in counts.values()) > 1
    ):
        lacking = "rows" if snapshot.regression else "rows of each class"
        return _Sign(f"The audit has too few {lacking} to measure the gain.", False, {})
    gain = progress.audited_gain(audit, progress.outputs(half, audit.rows), progress.outputs(snapshot, audit.rows))
    small, name, form = (_SMALL_RMSE, "RMSE", "+.1%") if snapshot.regression else (_SMALL_AUC, "AUC", "+.3f")
    value, low, high = gain if name == "AUC" else (-gain.value, -gain.high, -gain.low)
    meaning = "a clear gain" if gain.low > small else "a small gain at most" if gain.high < small else "not conclusive"
    reason = (
        f"On the {len(audit.rows):,} audit rows, the later half of the labels changed the {name} by {value:{form}} "
        f"(95%: {low:{form}} to {high:{form}}), which is {meaning}."
    )
    return _Sign(reason, gain.low > small, {"gain": gain.value, "gain_low": gain.low, "gain_high": gain.high})


def _of_search(snapshot: Snapshot, strategy: Rare) -> Advice:
    answers = snapshot.answers
    if (wanted := strategy.sought(snapshot.round())) is None:
        return _too_early("No training row of the sought class is known yet.")
    text, given = class_text(wanted), list(answers.labels.values())
    found = [row for row, label in (answers.labels | answers.audited).items() if label == wanted]
    latest = given[len(given) * 3 // 4 :]
    pace = f'Rows of "{text}" found: {len(found):,}, with {latest.count(wanted):,} in the last {len(latest):,} labels.'
    if not progress.has_audit(snapshot):
        remedy = "Label the rows of an audit, stratified for that class, to learn what share has been found."
        headline = "Without an audit, nothing tells how many rows are left to find."
        return Advice("continue", headline, (pace, remedy), {"found": len(found)})
    result, reach = estimate(snapshot), Audit.of(snapshot).reach
    # The audit's share is of the rows that the table had when it was drawn, less the skipped ones.
    rows, within = result.population + int(np.sum(answers.rows < reach)), sum(row < reach for row in found)
    total, _, most = (max(share * rows, within, 1) for share in result[f"share_{text}"])
    figures = {"found": len(found), "total": total, "found_share": within / total, "found_share_low": within / most}
    share = (
        f"By the audit there are about {total:,.0f} in all, and at most {most:,.0f}. So about {within / total:.0%} "
        f"have been found, and at least {np.floor(100 * within / most):.0f}% (with 95% confidence)."
    )
    later = len(snapshot.pool) - reach
    notes = (f"{later:,} rows were added after the last answered audit, and are not counted.",) if later else ()
    if within / most >= _MOST_FOUND and not later:
        return Advice("done", f"You can stop: at least {_MOST_FOUND:.0%} have been found.", (pace, share), figures)
    if within / total >= _MOST_FOUND:
        headline = "Most have probably been found, but it takes a larger audit to be sure."
        return Advice("continue", headline, (pace, share, *notes), figures)
    return Advice("continue", "Keep searching: more rows are probably left to find.", (pace, share, *notes), figures)
