"""A random forest of full-grown trees."""

import math
from dataclasses import dataclass
from functools import cached_property

from queryforest.engine.grower import Training, grow_trees
from queryforest.engine.rules import Rules
from queryforest.engine.scoring import LeafSums
from queryforest.engine.trees import Codes, Floats, Trees


@dataclass(frozen=True)
class Forest:
    trees: Trees

    @cached_property
    def _means(self) -> LeafSums:
        return LeafSums(self.trees, self.trees.values / len(self.trees))

    def predict(self, codes: Codes) -> Floats:
        """The mean of the trees' leaves, as (rows, classes), or (rows, 1) for regression."""
        return self._means(codes)


def fit_forest(training: Training, key: int, n_jobs: int | None, n_trees: int = 300) -> Forest:
    """A bootstrap, and at each node the root of the number of columns, or a third of them for regression."""
    n_columns = len(training.codes)
    drawn = math.isqrt(n_columns) if training.n_classes else math.ceil(n_columns / 3)
    rules = Rules(node_columns=drawn, bag_rows=len(training), replace=True)
    return Forest(grow_trees(training, rules, n_trees, key, n_jobs))
