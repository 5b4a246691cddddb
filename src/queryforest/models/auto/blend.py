"""The default predictor: a blend of a linear model, two forests and, once labels are many, boosting."""

import math
from dataclasses import dataclass, replace

import numpy as np

from queryforest.engine.grower import Training, grow_trees
from queryforest.engine.randomness import make_key
from queryforest.engine.threads import thread_map
from queryforest.engine.trees import Codes, Floats
from queryforest.models.auto.balances import balances, favour_a_crowd
from queryforest.models.auto.embedding import Embedding, Survey
from queryforest.models.auto.ridge import fit_ridge
from queryforest.models.auto.stacking import fit_weights
from queryforest.models.boosting import Boosting, fit_boosting
from queryforest.models.folds import assign_folds
from queryforest.models.forest import Forest, ForestSettings
from queryforest.models.losses import link
from queryforest.models.out_of_bag import out_of_bag_outputs
from queryforest.models.selection import boosting_for, held_out_outputs

_TREES = 150  # in each forest
_LABELS_TO_WEIGH = 30  # With fewer, held-out predictions are more wrong than the default weights.
_LABELS_TO_BOOST = 300  # and half as many for each class


@dataclass(frozen=True)
class Auto:
    """A class's score is a weighted sum of the linear output and of the members' log probabilities."""

    embedding: Embedding
    linear: Floats  # (features + 1, outputs)
    forests: tuple[Forest, ...]  # They read the codes followed by those of the embedding's components.
    boosted: tuple[Boosting, ...]  # none or one
    weights: Floats  # of the linear output, the forests and the boosting
    bias: Floats
    floor: float  # Added to a probability, so that no member's 0 is a veto.
    n_classes: int  # 0 for regression

    def predict(self, codes: Codes) -> Floats:
        """Probabilities as (rows, classes), or (rows, 1) for regression."""
        extended, linear = self.embedding.project(codes, self.linear)
        scores = self.weights[0] * linear + self.bias
        members: list[Forest | Boosting] = [*self.forests, *self.boosted]
        for weight, member in zip(self.weights[1:], members, strict=True):
            outputs = member.predict(extended)
            scores += weight * (np.log(outputs + self.floor) if self.n_classes else outputs)
        return link(scores.T[1:] - scores.T[0] if self.n_classes == 2 else scores.T, self.n_classes).T


def _forest(training: Training, extra: bool, key: int, n_jobs: int | None) -> tuple[Forest, Floats]:
    """Breiman's forest or extremely randomised trees, and the rows' out-of-bag outputs."""
    settings = ForestSettings(_TREES)
    if extra:  # Each tree leaves out just enough rows to judge the forest by.
        settings = ForestSettings(_TREES, bag_rows=math.ceil(0.85 * len(training)), bootstrap=False)
    key = make_key(key, "forest", extra)
    forest = Forest(grow_trees(training, settings.rules(training)._replace(random_cuts=extra), _TREES, key, n_jobs))
    judged = len(training) >= _LABELS_TO_WEIGH
    return forest, out_of_bag_outputs(forest, training, settings, key, 1) if judged else np.empty(0)


def _boosting(training: Training, key: int, n_jobs: int | None) -> tuple[Boosting, Floats]:
    """Boosting, and the rows' outputs in a three-fold cross-validation."""
    settings, folds = boosting_for(training), assign_folds(training, [1 / 3] * 3, key)
    shares = thread_map(lambda fold: held_out_outputs(training, folds == fold, settings, key), range(3), n_jobs)
    outputs = np.full((len(training), max(training.n_classes, 1)), np.nan)
    for fold, own in enumerate(shares):
        outputs[folds == fold] = own
    return fit_boosting(training, settings, key, n_jobs), outputs


def _default_weights(training: Training, boosted: bool) -> Floats:
    """The linear part's weight fades as labels grow. For classes, its output has a spread of 1 over the pool."""
    few, n_classes = 24 / (24 + len(training)), training.n_classes
    trees = np.array([0.35, 0.4, 0.25] if boosted else [0.5, 0.5] if n_classes else [0.4, 0.6])
    if n_classes:
        return np.append((1.1 * few + 0.15) * (n_classes - 1) / n_classes, trees)
    return np.append(0.3 * few + 0.15, trees * (0.9 - 0.2 * few))


def fit_auto(training: Training, survey: Survey, key: int, n_jobs: int | None) -> Auto:
    """Every class needs a label, except that one class alone is enough: its rows are then ranked against the pool."""
    n, embedding, n_classes = len(training), survey.embedding, training.n_classes
    linear, held_out, shares = fit_ridge(training, embedding, balances(survey), key)
    if n_classes:
        spread = max(float(np.sqrt(np.mean(embedding.project(survey.sample[:, ::3], linear)[1] ** 2))), 1e-9)
        linear, held_out = linear / spread, held_out / spread
        counts = np.bincount(training.targets.astype(np.int64), minlength=n_classes)
        if counts.max() == n:  # Nothing tells how common the class is, so Laplace's rule sets the level.
            return Auto(embedding, linear, (), (), np.array([0.3]), np.log(counts + 1.0), 1.0, n_classes)
    if favour_a_crowd(shares):  # The trees then draw a word or a place as often as any other input.
        training = replace(training, crowd=None)
    with_components = embedding.with_components(training)
    forests = [_forest(training, False, key, n_jobs), _forest(with_components, True, key, n_jobs)]
    boosted = [_boosting(training, key, n_jobs)] if n >= _LABELS_TO_BOOST * max(n_classes / 2, 1) else []
    weights, bias, floor = _default_weights(training, bool(boosted)), np.zeros(linear.shape[1]), 2 / n + 0.002
    # For regression the weights apply to distances from the labels' mean, where the linear output is at `level`.
    mean, level = (
        (0.0, 0.0) if n_classes else (training.targets.mean(), embedding.project(training.codes, linear)[1].mean())
    )
    if n >= _LABELS_TO_WEIGH:
        outputs = [own for _, own in (*forests, *boosted)]
        opinions = np.array([held_out - level, *(np.log(own + floor) if n_classes else own - mean for own in outputs)])
        judged = np.isfinite(opinions).all(axis=(0, 2))
        if n_classes:  # Held out, a class's only row says nothing.
            judged &= counts[training.targets.astype(np.int64)] > 1
        weights, bias = fit_weights(opinions[:, judged], training.targets[judged] - mean, weights, not n_classes)
    bias = bias + mean * (1 - weights[1:].sum()) - weights[0] * level
    members = tuple(own for own, _ in forests), tuple(own for own, _ in boosted)
    return Auto(embedding, linear, *members, weights, bias, floor, n_classes)
