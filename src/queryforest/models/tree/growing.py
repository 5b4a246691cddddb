"""Fitting a single decision tree: it is grown on codes, pruned, and given real thresholds."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from queryforest.checks import as_list, one_of
from queryforest.engine.grower import grow_trees
from queryforest.engine.trees import Floats, Integers, Trees
from queryforest.engine.walk import map_trees, walk_leaves
from queryforest.errors import LabelError, Option, QueryForestError, QueryForestWarning, Remedy
from queryforest.labels.classes import checked_number, label_key
from queryforest.models.fitted import Fitted
from queryforest.models.fitting import Labelled
from queryforest.models.splitting import Splitting, criteria
from queryforest.models.tree.pruning import class_errors, prune, squared_errors
from queryforest.models.tree.single import SingleTree
from queryforest.models.tree.split_points import SPLIT_POINTS, place_thresholds
from queryforest.table.coding.coder import code_blocks


@dataclass(frozen=True)
class TreeSettings(Splitting):
    split_point: str = "midpoint"
    pruning: str | None = None

    def __post_init__(self) -> None:
        one_of("split_point", self.split_point, SPLIT_POINTS)
        one_of("pruning", self.pruning, (None, "reduced_error", "mdl"))


def fit_tree(
    labelled: Labelled, settings: TreeSettings, key: int, pruning_set: tuple[Any, Any] | None = None
) -> Fitted:
    """Grow and prune a tree. `pruning_set` is a raw table and its labels, on which reduced-error pruning counts."""
    training = labelled.training
    if settings.pruning == "mdl" and not training.n_classes:
        raise QueryForestError(
            "MDL pruning counts misclassified rows, which regression does not have.",
            Remedy("Use {}.", Option("pruning", "reduced_error")),
        )
    if pruning_set is not None and settings.pruning != "reduced_error":
        raise QueryForestError(
            "Only reduced-error pruning uses a pruning set.",
            Remedy("Give {}, or leave the set out.", Option("pruning", "reduced_error")),
        )
    if settings.criterion is not None:
        one_of("criterion", settings.criterion, criteria(training))
    tree = grow_trees(training, settings.split_rules(training, float(training.row_weights.sum())), 1, key, 1)
    if settings.pruning:
        if pruning_set is None:
            judged = walk_leaves(map_trees(tree), training.codes)[0], training.targets, training.row_weights
        else:
            judged = _pruning_rows(_model(labelled, tree, settings), pruning_set)
        errors = (class_errors if training.n_classes else squared_errors)(tree, *judged)
        tree = prune(tree, errors, mdl=settings.pruning == "mdl")
    return _model(labelled, tree, settings)


def _model(labelled: Labelled, tree: Trees, settings: TreeSettings) -> Fitted:
    placed = place_thresholds(tree, labelled.schema, labelled.table, settings.split_point)
    return labelled.model(SingleTree(placed.tree, placed.shown, placed.strict), placed.schema)


def _pruning_rows(model: Fitted, pruning_set: Any) -> tuple[Integers, Floats, Floats]:
    """Each row's leaf, target and weight."""
    if not isinstance(pruning_set, tuple | list) or len(pruning_set) != 2:
        raise QueryForestError("pruning_set must be a pair: (table, labels).")
    table, labels = model.read(pruning_set[0]), as_list(pruning_set[1], "the pruning set's labels")
    if len(labels) != len(table):
        raise LabelError(f"The pruning set has {len(table):,} rows but {len(labels):,} labels. Give one label a row.")
    if any(label_key(label) is None for label in labels):
        raise LabelError("Some of the pruning set's labels are missing. Leave those rows out.")
    leaves = np.concatenate([model.predictor.leaves(codes) for codes in code_blocks(model.schema, table, model.n_jobs)])
    if not model.classes:
        return leaves, np.array([checked_number(label) for label in labels]), np.ones(len(labels))
    targets = _class_numbers(model.classes, labels)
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
