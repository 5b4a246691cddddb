"""Where a goal stands, in words and figures. It needs no model, so `status` is quick."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from queryforest.errors import QueryForestWarning
from queryforest.labels.answers import Answers
from queryforest.labels.classes import class_text
from queryforest.labels.goal import Claim, Pursuit
from queryforest.learner.goals.proof import (
    CONFIDENCE,
    Standing,
    ending,
    known_labels,
    needed_evidence,
    skipped_rows,
    standing,
)
from queryforest.wording import counted

_MOST = 0.5  # of the rows
_LABELS_TO_JUDGE = 100


def live_claim(pursuit: Pursuit, answers: Answers, n_rows: int) -> Claim | None:
    claim = pursuit.claim
    return None if claim is None or ending(claim, pursuit, answers, n_rows) else claim


def goal_report(pursuit: Pursuit, answers: Answers, n_rows: int) -> dict[str, Any]:
    """Plain values. "stage" is "learning", "checking" or "proved", and "labels_left" may be None."""
    goal, claim, spent = pursuit.goal, live_claim(pursuit, answers, n_rows), len(known_labels(answers))
    stands, wanted = standing(goal, claim, answers, n_rows, pursuit.sought), _wanted(pursuit, claim)
    share = min(max(stands.evidence / needed_evidence(claim.number), 0), 0.99) if claim else 0.0
    # The last query's figure knows nothing of the misses since. Even checks without one would take so many.
    checks = (needed_evidence(claim.number) - stands.evidence) * (n_rows - spent) / (stands.allowed + 1) if claim else 0
    least = max(min(int(checks), n_rows - spent - stands.allowed), stands.waiting, 1)
    left = None if pursuit.expected is None else _rough(max(pursuit.expected - spent, least))
    if stands.proved:
        stage, share, left = "proved", 1.0, 0
        headline = f"Proved, with {CONFIDENCE:.0%} confidence: {wanted}."
        reasons = [f"People labelled {spent:,} of the {n_rows:,} rows.", *_checks(stands)]
    else:
        stage = "checking" if claim else "learning"
        doing = f"The proof is {share:.0%} done." if claim else "The model is still learning."
        headline = f"The goal is that {wanted}. {doing}" + (f" About {counted(left, 'label')} to go." if left else "")
        reasons = [*_checks(stands), *pursuit.remarks, *_obstacles(pursuit, answers, n_rows, stands)]
    figures = {"progress": share, "labels_left": left, "checks": stands.answered, "wrong": stands.wrong}
    return {**goal._asdict(), "stage": stage, **figures, "headline": headline, "reasons": reasons}


@contextmanager
def watching(report: Callable[[], dict[str, Any] | None]) -> Iterator[None]:
    """Warn if what is done within takes a finished proof away."""
    before = report()
    yield
    if before and before["stage"] == "proved" and (after := report()) and after["stage"] != "proved":
        cause = "After this change the goal is no longer proved."
        warnings.warn(QueryForestWarning(cause, *after["reasons"], "The next batches work toward it."), stacklevel=4)


def _wanted(pursuit: Pursuit, claim: Claim | None) -> str:
    level = f"at least {100 * pursuit.goal.level:.10g}% of"
    if pursuit.goal.measure == "accuracy":
        return f"{level} the table's labels are right"
    sought = claim.classes[0] if claim else pursuit.sought
    rows = "the sought rows" if sought is None else f'the rows of "{class_text(sought)}"'
    return f"{level} {rows} are found"


def _checks(stands: Standing) -> list[str]:
    said = f"Of {counted(stands.answered, 'row')} checked at random, the guess was wrong for {stands.wrong:,}."
    return [said] if stands.answered else []


def _obstacles(pursuit: Pursuit, answers: Answers, n_rows: int, stands: Standing) -> Iterator[str]:
    skipped, spent = len(skipped_rows(answers)), len(known_labels(answers))
    if pursuit.claim and (cause := ending(pursuit.claim, pursuit, answers, n_rows)):
        yield f"{cause}, which ended the earlier proof. Its labels still count, but a new one needs new checks."
    if stands.waiting:
        yield f"Checks count in the order in which they were drawn, and {stands.waiting:,} wait for an answer."
    if skipped and pursuit.goal.measure == "accuracy" and 4 * skipped > stands.allowed:
        yield f"Skipped rows count as wrong. There are {skipped:,}, and {stands.allowed:,} rows may be wrong in all."
    if stands.lost > skipped:
        yield f"Rows that are out or were undone count as wrong until they are labelled: {stands.lost - skipped:,}."
    if pursuit.expected and spent >= _LABELS_TO_JUDGE and pursuit.expected >= _MOST * n_rows:
        yield (
            f"This goal may take labels for {min(pursuit.expected / n_rows, 1):.0%} of the rows, and so save little. "
            "A lower goal, or columns that tell more, would cost less."
        )


def _rough(number: int) -> int:
    """To two digits."""
    return int(float(f"{number:.2g}"))
