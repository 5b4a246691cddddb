"""A predictor in a model file. It is stored field by field, so a new kind needs a line in `_KINDS` and a check."""

from collections.abc import Callable
from dataclasses import fields, replace
from types import UnionType
from typing import Any, NamedTuple, get_args, get_origin, get_type_hints

import numpy as np

from queryforest.engine.trees import Trees
from queryforest.errors import ModelError
from queryforest.models.archive import Members
from queryforest.models.auto.blend import Auto
from queryforest.models.auto.embedding import Embedding
from queryforest.models.boosting import Boosting
from queryforest.models.forest import VOTINGS, Forest
from queryforest.models.model import Predictor
from queryforest.models.soundness import check_array, check_trees, require
from queryforest.models.tree.single import SingleTree
from queryforest.table.schema import Input, Schema


def _check_tree(tree: SingleTree, schema: Schema, n_classes: int) -> None:
    check_trees(tree.trees, schema, n_classes)
    require(len(tree.trees) == 1, "a single tree has several roots")
    for marks, dtype in ((tree.shown, np.float64), (tree.strict, np.bool_)):
        require(marks.dtype == dtype and marks.shape == tree.trees.nodes.shape, "the thresholds do not fit the nodes")


def _check_forest(forest: Forest, schema: Schema, n_classes: int) -> None:
    check_trees(forest.trees, schema, n_classes)
    require(forest.voting in (VOTINGS if n_classes else ["soft"]), "its way of voting is unknown")


def _check_boosting(boosting: Boosting, schema: Schema, n_classes: int) -> None:
    n_scores = n_classes if n_classes > 2 else 1
    require(boosting.n_classes == n_classes and len(boosting.trees) == n_scores, "the scores do not fit the classes")
    check_array(boosting.start, "starting scores", np.float64, n_scores)
    for trees in boosting.trees:
        check_trees(trees, schema, 0)


def _check_auto(auto: Auto, schema: Schema, n_classes: int) -> None:
    embedding, n_outputs = auto.embedding, max(n_classes, 1)
    n_features, n_members = len(embedding.columns), len(auto.forests) + len(auto.boosted)
    check_array(embedding.columns, "features", np.int64, None)
    require((embedding.columns >= 0) & (embedding.columns < len(schema.inputs)), "a feature has no column")
    check_array(embedding.lookup, "ranks", np.float32, n_features, 256)
    check_array(embedding.axes, "axes", np.float32, n_features, None)
    check_array(auto.linear, "coefficients", np.float64, n_features + 1, n_outputs)
    check_array(auto.weights, "weights", np.float64, 1 + n_members)
    check_array(auto.bias, "biases", np.float64, n_outputs)
    scales = np.array([embedding.length_mean, embedding.length_spread, auto.floor])
    require(np.isfinite(scales).all() and embedding.length_spread > 0 and auto.floor > 0, "its scales are not positive")
    require(auto.n_classes == n_classes and schema.n_codes.max() <= 256, "the blend does not fit the schema")
    component = Input("", "numeric", np.zeros(256, np.int64), np.arange(254.0))
    extended = replace(schema, inputs=schema.inputs + (component,) * embedding.axes.shape[1])
    for forest in auto.forests:
        _check_forest(forest, schema if len(forest.trees.n_codes) == len(schema.inputs) else extended, n_classes)
    for boosting in auto.boosted:
        _check_boosting(boosting, schema, n_classes)


class _Kind(NamedTuple):
    """A frozen dataclass whose fields are scalars, arrays, `Trees`, other predictors, or tuples of those."""

    predictor: type
    check: Callable[[Any, Schema, int], None]  # Given the number of classes that it predicts, or 0.


# Files hold these names and the names of the fields. A field that is added later needs a default.
_KINDS = {
    "tree": _Kind(SingleTree, _check_tree),
    "forest": _Kind(Forest, _check_forest),
    "boosting": _Kind(Boosting, _check_boosting),
    "auto": _Kind(Auto, _check_auto),
}
_PARTS: dict[str, type] = {"trees": Trees, "embedding": Embedding} | {
    name: kind.predictor for name, kind in _KINDS.items()
}
_PART_NAMES = {part: name for name, part in _PARTS.items()}


def write_part(part: Any, place: str, arrays: dict[str, Any]) -> Any:
    """The JSON of a part. Its arrays go into `arrays`, named after their places."""
    if isinstance(part, np.ndarray):
        arrays[f"{place}.npy"] = part
        return {"array": f"{place}.npy"}
    if isinstance(part, tuple):
        return [write_part(each, f"{place}/{index}", arrays) for index, each in enumerate(part)]
    if type(part) in _PART_NAMES:
        stored = {f.name: write_part(getattr(part, f.name), f"{place}/{f.name}", arrays) for f in fields(part)}
        return {"kind": _PART_NAMES[type(part)], "fields": stored}
    if isinstance(part, np.generic | bool | int | float | str | None):
        return part.item() if isinstance(part, np.generic) else part
    raise ModelError(f"A model that holds a {type(part).__name__} cannot be saved as a model file.")


def read_predictor(stored: Any, version: int, members: Members, schema: Schema, n_classes: int) -> Predictor:
    """The checked predictor from a file of that format `version`. It predicts `n_classes` classes, or 0 for numbers."""
    predictor: Predictor = read_part(stored, Predictor, members)
    _KINDS[_PART_NAMES[type(predictor)]].check(predictor, schema, n_classes)
    return predictor


def read_part(stored: Any, hint: Any, members: Members) -> Any:
    """The inverse of `write_part`, for a part that must be of the type `hint`."""
    if isinstance(stored, list) and get_origin(hint) is tuple:
        return tuple(read_part(each, get_args(hint)[0], members) for each in stored)
    part = stored
    if isinstance(stored, dict) and "array" in stored:
        part = members.take_array(stored["array"])
    elif isinstance(stored, dict):
        kind = _PARTS[stored["kind"]]
        hints = get_type_hints(kind)
        part = kind(**{name: read_part(each, hints[name], members) for name, each in dict(stored["fields"]).items()})
    require(_fits(part, hint), f"a part has the wrong type, {type(part).__name__}")
    return part


def _fits(part: Any, hint: Any) -> bool:
    if hint is Predictor:
        return _PART_NAMES.get(type(part)) in _KINDS
    if isinstance(hint, UnionType):
        return any(_fits(part, choice) for choice in get_args(hint))
    hint = getattr(get_origin(hint), "__value__", hint)  # NumPy's array hints are aliases.
    return type(part) is (get_origin(hint) or hint)
