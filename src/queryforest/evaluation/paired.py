"""Two models' predictions on one audit. Both are judged on the same random draws, so their difference is paired."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from queryforest.engine.trees import Floats
from queryforest.evaluation.intervals import DRAWS, LEAST_ROWS, TINY, Figure, Flags, Imagined, Sample

_ERRORS = ("mae", "rmse")  # Lower is better.
_JUDGED = {
    "micro_f1": "micro F1",
    "macro_f1": "macro F1",
    "accuracy": "accuracy",
    "auc": "AUC",
    "mae": "MAE",
    "rmse": "RMSE",
}
_WORSE, _WORSE_MASS = 1.7, 0.7  # An imagined row's errors over the largest seen, and its weight.
_RANK_MASS = 0.7

Pairs = dict[str, Floats | str]  # each figure's plain estimate and draws as (models, draws), or why there are none


class Comparison(NamedTuple):
    """One figure of predictions made elsewhere, beside the job's own."""

    ours: Figure
    difference: Figure  # theirs less ours
    verdict: str  # Theirs are "better" or "worse", or it is "unclear".

    def beside(self) -> str:
        """What follows their figure on its line."""
        return ", ours {:.4g}, difference {:+.3g} (95%: {:+.3g} to {:+.3g})".format(self.ours.value, *self.difference)

    @classmethod
    def of(cls, name: str, draws: Floats) -> "Comparison":
        difference = Figure.of((draws[0] - draws[1]).round(12))
        verdict = "better" if (difference.low > 0) != (name in _ERRORS) else "worse"
        return cls(Figure.of(draws[1]), difference, "unclear" if difference.low <= 0 <= difference.high else verdict)


def conclusions(compared: dict[str, Comparison]) -> list[str]:
    said = {
        "better": "Theirs beat ours in {}.",
        "worse": "Theirs lose to ours in {}.",
        "unclear": "This audit cannot tell theirs and ours apart in {}.",
    }
    judged = [name for name in compared if name in _JUDGED]
    names = {verdict: [_JUDGED[name] for name in judged if compared[name].verdict == verdict] for verdict in said}
    return [said[verdict].format(" and ".join(own)) for verdict, own in names.items() if own]


@dataclass(frozen=True)
class Paired:
    """The sample has one stratum, so that neither model's scores shape it.

    It gets two imagined rows, each in every other draw: one on which only the first model fails, and one on which only
    the second does. Arrays have the two models on their first axis.
    """

    sample: Sample

    def of_numbers(self, said: Floats, truth: Floats) -> Pairs:
        sizes = np.abs(said - truth)
        sizes = np.hstack([sizes, _WORSE * sizes[:, sizes.argmax(axis=1)]])

        def means(counts: Floats) -> Floats:
            return np.asarray(np.array([sizes, sizes**2]) @ counts.T / counts.sum(axis=1))

        absolute, squared = self._draws(means, _WORSE_MASS / 2)
        return {"mae": absolute, "rmse": np.sqrt(squared)}

    def of_classes(self, said: Flags, truth: Flags, chances: Floats | None, positive: int | None) -> Pairs:
        """`said` and `truth` mark each row's class."""
        found: Pairs = {"accuracy": self._right(said, truth), "auc": self._auc(chances, truth)}
        if positive is not None:
            yes, true = said[..., [positive]], np.stack([truth[:, [positive]]] * 2)
            few = f"It takes {LEAST_ROWS} audit rows that {{}} the positive class."
            # Rows that a model flags are denser in a stratified audit, but a missed one can be anywhere.
            weights = self.sample.weights
            light = float(weights[yes.any(axis=(0, 2))].mean() / weights.mean()) if yes.any() else 1
            enough = yes.sum(axis=1).min() >= LEAST_ROWS, true[0].sum() >= LEAST_ROWS
            found["precision"] = self._share(yes & true, yes, light) if enough[0] else few.format("each model gives")
            found["recall"] = self._share(yes & true, true) if enough[1] else few.format("are of")
        return found

    def of_tags(self, said: Flags, truth: Flags) -> Pairs:
        hits, both, used = 2.0 * (said & truth), said + 1.0 * truth, truth.any(axis=0)
        if truth.any(axis=1).sum() < LEAST_ROWS:
            return dict.fromkeys(("micro_f1", "macro_f1"), f"It takes {LEAST_ROWS} audit rows with a tag.")
        rare = truth.sum(axis=0)[used].min() < LEAST_ROWS
        return {
            "micro_f1": self._share(hits.sum(axis=2, keepdims=True), both.sum(axis=2, keepdims=True), 2),
            "macro_f1": f"It takes {LEAST_ROWS} audit rows of each tag."
            if rare
            else self._share(hits[..., used], both[..., used], 2 / used.sum() ** 0.5),
            "accuracy": self._right(said, truth),
        }

    def _draws(self, figures: Any, mass: float = 1) -> Floats:
        masses = mass * np.resize(np.eye(2), (DRAWS, 2))
        return self.sample.draws(Imagined(np.zeros(2, np.int64), masses, np.zeros(2)), figures)

    def _right(self, said: Flags, truth: Flags) -> Floats:
        right = (said == truth).all(axis=2, keepdims=True)
        return self._share(right, np.ones(right.shape))

    def _share(self, parts: Any, wholes: Any, imagined: float = 1) -> Floats:
        """The mean over the last axis of one total over another. An imagined row adds `imagined` to the second."""
        added = np.full((2, 2, parts.shape[2]), imagined)
        parts, wholes = np.hstack([parts, added * (1 - np.eye(2))[..., None]]), np.hstack([wholes, added])
        shares = self._draws(lambda counts: (counts @ parts / np.maximum(counts @ wholes, TINY)).mean(axis=2))
        return np.clip(shares, 0, 1).round(12)

    def _auc(self, chances: Floats | None, truth: Flags) -> Floats | str:
        sizes = truth.sum(axis=0)
        if chances is None:
            return 'It takes probabilities, in a column "p_CLASS" for each class.'
        if np.count_nonzero(sizes) < 2 or sizes[sizes > 0].min() < LEAST_ROWS:
            return f"It takes {LEAST_ROWS} audit rows of each class."
        used = np.flatnonzero(sizes)
        used = used[[sizes[used].argmin()]] if len(used) == 2 else used

        def means(counts: Floats) -> Floats:
            counts, imagined = counts[:, :-2], counts[:, -2:] / len(used) ** 0.5
            each = [
                [_ranked(counts, own[:, at], truth[:, at], imagined, model) for at in used]
                for model, own in enumerate(chances)
            ]
            return np.asarray(np.mean(each, axis=1))

        return np.clip(self._draws(means, _RANK_MASS), 0, 1).round(12)


def _ranked(counts: Floats, scores: Floats, yes: Flags, imagined: Floats, model: int) -> Floats:
    """The AUC in each draw. The imagined rows are of the class, and a model that fails ranks one in the middle."""
    others = np.flatnonzero(~yes)[np.argsort(scores[~yes])]
    under, over = (np.searchsorted(scores[others], scores[yes], side) for side in ("left", "right"))
    lower = np.pad(np.cumsum(counts[:, others], axis=1), ((0, 0), (1, 0)))
    beaten = np.sum(counts[:, yes] * (lower[:, under] + lower[:, over]), axis=1) / 2 / np.maximum(lower[:, -1], TINY)
    added = imagined.sum(axis=1)
    return np.asarray((beaten + added - imagined[:, model] / 2) / np.maximum(counts[:, yes].sum(axis=1) + added, TINY))
