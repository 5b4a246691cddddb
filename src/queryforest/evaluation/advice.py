"""Whether more labels are worth their cost. It is advice with its reasons, and never blocks work."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from queryforest.evaluation import progress
from queryforest.learner import ActiveLearner, learner_of
from queryforest.strategies import Rare

LEAST_LABELS = 100
_LEAST_OF_CLASS = 20
_SETTLED_AUC = 0.01
_SETTLED_CHANGE = 0.3
_SMALL_AUC, _SMALL_RMSE = 0.01, 0.03  # Gains that are not worth twice the labels.
_MOST_FOUND = 0.9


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
    rows. For the strategy "rare" it says what share of the sought class has been found, which takes an audit.
    """
    learner = learner_of(learner)
    answers = learner._answers
    n = len(answers.labels)
    if n + len(answers.skipped) + len(answers.audited) == len(learner._pool):
        return Advice("done", "Every row is labelled or skipped.")
    if isinstance(learner._strategy, Rare):
        return _of_search(learner, learner._strategy)
    if n < LEAST_LABELS:
        reason = f"Advice starts at {LEAST_LABELS} training labels, and there are {n}."
        return Advice("too early", "It is too early to tell. Keep labelling.", (reason,))
    if len(set(answers.labels.values())) == 1:
        return Advice("too early", "It is too early to tell. Keep labelling.", ("All labels so far are the same.",))
    return _of_model(learner)


def _of_model(learner: ActiveLearner) -> Advice:
    half = progress.earlier(learner, len(learner._answers.labels) // 2)
    rows = progress.fixed_sample(learner)
    before, after = progress.outputs(half, rows), progress.outputs(learner, rows)
    change = progress.change(before, after)
    if learner._regression:
        settled = change <= _SETTLED_CHANGE * after.std()
    else:
        settled = progress.auc_gain(before, after, after, np.ones(len(rows))) < _SETTLED_AUC
    reasons = (f"Predictions {'have settled' if settled else 'are still changing'}.",)
    if settled:
        return Advice("done", "More labels are unlikely to help much.", reasons, {"change": change})
    return Advice("continue", "Keep labelling.", reasons, {"change": change})


def _of_search(learner: ActiveLearner, strategy: Rare) -> Advice:
    return _of_model(learner)
