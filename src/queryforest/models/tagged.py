"""Labelled rows that have any number of tags."""

from dataclasses import dataclass, field, fields, replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from queryforest.engine.grower import Training
from queryforest.engine.trees import Floats, Integers

_PULL = 1.5  # toward the share of all tags, in rows that have the tag


@dataclass(frozen=True)
class Tagged(Training):
    """Each distinct set of tags counts as a class, so that `targets` tell which labels are equal."""

    marks: NDArray[np.bool_] = field(kw_only=True)  # (rows, all the job's tags)

    @classmethod
    def of(cls, rows: Training, marks: NDArray[np.bool_]) -> "Tagged":
        sets: dict[bytes, int] = {}
        numbers = np.array([sets.setdefault(own.tobytes(), len(sets)) for own in marks], np.float64)
        own: dict[str, Any] = {"targets": numbers, "n_classes": max(len(sets), 1), "marks": marks}
        return cls(**{each.name: getattr(rows, each.name) for each in fields(Training)} | own)

    def take(self, rows: Integers) -> "Tagged":
        return replace(cast("Tagged", super().take(rows)), marks=self.marks[rows])


def marks_of(training: Training) -> NDArray[np.bool_]:
    """Which classes or tags each row has."""
    if isinstance(training, Tagged):
        return training.marks
    return np.asarray(training.targets[:, None] == np.arange(training.n_classes))


def usual_shares(marks: NDArray[np.bool_]) -> Floats:
    """Each tag's share of the rows, drawn toward that of all tags. Before any label, a row has a tag or two."""
    common = (marks.sum() + 3) / (marks.size + 2 * marks.shape[1] + 4)
    return np.asarray((marks.sum(axis=0) + _PULL) / (len(marks) + _PULL / common))
