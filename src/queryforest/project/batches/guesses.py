"""Telling a model's guesses from people's labels, in a file that `predict` or `export` wrote and a user has changed."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from queryforest.labels.classes import label_key, prediction_columns
from queryforest.labels.tag_cells import NO_TAG, TAG_MARK
from queryforest.project.db import log
from queryforest.table.streaming.stream import Stream
from queryforest.wording import counted, folded, listed

(_UNNAMED,) = prediction_columns(None, ())
_CHANCE, _BOUNDS = "p_", ["low", "high"]


class Marks(NamedTuple):
    """The columns that a file has for being a model's output."""

    columns: Sequence[str] = ()
    source: str | None = None  # tells the lines apart. Without it, they are all the model's.

    def guessed(self, lines: pl.DataFrame) -> pl.Series:
        if self.source:
            return _words(lines[self.source]).eq_missing(log.MODEL)
        return pl.repeat(bool(self.columns), len(lines), eager=True)

    @property
    def sign(self) -> str:
        if self.source:
            return f'they have "{log.MODEL}" in the column "{self.source}"'
        names = listed([f'"{name}"' for name in self.columns], 3)
        return f"the file has a model's columns ({names})"


def kept_as_guesses(count: int, file: str, sign: str) -> str:
    """The cause of a warning."""
    return (
        f"{counted(count, 'label')} in {file} came from a model: {sign}. Those are kept as the model's guesses, "
        "which replace no person's answer, answer no audit, train nothing and count in no proof."
    )


def marks_of_file(others: pl.DataFrame, label_name: str, target: str, classes: Iterable[Any]) -> Marks:
    """For a file of labels. `others` has its columns that are not the table's, nor the ids or the labels."""
    if {folded(target), _UNNAMED} & set(map(folded, others.columns)):
        return Marks()  # The prediction stands beside the labels, so someone has added those.
    if marks := _source(Stream.of(others), others.columns):
        return marks
    bounds = _BOUNDS if set(_BOUNDS) <= set(others.columns) else []
    return Marks(
        _chances(others.columns, classes) or bounds or ([label_name] if label_name == _UNNAMED != target else [])
    )


def marks_of_table(rows: Stream, target: str, own: Collection[str | None]) -> Marks:
    """For a table, where any name may be an input's, so that probabilities count only if the labels follow them."""
    names = [name for name in rows.columns if name != target and name not in own]
    if marks := _source(rows, names):
        return marks
    chances = [name for name in names if name.startswith(_CHANCE)]
    lines = next(iter(rows.select([target, *chances])), None) if len(chances) > 1 else None
    if lines is None or len(lines.drop_nulls()) < max(len(lines), 1):  # A model leaves no row without a label.
        return Marks()
    return Marks(chances if _follow(lines[target], lines.select(chances)) else ())


def confidences_in(others: pl.DataFrame) -> pl.Series | None:
    """A person can give a confidence too, so it marks nothing until it is found to be the model's."""
    if name := _ours("confidence", others.columns):
        return others[name].str.strip_chars().str.replace(",", ".").cast(pl.Float64, strict=False)
    return None


def _ours(wanted: str, names: Iterable[str]) -> str | None:
    """Where a table has such a column of its own, ours has the longer name."""
    return max((name for name in names if name.casefold().rstrip("_") == wanted), key=len, default=None)


def _source(rows: Stream, names: Collection[str]) -> Marks | None:
    source, confidence = _ours("source", names), _ours("confidence", names)
    if source is None:
        return None
    if confidence and any((cells.cast(pl.Float64, strict=False) > 1).any() for cells in rows.column(confidence)):
        confidence = None
    ours = guessed = others = False
    for cells in rows.column(source) if rows.types[source] in (pl.String, pl.Categorical, pl.Enum) else ():
        words = _words(cells.drop_nulls().unique())
        known = words.is_in([log.PERSON, log.MODEL])
        ours, guessed, others = ours or known.any(), guessed or log.MODEL in words, others or not known.all()
        if others and not confidence:
            return None
    if guessed or (ours and confidence and not others):
        return Marks([source, *filter(None, [confidence])], source)
    return None


def _chances(names: Iterable[str], classes: Iterable[Any]) -> list[str]:
    keys = set(map(label_key, classes))
    return [name for name in names if name.lower().startswith(_CHANCE) and label_key(name[len(_CHANCE) :]) in keys]


def _follow(labels: pl.Series, columns: pl.DataFrame) -> bool:
    """Whether the columns are each class's probability, and all labels the likeliest class or the sides of a cut."""
    places = {label_key(name.removeprefix(_CHANCE)): place for place, name in enumerate(columns.columns)}
    meant = {label: places.get(label_key(label), -1) for label in labels.unique()}
    if not all(dtype.is_numeric() for dtype in columns.dtypes):
        return False
    if -1 in meant.values():
        return _follow_as_tags(labels, columns.to_numpy(), list(places))
    chances, said = columns.to_numpy(), np.array([meant[label] for label in labels])
    if not np.allclose(chances.sum(axis=1), 1, atol=0.05) or np.isin(chances, (0, 1)).all():  # Those spell the labels.
        return False
    cut = len(places) == len(meant) == 2 and chances[said == 0, 1].max() < chances[said == 1, 1].min()
    return bool(cut or np.all(chances[np.arange(len(said)), said] >= chances.max(axis=1)))


def _follow_as_tags(labels: pl.Series, chances: NDArray[Any], keys: list[str | None]) -> bool:
    """Whether the labels are sets of these tags, and each tag is on the rows where it is likeliest."""
    sets = {label: {*map(label_key, str(label).split(TAG_MARK))} - {NO_TAG} for label in labels.unique()}
    if len(keys) < chances.shape[1] or set().union(*sets.values()) - {*keys} or np.isin(chances, (0, 1)).all():
        return False
    own = {label: [key in tags for key in keys] for label, tags in sets.items()}
    marks = np.array([own[label] for label in labels])
    return bool(np.all(np.where(marks, chances, 1).min(axis=0) >= np.where(marks, 0, chances).max(axis=0)))


def _words(cells: pl.Series) -> pl.Series:
    return cells.cast(pl.String).str.strip_chars().str.to_lowercase()
