"""The forest of `auto` for tags. One is grown for all of them."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
import scipy
from numpy.typing import NDArray

from queryforest.engine.grower import Training, grow_trees
from queryforest.engine.lines import Lines, add_lines
from queryforest.engine.randomness import generator, make_key
from queryforest.engine.scoring import LeafSums
from queryforest.engine.sparse import Block
from queryforest.engine.trees import Floats, Integers, concatenate
from queryforest.models.auto.embedding import Embedding
from queryforest.models.auto.member import Joining, Material, Member
from queryforest.models.folds import Grouped, assign_folds
from queryforest.models.forest import Forest, ForestSettings
from queryforest.models.out_of_bag import left_out_rows
from queryforest.models.pickling import PickledByFields
from queryforest.models.soundness import check_array, check_forest, require
from queryforest.models.tagged import marks_of, usual_shares
from queryforest.table.schema import Schema

_GROVES, _GROVE_TREES = 32, 5
_WEIGHT = 0.7
_FOLDS = 5


@dataclass(frozen=True)
class TagForestMember(Member, PickledByFields):
    """Extremely randomised trees, whose leaves hold every tag's share.

    Each grove of a few trees is grown on a random mix of a few tags, as on a number (Joly, Geurts and Wehenkel).
    """

    kind: ClassVar[str] = "tag forest member"
    forest: Forest
    starts: Integers  # These three are the `Lines` of the leaves' shares.
    tags: NDArray[np.int32]
    shares: Floats
    usual: Floats  # each tag's share of all rows
    floor: float

    @classmethod
    def fit(cls, material: Material) -> Joining | None:
        if len(material.training) < 2:
            return None
        training, marks = material.survey.embedding.with_components(material.training), marks_of(material.training)
        columns, usual = math.isqrt(len(training.codes)), usual_shares(marks)
        settings = ForestSettings(
            columns=columns, bag_rows=int(0.85 * len(training)), bootstrap=False, random_cuts=True
        )
        mixes, judges = _mixes(marks, material.key), np.ones((_GROVES, len(training)), np.bool_)
        groves, out = [], np.zeros((_GROVES * _GROVE_TREES, len(training)), np.bool_)
        for grove, mix in enumerate(mixes):
            own: Training = replace(training, targets=marks @ mix, n_classes=0)
            if isinstance(own, Grouped):  # A bag takes no heed of groups, so each grove leaves some out whole.
                folds = assign_folds(own, [1 / _FOLDS] * _FOLDS, material.key)
                own = own.without(np.flatnonzero(folds == grove % _FOLDS))
                judges[grove] = folds == grove % _FOLDS
            key = make_key(material.key, "grove", grove)
            groves.append(grow_trees(own, settings.rules(own), _GROVE_TREES, key, material.n_jobs))
            for tree in range(_GROVE_TREES):
                out[grove * _GROVE_TREES + tree, left_out_rows(own, settings, key, tree)] = True
        forest = Forest(concatenate(groves))
        leaves = forest.leaves(training.codes, 0, len(out))
        nodes, rows = leaves[~out], np.nonzero(~out)[1]
        inside = scipy.sparse.csr_array(
            (1 / np.bincount(nodes)[nodes], (nodes, rows)), (len(forest.trees.nodes), len(training))
        )
        found = (inside @ scipy.sparse.csr_array(marks)).sorted_indices()
        starts, tags = found.indptr.astype(np.int64), found.indices.astype(np.int32)
        member = cls(forest, starts, tags, found.data, usual, 1 / len(training) + 0.005)

        def held_out() -> Floats:
            sums, judged = np.zeros(marks.shape), out & judges.repeat(_GROVE_TREES, axis=0)
            for own, unseen in zip(leaves, judged, strict=True):
                add_lines(member._lines, own[unseen], sums, np.flatnonzero(unseen))
            return member._as_scores(sums / np.where(judged.any(axis=0), judged.sum(axis=0), np.nan)[:, None])

        return Joining(member, _WEIGHT * material.say, held_out)

    @property
    def _lines(self) -> Lines:
        return Lines(self.starts, self.tags, self.shares, len(self.usual))

    @cached_property
    def _means(self) -> LeafSums:
        return LeafSums(self.forest.trees, self._lines / len(self.forest.trees))

    def scores(self, codes: Block, products: Floats) -> Floats:
        return self._as_scores(self._means(codes))

    def _as_scores(self, shares: Floats) -> Floats:
        own, usual = ((each.clip(0, 1) + self.floor) / (1 + 2 * self.floor) for each in (shares, self.usual))
        return np.asarray(scipy.special.logit(own) - scipy.special.logit(usual))

    def leaves(self, codes: Block) -> Integers:
        return self.forest.leaves(codes, 0, len(self.forest.trees))

    def check(self, embedding: Embedding, schema: Schema, n_classes: int) -> None:
        check_forest(self.forest, embedding.extended_schema(schema), 0)
        check_array(self.usual, "tags' shares", np.float64, n_classes)
        check_array(self.starts, "starts of the shares", np.int64, len(self.forest.trees.nodes) + 1)
        check_array(self.shares, "shares", np.float64, None)
        check_array(self.tags, "tags of the shares", np.int32, len(self.shares))
        require(self.starts[0] == 0 and self.starts[-1] == len(self.shares), "the leaves do not span the shares")
        require(self.starts[1:] >= self.starts[:-1], "the shares are out of order")
        require((self.tags >= 0) & (self.tags < n_classes), "a share is of a tag that is not there")
        require(1e-9 < self.floor <= 1, "a member's floor does not fit the task")


def _mixes(marks: NDArray[np.bool_], key: int) -> Floats:
    """(groves, tags) factors. The tags that tell rows apart are dealt round, so that each has some grove's care."""
    random, mixes = generator(key), np.zeros((_GROVES, marks.shape[1]))
    varying = random.permutation(np.flatnonzero(marks.any(axis=0) & ~marks.all(axis=0)))
    dealt = np.arange(max(len(varying), _GROVES) if len(varying) else 0)
    mixes[dealt % _GROVES, np.resize(varying, len(dealt))] = random.choice([-1, 1], len(dealt))
    return mixes
