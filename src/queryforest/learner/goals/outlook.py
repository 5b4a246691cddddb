"""What a goal will still cost, and whether to go on learning, to freeze the guesses or to keep the frozen ones."""

from collections import Counter
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from queryforest.engine.trees import Floats
from queryforest.labels.classes import class_text
from queryforest.labels.goal import Claim, Pursuit
from queryforest.learner.goals.cost import Plan, cheapest
from queryforest.learner.goals.proof import Standing, known_labels, needed_evidence, skipped_rows, standing
from queryforest.learner.goals.reporting import live_claim
from queryforest.learner.goals.risks import Yield, guesses_of, risks_of, with_total
from queryforest.learner.snapshot import Snapshot
from queryforest.strategies import Rare
from queryforest.wording import counted

_LEARNED = 1.5  # other doubted rows that a label settles, while the model learns
_REACH = 3  # times the labels so far, for which that goes on
_PRIOR_CHECKS = 2  # The model's view counts as the checks in which so many errors are allowed.
_SWITCH = 0.7  # of the frozen guesses' cost, below which new guesses take their place
_FEWEST_FINDS = 5
_NO_DOUBTS = np.zeros(0, np.float32)


class Outlook(NamedTuple):
    pursuit: Pursuit  # with the expected labels renewed
    standing: Standing
    plan: Plan
    claim: Claim | None  # to work on, which may be new. None while the model is to learn.
    doubts: NDArray[np.float32] = _NO_DOUBTS  # of each row's guess. A search has none, nor has a job without a model.


def outlook_of(now: Snapshot, pursuit: Pursuit) -> Outlook:
    claim = live_claim(pursuit, now.answers, len(now.pool))
    if pursuit.goal.measure == "recall":
        pursuit = replace(pursuit, sought=claim.classes[0] if claim else _sought(now))
    stands = standing(pursuit.goal, claim, now.answers, len(now.pool), pursuit.sought)
    if stands.proved:
        return Outlook(pursuit, stands, Plan(0, 0, 0.0), claim)
    found = (_of_table if pursuit.goal.measure == "accuracy" else _of_search)(now, pursuit, claim, stands)
    if found.claim is not claim:
        found = found._replace(standing=Standing(stands.allowed, False))
    expected = len(known_labels(now.answers)) + found.plan.labels if found.plan.labels else None
    return found._replace(pursuit=replace(found.pursuit, expected=expected))


def _of_table(now: Snapshot, pursuit: Pursuit, claim: Claim | None, stands: Standing) -> Outlook:
    answers, rows, allowed = now.answers, _unanswered(now), _spare(now, stands)
    number, pursuit = _next_number(pursuit), replace(pursuit, remarks=())
    if not now.has_model:
        return Outlook(pursuit, stands, Plan(0, 0, 0.0), None)
    guesses = guesses_of(now, claim)
    doubts, frozen_doubts = guesses.doubts[rows], guesses.frozen_doubts[rows]
    expected = risks_of(frozen_doubts)
    left = _left(expected.sum(), stands, len(rows))
    risks = risks_of(doubts)
    risks = with_total(risks, doubts, risks.sum() + max(left - expected.sum(), 0))
    fresh = cheapest(risks, allowed, needed_evidence(number), _LEARNED, _REACH * len(answers.labels))
    if claim is not None:
        kept = cheapest(with_total(expected, frozen_doubts, left), allowed, _missing(claim, stands))
        if stands.waiting or fresh.labels >= _SWITCH * kept.labels:
            return Outlook(pursuit, stands, kept, claim, guesses.frozen_doubts)
    if not _is_ripe(now, fresh, least=_PRIOR_CHECKS * len(rows) / (stands.allowed + 1)):
        return Outlook(pursuit, stands, fresh, None, guesses.doubts)
    classes = answers.classes
    new = Claim(number, "accuracy", len(now.pool), classes.names, classes.fixed, guesses.places, guesses.confidences)
    return Outlook(pursuit, stands, fresh._replace(mend=0), new, guesses.doubts)


def _of_search(now: Snapshot, pursuit: Pursuit, claim: Claim | None, stands: Standing) -> Outlook:
    sought = pursuit.sought
    checked, n_open = {each.row for each in claim.checks} if claim else set(), len(_unanswered(now))
    finds = [label == sought for row, label in now.answers.labels.items() if row not in checked]
    found = Counter(known_labels(now.answers).values())[sought]
    if found < _FEWEST_FINDS and claim is None:
        remark = f"The search goes on until {_FEWEST_FINDS} rows of the sought class are known. It has {found}."
        return Outlook(replace(pursuit, remarks=(remark,)), stands, Plan(0, 0, 0.0), None)
    pace = Yield.of(finds or [False])
    risks: Floats = pace.risks(n_open)
    risks = with_total(risks, np.sqrt(risks), _left(risks.sum(), stands, n_open))
    number = _next_number(pursuit)
    plan = cheapest(risks, _spare(now, stands), _missing(claim, stands) if claim else needed_evidence(number))
    remarks = _search_remarks(class_text(sought), len(known_labels(now.answers)), found, pace, risks.sum(), plan)
    pursuit = replace(pursuit, remarks=remarks)
    if claim is None and not pace.is_falling:  # Such a pace foretells nearly every row, however good the search is.
        return Outlook(pursuit, stands, Plan(0, 0, 0.0), None)
    if claim is None and _is_ripe(now, plan, least=0):
        nothing = np.zeros(0, np.uint16), np.zeros(0, np.float16)
        claim, plan = Claim(number, "recall", len(now.pool), (sought,), False, *nothing), plan._replace(mend=0)
    return Outlook(pursuit, stands, plan, claim)


def _search_remarks(name: str, spent: int, found: int, pace: Yield, left: float, plan: Plan) -> tuple[str, ...]:
    tally = (  # It is stored and shown after later labels too, so it says which it has counted.
        f'The first {counted(spent, "label")} found {counted(found, "row")} of "{name}", '
        f"{pace.later:,} of them in the later half of the search."
    )
    if not pace.is_falling:
        return (
            tally,
            "The finds have not begun to run out, so it is too early to say how many are left, or what a proof costs. "
            "For a rare class it can take labels for much of the table.",
        )
    share = min(found / (found + left), 0.99)
    return (
        tally,
        f"The best estimate is that {share:.0%} are found, which leaves about {counted(round(left), 'row')}. "
        "It assumes that the finds keep falling as they have, and that no kind of case is unlike all those found.",
        f"Proving the goal takes about {plan.checks:,} labels of random rows, which will find little. "
        "If the estimate is enough for you, stop before them.",
    )


def _sought(now: Snapshot) -> Any:
    return now.strategy.sought(now.round()) if isinstance(now.strategy, Rare) else None


def _unanswered(now: Snapshot) -> NDArray[np.int64]:
    return np.delete(np.arange(len(now.pool)), [*known_labels(now.answers), *skipped_rows(now.answers)])


def _spare(now: Snapshot, stands: Standing) -> int:
    """A skipped row counts as wrong."""
    return max(stands.allowed - len(skipped_rows(now.answers)), 0)


def _next_number(pursuit: Pursuit) -> int:
    """A claim that was never checked has spent nothing."""
    return pursuit.claim.number + bool(pursuit.claim.checks) if pursuit.claim else 1


def _missing(claim: Claim, stands: Standing) -> float:
    return max(needed_evidence(claim.number) - stands.evidence, 0.1)


def _left(expected: float, stands: Standing, n_open: int) -> float:
    """The wrong rows, between what the model expects and what the checks have shown."""
    weight = _PRIOR_CHECKS * n_open / (stands.allowed + 1)
    return (weight * expected + stands.answered * stands.left) / max(weight + stands.answered, 1e-9)


def _is_ripe(now: Snapshot, plan: Plan, least: float) -> bool:
    """Whether more learning would save no more checks than it costs. A model of very few labels is too sure."""
    n_labels = len(now.answers.labels)
    return n_labels >= least and plan.mend < max(n_labels // 16, 10)
