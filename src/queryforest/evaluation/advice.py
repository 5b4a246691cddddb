"""Whether more labels are worth their cost. It is advice with its reasons, and never blocks work."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from queryforest.engine.trees import Floats
from queryforest.evaluation import progress, tag_counts
from queryforest.evaluation.audit_sample import Audit
from queryforest.evaluation.estimates import estimate
from queryforest.evaluation.findings import LEAST_ROWS
from queryforest.evaluation.intervals import Flags
from queryforest.labels.classes import class_text, members
from queryforest.labels.goal import Goal, Pursuit
from queryforest.learner.goals.outlook import outlook_of
from queryforest.learner.goals.reporting import goal_report
from queryforest.learner.goals.risks import Yield
from queryforest.learner.snapshot import Snapshot, snapshot_of
from queryforest.strategies import Rare
from queryforest.strategies.copies import unsettled_rows
from queryforest.wording import counted, listed

_LEAST_LABELS = 100
_LEAST_OF_CLASS = 20
_SMALL_SHARE = 0.5  # of the average class's labels. Among many classes, a class with under 20 need not be small.
_SMALL_GAINS = {"classification": 0.01, "tags": 0.02, "regression": 0.03}  # These are not worth twice the labels.
_SETTLED_GAIN = 0.008  # in AUC. It is under the small gain, since the model judges itself.
_SETTLED_F1 = 0.01  # the same, in the micro F1 of tags
_SETTLED_MOVE = 0.2  # of the error. A larger move is often followed by a gain of over 3% of the RMSE.
_MEDIAN_TO_RMSE = 1.48  # for normal errors
_GUESSING_AUC = 0.6
_MOST_FOUND = 0.9
_NAMED_CLASSES = 5
_TURNING_UP = 0.25  # of a small class's labels, in the later half of all labels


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
    rows. For the strategy "rare" it says what share of the sought class has probably been found.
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
    if (n := len(answers.labels)) < _LEAST_LABELS:
        return _too_early(f"Advice starts at {_LEAST_LABELS} training labels, and the job has {n}.")
    if len(set(answers.labels.values())) == 1:
        remedy = "If you know a row with another answer, teach it. Else label random rows, until one turns up."
        return Advice("continue", "All labels so far are the same, so the model has nothing to learn from.", (remedy,))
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


def _of_model(snapshot: Snapshot) -> Advice:
    if not len(rows := progress.fixed_sample(snapshot)):
        return Advice("done", "Hardly any rows are left to label.")
    half = progress.earlier(snapshot, len(snapshot.answers.labels) // 2)
    before, after = progress.outputs(half, rows), progress.outputs(snapshot, rows)
    if snapshot.regression:
        signs = [_moved(snapshot, half, before, after)]
    elif snapshot.tags:
        signs = [*_retagged(snapshot, half, before, after), *_small_classes(snapshot, half)[1]]
    else:
        judged, small = _small_classes(snapshot, half)
        signs = [_reordered(half, before, after, judged), *_blind_spots(snapshot, after, judged), *small]
    signs += [*_unchecked(snapshot), _audited(snapshot, half)]
    reasons = tuple(sign.reason for sign in signs)
    figures = {name: value for sign in signs for name, value in sign.figures.items()}
    if any(sign.goes_on for sign in signs):
        return Advice("continue", "Keep labelling: the model may still improve.", reasons, figures)
    return Advice("done", "You can stop: twice the labels would probably gain little.", reasons, figures)


def _small_classes(snapshot: Snapshot, half: Snapshot) -> tuple[Flags, list[_Sign]]:
    """The classes to judge by. One with few labels is waited for only as long as more of it turn up."""
    names = snapshot.answers.classes.names
    now, then = (_counts(each.answers.labels.values()) for each in (snapshot, half))
    least = min(_LEAST_OF_CLASS, _SMALL_SHARE * now.total() / len(names))
    few = [name for name in names if now[name] < least]
    coming = [name for name in few if now[name] - then[name] > _TURNING_UP * now[name]]
    dry = [name for name in few if name not in coming]
    signs, kind = [], "tags" if snapshot.tags else "classes"
    for own, reason in (
        (coming, "Small " + kind + " are still turning up, and need more labels: {}."),
        (
            dry,
            kind.title() + " that hardly turn up are left out of this advice: {}. If they matter, teach rows of them.",
        ),
    ):
        if counts := [f'"{class_text(name)}" has {counted(now[name], "label")}' for name in own]:
            signs.append(_Sign(reason.format(listed(counts, _NAMED_CLASSES)), own is coming, {}))
    return np.array([name not in dry or len(dry) == len(names) for name in names]), signs


def _counts(labels: Iterable[Any]) -> Counter[Any]:
    return Counter(name for label in labels for name in members(label))


def _settling(half: Snapshot, goes_on: bool) -> str:
    state = "are still changing" if goes_on else "have settled"
    return f"Predictions {state}. Since the first {len(half.answers.labels):,} labels,"


def _reordered(half: Snapshot, before: Floats, after: Floats, judged: Flags) -> _Sign:
    """Today's probabilities stand in for the labels. Unlike a count of changed classes, this sees a rare class."""
    gain, change = progress.auc_gain(before, after, after * judged, np.ones(len(after))), progress.change(before, after)
    goes_on = gain >= _SETTLED_GAIN
    reason = (
        f"{_settling(half, goes_on)} {change:.1%} of the rows got another class, and the model seems to have become "
        f"{'clearly' if goes_on else 'hardly any'} better at telling the classes apart."
    )
    return _Sign(reason, goes_on, {"change": change, "expected_gain": gain})


def _retagged(snapshot: Snapshot, half: Snapshot, before: Floats, after: Floats) -> list[_Sign]:
    """As `_reordered`, by the micro F1. A tag that is never given is only named: some never can be."""
    old, new, even = tag_counts.rule_of(half)(before), tag_counts.rule_of(snapshot)(after), np.ones(len(after))
    gain = tag_counts.micro_f1(after, new, even) - tag_counts.micro_f1(after, old, even)
    goes_on, change = gain >= _SETTLED_F1, progress.change(old, new)
    reason = (
        f"{_settling(half, goes_on)} {change:.1%} of the predicted tags came or went, and the model seems to have "
        f"become {'clearly' if goes_on else 'hardly any'} better."
    )
    signs = [_Sign(reason, goes_on, {"change": change, "expected_gain": gain})]
    names = snapshot.answers.classes.names
    if never := [f'"{class_text(names[place])}"' for place in np.flatnonzero(~new.any(axis=0))]:
        reason = f"Hardly any row is given {listed(never, _NAMED_CLASSES)}. If that matters, teach rows with them."
        signs.append(_Sign(reason, not new.any(), {}))
    return signs


def _blind_spots(snapshot: Snapshot, chances: Floats, judged: Flags) -> list[_Sign]:
    """A model can stand still because it has not begun to learn."""
    names = snapshot.answers.classes.names
    unsaid = np.setdiff1d(np.flatnonzero(judged), chances.argmax(axis=1))
    reasons = []
    if len(unsaid):
        never = listed([f'"{class_text(names[place])}"' for place in unsaid], _NAMED_CLASSES)
        reasons.append(f"Hardly any row is predicted as {never}. Teach more rows of it, if you know any.")
    if 0.5 + progress.auc_gain(0 * chances, chances, chances * judged, np.ones(len(chances))) < _GUESSING_AUC:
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
        f"{_settling(half, change > limit)} they typically moved by {_short(change)}. "
        f"Beside the model's errors, a move of under {_short(limit)} is too small to matter."
    )
    return _Sign(reason, change > limit, {"change": change, "settled_change": limit})


def _short(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def _audited(snapshot: Snapshot, half: Snapshot) -> _Sign:
    """An audit of a few hundred rows can prove a large gain, but seldom a small one. So it only ever objects."""
    if not progress.has_audit(snapshot):
        return _Sign("How good the model is has not been measured. That takes an audit of random rows.", False, {})
    audit = Audit.of(snapshot)
    common = sum(n >= LEAST_ROWS for n in _counts(audit.labels).values())
    if len(audit.rows) < 2 * LEAST_ROWS or not (snapshot.regression or common >= (1 if snapshot.tags else 2)):
        lacking = "rows" if snapshot.regression else "tagged rows" if snapshot.tags else "rows of each class"
        return _Sign(f"The audit has too few {lacking} to measure the gain.", False, {})
    gain = progress.audited_gain(audit, progress.verdicts(half, audit.rows), progress.verdicts(snapshot, audit.rows))
    small = _SMALL_GAINS[snapshot.task]
    meaning = "a clear gain" if gain.low > small else "a small gain at most" if gain.high < small else None
    reason = (
        f"The {len(audit.rows):,} audit rows show that the later half of the labels brought {meaning}."
        if meaning
        else f"The {len(audit.rows):,} audit rows are too few to tell what the later half of the labels brought."
    )
    return _Sign(reason, gain.low > small, {"gain": gain.value, "gain_low": gain.low, "gain_high": gain.high})


def _of_search(snapshot: Snapshot, strategy: Rare) -> Advice:
    answers = snapshot.answers
    if (wanted := strategy.sought(snapshot.round())) is None:
        return _too_early("No training row of the sought class is known yet.")
    text = class_text(wanted)
    found = [row for row, label in (answers.labels | answers.audited).items() if wanted in members(label)]
    remarks = outlook_of(snapshot, Pursuit(Goal("recall", _MOST_FOUND))).pursuit.remarks
    pace = Yield.of([wanted in members(label) for label in answers.labels.values()])
    figures: dict[str, float] = {"found": len(found)}
    if pace.is_falling and len(remarks) > 1:
        n_open = len(snapshot.pool) - len(answers.labels) - len(answers.skipped) - len(answers.audited)
        figures["likely_left"] = float(pace.risks(n_open).sum())
    running_out = len(found) >= _MOST_FOUND * (len(found) + figures.get("likely_left", np.inf))
    if not progress.has_audit(snapshot):
        return _searching(running_out, remarks, figures)
    result, reach = estimate(snapshot), Audit.of(snapshot).reach
    # The audit's share is of the rows that the table had when it was drawn, less the skipped ones.
    rows, within = result.population + int(np.sum(answers.rows < reach)), sum(row < reach for row in found)
    total, least, most = (max(share * rows, within, 1) for share in result[f"share_{text}"])
    figures |= {"total": total, "found_share": within / total, "found_share_low": within / most}
    share = (
        f"By the audit alone there are about {total:,.0f} in all. It is large enough to prove that at least "
        f"{np.floor(100 * within / most):.0f}% have been found (with 95% confidence)."
    )
    later = len(snapshot.pool) - reach
    notes = (f"{later:,} rows were added after the last answered audit, and are not counted.",) if later else ()
    if within / most >= _MOST_FOUND and not later:
        headline = f"You can stop: at least {_MOST_FOUND:.0%} have been found."
        return Advice("done", headline, (remarks[0], share), figures)
    # The audit overrules the yield once it shows rows that the search has missed.
    running_out = within / total >= _MOST_FOUND or (running_out and within / least >= _MOST_FOUND)
    return _searching(running_out, (*remarks, share, *notes), figures)


def _searching(running_out: bool, reasons: tuple[str, ...], figures: dict[str, float]) -> Advice:
    headline = (
        f"Most have probably been found. You can stop, or set the goal of proving that {_MOST_FOUND:.0%} are."
        if running_out
        else "Keep searching: more rows are probably left to find."
    )
    return Advice("continue", headline, reasons, figures | {"running_out": float(running_out)})
