"""The labels that the other labels speak against."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from queryforest import checks
from queryforest.engine.grower import Training
from queryforest.engine.randomness import make_key
from queryforest.engine.trees import Floats
from queryforest.evaluation.tag_counts import rule_of
from queryforest.labels.classes import as_array, class_text
from queryforest.learner.snapshot import Snapshot, snapshot_of
from queryforest.models.folds import assign_folds
from queryforest.models.forest import ForestSettings, grow_forest
from queryforest.models.out_of_bag import out_of_bag_outputs

_TREES = 400  # in each forest
_LEAST_LABELS = 5  # Fewer cannot outvote one of their own.
_FOLDS = 5
_TYPICAL_MISSES = 3  # A number that is this many mean misses away has a doubt of one half.


@dataclass(frozen=True)
class Doubt:
    """A label, and what a model that never saw it says of its row."""

    row: int
    id: Any
    given: Any
    suggested: Any  # the likeliest other class, the predicted number, or the tags with one added or removed
    score: float  # From 0 to 1. Over a half, the model prefers its suggestion, or the number is far out.
    confirmed: bool  # Someone has looked again, and kept the label.


def doubtful_labels(learner: Any, n: int = 20) -> list[Doubt]:
    """The n training labels of an `ActiveLearner` or a `Project` that are likeliest to be wrong, the worst first.

    Confirmed labels come last. Audit labels are never doubted, since correcting only those that the model disputes
    would flatter it. Nor is a class's only label. With one class, or under five labels, the list is empty.
    """
    snapshot, n = snapshot_of(learner), checks.whole_number("n", n)
    answers, training = snapshot.answers, snapshot.training
    rows, given = answers.rows, answers.values
    if len(given) < _LEAST_LABELS or len(set(given)) == 1:
        return []
    if snapshot.tags:
        changed, scores = _tag_doubts(snapshot)
        suggested = as_array([label ^ {tag} for label, tag in zip(given, changed, strict=True)]).tolist()
        given = as_array(given).tolist()
    elif training.n_classes:
        names = [answers.classes.names[number] for number in snapshot.taught]
        others, scores = _class_doubts(training, _held_out(snapshot))
        suggested = [names[other] for other in others]
    else:
        outputs = _held_out(snapshot)
        misses = np.abs(outputs[:, 0] - training.targets)
        suggested, scores = outputs[:, 0].tolist(), misses / (misses + (_TYPICAL_MISSES * np.nanmean(misses) or 1))
    confirmed = np.isin(rows, list(answers.confirmed))
    order = np.lexsort((-scores, confirmed))
    chosen = order[np.isfinite(scores[order])][:n]
    return [
        Doubt(int(rows[at]), name, given[at], suggested[at], float(scores[at]), bool(confirmed[at]))
        for at, name in zip(chosen, snapshot.finder.ids(rows[chosen]).tolist(), strict=True)
    ]


def tag_change(given: Any, suggested: Any) -> str | None:
    """What a doubt of tags suggests, in words."""
    if not isinstance(given, list):
        return None
    (tag,) = set(given) ^ set(suggested)
    return f"{'remove' if tag in given else 'add'} {class_text(tag)}"


def _tag_doubts(snapshot: Snapshot) -> tuple[list[Any], Floats]:
    """Each row's tag that is likeliest to be missing or wrong, and the doubt of it.

    A tag that the model has not learned is unlikely in every row. So a given tag is doubted only as far as its odds
    are below those of an average row.
    """
    answers, own = snapshot.answers, replace(snapshot, model_choice="auto")
    rows, given = answers.rows, answers.classes.marks(answers.values)
    folds = assign_folds(replace(own.training, n_classes=0), [1 / _FOLDS] * _FOLDS, make_key(own.seed, "doubts"))
    chances, said = np.zeros(given.shape), np.zeros_like(given)
    for fold in np.unique(folds):
        held = folds == fold
        without = own.trained_on(rows[~held])
        chances[held] = without.outputs_at(rows[held])
        said[held] = rule_of(without)(chances[held])
    counts = given.sum(axis=0)
    against = counts * (1 - chances)
    stray = against / np.maximum(against + (len(rows) - counts) * chances, 1e-12) * (counts >= _LEAST_LABELS)
    doubts = np.where(given, stray, chances) * np.where(said == given, 0.5, 1)
    return [answers.classes.names[place] for place in doubts.argmax(axis=1)], doubts.max(axis=1)


def _class_doubts(training: Training, shares: Floats) -> tuple[list[int], Floats]:
    """Each row's likeliest other class, and by how much it leads the given one, scaled to lie between 0 and 1."""
    given, rows = training.targets.astype(np.int64), np.arange(len(training))
    rivals = shares.copy()
    rivals[rows, given] = -1
    scores = (1 + rivals.max(axis=1) - shares[rows, given]) / 2
    return rivals.argmax(axis=1).tolist(), np.where(np.bincount(given)[given] > 1, scores, np.nan)


def _held_out(snapshot: Snapshot) -> Floats:
    """The mean out-of-bag outputs of Breiman's forest and of extremely randomised trees on `auto`'s components."""
    training = snapshot.training
    with_components = snapshot.survey.embedding.with_components(training)

    def outputs(own: Training, random_cuts: bool) -> Floats:
        settings = ForestSettings(_TREES, min_leaf=2 if len(own) >= 50 else 1, random_cuts=random_cuts)
        key = make_key(snapshot.seed, "doubts", random_cuts)
        return out_of_bag_outputs(grow_forest(own, settings, key, snapshot.n_jobs), own, settings, key, snapshot.n_jobs)

    return (outputs(training, False) + outputs(with_components, True)) / 2
