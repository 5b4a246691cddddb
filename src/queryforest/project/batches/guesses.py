"""Telling a model's guesses from people's labels, in a file that `predict` or `export` wrote and a user has changed."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from queryforest.labels.classes import label_key, prediction_columns
from queryforest.project.db import handouts, log
from queryforest.project.workspace import Workspace
from queryforest.table.streaming.stream import Stream
from queryforest.wording import counted, folded, listed

(_UNNAMED,) = prediction_columns(None, ())
_CHANCE, _BOUNDS = "p_", ["low", "high"]
_FOLLOWING = 0.98  # of a table's labels are the likeliest class. Fewer are true labels beside some model's scores.
_LONG = 8  # digits. A spreadsheet keeps nine or more of a prediction's.
_SHORT = 6
_MOSTLY = 0.9
_ENOUGH = 5  # numbers, to go by their digits alone
_COMPARED = 2000  # numbers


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


def sign_in_numbers(workspace: Workspace, numbers: Mapping[int, float], bare: bool) -> str | None:
    """Why these look like predictions, which have no column of their own. A `bare` file has no cells of the rows."""
    numbers = dict(list(numbers.items())[:_COMPARED])
    with workspace.reading() as (db, state):
        known = log.some_labels(db, state.settings, _COMPARED / max(log.tallies(db, state.settings).total(), 1))
        asked_for = numbers.keys() <= set(handouts.pending_rows(db))
    if not (known and numbers and bare):
        return None
    digits, usual = np.array([*map(_digits, numbers.values())]), max(map(_digits, known.values()))
    longer = usual <= _SHORT and np.mean(digits >= _LONG) >= _MOSTLY
    if longer and min(len(known), len(numbers)) >= _ENOUGH and not asked_for:
        return "like predictions, they have far more digits than the project's labels"
    rows = np.array(sorted(row for row, number in numbers.items() if known.get(row) != number), np.int64)
    if not (len(rows) and np.median(digits) > min(usual, _SHORT)):  # Only then is a fit worth its time.
        return None
    now = workspace.snapshot()
    predicted = now.predictor()(now.pool.take(rows), rows)[:, 0]
    same = np.isclose([numbers[row] for row in rows.tolist()], predicted, rtol=1e-6, atol=0)
    return "they are the numbers that the model predicts" if same.mean() > 0.5 else None


def _source(rows: Stream, names: Collection[str]) -> Marks | None:
    """Where a table has such a column of its own, ours has the longer name."""
    source, confidence = (
        max((name for name in names if _plain(name) == wanted), key=len, default=None)
        for wanted in ("source", "confidence")
    )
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
    """Whether the columns are each class's probability, and the labels the likeliest class or the sides of a cut."""
    places = {label_key(name.removeprefix(_CHANCE)): place for place, name in enumerate(columns.columns)}
    meant = {label: places.get(label_key(label), -1) for label in labels.unique()}
    if not all(dtype.is_numeric() for dtype in columns.dtypes) or -1 in meant.values():
        return False
    chances, said = columns.to_numpy(), np.array([meant[label] for label in labels])
    if not np.allclose(chances.sum(axis=1), 1, atol=0.05):
        return False
    cut = len(places) == len(meant) == 2 and chances[said == 0, 1].max() < chances[said == 1, 1].min()
    return bool(cut or np.mean(chances[np.arange(len(said)), said] >= chances.max(axis=1)) >= _FOLLOWING)


def _words(cells: pl.Series) -> pl.Series:
    return cells.cast(pl.String).str.strip_chars().str.to_lowercase()


def _plain(name: str) -> str:
    return name.casefold().rstrip("_")


def _digits(number: float) -> int:
    return len(f"{abs(number):.12e}".partition("e")[0].replace(".", "").rstrip("0"))
