"""Random forests, with columns drawn at each node or once a tree, on bootstraps or subsamples."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from queryforest.engine.grower import Training, grow_trees
from queryforest.engine.lines import Entries
from queryforest.engine.rules import UNLIMITED, Rules
from queryforest.engine.scoring import LeafSums
from queryforest.engine.threads import Item, Result, spans, thread_count, thread_map
from queryforest.engine.trees import Codes, Floats, Integers, Trees
from queryforest.engine.walk import Map, map_trees, walk_leaves
from queryforest.models.pickling import PickledByFields
from queryforest.models.splitting import Splitting

VOTINGS = ("soft", "hard")  # averaged leaf shares, or one vote a tree
_TASKS_PER_THREAD = 4


@dataclass(frozen=True)
class ForestSettings(Splitting):
    n_trees: int = 100
    columns: int | None = None  # Breiman's default: the root of their number, or a third for regression.
    columns_per: str = "node"  # or "tree"
    bag_rows: int | None = None  # by default as many as there are
    bootstrap: bool = True  # Whether they are drawn with replacement.
    random_cuts: bool = False  # extremely randomised trees
    voting: str = "soft"

    def rules(self, training: Training) -> Rules:
        n_columns, bag_rows = len(training.codes), self.bag_rows or len(training)
        drawn = self.columns or (math.isqrt(n_columns) if training.n_classes else math.ceil(n_columns / 3))
        bag_weight = bag_rows * float(training.row_weights.mean())  # on average
        return self.split_rules(training, bag_weight)._replace(
            random_cuts=self.random_cuts,
            node_columns=min(drawn, UNLIMITED) if self.columns_per == "node" else UNLIMITED,
            tree_columns=min(drawn, UNLIMITED) if self.columns_per == "tree" else UNLIMITED,
            bag_rows=bag_rows,
            replace=self.bootstrap,
        )


@dataclass(frozen=True)
class Forest(PickledByFields):
    trees: Trees
    voting: str = "soft"

    @cached_property
    def _means(self) -> LeafSums:
        return LeafSums(self.trees, self.answers() / len(self.trees))

    @cached_property
    def _map(self) -> Map:
        return map_trees(self.trees)

    def answers(self) -> Entries:
        """What each leaf says, as (nodes, outputs)."""
        return self.trees.mapped(votes) if self.voting == "hard" else self.trees.entries

    def predict(self, codes: Codes) -> Floats:
        """The mean of the trees' answers, as (rows, classes), or (rows, 1) for regression."""
        return self._means(codes)

    def leaves(self, codes: Codes, first: int, stop: int) -> Integers:
        """The node that each row ends in, as (trees, rows), for the trees from `first` to before `stop`."""
        return walk_leaves(self._map._replace(roots=self.trees.roots[first : stop + 1]), codes)


def votes(shares: Floats) -> Floats:
    """One vote for each line's largest class. Equals share it, so that the order of the classes plays no part."""
    winners = shares >= shares.max(axis=1, keepdims=True) - 1e-12
    divided: Floats = winners / winners.sum(axis=1, keepdims=True)
    return divided


def over_trees(function: Callable[[Item], Result], items: Sequence[Item], n_jobs: int | None) -> Iterator[Result]:
    """As `thread_map`, but holding only a few results at once, since each is as long as the table."""
    for start, stop in spans(len(items), _TASKS_PER_THREAD * thread_count(n_jobs)):
        yield from thread_map(function, items[start:stop], n_jobs)


def grow_forest(training: Training, settings: ForestSettings, key: int, n_jobs: int | None) -> Forest:
    trees = grow_trees(training, settings.rules(training), settings.n_trees, key, n_jobs)
    return Forest(trees, settings.voting if training.n_classes else "soft")


def fit_forest(training: Training, key: int, n_jobs: int | None) -> Forest:
    """A forest with Breiman's defaults."""
    return grow_forest(training, ForestSettings(n_trees=300), key, n_jobs)
