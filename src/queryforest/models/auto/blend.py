"""The default predictor: a weighted sum of its members' scores."""

from dataclasses import dataclass

import numpy as np

from queryforest.engine.grower import Training
from queryforest.engine.sparse import Block
from queryforest.engine.trees import Floats, Integers
from queryforest.models.auto.embedding import Embedding
from queryforest.models.auto.member import Joining, Material, Member
from queryforest.models.auto.ridge import RidgeMember
from queryforest.models.auto.stacking import fit_weights
from queryforest.models.auto.tree_members import BoostingMember, ExtraTreesMember, ForestMember
from queryforest.models.losses import link
from queryforest.models.soundness import check_array, require
from queryforest.table.schema import Schema

MEMBERS: list[type[Member]] = [RidgeMember, ForestMember, ExtraTreesMember, BoostingMember]  # fitted in this order

_LABELS_TO_WEIGH = 30  # With fewer, held-out predictions are more wrong than the members' own weights.


@dataclass(frozen=True)
class Blend:
    embedding: Embedding
    members: tuple[Member, ...]
    weights: Floats
    bias: Floats
    n_classes: int  # 0 for regression

    def predict(self, codes: Block) -> Floats:
        """Probabilities as (rows, classes), or (rows, 1) for regression."""
        directions = [member.directions(self.embedding) for member in self.members]
        extended, products = self.embedding.project(codes, np.hstack(directions))
        by_member = np.split(products, np.cumsum([each.shape[1] for each in directions])[:-1], axis=1)
        scores = self.bias
        for member, weight, own in zip(self.members, self.weights, by_member, strict=True):
            scores = scores + weight * member.scores(extended, own)
        return link(scores.T[1:] - scores.T[0] if self.n_classes == 2 else scores.T, self.n_classes).T

    def leaves(self, codes: Block) -> Integers:
        """Each row's leaf in each of the members' trees, as (trees, rows). For a bounded number of rows."""
        extended = self.embedding.extended(codes)
        return np.vstack([member.leaves(extended) for member in self.members])


def fit_blend(material: Material) -> Blend:
    """Every class needs a label, except that one class alone is enough: its rows are then ranked against the pool."""
    training, joined = material.training, []
    for kind in MEMBERS:
        if joining := kind.fit(material):
            joined.append(joining)
            material = joining.material or material
    weights = np.array([each.weight for each in joined])
    if material.one_class:  # Nothing tells how common the class is, so Laplace's rule sets the level.
        bias = np.log(np.bincount(training.targets.astype(np.int64), minlength=training.n_classes) + 1.0)
    else:
        weights, bias = _weigh(joined, weights, training)
    return Blend(material.survey.embedding, tuple(each.member for each in joined), weights, bias, training.n_classes)


def _weigh(joined: list[Joining], weights: Floats, training: Training) -> tuple[Floats, Floats]:
    """The members' weights and the bias. For regression, the weights apply to distances from the labels' mean."""
    n_classes, targets, bias = training.n_classes, training.targets, np.zeros(max(training.n_classes, 1))
    mean, levels = 0.0 if n_classes else targets.mean(), np.array([each.level for each in joined])
    if len(training) >= _LABELS_TO_WEIGH:
        opinions = np.array([each.held_out() for each in joined]) - levels[:, None, None]
        judged = np.isfinite(opinions).all(axis=(0, 2))
        if n_classes:  # Held out, a class's only row says nothing.
            numbers = targets.astype(np.int64)
            judged &= np.bincount(numbers)[numbers] > 1
        weights, bias = fit_weights(opinions[:, judged], targets[judged] - mean, weights, not n_classes)
    return weights, bias + mean - weights @ levels


def check_blend(blend: Blend, schema: Schema, n_classes: int) -> None:
    embedding, n_features = blend.embedding, len(blend.embedding.columns)
    check_array(embedding.columns, "features", np.int64, None)
    require((embedding.columns >= 0) & (embedding.columns < len(schema.inputs)), "a feature has no column")
    check_array(embedding.lookup, "ranks", np.float32, n_features, 256)
    check_array(embedding.axes, "axes", np.float32, n_features, None)
    require(np.isfinite(embedding.length_mean) and 0 < embedding.length_spread < np.inf, "its scales are not positive")
    check_array(blend.weights, "weights", np.float64, len(blend.members))
    check_array(blend.bias, "biases", np.float64, max(n_classes, 1))
    require(blend.n_classes == n_classes and schema.n_codes.max() <= 256, "the blend does not fit the schema")
    require(len(blend.members) > 0, "the blend has no members")
    for member in blend.members:
        member.check(embedding, schema, n_classes)
