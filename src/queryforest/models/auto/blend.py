"""The default predictor: a weighted sum of its members' scores.

Two classes gain nothing on the benchmarks from a kernel member, smoothing over neighbours, self-training, or unlabelled
rows as weak examples of the common class. So the blend has none of these for them.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from queryforest.engine.grower import Training
from queryforest.engine.randomness import generator
from queryforest.engine.sparse import Block
from queryforest.engine.threads import spans
from queryforest.engine.trees import Floats, Integers
from queryforest.models.auto.crowd_member import CrowdMember
from queryforest.models.auto.embedding import Embedding
from queryforest.models.auto.hint_member import HintMember
from queryforest.models.auto.kernel_members import KernelMember, NeighbourMember
from queryforest.models.auto.member import Joining, Material, Member
from queryforest.models.auto.ridge import RidgeMember
from queryforest.models.auto.stacking import fit_weights
from queryforest.models.auto.target_scale import TargetScale, tamed
from queryforest.models.auto.tree_members import BoostingMember, ExtraTreesMember, ForestMember
from queryforest.models.losses import link
from queryforest.models.soundness import check_array, require
from queryforest.table.schema import Schema

# They are fitted in this order.
MEMBERS: list[type[Member]] = [
    CrowdMember,
    RidgeMember,
    ForestMember,
    ExtraTreesMember,
    BoostingMember,
    NeighbourMember,
    KernelMember,
    HintMember,
]

_LABELS_TO_WEIGH = 30  # With fewer, held-out predictions are more wrong than the members' own weights.
_REGRESSION_WEIGHT = 1.07  # Each member shrinks toward the mean, and their average does so even more.
_MOST_SCORES = 2**21  # of one member that are weighed: rows times outputs
_BLOCK_CELLS = 2**19  # of a block that is predicted


@dataclass(frozen=True)
class Blend:
    embedding: Embedding
    members: tuple[Member, ...]
    weights: Floats
    bias: Floats
    n_classes: int  # 0 for regression
    # For regression, (2, knots) of scores and the predictions that they stand for. Without knots, the two are one.
    curve: Floats = field(default_factory=lambda: np.zeros((2, 0)))

    def predict(self, codes: Block) -> Floats:
        """Probabilities as (rows, classes), or (rows, 1) for regression."""
        directions = [member.directions(self.embedding) for member in self.members]
        together, ends = np.hstack(directions), np.cumsum([each.shape[1] for each in directions])
        outputs = np.empty((codes.shape[1], len(self.bias)))
        for start, stop in spans(len(outputs), max(_BLOCK_CELLS // max(ends[-1], len(self.bias)), 1)):
            extended, products = self.embedding.project(codes[:, start:stop], together)
            scores = self.bias
            for member, weight, own in zip(self.members, self.weights, np.hsplit(products, ends[:-1]), strict=True):
                scores = scores + weight * member.scores(extended, own)
            outputs[start:stop] = self._linked(scores)
        return outputs

    def _linked(self, scores: Floats) -> Floats:
        if self.curve.size:
            return np.asarray(np.interp(scores, *self.curve))
        return link(scores.T[1:] - scores.T[0] if self.n_classes == 2 else scores.T, self.n_classes).T

    def leaves(self, codes: Block) -> Integers:
        """Each row's leaf in each of the members' trees, as (trees, rows). For a bounded number of rows."""
        extended = self.embedding.extended(codes)
        return np.vstack([member.leaves(extended) for member in self.members])


def fit_blend(material: Material) -> Blend:
    """Labels of one class alone are enough: its rows are then ranked against the pool. So are hints or examples."""
    training, material = material.training, replace(material, survey=material.survey.plain)
    if not training.n_classes:
        return _fit_number(material)
    joined, numbers = _join(material), training.targets.astype(np.int64)
    weights, bias = np.array([each.weight for each in joined]), np.zeros(training.n_classes)
    counts = np.bincount(numbers, minlength=training.n_classes)
    if material.one_class:  # Nothing tells how common the class is, so Laplace's rule sets the level.
        bias = np.log(counts + 1.0)
    elif len(training) >= _LABELS_TO_WEIGH:
        rows = np.flatnonzero(counts[numbers] > 1)  # Held out, a class's only row says nothing.
        rows = np.sort(generator(material.key).permutation(rows)[: _MOST_SCORES // training.n_classes])
        # Where crowds lead, their member has evened out many classes, and biases would undo that by chance.
        say = min((each.material or material).say for each in joined) if training.n_classes > 2 else 1.0
        weights, bias = fit_weights(*_opinions(joined, training, rows), weights, False, say**0.5)
    return Blend(material.survey.embedding, tuple(each.member for each in joined), weights, bias, training.n_classes)


def _fit_number(material: Material) -> Blend:
    """The members are fitted on the target's own scale, and their weights apply to distances from its mean."""
    labels = tamed(material.training, material.key, material.n_jobs)
    scale = TargetScale.of(labels)
    training = replace(material.training, targets=scale.forward(labels))
    joined, mean = _join(replace(material, training=training)), training.targets.mean()
    weights, bias = np.array([each.weight for each in joined]), np.zeros(1)
    weights *= _REGRESSION_WEIGHT / weights.sum()
    opinions, targets = _opinions(joined, training, np.arange(len(training)))
    if len(training) >= _LABELS_TO_WEIGH:
        weights, bias = fit_weights(opinions, targets - mean, weights, True)
    curve = scale.curve(labels, targets - weights @ opinions[:, :, 0])
    bias += mean - weights @ [each.level for each in joined]
    return Blend(material.survey.embedding, tuple(each.member for each in joined), weights, bias, 0, curve)


def _join(material: Material) -> list[Joining]:
    joined = []
    for kind in MEMBERS:
        if (len(material.training) or not kind.needs_labels) and (joining := kind.fit(material)):
            joined.append(joining._replace(weight=joining.weight * material.say) if kind.needs_labels else joining)
            material = joining.material or material
    return joined


def _opinions(joined: list[Joining], training: Training, rows: Integers) -> tuple[Floats, Floats]:
    """The (members, rows, outputs) held-out scores of those rows that all members can judge, and their targets."""
    opinions = np.empty((len(joined), len(rows), max(training.n_classes, 1)))
    for own, each in zip(opinions, joined, strict=True):
        own[:] = each.held_out()[rows] - each.level
    judged = np.isfinite(opinions).all(axis=(0, 2))
    return opinions[:, judged], training.targets[rows[judged]]


def check_blend(blend: Blend, schema: Schema, n_classes: int) -> None:
    embedding, n_features = blend.embedding, len(blend.embedding.columns)
    check_array(embedding.columns, "features", np.int64, None)
    require((embedding.columns >= 0) & (embedding.columns < len(schema.inputs)), "a feature has no column")
    check_array(embedding.lookup, "ranks", np.float32, n_features, 256)
    check_array(embedding.axes, "axes", np.float32, n_features, None)
    require(np.isfinite(embedding.length_mean) and 0 < embedding.length_spread < np.inf, "its scales are not positive")
    check_array(blend.weights, "weights", np.float64, len(blend.members))
    check_array(blend.bias, "biases", np.float64, max(n_classes, 1))
    check_array(blend.curve, "knots", np.float64, 2, 0 if n_classes else None)
    require(np.diff(blend.curve[0]) >= 0, "the knots are out of order")
    require(blend.n_classes == n_classes and schema.n_codes.max() <= 256, "the blend does not fit the schema")
    require(len(blend.members) > 0, "the blend has no members")
    for member in blend.members:
        member.check(embedding, schema, n_classes)
