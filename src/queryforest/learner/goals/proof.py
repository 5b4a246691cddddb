"""How far the checks of a claim have proved a goal. It needs the labels and no model.

The proof is a bet against "too many guesses are wrong" (Waudby-Smith and Ramdas). If that is true, no check can be
expected to raise the bettor's wealth, so however often it is looked at, it reaches 1/a with a chance of at most a
(Ville's inequality). Each figure below errs toward "too many are wrong", so late and missing answers do no harm.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from queryforest.labels.answers import Answers
from queryforest.labels.classes import label_key
from queryforest.labels.goal import Claim, Goal, Pursuit

CONFIDENCE = 0.95
_FIRST_SHARE = 0.8  # of the chance of a false proof. All later claims share the rest.


class Standing(NamedTuple):
    allowed: int  # wrong rows
    proved: bool
    evidence: float = 0.0  # the logarithm of the wealth
    answered: int = 0  # checks, up to the first that has no answer
    wrong: int = 0  # of those
    waiting: int = 0  # checks from that one on
    left: float = 0.0  # the wrong rows that are left, by the answered checks alone


def needed_evidence(number: int) -> float:
    """For the job's claim of this number. The chances of a false proof sum to 1 - CONFIDENCE over all of them."""
    share = _FIRST_SHARE if number == 1 else (1 - _FIRST_SHARE) / (number * (number - 1))
    return -math.log((1 - CONFIDENCE) * share)


def known_labels(answers: Answers) -> dict[int, Any]:
    """All that people have given, in audits too."""
    return {row: label for row, label in (answers.labels | answers.audited).items() if label is not None}


def skipped_rows(answers: Answers) -> set[int]:
    return {*answers.skipped, *(row for row, label in answers.audited.items() if label is None)}


def ending(claim: Claim, pursuit: Pursuit, answers: Answers, n_rows: int) -> str | None:
    """What has ended the claim, if anything has. A class that only labels bring in just makes their guesses wrong."""
    names, classes = set(claim.classes), answers.classes
    if claim.n_rows != n_rows:
        return "Rows were added"
    if claim.measure != pursuit.goal.measure:
        return "The goal was changed"
    if claim.measure == "recall":
        same = names <= set(classes.names) and label_key(pursuit.sought) in (None, label_key(claim.classes[0]))
        return None if same else "The sought class was changed"
    changed = len(names) < len(claim.classes) or ((claim.listed or classes.fixed) and names != set(classes.names))
    return "The classes were changed" if changed else None


def standing(goal: Goal, claim: Claim | None, answers: Answers, n_rows: int, sought: Any = None) -> Standing:
    """`claim` has not ended. Without one, a goal of recall needs the `sought` class."""
    labels = known_labels(answers)
    sought = claim.classes[0] if claim and goal.measure == "recall" else sought
    allowed = goal.allowed(n_rows, sum(label == sought for label in labels.values()))
    by_hand = n_rows - len(labels) <= allowed
    if claim is None:
        return Standing(allowed, by_hand)
    settled = {*labels, *answers.skipped, *answers.drawn}  # An audit's row is never handed out again.
    unanswered = {at for at, each in enumerate(claim.checks) if each.row not in settled}
    checks = claim.checks[: min(unanswered, default=len(claim.checks))]
    wrong = np.array([each.row not in labels or claim.is_wrong(each.row, labels[each.row]) for each in checks], bool)
    _, populations, stakes = np.reshape(checks, (-1, 3)).T

    def outside_at_each(rows: list[int]) -> Any:
        since = np.sort([claim.outside.get(row, len(checks)) for row in rows])
        return np.searchsorted(since, np.arange(len(checks)), side="right")

    # If too many are wrong now, then so many were among the rows that each check was drawn from.
    mended = [row for row, label in labels.items() if claim.is_wrong(row, label)]
    lost = [row for row in claim.outside if row not in labels]
    mended_since = len(mended) - outside_at_each(mended)
    least = np.maximum(allowed + 1 + mended_since - outside_at_each(lost), 0)
    evidence = np.append(0, np.cumsum(np.log1p(stakes * (least / populations - wrong))))
    left = np.mean(wrong * populations - mended_since) if checks else 0.0
    proved, waiting = by_hand or bool(evidence.max() >= needed_evidence(claim.number)), len(claim.checks) - len(checks)
    figures = len(checks), int(wrong.sum()), waiting, max(float(left), 0)
    return Standing(allowed, proved, float(evidence[-1]), *figures)
