"""What a goal will still cost, and whether to go on learning, to freeze the guesses or to keep the frozen ones."""

from collections import Counter
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from queryforest.engine.trees import Floats
from queryforest.labels.classes import class_text
from queryforest.labels.goal import Claim, Pursuit
from queryforest.learner.goals import remarks
from queryforest.learner.goals.cost import Forecast, Plan, cheapest
from queryforest.learner.goals.proof import Standing, known_labels, needed_evidence, skipped_rows, standing
from queryforest.learner.goals.reporting import live_claim
from queryforest.learner.goals.risks import FEWEST_FINDS, Yield, guesses_of, most_left, risks_of, with_total
from queryforest.learner.snapshot import Snapshot
from queryforest.strategies import Rare

_LEARNED = 1.5  # other doubted rows that a label settles, while the model learns
_REACH = 3  # times the labels so far, for which that goes on
_PRIOR_CHECKS = 2  # The model's view counts as the checks in which so many errors are allowed.
_SWITCH = 0.7  # of the frozen guesses' cost, below which new guesses take their place
_LABELS_TO_JUDGE = 100
_LUCKY, _UNLUCKY = 0.6, 1.3  # A forecast reaches so far below the plan, and above the wary one.
_NO_DOUBTS = np.zeros(0, np.float32)


class Outlook(NamedTuple):
    pursuit: Pursuit  # with the expected labels renewed
    standing: Standing
    plan: Plan
    claim: Claim | None  # to work on, which may be new. None while the model is to learn.
    doubts: NDArray[np.float32] = _NO_DOUBTS  # of each row's guess. A search has none, nor has a job without a model.
    forecast: Forecast | None = None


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
    spent, forecast, said = len(known_labels(now.answers)), found.forecast, found.pursuit.remarks
    if forecast and spent >= _LABELS_TO_JUDGE:
        said = (*said, *remarks.of_forecast(forecast, spent, len(now.pool), pursuit.goal.measure == "recall"))
    expected = spent + forecast.likely if forecast else None
    return found._replace(pursuit=replace(found.pursuit, expected=expected, remarks=said))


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
    evidence = _missing(claim, stands) if claim else needed_evidence(number)

    def forecast(plan: Plan, own: NDArray[np.float32]) -> Forecast | None:
        """A plan is hopeful, so that checks begin early. On a hard table the doubts are true as they stand."""
        wary = with_total(own.astype(np.float64), own, _left(own.sum(), stands, len(rows)))
        return _forecast(plan, wary, allowed, evidence)

    if claim is not None:
        kept = cheapest(with_total(expected, frozen_doubts, left), allowed, evidence)
        if stands.waiting or fresh.labels >= _SWITCH * kept.labels:
            return Outlook(pursuit, stands, kept, claim, guesses.frozen_doubts, forecast(kept, frozen_doubts))
    if not _is_ripe(now, fresh, least=_PRIOR_CHECKS * len(rows) / (stands.allowed + 1)):
        pursuit = replace(pursuit, remarks=(remarks.CORRECTING,) if claim else ())
        return Outlook(pursuit, stands, fresh, None, guesses.doubts, forecast(fresh, doubts))
    classes = answers.classes
    new = Claim(number, "accuracy", len(now.pool), classes.names, classes.fixed, guesses.places, guesses.confidences)
    return Outlook(pursuit, stands, fresh._replace(mend=0), new, guesses.doubts, forecast(fresh, doubts))


def _of_search(now: Snapshot, pursuit: Pursuit, claim: Claim | None, stands: Standing) -> Outlook:
    sought, known, allowed = pursuit.sought, known_labels(now.answers), _spare(now, stands)
    checked, n_open = {each.row for each in claim.checks} if claim else set(), len(_unanswered(now))
    pace = Yield.of([label == sought for row, label in now.answers.labels.items() if row not in checked] or [False])
    found = Counter(known.values())[sought]
    said = (remarks.of_finds(class_text(sought), len(known), found, pace),) if found else ()
    pursuit = replace(pursuit, remarks=said if claim else (*said, remarks.of_rows_left(found, pace, n_open)))
    # Finds that do not fall foretell nearly every row, however good the search is.
    if claim is None and (found < FEWEST_FINDS or not pace.is_falling):
        return Outlook(pursuit, stands, Plan(0, 0, 0.0), None)
    risks: Floats = pace.risks(n_open)
    risks = with_total(risks, np.sqrt(risks), _left(risks.sum(), stands, n_open))
    number = _next_number(pursuit)
    evidence = _missing(claim, stands) if claim else needed_evidence(number)
    plan = cheapest(risks, allowed, evidence)
    wary = with_total(risks, np.sqrt(risks), most_left(risks.sum()))
    if forecast := _forecast(plan, wary, allowed, evidence):
        # The search may soon find all that is left, and each find makes the earlier checks count for more.
        checks = claim.checks[: stands.answered] if claim else ()
        evidence -= stands.left * sum(each.stake / each.population for each in checks)
        least = cheapest(np.zeros(n_open), allowed, max(evidence, 0.1)).labels
        forecast = forecast._replace(low=min(least, forecast.low), likely=plan.labels)
    if claim is None and pace.is_running_out and _is_ripe(now, plan, least=0):
        nothing = np.zeros(0, np.uint16), np.zeros(0, np.float16)
        claim, plan = Claim(number, "recall", len(now.pool), (sought,), False, *nothing), plan._replace(mend=0)
    return Outlook(pursuit, stands, plan, claim, forecast=forecast)


def _forecast(plan: Plan, wary: Floats, allowed: int, evidence: float) -> Forecast | None:
    """`wary` are the open rows' risks if things go badly."""
    dear = max(cheapest(wary, allowed, evidence).labels, plan.labels)
    high = min(round(_UNLUCKY * dear), len(wary) - allowed)
    return Forecast(round(_LUCKY * plan.labels), round((plan.labels * dear) ** 0.5), high) if plan.labels else None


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
