"""The settings that a single tree and a forest share: how a node is split, and when it stays a leaf."""

from dataclasses import dataclass

from queryforest.engine.grower import Training
from queryforest.engine.rules import ENTROPY, GAIN_RATIO, SQUARES, UNLIMITED, Rules

NOMINAL_SPLITS = ("binary", "multiway")
_CLASS_CRITERIA = {"gini": SQUARES, "entropy": ENTROPY, "gain_ratio": GAIN_RATIO}


def criteria(training: Training) -> tuple[str, ...]:
    """The names of those that suit the task."""
    return tuple(_CLASS_CRITERIA) if training.n_classes else ("squared_error",)


@dataclass(frozen=True, kw_only=True)
class Splitting:
    criterion: str | None = None  # None is Gini. Regression always splits by variance.
    nominal_split: str = "binary"
    max_depth: int | None = None
    min_split: int = 2
    min_leaf: int = 1
    min_leaf_share: float = 0.0  # A leaf needs more than this share of the tree's weight.
    min_decrease: float = 0.0  # of impurity, times the node's share of that weight

    def split_rules(self, training: Training, weight: float) -> Rules:
        """For a tree whose rows have this weight in all."""
        return Rules(
            criterion=_CLASS_CRITERIA[self.criterion or "gini"] if training.n_classes else SQUARES,
            max_depth=min(self.max_depth or UNLIMITED, UNLIMITED),
            min_split=min(self.min_split, UNLIMITED),
            min_leaf=min(self.min_leaf, UNLIMITED),
            min_weight=self.min_leaf_share * weight,
            min_gain=self.min_decrease * weight,
            multiway=self.nominal_split == "multiway",
        )
