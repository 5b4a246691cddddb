"""A single decision tree: grown on codes, pruned, given real thresholds, and readable."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from queryforest.checks import as_list, not_negative, one_of, whole_number
from queryforest.engine.grower import Training, grow_trees
from queryforest.engine.rules import ENTROPY, GAIN_RATIO, SQUARES, UNLIMITED, Rules
from queryforest.engine.trees import Codes, Floats, Integers, Trees
from queryforest.engine.walk import Map, map_trees, walk_leaves
from queryforest.errors import LabelError, QueryForestError, QueryForestWarning, TableError
from queryforest.labels.classes import as_number, label_key
from queryforest.models.fitting import Labelled
from queryforest.models.model import Model
from queryforest.models.tree.branches import Reader
from queryforest.models.tree.printing import as_graphviz, as_path, as_rules, as_text
from queryforest.models.tree.pruning import class_errors, prune, squared_errors
from queryforest.models.tree.thresholds import SPLIT_POINTS, place_thresholds
from queryforest.table.coding.coder import code_blocks, code_table
from queryforest.table.frames import Table
from queryforest.table.wrapping import as_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CLASS_CRITERIA = {"gini": SQUARES, "entropy": ENTROPY, "gain_ratio": GAIN_RATIO}
_NUMBER_CRITERIA = {"squared_error": SQUARES}


@dataclass(frozen=True)
class TreeSettings:
    criterion: str | None = None  # None is Gini, or squared error for regression.
    nominal_split: str = "binary"
    split_point: str = "midpoint"
    max_depth: int | None = None
    min_split: int = 2
    min_leaf: int = 1
    min_leaf_share: float = 0.0  # A leaf needs more than this share of the tree's weight.
    min_gain: float = 0.0  # a split's fall in impurity, times its node's share of all the weight
    pruning: str | None = None

    def __post_init__(self) -> None:
        one_of("nominal_split", self.nominal_split, ("binary", "multiway"))
        one_of("split_point", self.split_point, SPLIT_POINTS)
        one_of("pruning", self.pruning, (None, "reduced_error", "mdl"))
        whole_number("min_split", self.min_split, least=2)
        whole_number("min_leaf", self.min_leaf)
        not_negative("min_gain", self.min_gain)
        if self.max_depth is not None:
            whole_number("max_depth", self.max_depth)


@dataclass(frozen=True)
class SingleTree:
    trees: Trees
    shown: Floats  # each node's threshold as it is printed
    strict: NDArray[np.bool_]  # Whether a value equal to it goes right.

    @cached_property
    def _map(self) -> Map:
        return map_trees(self.trees)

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


class TreeModel(Model):
    """A model of one tree, which can be read. `max_depth` shows only the top of a large one."""

    def to_text(self, max_depth: int | None = None) -> str:
        """The tree as indented text."""
        return as_text(self._reader, _depth(max_depth))

    def to_rules(self, max_depth: int | None = None) -> str:
        """One if-then rule a leaf, which names each column once."""
        return as_rules(self._reader, _depth(max_depth))

    def to_graphviz(self, max_depth: int | None = None) -> str:
        """The tree as source for Graphviz's `dot`."""
        return as_graphviz(self._reader, _depth(max_depth))

    def plot(self, path: str | PathLike[str] | None = None, max_depth: int | None = None) -> "Figure":
        """A picture, saved if a path is given. Without `max_depth` it shows as many levels as fit a page."""
        from queryforest.models.tree.picture import draw_tree

        return draw_tree(self._reader, path, None if max_depth is None else _depth(max_depth))

    def path(self, row: Any) -> str:
        """The branches that one row takes, and its leaf. Give a dict, a Series, a list or a table of one row."""
        table = self._one_row(row)
        return as_path(self._reader, code_table(self.schema, table, 1)[:, 0])

    def _repr_html_(self, title: str | None = None) -> str:
        from queryforest.display.summaries import tree_card

        return tree_card(self, title or "Tree")

    @property
    def _tree(self) -> SingleTree:
        return cast(SingleTree, self.predictor)

    @property
    def _reader(self) -> Reader:
        classes = tuple(self.classes[place] for place in self.taught)
        return Reader(self._tree.trees, self._tree.shown, self._tree.strict, self.schema, classes, self.target)

    def _one_row(self, row: Any) -> Table:
        if isinstance(row, Mapping) or (self.schema.named and hasattr(row, "items") and np.ndim(row) == 1):
            cells = {str(name): cell for name, cell in row.items()}
            if missing := [name for name in self.schema.input_columns if name not in cells]:
                raise TableError(f'The row lacks the column "{missing[0]}". Give None where there is no value.')
            return as_table(np.fromiter((cells.get(column.name) for column in self.schema.columns), object)[None])
        flat = isinstance(row, list | tuple) and np.array(row, object).ndim == 1
        table = self._read([list(row)] if flat or getattr(row, "ndim", None) == 1 else row)
        if len(table) != 1:
            raise TableError(f"A path is that of one row, and the table has {len(table):,}. Give one of them.")
        return table


def _depth(max_depth: int | None) -> int:
    return UNLIMITED if max_depth is None else whole_number("max_depth", max_depth, least=0)


def fit_tree(
    labelled: Labelled, settings: TreeSettings, key: int, pruning_set: tuple[Any, Any] | None = None
) -> TreeModel:
    """Grow and prune a tree. `pruning_set` is a raw table and its labels, on which reduced-error pruning counts."""
    training = labelled.training
    if settings.pruning == "mdl" and not training.n_classes:
        raise QueryForestError(
            "MDL pruning counts misclassified rows, which regression does not have. "
            "Use reduced-error pruning with a pruning set."
        )
    if pruning_set is not None and settings.pruning != "reduced_error":
        raise QueryForestError('Only pruning="reduced_error" uses a pruning set. Ask for it, or leave the set out.')
    tree = grow_trees(training, _rules(settings, training), 1, key, 1)
    if settings.pruning:
        if pruning_set is None:
            judged = walk_leaves(map_trees(tree), training.codes)[0], training.targets, training.row_weights
        else:
            judged = _pruning_rows(_model(labelled, tree, settings), pruning_set)
        errors = (class_errors if training.n_classes else squared_errors)(tree, *judged)
        tree = prune(tree, errors, mdl=settings.pruning == "mdl")
    return _model(labelled, tree, settings)


def _rules(settings: TreeSettings, training: Training) -> Rules:
    criteria = _CLASS_CRITERIA if training.n_classes else _NUMBER_CRITERIA
    named = settings.criterion
    return Rules(
        criterion=SQUARES if named is None else criteria[one_of("criterion", named, criteria)],
        max_depth=min(int(settings.max_depth or UNLIMITED), UNLIMITED),
        min_split=min(int(settings.min_split), UNLIMITED),
        min_leaf=min(int(settings.min_leaf), UNLIMITED),
        min_weight=float(settings.min_leaf_share * training.row_weights.sum()),
        min_gain=float(settings.min_gain * training.row_weights.sum()),
        multiway=settings.nominal_split == "multiway",
    )


def _model(labelled: Labelled, tree: Trees, settings: TreeSettings) -> TreeModel:
    placed = place_thresholds(tree, labelled.schema, labelled.table, settings.split_point)
    return labelled.model(SingleTree(placed.tree, placed.shown, placed.strict), placed.schema, TreeModel)


def _pruning_rows(model: TreeModel, pruning_set: Any) -> tuple[Integers, Floats, Floats]:
    """Each row's leaf, target and weight."""
    if not isinstance(pruning_set, tuple | list) or len(pruning_set) != 2:
        raise QueryForestError("pruning_set must be a pair: (table, labels).")
    table, labels = model._read(pruning_set[0]), as_list(pruning_set[1], "the pruning set's labels")
    if len(labels) != len(table):
        raise LabelError(f"The pruning set has {len(table):,} rows but {len(labels):,} labels. Give one label a row.")
    if any(label_key(label) is None for label in labels):
        raise LabelError("Some of the pruning set's labels are missing. Leave those rows out.")
    leaves = np.concatenate([model._tree.leaves(codes) for codes in code_blocks(model.schema, table, model.n_jobs)])
    if not model.classes:
        return leaves, np.array([as_number(label) for label in labels]), np.ones(len(labels))
    targets = _class_numbers(model._reader.classes, labels)
    return leaves, targets.clip(0), (targets >= 0).astype(np.float64)


def _class_numbers(classes: tuple[Any, ...], labels: list[Any]) -> Floats:
    """-1 for a class that training lacked: such a row is wrong in every leaf, and so changes nothing."""
    exact = {name: number for number, name in enumerate(classes)}
    folded = {label_key(name): number for name, number in exact.items()}
    numbers = np.array([exact.get(label, folded.get(label_key(label), -1)) for label in labels], np.float64)
    if strays := np.count_nonzero(numbers < 0):
        problem = f"labels that the training rows lack, such as {labels[numbers.argmin()]!r}"
        if strays == len(labels):
            raise LabelError(f"The pruning set has only {problem}. Label both sets in the same way.")
        warnings.warn(f"The pruning set has {problem}. Rows left out: {strays:,}.", QueryForestWarning, stacklevel=2)
    return numbers
