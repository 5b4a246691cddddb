"""A single decision tree as a predictor, with the thresholds that make it readable."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from queryforest.engine.trees import Codes, Floats, Integers, Trees
from queryforest.engine.walk import Map, map_trees, walk_leaves
from queryforest.models.pickling import PickledByFields
from queryforest.models.predicting import Predicting
from queryforest.models.tree.branches import Reader


@dataclass(frozen=True)
class SingleTree(PickledByFields):
    trees: Trees
    shown: Floats  # each node's threshold as it is printed
    strict: NDArray[np.bool_]  # Whether a value equal to it goes right.

    @cached_property
    def _map(self) -> Map:
        return map_trees(self.trees)

    @property
    def n_leaves(self) -> int:
        return int(self.trees.is_leaf.sum())

    @property
    def depth(self) -> int:
        nodes = self.trees.nodes
        depths = np.zeros(len(nodes), np.int64)
        for at in np.flatnonzero(~self.trees.is_leaf):
            depths[nodes["child"][at] : nodes["child"][at] + nodes["children"][at]] = depths[at] + 1
        return int(depths.max())

    def leaves(self, codes: Codes) -> Integers:
        return np.asarray(walk_leaves(self._map, codes)[0], np.int64)

    def predict(self, codes: Codes) -> Floats:
        return self.trees.values[self.leaves(codes)]


def reader_of(model: Predicting) -> Reader:
    """For a model whose predictor is a `SingleTree`."""
    tree, classes = model.predictor, tuple(model.classes[place] for place in model.taught)
    return Reader(tree.trees, tree.shown, tree.strict, model.schema, classes, model.target)
