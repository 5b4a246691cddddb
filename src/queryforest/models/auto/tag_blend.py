"""The default predictor for tags: a weighted sum of its members' scores, as each tag's own log odds."""

from dataclasses import dataclass, replace

import numpy as np
import scipy
from numpy.typing import NDArray

from queryforest.engine.trees import Floats
from queryforest.models.auto.blend import Blend, check_blend
from queryforest.models.auto.crowd_member import with_examples
from queryforest.models.auto.hint_member import HintMember
from queryforest.models.auto.member import Joining, Material
from queryforest.models.auto.stacking import fit_weights
from queryforest.models.auto.tag_forest import TagForestMember
from queryforest.models.auto.tag_linear import fit_crowds, fit_plain
from queryforest.models.soundness import require
from queryforest.models.tagged import marks_of, usual_shares
from queryforest.table.schema import Schema

_LABELS_TO_WEIGH = 16
_MOST_SCORES = 2**19  # of one member that are weighed: rows times tags
_UNKNOWN, _LOWEST_CUT = -7.0, 0.005  # The log odds of a tag with no label, hint or example keep it below any cut.
_LEAST_SPREAD = 1.4  # of log odds over the pool
_USUAL_WEIGHT, _LEEWAY = 1.1, 0.6


@dataclass(frozen=True)
class TagBlend(Blend):
    """Its `n_classes` are the tags, and their probabilities do not add up to 1."""

    cut: float = 0.5  # the probability from which a row gets a tag

    def _linked(self, scores: Floats) -> Floats:
        return np.asarray(scipy.special.expit(scores))


def fit_tags(material: Material) -> TagBlend:
    material, marks = replace(material, survey=material.survey.plain), marks_of(material.training)
    joined: list[Joining] = []
    for fit in (fit_crowds, fit_plain, TagForestMember.fit, HintMember.fit):
        if joining := fit(material):
            joined.append(joining)
            material = joining.material or material
    members, weights = tuple(each.member for each in joined), np.array([each.weight for each in joined])
    blend = TagBlend(
        material.survey.embedding, members, weights, scipy.special.logit(usual_shares(marks)), marks.shape[1]
    )
    weighed = _weighed(blend, joined, marks) if len(marks) >= _LABELS_TO_WEIGH else None
    taught = marks_of(with_examples(material))
    known = np.asarray(taught.any(axis=0))
    known[[hint.label for hint in material.hints]] = True
    if not len(taught):  # A row then gets a tag if it meets one of its hints.
        return replace(blend, bias=np.where(known, 0, _UNKNOWN))
    blend = replace(weighed or blend, bias=np.where(known, (weighed or blend).bias, _UNKNOWN))
    return blend if weighed else _levelled(blend, material)


def _weighed(blend: TagBlend, joined: list[Joining], marks: NDArray[np.bool_]) -> TagBlend | None:
    """By held-out scores. The tags' usual log odds are weighed too: the more the members know, the lower they go."""
    rows = np.arange(0, len(marks), -(-marks.size // _MOST_SCORES))
    opinions = np.array([*(each.held_out()[rows] for each in joined), np.tile(blend.bias, (len(rows), 1))])
    judged = np.isfinite(opinions).all(axis=(0, 2))
    if not judged.any():
        return None
    opinions = opinions[:, judged]
    weights, bias = fit_weights(opinions, marks[rows[judged]], np.append(blend.weights, _USUAL_WEIGHT), False, _LEEWAY)
    cut = _best_cut(scipy.special.expit(np.tensordot(weights, opinions, 1) + bias))
    return replace(blend, weights=weights[:-1], bias=weights[-1] * blend.bias + bias, cut=cut)


def _levelled(blend: TagBlend, material: Material) -> TagBlend:
    """With too few labels to judge by, a sample of the pool is given about as many tags as are usual."""
    scores = scipy.special.logit(blend.predict(material.survey.sample[:, ::3]).clip(1e-15, 1 - 1e-15)) - blend.bias
    # An example is less like its tag's rows than like itself, so that their scores come out too flat.
    factor = 1.0 if material.examples is None else float(np.clip(_LEAST_SPREAD / (scores.std() + 1e-9), 1, 20))
    scores, usual = factor * scores + blend.bias, scipy.special.expit(blend.bias).mean()
    shift = scipy.optimize.brentq(lambda own: scipy.special.expit(scores + own).mean() - usual, -1e3, 1e3)
    chances = scipy.special.expit(scores + shift)
    cut = min(float(np.quantile(chances, 1 - usual)), _best_cut(chances))
    return replace(blend, weights=factor * blend.weights, bias=blend.bias + shift, cut=max(cut, _LOWEST_CUT))


def _best_cut(chances: Floats) -> float:
    """Half of the best micro F1 that these probabilities expect, which is the cut that reaches it (Lipton, Elkan)."""
    hits = np.cumsum(np.sort(chances, axis=None)[::-1])
    return float(np.max(hits / (np.arange(1, len(hits) + 1) + chances.sum()), initial=_LOWEST_CUT))


def check_tag_blend(blend: TagBlend, schema: Schema, n_tags: int) -> None:
    require(n_tags > 0 and 0 < blend.cut <= 1, "it has no tags, or no probability from which to give one")
    check_blend(blend, schema, n_tags)
