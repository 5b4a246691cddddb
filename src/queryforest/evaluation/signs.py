"""The signs that a model is still learning. Each compares it with the model of the first half of its labels."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from queryforest.engine.trees import Floats
from queryforest.evaluation import progress, tag_counts
from queryforest.evaluation.audit_sample import Audit
from queryforest.evaluation.intervals import LEAST_ROWS, Flags
from queryforest.labels.classes import class_text, members
from queryforest.learner.snapshot import Snapshot
from queryforest.strategies.copies import unsettled_rows
from queryforest.table.ids.finder import Rows
from queryforest.wording import counted, listed, rounded

_LEAST_OF_CLASS = 20
_SMALL_SHARE = 0.5  # of the average class's labels. Among many classes, a class with under 20 need not be small.
SMALL_GAINS = {"classification": 0.01, "tags": 0.02, "regression": 0.03}  # These are not worth twice the labels.
_SETTLED_GAIN = 0.008  # in AUC. It is under the small gain, since the model judges itself.
_SETTLED_F1 = 0.01  # the same, in the micro F1 of tags
_SETTLED_MOVE = 0.2  # of the error. A larger move is often followed by a gain of over 3% of the RMSE.
_MEDIAN_TO_RMSE = 1.48  # for normal errors
_GUESSING_AUC = 0.6
_NAMED_CLASSES = 5
_TURNING_UP = 0.25  # of a small class's labels, in the later half of all labels


class Sign(NamedTuple):
    reason: str
    goes_on: bool  # whether it speaks for more labels
    figures: dict[str, float]


def signs_of(snapshot: Snapshot, rows: Rows) -> list[Sign]:
    """`rows` are a sample of the pool, on which the two models are compared."""
    half = progress.earlier(snapshot, len(snapshot.answers.labels) // 2)
    before, after = half.outputs_at(rows), snapshot.outputs_at(rows)
    if snapshot.regression:
        signs = [_moved(snapshot, half, before, after)]
    elif snapshot.tags:
        signs = [*_retagged(snapshot, half, before, after), *_small_classes(snapshot, half)[1]]
    else:
        judged, small = _small_classes(snapshot, half)
        signs = [_reordered(half, before, after, judged), *_blind_spots(snapshot, after, judged), *small]
    return [*signs, *_unchecked(snapshot), _audited(snapshot, half)]


def _small_classes(snapshot: Snapshot, half: Snapshot) -> tuple[Flags, list[Sign]]:
    """The classes to judge by. One with few labels is waited for only as long as more of it turn up."""
    names = snapshot.answers.classes.names
    now, then = (_counts(each.answers.labels.values()) for each in (snapshot, half))
    least = min(_LEAST_OF_CLASS, _SMALL_SHARE * now.total() / len(names))
    few = [name for name in names if now[name] < least]
    coming = [name for name in few if now[name] - then[name] > _TURNING_UP * now[name]]
    dry = [name for name in few if name not in coming]
    signs, kind = [], "tags" if snapshot.tags else "classes"

    def named(own: list[Any]) -> str:
        return listed([f'"{class_text(name)}" has {counted(now[name], "label")}' for name in own], _NAMED_CLASSES)

    if coming:
        signs.append(Sign(f"Small {kind} are still turning up, and need more labels: {named(coming)}.", True, {}))
    if dry:
        reason = f"{kind.title()} that hardly turn up are left out of this advice: {named(dry)}."
        signs.append(Sign(f"{reason} If they matter, teach rows of them.", False, {}))
    return np.array([name not in dry or len(dry) == len(names) for name in names]), signs


def _counts(labels: Iterable[Any]) -> Counter[Any]:
    return Counter(name for label in labels for name in members(label))


def _settling(half: Snapshot, goes_on: bool) -> str:
    state = "are still changing" if goes_on else "have settled"
    return f"Predictions {state}. Since the first {len(half.answers.labels):,} labels,"


def _reordered(half: Snapshot, before: Floats, after: Floats, judged: Flags) -> Sign:
    """Today's probabilities stand in for the labels. Unlike a count of changed classes, this sees a rare class."""
    gain, change = progress.auc_gain(before, after, after * judged, np.ones(len(after))), progress.change(before, after)
    goes_on = gain >= _SETTLED_GAIN
    reason = (
        f"{_settling(half, goes_on)} {change:.1%} of the rows got another class, and the model seems to have become "
        f"{'clearly' if goes_on else 'hardly any'} better at telling the classes apart."
    )
    return Sign(reason, goes_on, {"change": change, "expected_gain": gain})


def _retagged(snapshot: Snapshot, half: Snapshot, before: Floats, after: Floats) -> list[Sign]:
    """As `_reordered`, by the micro F1. A tag that is never given is only named: some never can be."""
    old, new, even = tag_counts.rule_of(half)(before), tag_counts.rule_of(snapshot)(after), np.ones(len(after))
    gain = tag_counts.micro_f1(after, new, even) - tag_counts.micro_f1(after, old, even)
    goes_on, change = gain >= _SETTLED_F1, progress.change(old, new)
    reason = (
        f"{_settling(half, goes_on)} {change:.1%} of the predicted tags came or went, and the model seems to have "
        f"become {'clearly' if goes_on else 'hardly any'} better."
    )
    signs = [Sign(reason, goes_on, {"change": change, "expected_gain": gain})]
    names = snapshot.answers.classes.names
    if never := [f'"{class_text(names[place])}"' for place in np.flatnonzero(~new.any(axis=0))]:
        reason = f"Hardly any row is given {listed(never, _NAMED_CLASSES)}. If that matters, teach rows with them."
        signs.append(Sign(reason, not new.any(), {}))
    return signs


def _blind_spots(snapshot: Snapshot, chances: Floats, judged: Flags) -> list[Sign]:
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
    return [Sign(reason, True, {}) for reason in reasons]


def _unchecked(snapshot: Snapshot) -> list[Sign]:
    """One wrong label on a row with many copies leaves the predictions steady, and wrong."""
    usual = len(snapshot.pool) / len(snapshot.answers.labels)
    copies = sum(each.copies for each in unsettled_rows(snapshot.round()) if each.copies >= usual)
    reason = (
        f"About {copies:,} identical rows rest on one label, or on labels that differ. The next batches check that."
    )
    return [Sign(reason, True, {})] if copies else []


def _moved(snapshot: Snapshot, half: Snapshot, before: Floats, after: Floats) -> Sign:
    """The yardstick is the earlier model's error on the later labels. Those are hard rows, hence the median."""
    labels = snapshot.answers.labels
    later = np.setdiff1d(snapshot.answers.rows, half.answers.rows)
    errors = half.outputs_at(later)[:, 0] - [labels[row] for row in later.tolist()]
    change, limit = progress.change(before, after), _SETTLED_MOVE * _MEDIAN_TO_RMSE * float(np.median(np.abs(errors)))
    reason = (
        f"{_settling(half, change > limit)} they typically moved by {rounded(change)}. "
        f"Beside the model's errors, a move of under {rounded(limit)} is too small to matter."
    )
    return Sign(reason, change > limit, {"change": change, "settled_change": limit})


def _audited(snapshot: Snapshot, half: Snapshot) -> Sign:
    """An audit of a few hundred rows can prove a large gain, but seldom a small one. So it only ever objects."""
    if not progress.has_audit(snapshot):
        return Sign("How good the model is has not been measured. That takes an audit of random rows.", False, {})
    audit = Audit.of(snapshot)
    common = sum(n >= LEAST_ROWS for n in _counts(audit.labels).values())
    if len(audit.rows) < 2 * LEAST_ROWS or not (snapshot.regression or common >= (1 if snapshot.tags else 2)):
        lacking = "rows" if snapshot.regression else "tagged rows" if snapshot.tags else "rows of each class"
        return Sign(f"The audit has too few {lacking} to measure the gain.", False, {})
    gain = progress.audited_gain(audit, progress.verdicts(half, audit.rows), progress.verdicts(snapshot, audit.rows))
    small = SMALL_GAINS[snapshot.task]
    meaning = "a clear gain" if gain.low > small else "a small gain at most" if gain.high < small else None
    reason = (
        f"The {len(audit.rows):,} audit rows show that the later half of the labels brought {meaning}."
        if meaning
        else f"The {len(audit.rows):,} audit rows are too few to tell what the later half of the labels brought."
    )
    return Sign(reason, gain.low > small, {"gain": gain.value, "gain_low": gain.low, "gain_high": gain.high})
