"""Searching the pool, a stretch at a time. It holds no lock and waits for no fit, so labelling goes on meanwhile."""

import time
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from sqlite3 import Connection
from typing import Any, Literal, NamedTuple

import numpy as np

from queryforest.engine.threads import spans
from queryforest.engine.trees import Floats
from queryforest.errors import ProjectError, QueryForestError
from queryforest.labels.classes import class_text
from queryforest.models.auto.resemblance import resemblance
from queryforest.models.fitted import Fitted
from queryforest.models.foreign import Foreign
from queryforest.models.predicting import Predicting
from queryforest.project.db import log, people, reserved
from queryforest.project.db.search import spelt
from queryforest.project.serving.cell_filter import CellFilter, Typed
from queryforest.project.serving.desk import Desk
from queryforest.project.serving.guessing import guess_texts, latest_model
from queryforest.project.serving.queue import due_from_others
from queryforest.project.state import State
from queryforest.table.ids.finder import Rows

Order = Literal["table", "likeliest", "unsure", "highest", "lowest", "alike"]

_SECONDS = 0.2  # after which a stretch ends
_PIECE_ROWS, _PIECE_OUTPUTS = 8192, 2**19  # that are judged at once
_BY_MODEL = ("likeliest", "unsure", "highest", "lowest")


@dataclass(frozen=True)
class Search:
    person: str
    words: str = ""
    comparisons: Sequence[Typed] = ()
    either: bool = False  # One of the comparisons is enough.
    guessed: str | None = None  # the class that the model must guess, or a tag among those that it does
    low: float | None = None  # the ends of the numbers that it may guess
    high: float | None = None
    order: Order = "table"
    sought: str | None = None  # the class, for the order "likeliest"
    like: int | None = None  # the row, for the order "alike"
    answered: bool = False  # Rows with a label or a skip are found too.

    @property
    def needs_model(self) -> bool:
        return self.order in _BY_MODEL or (self.guessed, self.low, self.high) != (None, None, None)


class Find(NamedTuple):
    row: int
    score: float  # The higher comes first. In the table's order it is 0.
    guess: str | None
    answered: bool
    label: str | None


class Stretch(NamedTuple):
    finds: list[Find]
    next: int | None  # the row at which the search goes on


class Explorer:
    """Rows that measure the model or the people are never found, so their guess is never told."""

    def __init__(self, desk: Desk) -> None:
        self._desk, self._workspace = desk, desk.workspace

    def choices(self) -> dict[str, Any]:
        """What a comparison can be built from."""
        state = self._workspace.state()
        inputs = () if state.table.sparse else state.schema.inputs
        levels = {each.name: list(each.levels) for each in inputs if each.kind == "nominal"}
        return {"sparse": state.table.sparse, "levels": levels}

    def condition(self, search: Search, found: Sequence[int]) -> str:
        state = self._workspace.state()
        return _cell_filter(state, search).as_condition([row for row in found if row < state.n_rows])

    def search(self, search: Search, start: int, n: int, floor: float | None = None) -> Stretch:
        """At most n rows from `start` on: the first ones, or the best of a stretch whose score is above the floor."""
        with self._workspace.reading() as (db, state):
            hidden = _hidden(db, state, search.person)
        _check_search(state, search)
        if search.order == "alike" and search.like in hidden:
            raise ProjectError("That row is out for labelling, or measures the model. Choose another.")
        judge = _Judge(state, search, latest_model(self._desk) if search.needs_model else None)
        deadline = time.monotonic() + _SECONDS
        rows, scores, stop = np.zeros(0, np.int64), np.zeros(0), state.n_rows
        for piece, stop in self._pieces(state, search, start, hidden, judge.piece_rows):
            passed, own = judge.scored(piece)
            above = own > (-np.inf if floor is None else floor)
            rows, scores = np.append(rows, passed[above]), np.append(scores, own[above])
            best = np.argsort(-scores, kind="stable")[:n]
            rows, scores = rows[best], scores[best]
            if search.order == "table" and len(rows) == n:
                stop = int(rows[-1]) + 1
                break
            if time.monotonic() > deadline:
                break
        return Stretch(self._finds(search, judge, rows, scores), stop if stop < state.n_rows else None)

    def _pieces(
        self, state: State, search: Search, start: int, hidden: set[int], size: int
    ) -> Iterator[tuple[Rows, int]]:
        """The rows whose cells pass, a few at a time, each with the row up to which all are then looked at."""
        cells, starts = _cell_filter(state, search), state.table.starts
        for part in range(bisect_right(starts, start) - 1, len(starts) - 1):
            first, stop = max(start, starts[part]), starts[part + 1]
            with self._workspace.database.read() as db:
                answered = () if search.answered else reserved.answered_between(db, first, stop)
            rows = np.arange(first, stop)
            rows = rows[~np.isin(rows, np.array([*hidden, *answered], np.int64))]
            rows = cells.among(part, rows)
            for low, high in spans(len(rows), size) or [(0, 0)]:
                yield rows[low:high], int(rows[high]) if high < len(rows) else stop

    def _finds(self, search: Search, judge: "_Judge", rows: Rows, scores: Floats) -> list[Find]:
        guesses = judge.guesses(rows)
        with self._workspace.reading() as (db, state):
            hidden = _hidden(db, state, search.person)  # Some may have been drawn meanwhile.
            labels = log.latest_of(db, state.settings, rows.tolist())
        return [
            Find(row, score, guess, row in labels, spelt(state.settings, labels.get(row)))
            for row, score, guess in zip(rows.tolist(), scores.tolist(), guesses, strict=True)
            if row not in hidden
        ]


class _Judge:
    """The part of a search that needs the rows' codes: the model's guess, and the order."""

    def __init__(self, state: State, search: Search, model: Fitted | Foreign | None) -> None:
        self._state, self._search, self._model = state, search, model
        self._places = {class_text(name): at for at, name in enumerate(model.classes if model else ())}
        for name in {search.guessed, search.sought if search.order == "likeliest" else None} - {None}:
            if name not in self._places:
                raise ProjectError(f'The model knows nothing of "{name}" yet. Label a row with it first.')
        self.piece_rows = max(min(_PIECE_ROWS, _PIECE_OUTPUTS // max(len(self._places), 1)), 1)
        self._alike: Callable[[Any], Floats] | None = None
        if search.order == "alike":
            row = state.pool.take(np.array([search.like], np.int64))
            self._alike = resemblance(state.blank.survey, row, by_angle=state.table.sparse)

    def scored(self, rows: Rows) -> tuple[Rows, Floats]:
        """Those whose guess passes, with their scores."""
        search, model, scores = self._search, self._model, np.zeros(len(rows))
        if model is not None and len(rows):
            outputs = self._state.blank.outputs_at(rows, model)
            passed = self._passed(model, outputs)
            rows, scores = rows[passed], self._scores(model, outputs[passed])
        if self._alike is not None:
            rows = rows[rows != search.like]
            scores = self._alike(self._state.pool.take(rows)) if len(rows) else np.zeros(0)
        return rows, scores

    def guesses(self, rows: Rows) -> list[str | None]:
        """Only a search by the model tells them."""
        if (model := self._model) is None or not len(rows):
            return [None] * len(rows)
        return [*guess_texts(model, self._state.blank.outputs_at(rows, model))]

    def _passed(self, model: Predicting, outputs: Floats) -> Any:
        search = self._search
        if search.guessed is not None:
            place = self._places[search.guessed]
            return model.marks(outputs)[:, place] if model.tags else model.guesses(outputs)[1] == place
        low, high = -np.inf if search.low is None else search.low, np.inf if search.high is None else search.high
        return (low <= outputs[:, 0]) & (outputs[:, 0] <= high)

    def _scores(self, model: Predicting, outputs: Floats) -> Floats:
        match self._search.order:
            case "likeliest":
                return outputs[:, self._places[str(self._search.sought)]]
            case "unsure":
                return 1 - model.guesses(outputs)[2]
            case "highest":
                return outputs[:, 0]
            case "lowest":
                return -outputs[:, 0]
        return np.zeros(len(outputs))


def _check_search(state: State, search: Search) -> None:
    of_classes = search.guessed is not None or search.order in ("likeliest", "unsure")
    of_numbers = (search.low, search.high) != (None, None) or search.order in ("highest", "lowest")
    if of_classes if state.settings.regression else of_numbers:
        raise QueryForestError(f"This search is for {'classes' if of_classes else 'numbers'}, unlike the labels.")
    if search.order == "likeliest" and search.sought is None:
        raise QueryForestError("Name the class whose likeliest rows are to come first.")
    if search.order == "alike" and (search.like is None or search.like >= state.n_rows):
        raise QueryForestError(f"Name one of the table's {state.n_rows:,} rows, to find those like it.")


def _cell_filter(state: State, search: Search) -> CellFilter:
    return CellFilter.read(state, search.words, search.comparisons, search.either)


def _hidden(db: Connection, state: State, person: str) -> set[int]:
    person = people.known_as(db, person)
    return reserved.reserved_from(db, person).union(due_from_others(db, state, person))
