"""Weighing `auto`'s members by their held-out predictions, which also calibrates the result.

Each weight is its default times exp(common + own), and the logs have normal priors. So a few labels leave the defaults
alone, and many overrule them. Rows are chosen by their inputs alone, which leaves P(label | inputs) as it is.
"""

import numpy as np
import scipy

from queryforest.engine.trees import Floats
from queryforest.models.auto.minimum import minimum

_COMMON_SPREAD, _OWN_SPREAD, _BIAS_SPREAD = 0.3, 0.4, 0.5
_OWN_SPREAD_FOR_NUMBERS = 0.8  # A number says more about a member than a class does.


def fit_weights(
    opinions: Floats, targets: Floats, defaults: Floats, regression: bool, leeway: float = 1.0
) -> tuple[Floats, Floats]:
    """Weights for (members, rows, outputs) `opinions`, and a bias for each output. Class scores go into a softmax.

    `leeway` scales how far the biases may go. Tags have (rows, tags) `targets`, and their scores are log odds.
    """
    n_members, _, n_outputs = opinions.shape
    own_spread = _OWN_SPREAD_FOR_NUMBERS if regression else _OWN_SPREAD
    spreads = np.repeat([_COMMON_SPREAD, own_spread, leeway * _BIAS_SPREAD], [1, n_members, n_outputs])
    truth = targets[:, None] if regression else targets if targets.ndim == 2 else targets[:, None] == range(n_outputs)
    unit = 1.0
    if regression:  # In units of the default blend's error.
        unit = float(np.sqrt(np.mean((np.einsum("m,mrk->rk", defaults, opinions) - truth) ** 2))) or 1.0
        opinions, truth = opinions / unit, truth / unit

    def unpack(standard: Floats) -> tuple[Floats, Floats]:
        values = standard * spreads
        return defaults * np.exp(values[0] + values[1 : 1 + n_members]), values[1 + n_members :]

    def cost(standard: Floats) -> tuple[float, Floats]:
        weights, bias = unpack(standard)
        scores = np.einsum("m,mrk->rk", weights, opinions) + bias
        if regression:
            loss, errors = np.sum((scores - truth) ** 2) / 2, scores - truth
        elif targets.ndim == 2:
            loss, errors = np.logaddexp(0, scores).sum() - scores[truth].sum(), scipy.special.expit(scores) - truth
        else:
            logs = scores - scores.max(axis=1, keepdims=True)
            logs -= np.log(np.exp(logs).sum(axis=1, keepdims=True))
            loss, errors = -logs[truth].sum(), np.exp(logs) - truth
        by_member = np.einsum("rk,mrk->m", errors, opinions) * weights
        slope = np.concatenate([[by_member.sum()], by_member, errors.sum(axis=0)]) * spreads
        return float(loss + standard @ standard / 2), slope + standard

    weights, bias = unpack(minimum(cost, len(spreads), bound=10))
    return weights, bias * unit
