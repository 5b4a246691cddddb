"""How the model has changed as labels came in. No figure here is measured on training rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from queryforest.engine.randomness import generator, make_key
from queryforest.engine.trees import Floats
from queryforest.evaluation.audit_sample import Audit
from queryforest.evaluation.estimates import estimate
from queryforest.evaluation.intervals import Figure
from queryforest.evaluation.tag_counts import micro_f1, rule_of
from queryforest.learner.snapshot import Snapshot, snapshot_of
from queryforest.table.ids.finder import Rows

_FEWEST_LABELS = 5  # of a curve's first model
_MOST_POINTS = 8
_SAMPLE_ROWS = 4000
_DRAWS = 400


class Point(NamedTuple):
    labels: int
    value: float
    low: float  # of the 95% band. For "change" there is none, and both ends are the value.
    high: float


@dataclass(frozen=True)
class Curve:
    """`figure` is "auc", "micro_f1", "accuracy" or "rmse" from the audit, or else "change".

    "change" compares each model with that of half its labels, on a fixed sample of the pool. For classes it is the
    share of rows whose likeliest class differs, and for tags the share of the given tags that only one model gives.
    For regression it is the root mean square difference.
    """

    figure: str
    points: tuple[Point, ...]  # by rising labels, and none while labels are too few


def learning_curve(job: Any) -> Curve:
    """For the models of a learner's or a project's first n, n/2, n/4... labels."""
    snapshot = snapshot_of(job)
    n = len(snapshot.answers.labels)
    sizes = [n >> step for step in reversed(range(_MOST_POINTS)) if n >> step >= _FEWEST_LABELS]
    if sizes and has_audit(snapshot):
        latest = estimate(snapshot)
        if figure := next((name for name in ("auc", "micro_f1", "accuracy", "rmse") if name in latest), None):
            found = [*(estimate(earlier(snapshot, size)) for size in sizes[:-1]), latest]
            pairs = zip(sizes, found, strict=True)
            return Curve(figure, tuple(Point(size, *own[figure]) for size, own in pairs if figure in own))
    if not (snapshot.has_model and len(rows := fixed_sample(snapshot))):
        return Curve("change", ())
    changes = (change(*pair) for pair in pairwise(verdicts(earlier(snapshot, size), rows) for size in sizes))
    return Curve("change", tuple(Point(size, own, own, own) for size, own in zip(sizes[1:], changes, strict=True)))


def has_audit(snapshot: Snapshot) -> bool:
    return snapshot.answers.n_audited > 0


def earlier(snapshot: Snapshot, n: int) -> Snapshot:
    """With the first n training labels. The later rows count as skipped, so that figures speak for the same rows."""
    answers = snapshot.answers
    if n == len(answers.labels):
        return snapshot
    return replace(
        snapshot, answers=replace(answers.earlier(n), skipped=answers.skipped.union(list(answers.labels)[n:]))
    )


def fixed_sample(snapshot: Snapshot) -> Rows:
    """The same rows of the pool every time, less those that are trained on by now."""
    size, answers = len(snapshot.pool), snapshot.answers
    rows = generator(make_key(snapshot.seed, "progress")).choice(size, min(size, _SAMPLE_ROWS), replace=False)
    return np.setdiff1d(rows, answers.rows)


def verdicts(snapshot: Snapshot, rows: Rows) -> NDArray[Any]:
    """What two models are compared by: their outputs or, since each has a rule of its own, the tags that they give."""
    own = snapshot.outputs_at(rows)
    return rule_of(snapshot)(own) if snapshot.tags else own


def change(before: NDArray[Any], after: NDArray[Any], /) -> float:
    """Between two models' verdicts, as `Curve` defines it."""
    if after.dtype == np.bool_:
        return float(np.sum(before != after) / max(np.sum(before | after), 1))
    if after.shape[1] == 1:
        return float(np.sqrt(np.mean((after - before) ** 2)))
    return float(np.mean(before.argmax(axis=1) != after.argmax(axis=1)))


def weighted_auc(scores: Floats, yes: Floats, no: Floats) -> float:
    """The AUC where each row counts as `yes` positives and `no` negatives."""
    ranks = np.unique(scores, return_inverse=True)[1]
    yes, no = (np.bincount(ranks, each).astype(np.float64) for each in (yes, no))
    pairs = yes.sum() * no.sum()
    return float(yes @ (np.cumsum(no) - no / 2) / pairs) if pairs else 0.5


def auc_gain(before: Floats, after: Floats, truth: Floats, weights: Floats) -> float:
    """The mean over the classes that occur. `truth` is (rows, classes), of indicators or of probabilities."""
    present = np.flatnonzero(truth.any(axis=0))
    gains = []
    for place in present[-1:] if truth.shape[1] == 2 else present:
        yes, no = weights * truth[:, place], weights * (1 - truth[:, place])
        gains.append(weighted_auc(after[:, place], yes, no) - weighted_auc(before[:, place], yes, no))
    return float(np.mean(gains))


def audited_gain(audit: Audit, before: NDArray[Any], after: NDArray[Any]) -> Figure:
    """The rise in AUC or micro F1, or the share by which the RMSE fell, between two verdicts on the audit rows.

    Both models are judged on each draw of a Bayesian bootstrap, so the luck of the sample mostly cancels.
    """
    gain: Callable[[Floats], float]
    if audit.snapshot.regression:
        squares = (np.hstack([before, after]) - np.array(audit.labels)[:, None]) ** 2

        def gain(weights: Floats) -> float:
            old, new = weights @ squares
            return float(1 - np.sqrt(new / old)) if old else 0.0
    elif audit.snapshot.tags:
        marks = audit.answers.classes.marks(audit.labels)

        def gain(weights: Floats) -> float:
            return micro_f1(marks, after, weights) - micro_f1(marks, before, weights)
    else:
        truth = np.eye(after.shape[1])[audit.answers.classes.numbers(audit.labels)]

        def gain(weights: Floats) -> float:
            return auc_gain(before, after, truth, weights)

    random = generator(make_key(audit.snapshot.seed, "gain"))
    draws = (gain(audit.weights * audit.ties.draws(random, 1)[0]) for _ in range(_DRAWS))
    return Figure.of(np.array([gain(audit.weights), *draws]))
