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
    left = None if pursuit.expected is None else rough(max(pursuit.expected - spent, least))
    if stands.proved:
        stage, share, left = "proved", 1.0, 0
        headline = f"Proved, with {CONFIDENCE:.0%} confidence: {wanted}."
        reasons = [f"People labelled {spent:,} of the {n_rows:,} rows.", *_checks(stands, goal.measure)]
    else:
        stage = "checking" if claim else "learning"
        before = "The model is still learning." if goal.measure == "accuracy" else "The proof has not begun."
        doing = f"The proof is {share:.0%} done." if claim else before
        headline = f"The goal is that {wanted}. {doing}"
        reasons = [*_checks(stands, goal.measure), *pursuit.remarks, *_obstacles(pursuit, answers, n_rows, stands)]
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


def rough(number: float, digits: int = 2) -> int:
    return round(float(f"{number:.{digits}g}"))


def _wanted(pursuit: Pursuit, claim: Claim | None) -> str:
    level = f"at least {100 * pursuit.goal.level:.10g}% of"
    if pursuit.goal.measure == "accuracy":
        return f"{level} the table's labels are right"
    sought = claim.classes[0] if claim else pursuit.sought
    rows = "the sought rows" if sought is None else f'the rows of "{class_text(sought)}"'
    return f"{level} {rows} are found"


def _checks(stands: Standing, measure: str) -> list[str]:
    outcome = "the model's guess was wrong for" if measure == "accuracy" else "the search had missed"
    said = f"Of {counted(stands.answered, 'row')} checked at random, {outcome} {stands.wrong:,}."
    return [said] if stands.answered else []


def _obstacles(pursuit: Pursuit, answers: Answers, n_rows: int, stands: Standing) -> Iterator[str]:
    """Rows that are out are in the way only once a later check has its label."""
    claim, skipped, known = pursuit.claim, skipped_rows(answers), known_labels(answers)
    if claim and (cause := ending(claim, pursuit, answers, n_rows)):
        yield f"{cause}, which ended the earlier proof. Its labels still count, but a new one needs new checks."
    elif claim:
        if held := sum(each.row in known for each in claim.checks[stands.answered :]):
            yield f"The proof cannot use {counted(held, 'label')} until the earlier batches are labelled too."
        if lost := len({row for row, at in claim.outside.items() if at < stands.answered} - known.keys() - skipped):
            yield f"Rows of earlier batches count as wrong until they have a label: {lost:,}."
    if pursuit.goal.measure == "accuracy" and 4 * len(skipped) > stands.allowed:
        yield f"Skipped rows count as wrong. There are {len(skipped):,}, and {stands.allowed:,} may be wrong in all."
