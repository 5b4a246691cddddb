"""Model files: a zip of a header, a schema, and the arrays of the predictor."""

import json
import zipfile
import zlib
from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal
from os import PathLike
from pathlib import Path
from tokenize import TokenError
from typing import Any, get_type_hints

from queryforest.atomic import atomic_write
from queryforest.errors import ModelError
from queryforest.labels.classes import MOST_CLASSES
from queryforest.models.archive import Members, write_archive
from queryforest.models.predicting import Cut, Predicting
from queryforest.models.predictor_parts import read_part, read_predictor, write_part
from queryforest.models.soundness import require
from queryforest.models.spread import Spread
from queryforest.table.schema import Schema

FORMAT = 2
_PRODUCT = "queryforest model"
_UNPACKING_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError)
_PARSING_FAULTS = (ValueError, TypeError, LookupError, ArithmeticError, SyntaxError, TokenError)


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


def write_model(model: Predicting, path: str | PathLike[str]) -> None:
    """Write the file whole, or leave what was there."""
    arrays: dict[str, Any] = {}
    header = {
        "product": _PRODUCT,
        "format": FORMAT,
        "target": model.target,
        "id_column": model.id_column,
        "classes": [_write_class(name) for name in model.classes],
        "taught": model.taught,
        "predictor": write_part(model.predictor, "predictor", arrays),
    }
    if model.cut is not None:
        header["threshold"] = {"class": model.cut.place, "value": model.cut.value}
    if model.spread is not None:
        header["spread"] = {name: write_part(own, f"spread/{name}", arrays) for name, own in vars(model.spread).items()}
    texts = {
        "model.json": json.dumps(header, indent=1, allow_nan=False),
        "schema.json": model.schema.to_json(with_reading=True),
    }
    with atomic_write(path) as temporary:
        write_archive(temporary, texts | arrays)


def _write_class(name: Any) -> list[str]:
    for kind, read in _CLASS_TYPES.items():
        if isinstance(name, kind) and not hasattr(name, "_value_") and read(str(name)) == name:  # no Enum
            return [kind.__name__, str(name)]
    raise ModelError(f"The class {name!r} cannot be saved. Use text, numbers, booleans or dates as labels.")


def read_model(path: str | PathLike[str]) -> dict[str, Any]:
    """The model's fields by name. The file is checked throughout, and none of it is run."""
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
    return ModelError(f"{file} is not a queryforest model.", "Give a file that a model was saved to.")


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


def _read_model(header: dict[str, Any], members: Members) -> dict[str, Any]:
    schema = Schema.from_json(members.take("schema.json"))
    readers = {kind.__name__: read for kind, read in _CLASS_TYPES.items()}
    classes = tuple(readers[kind](text) for kind, text in read_part(header["classes"], tuple[tuple[str]], members))
    require(len(set(classes)) == len(classes) <= MOST_CLASSES, "its classes repeat, or are too many")
    taught = read_part(header["taught"], tuple[int], members)
    fitting = len(set(taught) & set(range(len(classes)))) == len(taught) and bool(taught) == bool(classes)
    require(fitting, "its outputs do not fit its classes")
    predictor = read_predictor(header["predictor"], header["format"], members, schema, len(taught))
    names = {name: read_part(header[name], str | None, members) for name in ("target", "id_column")}
    model = {"schema": schema, "predictor": predictor, "classes": classes, "taught": taught, **names}
    if "threshold" in header:
        stored = header["threshold"]
        cut = model["cut"] = Cut(read_part(stored["class"], int, members), read_part(stored["value"], float, members))
        require(0 <= cut.place < len(classes) and 0 <= cut.value <= 1, "its threshold does not fit its classes")
    if "spread" in header:
        require(not classes, "it has both classes and intervals")
        parts = {
            name: read_part(header["spread"][name], hint, members) for name, hint in get_type_hints(Spread).items()
        }
        model["spread"] = Spread(**parts)
        model["spread"].check(schema)
    return model
