"""What is known about a table's columns: their kinds, and how each input's cells become codes."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from queryforest.errors import TableError
from queryforest.table.comparison import ROLE, Comparison
from queryforest.table.kind_names import KINDS
from queryforest.table.language.text_model import TextModel
from queryforest.table.limits import MAX_SPARSE_COLUMNS
from queryforest.table.numbered import Numbered, Positions, column_name
from queryforest.table.origin import Reading

MEASURES = ("length", "digits", "capitals")  # of a text
# Format 2 has no reading, comparisons or text model, and format 1 no derived inputs or width.
# The oldest that will do is written.
FORMAT = 3
_KIND_OF_ROLE = {"measure": "text", "word": "text", "hashed": "text", "meaning": "text", "place": "vector"}
_INPUT_KINDS = ("numeric", "nominal", "date", "text")
_DERIVED = ("source", "role", "part")


@dataclass(frozen=True)
class Column:
    """A column of the table that the schema was learned from, be it an input or not."""

    name: str
    kind: str
    ignored: bool = False


def among_empty(listed: Iterable[Column], width: int) -> Sequence[Column]:
    """The columns of a very wide sparse matrix, of which all but the `listed` are constant."""
    return Numbered(width, _empty_column, {Positions(width)[column.name]: column for column in listed})


def _empty_column(place: int) -> Column:
    return Column(column_name(place), "constant")


@dataclass(frozen=True, eq=False)
class Input:
    """One row of the code matrix. Code 0 is a gap.

    An ordered input has `cuts`, and x <= cuts[i] exactly where its code is at most i + 1. Dates are in seconds since
    1970. A nominal input has `levels`: level j has code j + 1, and with `has_other` all others share one last code.

    A text or vector column is the `source` of many numeric inputs. Such an input's `role` says what its `part` names:
    a "measure" of the text, a "word" in it, the number that some rare words are "hashed" to, a place in the vector
    of its "meaning", or a "place" in a vector column. Any column may also be the source of a hint's "comparison", which
    is a flag like a word's. The kind "text" is that of format 1, where whole cells were levels.
    """

    name: str
    kind: str
    counts: NDArray[np.int64]  # Of each code in the sample. A code that only rows outside it have counts 0.
    cuts: NDArray[np.float64] = field(default_factory=lambda: np.empty(0))
    levels: tuple[str, ...] = ()
    has_other: bool = False
    source: str = ""
    role: str = ""
    part: str = ""

    @property
    def column(self) -> str:
        """The column that it is read from."""
        return self.source if self.role else self.name

    @property
    def is_word(self) -> bool:
        """Whether it is a flag, with code 2 where the text has the word and else 1."""
        return self.role in ("word", "hashed")

    @property
    def nominal(self) -> bool:
        return self.kind in ("nominal", "text")

    @property
    def n_codes(self) -> int:
        return 1 + len(self.levels) + self.has_other if self.nominal else 2 + len(self.cuts)


@dataclass(frozen=True, eq=False)
class Schema:
    """Travels with every model, and is applied to new rows by column name, or by position if it is not `named`."""

    columns: Sequence[Column]
    inputs: tuple[Input, ...]
    named: bool = True
    reading: Reading | None = None  # of the file that it was learned from
    text_model: TextModel | None = None  # which gives the inputs with the role "meaning"

    @property
    def listed_columns(self) -> tuple[Column, ...]:
        """All but the empty ones of a very wide sparse matrix."""
        return tuple(self.columns.listed.values() if isinstance(self.columns, Numbered) else self.columns)

    @cached_property
    def nominal(self) -> NDArray[np.bool_]:
        """Whether each input is nominal."""
        return np.array([each.nominal for each in self.inputs], np.bool_)

    @cached_property
    def n_codes(self) -> NDArray[np.int32]:
        """How many codes each input has, with that of the gap."""
        return np.array([each.n_codes for each in self.inputs], np.int32)

    @cached_property
    def by_column(self) -> dict[str, list[int]]:
        """The places of the inputs of each column that has any."""
        places: dict[str, list[int]] = {}
        for place, each in enumerate(self.inputs):
            places.setdefault(each.column, []).append(place)
        return places

    @property
    def input_columns(self) -> list[str]:
        """The columns that new rows need."""
        return list(self.by_column)

    @cached_property
    def crowd(self) -> NDArray[np.bool_] | None:
        """Marks words and the places of meanings and vectors, which would outnumber the other inputs. Else None."""
        marks = np.array([each.is_word or each.role in ("meaning", "place") for each in self.inputs], np.bool_)
        return marks if marks.any() else None

    @cached_property
    def meaning(self) -> NDArray[np.bool_]:
        """Whether each input is a place of a text's meaning."""
        return np.array([each.role == "meaning" for each in self.inputs], np.bool_)

    @property
    def texts_without_meaning(self) -> list[str]:
        """The columns that a text model would add to, if there is none."""
        if self.text_model:
            return []
        return list(dict.fromkeys(each.column for each in self.inputs if each.role == "measure"))

    def column_sums(self, per_input: NDArray[np.float64]) -> dict[str, float]:
        """For each of `input_columns`, the sum over its inputs."""
        return {name: float(per_input[places].sum()) for name, places in self.by_column.items()}

    @property
    def input_kinds(self) -> dict[str, str]:
        """A file of new rows is read with these, whatever its columns look like there."""
        return {each.column: _KIND_OF_ROLE.get(each.role, each.kind) for each in self.inputs if each.role != ROLE}

    @cached_property
    def comparisons(self) -> dict[Comparison, int]:
        """The place of each input that tells whether a row meets one."""
        inputs = enumerate(self.inputs)
        return {Comparison.from_part(each.source, each.part): place for place, each in inputs if each.role == ROLE}

    def __eq__(self, other: object) -> bool:
        """Equal schemas code rows alike, however those were read."""
        return isinstance(other, Schema) and self.to_json() == other.to_json()

    def __hash__(self) -> int:
        return hash(self.listed_columns)

    def to_json(self, *, with_reading: bool = False) -> str:
        """Strict JSON, from which `from_json` makes an equal schema."""
        inputs = [{k: v for k, v in vars(each).items() if each.role or k not in _DERIVED} for each in self.inputs]
        columns = self.listed_columns
        stored: dict[str, Any] = {"columns": [*map(vars, columns)], "inputs": inputs}
        if len(columns) < len(self.columns):
            stored["width"] = len(self.columns)
        if with_reading and self.reading:
            stored["reading"] = vars(self.reading)
        if self.text_model:
            stored["text_model"] = self.text_model.stored()
        derived = any(each.role for each in self.inputs) or any(column.kind == "vector" for column in columns)
        newest = self.comparisons or "reading" in stored or "text_model" in stored
        version = 3 if newest else 2 if derived or "width" in stored else 1
        stored = {"format": version, **stored, "named": self.named}
        return json.dumps(stored, allow_nan=False, default=np.ndarray.tolist)

    @staticmethod
    def from_json(text: str | bytes) -> "Schema":
        """Read a schema, and check everything that a kernel will rely on."""
        try:
            stored = json.loads(text)
            if (version := _typed(stored["format"], int)) <= FORMAT:
                return _read_schema(stored)
        except KeyError as error:
            raise TableError(f"The stored schema is damaged: {error} is missing.") from error
        except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
            raise TableError(f"The stored schema is damaged: {error}.") from error
        raise TableError(f"The stored schema has format {version}, and {FORMAT} is known.", "Upgrade queryforest.")


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def _typed(value: Any, expected: type) -> Any:
    if type(value) is not expected:
        raise TypeError(f"found {type(value).__name__} in place of {expected.__name__}")
    return value


def _list_of(values: Any, expected: type) -> list[Any]:
    return [_typed(value, expected) for value in _typed(values, list)]


def _read_schema(stored: dict[str, Any]) -> Schema:
    columns = tuple(map(_read_column, stored["columns"]))
    inputs = tuple(map(_read_input, stored["inputs"]))
    _check_names(columns, inputs)
    width = _typed(stored.get("width", 0), int)
    _require(0 <= width <= MAX_SPARSE_COLUMNS, "its width is out of range")
    named = _typed(stored["named"], bool)
    reading = Reading(**stored["reading"]) if "reading" in stored else None
    model = TextModel.from_stored(stored["text_model"]) if "text_model" in stored else None
    schema = Schema(among_empty(columns, width) if width else columns, inputs, named, reading, model)
    _check_derived(schema)
    return schema


def _read_column(stored: dict[str, Any]) -> Column:
    _require(stored["kind"] in KINDS, f"{stored['kind']!r} is no kind")
    return Column(_typed(stored["name"], str), stored["kind"], _typed(stored["ignored"], bool))


def _read_input(stored: dict[str, Any]) -> Input:
    read = Input(
        _typed(stored["name"], str),
        stored["kind"],
        np.array(_list_of(stored["counts"], int), np.int64),
        np.array(_list_of(stored["cuts"], float), np.float64),
        tuple(_list_of(stored["levels"], str)),
        _typed(stored["has_other"], bool),
        *(_typed(stored.get(name, ""), str) for name in _DERIVED),
    )
    of = f'of "{read.name}"'
    _require(read.kind in _INPUT_KINDS, f"the kind {of} is not that of an input")
    _require(not (len(read.cuts) if read.nominal else read.levels or read.has_other), f"the codes {of} misfit its kind")
    _require(np.isfinite(read.cuts).all() and (read.cuts[1:] > read.cuts[:-1]).all(), f"the cuts {of} do not rise")
    _require(len({level.casefold() for level in read.levels} - {""}) == len(read.levels), f"the levels {of} repeat")
    _require(len(read.counts) == read.n_codes and read.counts.min() >= 0, f"the counts {of} do not fit its codes")
    return read


def _check_names(columns: tuple[Column, ...], inputs: tuple[Input, ...]) -> None:
    names = {each.name for each in inputs}
    _require(inputs, "it has no inputs")
    _require(len({column.name for column in columns}) == len(columns) and len(names) == len(inputs), "names repeat")
    usable = {column.name for column in columns if not column.ignored}
    _require({each.column for each in inputs} <= usable, "an input has no column")


def _check_derived(schema: Schema) -> None:
    for flag in (schema.inputs[place] for place in schema.comparisons.values()):
        _require(flag.cuts.tolist() == [0.5] and flag.column in schema.input_kinds, f'"{flag.name}" is no comparison')
    for column in schema.listed_columns:
        inputs = [schema.inputs[place] for place in schema.by_column.get(column.name, ())]
        inputs = [each for each in inputs if each.role != ROLE]
        if not any(each.role for each in inputs):
            continue
        fits = all(_KIND_OF_ROLE.get(each.role) == column.kind and each.kind == "numeric" for each in inputs)
        fits &= len({(each.role, each.part) for each in inputs}) == len(inputs)
        meant = [each.part for each in inputs if each.role == "meaning"]
        fits &= meant == [*map(str, range(len(meant)))] and (schema.text_model is not None or not meant)
        for place, each in enumerate(inputs):
            known = {
                "measure": each.part in MEASURES,
                "hashed": each.part.isdecimal(),
                "place": each.part == str(place),
            }
            fits &= known.get(each.role, True) and (not each.is_word or each.cuts.tolist() == [0.5])
        _require(fits, f'the inputs of "{column.name}" do not fit it')
