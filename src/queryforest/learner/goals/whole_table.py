"""Every row's label: a person's where there is one, and else the model's guess."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from queryforest.engine.trees import Codes, Floats
from queryforest.labels.classes import Classes, class_text, of_one_type
from queryforest.labels.goal import Claim
from queryforest.learner.goals.proof import known_labels, standing
from queryforest.learner.goals.reporting import live_claim
from queryforest.learner.snapshot import Snapshot
from queryforest.models.predicting import Predicting
from queryforest.table.pool import Part
from queryforest.wording import spare_name

_SOURCES = pl.Series(["model", "person"])

Guessed = tuple[NDArray[Any], Floats]  # numbers, places among the classes or sets of tags, and confidences


class Labelled(NamedTuple):
    labels: NDArray[Any]
    by_person: NDArray[np.bool_]
    confidences: Floats
    classes: tuple[Any, ...]  # which `labels` are places among. For tags, these are the sets that the part has.


class WholeTable:
    """`of_part` holds no rows, so that it can be sent to where a part is."""

    def __init__(self, now: Snapshot) -> None:
        known, claim = known_labels(now.answers), _proved_claim(now)
        classes = Classes(tuple(dict.fromkeys([*now.answers.classes.names, *(claim.classes if claim else ())])))
        self._target, self._tags = now.target or "label", now.tags
        self._rows = np.array(sorted(known), np.int64)
        given = [known[row] for row in self._rows.tolist()]
        self._guess: Callable[[Part], Guessed]
        if now.tags:
            classes, self._guess = Classes(tuple(dict.fromkeys(given))), partial(_tagged, now.model(), now.predictor())
        elif claim:
            self._guess = partial(_frozen, claim, classes)
        else:
            self._guess = partial(_predicted, now.predictor(), len(classes.names))
        self._labels = np.array(given, np.float64) if now.regression else classes.numbers(given)
        self._classes = classes.names

    def of_part(self, part: Part) -> Labelled:
        (labels, confidences), classes = self._guess(part), self._classes
        if self._tags:
            classes = tuple(dict.fromkeys([*classes, *labels]))
            labels = Classes(classes).numbers(labels.tolist())
        by_person, own = np.zeros(len(part), np.bool_), part.locate(self._rows)
        labels[own] = self._labels[self._rows.searchsorted(own + part.start)]
        by_person[own], confidences[own] = True, 1
        return Labelled(labels, by_person, confidences, classes)

    def frame(
        self, ids: pl.Series, found: Labelled, cells: Sequence[pl.Series] = (), taken: Sequence[str] = ()
    ) -> pl.DataFrame:
        """Our columns give way to the `taken` names, which are the user's."""
        classes = [*map(class_text, found.classes)] if self._tags else of_one_type(found.classes)
        own = [
            (self._target, pl.Series(classes).gather(found.labels) if classes else pl.Series(found.labels)),
            ("source", _SOURCES.gather(found.by_person.astype(np.int64))),
            ("confidence", pl.Series(found.confidences.round(3), nan_to_null=True)),
        ]
        columns = [ids]
        for name, column in own:
            columns.append(column.alias(spare_name(name, (*taken, *(each.name for each in columns)))))
        return pl.DataFrame([*columns, *cells])


def all_labels(now: Snapshot) -> pl.DataFrame:
    whole, ids = WholeTable(now), now.finder.ids(np.arange(len(now.pool)))
    typed = pl.Series(now.finder.id_column or "row", of_one_type(ids.tolist()) if ids.dtype == object else ids)
    parts = now.pool.map(whole.of_part)
    starts = accumulate((len(found.labels) for found in parts), initial=0)
    frames = [whole.frame(typed.slice(at, len(found.labels)), found) for at, found in zip(starts, parts, strict=False)]
    return pl.concat(frames, rechunk=True)


def _proved_claim(now: Snapshot) -> Claim | None:
    """A proof is of the frozen guesses, and of no later model's, however much better that is."""
    if now.pursuit is None or now.pursuit.goal.measure != "accuracy":
        return None
    claim = live_claim(now.pursuit, now.answers, len(now.pool))
    return claim if claim and standing(now.pursuit.goal, claim, now.answers, len(now.pool)).proved else None


def _frozen(claim: Claim, classes: Classes, part: Part) -> Guessed:
    return classes.numbers(claim.classes)[claim.guesses[part.rows]], claim.confidences[part.rows].astype(np.float64)


def _tagged(model: Predicting, predict: Callable[[Codes, NDArray[np.int64]], Floats], part: Part) -> Guessed:
    found = []
    for codes, rows in part.pieces(len(model.classes)):
        sets, places, confidences = model.guesses(predict(codes, rows))
        found.append((np.fromiter(sets, object)[places], confidences))
    labels, confidences = map(np.concatenate, zip(*found, strict=True))
    return labels, confidences


def _predicted(predict: Callable[[Codes, NDArray[np.int64]], Floats], n_classes: int, part: Part) -> Guessed:
    """A number has no confidence."""
    found = []
    for codes, rows in part.pieces(n_classes):
        own = predict(codes, rows)
        found.append((own.argmax(axis=1), own.max(axis=1)) if n_classes else (own[:, 0], np.full(len(own), np.nan)))
    labels, confidences = map(np.concatenate, zip(*found, strict=True))
    return labels, confidences
