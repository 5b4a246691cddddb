"""A project notes the guesses that it gives out, and knows them again in a file that has lost a model's columns."""

import zlib
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from queryforest.labels.classes import class_text
from queryforest.project.db import log, written
from queryforest.project.workspace import Workspace

if TYPE_CHECKING:
    from queryforest.models.predicting import Predicting
    from queryforest.table.pool import Part

Guesses = NDArray[np.void]
_GUESS = np.dtype([("label", "<f8"), ("confidence", "<f4")])  # A class is its name's checksum.
_MOST_ROWS = 1_000_000
_SAME = 1e-8  # A spreadsheet keeps nine digits or more.
_ROUNDING = 0.00051  # of a confidence with three decimals
_SHORT = 6  # digits, which a measurement can share with a prediction by chance


class Noted:
    """The guesses for the pool's first rows. If they are not noted on their way to a file, they are computed."""

    def __init__(self, workspace: Workspace) -> None:
        with workspace.reading() as (db, self.state):
            self.snapshot = workspace.snapshot_in(db, self.state)
        self._workspace, self._parts = workspace, dict[int, Guesses]()

    def note(self, part: "Part", classes: Sequence[Any], labels: NDArray[Any], confidences: NDArray[Any]) -> None:
        """`labels` are numbers, or places among the classes."""
        if part.start < _MOST_ROWS:
            self._parts[part.start] = _guesses(_checksums(classes)[labels] if classes else labels, confidences)

    def note_outputs(self, part: "Part", outputs: NDArray[Any]) -> None:
        if part.start < _MOST_ROWS:
            self._parts[part.start] = _of_outputs(self.snapshot.model(), outputs)

    def save(self) -> None:
        if not self._workspace.database.writable:
            return
        parts = [self._parts[start] for start in sorted(self._parts)] or self._computed()
        with self._workspace.database.write() as db:
            written.remember(db, np.concatenate(parts)[:_MOST_ROWS].tobytes())

    def _computed(self) -> list[Guesses]:
        """Where the parts are, which may be on workers."""
        predict, model = self.snapshot.predictor(), self.snapshot.model()

        def of_part(part: "Part") -> list[Guesses]:
            pieces = part.pieces(len(model.classes)) if part.start < _MOST_ROWS else ()
            return [_of_outputs(model, predict(codes, rows)) for codes, rows in pieces]

        return list(chain.from_iterable(self.snapshot.pool.map(of_part)))


class Lines:
    """A file's labels, beside the guesses for their rows. A label that a person has given before tells nothing."""

    def __init__(self, workspace: Workspace, labels: Mapping[int, Any], confidences: Mapping[int, float]) -> None:
        with workspace.reading() as (db, state):
            past = log.entries(db, state.settings, list(labels))
            known = {(each.row, each.label) for each in past if each.source == log.PERSON}
            labels = {row: label for row, label in labels.items() if (row, label) not in known}
            self._rows = rows = np.array(sorted(labels), np.int64)
            self._given = [_at(np.frombuffer(each, _GUESS), rows) for each in written.newest_first(db)]
        self._workspace, self._regression = workspace, state.settings.regression
        said = [labels[row] for row in rows.tolist()]
        sure = np.array([confidences.get(row, np.nan) for row in rows.tolist()])
        self._said = _guesses(np.array(said) if self._regression else _checksums(said), sure)
        self._telling = np.array([*map(_is_long, said)], np.bool_) if self._regression else (sure > 0) & (sure <= 1)

    def are_guesses(self, ask_model: bool) -> bool:
        """Whether most have numbers that were given out, or with `ask_model` those that would be given out now."""
        if not self._telling.any():
            return False
        if (found := any(map(self._repeat, self._given))) or not ask_model:
            return found
        if not (now := self._workspace.snapshot()).has_model:
            return False
        self._given.insert(0, _of_outputs(now.model(), now.outputs_at(self._rows)))
        return self._repeat(self._given[0])

    def changed(self) -> list[int]:
        """The rows whose labels differ from the guesses that the file is most like."""
        if not self._given:
            return []
        nearest = max(self._given, key=lambda each: (self._same_confidence(each).sum(), self._same_label(each).sum()))
        return list(self._rows[~self._same_label(nearest) & ~np.isnan(nearest["label"])].tolist())

    def _repeat(self, given: Guesses) -> bool:
        same = self._same_label(given) & (self._same_confidence(given) | self._regression)
        compared = ~np.isnan(given["label"]) & (self._telling | (not self._regression))
        return bool(np.count_nonzero(same & compared) > np.count_nonzero(compared) / 2)

    def _same_label(self, given: Guesses) -> NDArray[np.bool_]:
        return np.asarray(np.isclose(self._said["label"], given["label"], rtol=_SAME * self._regression, atol=0))

    def _same_confidence(self, given: Guesses) -> NDArray[np.bool_]:
        return np.asarray(np.isclose(self._said["confidence"], given["confidence"], rtol=0, atol=_ROUNDING))


def _guesses(labels: NDArray[Any], confidences: Any) -> Guesses:
    guesses = np.empty(len(labels), _GUESS)
    guesses["label"], guesses["confidence"] = labels, confidences
    return guesses


def _of_outputs(model: "Predicting", outputs: NDArray[Any]) -> Guesses:
    if not model.classes:
        return _guesses(outputs[:, 0], np.nan)
    labels, places, confidences = model.guesses(outputs)
    return _guesses(_checksums(labels)[places], confidences)


def _at(guesses: Guesses, rows: NDArray[np.int64]) -> Guesses:
    found = guesses.take(rows, mode="clip")
    found[rows >= len(guesses)] = np.nan, np.nan
    return found


def _checksums(classes: Sequence[Any]) -> NDArray[np.float64]:
    return np.array([zlib.crc32(ascii(class_text(name)).encode()) for name in classes], np.float64)


def _is_long(number: float) -> bool:
    return bool(number % 1) and float(f"{number:.{_SHORT}g}") != number
