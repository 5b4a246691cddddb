"""Model files. A predictor is stored field by field, so a new kind needs only a line in `_KINDS` and its check."""

import json
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import fields, replace
from datetime import date, datetime
from decimal import Decimal
from os import PathLike
from pathlib import Path
from tokenize import TokenError
from types import UnionType
from typing import Any, NamedTuple, get_args, get_origin, get_type_hints

import numpy as np

from queryforest.atomic import atomic_write
from queryforest.engine.trees import Trees
from queryforest.errors import ModelError
from queryforest.labels.classes import MOST_CLASSES
from queryforest.models.archive import Members, write_archive
from queryforest.models.auto.blend import Auto
from queryforest.models.auto.embedding import Embedding
from queryforest.models.boosting import Boosting
from queryforest.models.forest import VOTINGS, Forest
from queryforest.models.model import Model, Predictor
from queryforest.models.soundness import check_array, check_trees, require
from queryforest.models.tree.single import SingleTree, TreeModel
from queryforest.table.schema import Input, Schema

FORMAT = 1
_PRODUCT = "queryforest model"
_UNPACKING_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError)
_PARSING_FAULTS = (ValueError, TypeError, LookupError, ArithmeticError, SyntaxError, TokenError)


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
    model: type[Model] = Model


# Files hold these names and the names of the fields. A field that is added later needs a default.
_KINDS = {
    "tree": _Kind(SingleTree, _check_tree, TreeModel),
    "forest": _Kind(Forest, _check_forest),
    "boosting": _Kind(Boosting, _check_boosting),
    "auto": _Kind(Auto, _check_auto),
}
_PARTS: dict[str, type] = {"trees": Trees, "embedding": Embedding} | {
    name: kind.predictor for name, kind in _KINDS.items()
}
_PART_NAMES = {part: name for name, part in _PARTS.items()}

# How a class of each type is read back from its text. A subtype comes before its base.
_CLASS_TYPES: dict[type, Callable[[str], Any]] = {
    bool: {"True": True, "False": False}.__getitem__,
    int: int,
    float: float,
    str: str,
    Decimal: Decimal,
    datetime: datetime.fromisoformat,
    date: date.fromisoformat,
}


def save_model(model: Model, path: str | PathLike[str]) -> None:
    """Write the file whole, or leave what was there."""
    arrays: dict[str, Any] = {}
    header = {
        "product": _PRODUCT,
        "format": FORMAT,
        "target": model.target,
        "id_column": model.id_column,
        "classes": [_write_class(name) for name in model.classes],
        "taught": model.taught,
        "predictor": _write_part(model.predictor, "predictor", arrays),
    }
    texts = {"model.json": json.dumps(header, indent=1, allow_nan=False), "schema.json": model.schema.to_json()}
    with atomic_write(path) as temporary:
        write_archive(temporary, texts | arrays)


def _write_class(name: Any) -> list[str]:
    for kind, read in _CLASS_TYPES.items():
        if isinstance(name, kind) and not hasattr(name, "_value_") and read(str(name)) == name:  # no Enum
            return [kind.__name__, str(name)]
    raise ModelError(f"The class {name!r} cannot be saved. Use text, numbers, booleans or dates as labels.")


def _write_part(part: Any, place: str, arrays: dict[str, Any]) -> Any:
    """The JSON of a part. Its arrays go into `arrays`, named after their places."""
    if isinstance(part, np.ndarray):
        arrays[f"{place}.npy"] = part
        return {"array": f"{place}.npy"}
    if isinstance(part, tuple):
        return [_write_part(each, f"{place}/{index}", arrays) for index, each in enumerate(part)]
    if type(part) in _PART_NAMES:
        stored = {f.name: _write_part(getattr(part, f.name), f"{place}/{f.name}", arrays) for f in fields(part)}
        return {"kind": _PART_NAMES[type(part)], "fields": stored}
    if isinstance(part, np.generic | bool | int | float | str | None):
        return part.item() if isinstance(part, np.generic) else part
    raise ModelError(f"A model that holds a {type(part).__name__} cannot be saved as a model file.")


def load_model(path: str | PathLike[str]) -> Model:
    """Read a file that `save` or `queryforest train` wrote. It is checked throughout, and runs no code."""
    file = Path(path).expanduser()
    _check_start(file)
    try:
        with zipfile.ZipFile(file) as archive:
            members = Members(archive, file)
            return _read_model(_read_header(members, file), members)
    except ModelError:
        raise
    except _UNPACKING_FAULTS as error:
        raise ModelError(f"{file} is damaged or cut short. Copy it again, or train the model again.") from error
    except _PARSING_FAULTS as error:
        fault = f"{error} is missing or unknown" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise ModelError(f"{file} is damaged ({fault:.200}). Copy it again, or train the model again.") from error


def _foreign(file: Path) -> ModelError:
    return ModelError(f"{file} is not a queryforest model. Give a file that `queryforest train` or `save` wrote.")


def _check_start(file: Path) -> None:
    try:
        if not file.is_file():
            raise ModelError(f"{file} is not a file." if file.exists() else f"There is no file {file}.")
        with file.open("rb") as source:
            start = source.read(2)
    except OSError as error:
        raise ModelError(f"{file} cannot be read: {error.strerror or error}.") from error
    if not b"PK".startswith(start):
        raise _foreign(file)


def _read_header(members: Members, file: Path) -> dict[str, Any]:
    header = json.loads(members.take("model.json")) if "model.json" in members else None
    if not isinstance(header, dict) or header.get("product") != _PRODUCT:
        raise _foreign(file)
    require(type(header["format"]) is int and header["format"] > 0, "its format is no version")
    if header["format"] > FORMAT:
        raise ModelError(f"{file} has format {header['format']}, and up to {FORMAT} is known. Upgrade queryforest.")
    return header


def _read_model(header: dict[str, Any], members: Members) -> Model:
    schema = Schema.from_json(members.take("schema.json"))
    readers = {kind.__name__: read for kind, read in _CLASS_TYPES.items()}
    classes = tuple(readers[kind](text) for kind, text in _read_part(header["classes"], tuple[tuple[str]], members))
    require(len(set(classes)) == len(classes) <= MOST_CLASSES, "its classes repeat, or are too many")
    taught = _read_part(header["taught"], tuple[int], members)
    fitting = len(set(taught) & set(range(len(classes)))) == len(taught) and bool(taught) == bool(classes)
    require(fitting, "its outputs do not fit its classes")
    predictor = _read_part(header["predictor"], Predictor, members)
    kind = _KINDS[_PART_NAMES[type(predictor)]]
    kind.check(predictor, schema, len(taught))
    target, id_column = (_read_part(header[name], str | None, members) for name in ("target", "id_column"))
    return kind.model(schema, predictor, classes, taught, target, id_column)


def _read_part(stored: Any, hint: Any, members: Members) -> Any:
    """The inverse of `_write_part`, for a part that must be of the type `hint`."""
    if isinstance(stored, list) and get_origin(hint) is tuple:
        return tuple(_read_part(each, get_args(hint)[0], members) for each in stored)
    part = stored
    if isinstance(stored, dict) and "array" in stored:
        part = members.take_array(stored["array"])
    elif isinstance(stored, dict):
        kind = _PARTS[stored["kind"]]
        hints = get_type_hints(kind)
        part = kind(**{name: _read_part(each, hints[name], members) for name, each in dict(stored["fields"]).items()})
    require(_fits(part, hint), f"a part has the wrong type, {type(part).__name__}")
    return part


def _fits(part: Any, hint: Any) -> bool:
    if hint is Predictor:
        return _PART_NAMES.get(type(part)) in _KINDS
    if isinstance(hint, UnionType):
        return any(_fits(part, choice) for choice in get_args(hint))
    hint = getattr(get_origin(hint), "__value__", hint)  # NumPy's array hints are aliases.
    return type(part) is (get_origin(hint) or hint)
