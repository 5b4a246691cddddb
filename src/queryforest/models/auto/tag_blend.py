"""The default predictor for tags: a weighted sum of its members' scores, as each tag's own log odds."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from queryforest.engine.trees import Floats
from queryforest.models.auto.blend import Blend, check_blend
from queryforest.models.auto.hint_member import HintMember
from queryforest.models.auto.member import Joining, Material
from queryforest.models.auto.stacking import fit_weights
from queryforest.models.auto.tag_members import TagForestMember, fit_crowds, fit_linear, usual_shares
from queryforest.models.soundness import require
from queryforest.models.tagged import marks_of
from queryforest.table.schema import Schema

_LABELS_TO_WEIGH = 16
_MOST_SCORES = 2**19  # of one member that are weighed: rows times tags
_LOWEST_CUT = 0.2


@dataclass(frozen=True)
class TagBlend(Blend):
    """Its `n_classes` are the tags, and their probabilities do not add up to 1."""

    cut: float = 0.5  # the probability from which a row gets a tag

    def _linked(self, scores: Floats) -> Floats:
        return np.asarray(expit(scores))


def fit_tags(material: Material) -> TagBlend:
    material, marks = replace(material, survey=material.survey.plain), marks_of(material.training)
    joined: list[Joining] = []
    for fit in (fit_crowds, fit_linear, TagForestMember.fit, HintMember.fit):
        if joining := fit(material):
            joined.append(joining)
            material = joining.material or material
    weights, bias, cut = np.array([each.weight for each in joined]), logit(usual_shares(marks)), 0.3
    if len(marks) >= _LABELS_TO_WEIGH:
        rows = np.arange(0, len(marks), -(-marks.size // _MOST_SCORES))
        opinions = np.array([each.held_out()[rows] for each in joined])
        judged = np.isfinite(opinions).all(axis=(0, 2))
        opinions, truth = opinions[:, judged], marks[rows[judged]]
        weights, shift = fit_weights(opinions, truth, weights, False, start=bias)
        bias += shift
        cut = _best_cut(expit(np.tensordot(weights, opinions, 1) + bias))
    members = tuple(each.member for each in joined)
    return TagBlend(material.survey.embedding, members, weights, bias, marks.shape[1], cut=cut)


def _best_cut(chances: Floats) -> float:
    """Half of the best micro F1 that these probabilities expect, which is the cut that reaches it (Lipton, Elkan)."""
    hits = np.cumsum(np.sort(chances, axis=None)[::-1])
    return float(np.max(hits / (np.arange(1, len(hits) + 1) + chances.sum()), initial=_LOWEST_CUT))


def check_tag_blend(blend: TagBlend, schema: Schema, n_tags: int) -> None:
    require(n_tags > 0 and 0 < blend.cut <= 1, "it has no tags, or no probability from which to give one")
    check_blend(blend, schema, n_tags)
