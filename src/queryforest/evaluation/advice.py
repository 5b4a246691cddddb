"""Whether more labels are worth their cost. It is advice with its reasons, and never blocks work."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from queryforest.evaluation import progress
from queryforest.evaluation.audit_sample import Audit
from queryforest.evaluation.estimates import estimate
from queryforest.evaluation.signs import SMALL_GAINS, signs_of
from queryforest.labels.classes import class_text, members
from queryforest.labels.goal import Goal, Pursuit
from queryforest.learner.goals import remarks
from queryforest.learner.goals.outlook import outlook_of
from queryforest.learner.goals.reporting import goal_report
from queryforest.learner.goals.risks import FEWEST_FINDS, Yield
from queryforest.learner.snapshot import Snapshot, snapshot_of
from queryforest.strategies import Rare

_LEAST_LABELS = 100
_MOST_FOUND = 0.9
_LITTLE = {
    "classification": "under {} in AUC, a score of how well the model ranks the rows. More labels may still remove "
    "many of its mistakes. If nearly every row must be right, set a goal of accuracy.",
    "tags": "under {} in micro F1, a score of the tags from 0 to 1. More labels may still remove many wrong tags.",
    "regression": "that the model's typical error (RMSE) would fall by under {:.0%}.",
}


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
    signs = signs_of(snapshot, rows)
    reasons = tuple(sign.reason for sign in signs)
    figures = {name: value for sign in signs for name, value in sign.figures.items()}
    if any(sign.goes_on for sign in signs):
        return Advice("continue", "Keep labelling: the model may still improve.", reasons, figures)
    little = f'"Little" means {_LITTLE[snapshot.task].format(SMALL_GAINS[snapshot.task])}'
    return Advice("done", "You can stop: twice the labels would probably gain little.", (little, *reasons), figures)


def _of_search(snapshot: Snapshot, strategy: Rare) -> Advice:
    answers = snapshot.answers
    if (wanted := strategy.sought(snapshot.round())) is None:
        return _too_early("No training row of the sought class is known yet.")
    text = class_text(wanted)
    found = [row for row, label in (answers.labels | answers.audited).items() if wanted in members(label)]
    pace = Yield.of([wanted in members(label) for label in answers.labels.values()])
    n_open = len(snapshot.pool) - len(answers.labels) - len(answers.skipped) - len(answers.audited)
    figures: dict[str, float] = {"found": len(found)}
    if pace.is_falling and len(found) >= FEWEST_FINDS:
        figures["likely_left"] = float(pace.risks(n_open).sum())
    tally, left = remarks.of_finds(text, pace.labels, pace.finds, pace), remarks.of_rows_left(len(found), pace, n_open)
    tells = pace.tells_what_is_left(len(found))
    running_out = tells and len(found) >= _MOST_FOUND * (len(found) + figures["likely_left"])
    price = _price(snapshot) if tells else ()
    if not progress.has_audit(snapshot):
        return _searching(running_out, (tally, left, *price), figures)
    result, reach = estimate(snapshot), Audit.of(snapshot).reach
    # The audit's share is of the rows that the table had when it was drawn, less the skipped ones.
    rows, within = result.population + int(np.sum(answers.rows < reach)), sum(row < reach for row in found)
    total, least, most = (max(share * rows, within, 1) for share in result[f"share_{text}"])
    figures |= {"total": total, "found_share": within / total, "found_share_low": within / most}
    share = (
        f"The audit found {len(found) - pace.finds:,} more. It suggests about {total:,.0f} in all, and proves that at "
        f"least {np.floor(100 * within / most):.0f}% have been found (with 95% confidence)."
    )
    later = len(snapshot.pool) - reach
    notes = (f"{later:,} rows were added after the last answered audit, and are not counted.",) if later else ()
    if within / most >= _MOST_FOUND and not later:
        headline = f"You can stop: at least {_MOST_FOUND:.0%} have been found."
        return Advice("done", headline, (tally, share), figures)
    # The audit overrules the yield, but one that met no rare row says nothing against finds that still come.
    running_out = (tells and within / total >= _MOST_FOUND) or (running_out and within / least >= _MOST_FOUND)
    return _searching(running_out, (tally, *[left] * tells, share, *notes, *price), figures)


def _price(snapshot: Snapshot) -> tuple[str, ...]:
    if (forecast := outlook_of(snapshot, Pursuit(Goal("recall", _MOST_FOUND))).forecast) is None:
        return ()
    return (f"A proof that {_MOST_FOUND:.0%} are found would take {remarks.span(forecast)} more labels.",)


def _searching(running_out: bool, reasons: tuple[str, ...], figures: dict[str, float]) -> Advice:
    headline = (
        f"Most have probably been found. You can stop, or set the goal of proving that {_MOST_FOUND:.0%} are."
        if running_out
        else "Keep searching: more rows are probably left to find."
    )
    return Advice("continue", headline, reasons, figures | {"running_out": float(running_out)})
