"""A predictor in a model file. It is stored field by field, so a new kind needs a line in `_KINDS` and a check."""

from collections.abc import Callable
from dataclasses import fields
from types import UnionType
from typing import Any, NamedTuple, get_args, get_origin, get_type_hints

import numpy as np

from queryforest.engine.trees import Trees
from queryforest.errors import ModelError
from queryforest.models.archive import Members
from queryforest.models.auto.blend import MEMBERS, Blend, check_blend
from queryforest.models.auto.crowds import Crowd, Neighbours, Places, Words
from queryforest.models.auto.embedding import Embedding
from queryforest.models.auto.member import Member
from queryforest.models.auto.tag_blend import TagBlend, check_tag_blend
from queryforest.models.auto.tag_forest import TagForestMember
from queryforest.models.boosting import Boosting
from queryforest.models.forest import Forest
from queryforest.models.predicting import Predictor
from queryforest.models.soundness import check_boosting, check_forest, check_trees, require
from queryforest.models.tree.single import SingleTree
from queryforest.table.schema import Schema


def _check_tree(tree: SingleTree, schema: Schema, n_classes: int) -> None:
    check_trees(tree.trees, schema, n_classes)
    require(len(tree.trees) == 1, "a single tree has several roots")
    for marks, dtype in ((tree.shown, np.float64), (tree.strict, np.bool_)):
        require(marks.dtype == dtype and marks.shape == tree.trees.nodes.shape, "the thresholds do not fit the nodes")


class _Kind(NamedTuple):
    """A frozen dataclass whose fields are scalars, arrays, `Trees`, other predictors, or tuples of those."""

    predictor: type
    check: Callable[[Any, Schema, int], None]  # Given the number of classes that it predicts, or 0.


# Files hold these names and the names of the fields. A field that is added later needs a default.
_KINDS = {
    "tree": _Kind(SingleTree, _check_tree),
    "forest": _Kind(Forest, check_forest),
    "boosting": _Kind(Boosting, check_boosting),
    "blend": _Kind(Blend, check_blend),
    "tag blend": _Kind(TagBlend, check_tag_blend),
}
_PARTS: dict[str, type] = {
    "trees": Trees,
    "embedding": Embedding,
    "words": Words,
    "places": Places,
    "neighbours": Neighbours,
    **{name: kind.predictor for name, kind in _KINDS.items()},
    **{member.kind: member for member in MEMBERS},
    TagForestMember.kind: TagForestMember,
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
    if version == 1 and stored["kind"] == "auto":
        stored = _upgraded(stored["fields"])
    predictor: Predictor = read_part(stored, Predictor, members)
    _KINDS[_PART_NAMES[type(predictor)]].check(predictor, schema, n_classes)
    return predictor


def _upgraded(old: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had a field for each kind of member, and one floor for all."""
    floor = old["floor"] if old["n_classes"] else 0.0
    members = [("ridge member", {"coefficients": old["linear"]})]
    for kind, forest in zip(("forest member", "extra trees member"), old["forests"], strict=False):
        members.append((kind, {"forest": forest, "floor": floor}))
    members += [("boosting member", {"boosting": boosting, "floor": floor}) for boosting in old["boosted"]]
    kept = {name: old[name] for name in ("embedding", "weights", "bias", "n_classes")}
    return {"kind": "blend", "fields": kept | {"members": [{"kind": kind, "fields": own} for kind, own in members]}}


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
    if hint in (Member, Crowd):
        return isinstance(part, hint)
    if isinstance(hint, UnionType):
        return any(_fits(part, choice) for choice in get_args(hint))
    hint = getattr(get_origin(hint), "__value__", hint)  # NumPy's array hints are aliases.
    return type(part) is (get_origin(hint) or hint)
