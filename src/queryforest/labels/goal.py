"""What a job is to reach, and all that is kept of the work toward it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from queryforest.errors import Action, Option, QueryForestError, Remedy

MEASURES = ("accuracy", "recall")
MOST_ROWS = 100_000_000  # Their guesses are held in memory, and in one value of a project's database.


class Goal(NamedTuple):
    measure: str
    level: float

    @classmethod
    def given(cls, goal: Any, regression: bool, tags: bool = False) -> "Goal":
        example = Remedy("Write it like {}.", Option("goal", {"accuracy": 0.98}))
        if not isinstance(goal, Mapping) or len(goal) != 1 or next(iter(goal)) not in MEASURES:
            raise QueryForestError(f"A goal is one accuracy or one recall, not {goal!r}.", example)
        ((measure, level),) = goal.items()
        if not isinstance(level, Real) or not 0.5 <= float(level) < 1:
            raise QueryForestError(f"A goal's {measure} must be at least 0.5 and below 1, not {level!r}.", example)
        if regression:
            raise QueryForestError("A goal counts rows of the right class, and regression has no classes.")
        if tags:
            remedy = Remedy("Leave out {}, and measure the tags with {}.", Option("goal"), Action("audit"))
            raise QueryForestError("A goal counts rows of the one right class, so it cannot serve tags.", remedy)
        return cls(measure, float(level))

    def check_size(self, n_rows: int) -> None:
        if n_rows > MOST_ROWS:
            raise QueryForestError(f"A table with a goal can have {MOST_ROWS:,} rows, and this one has {n_rows:,}.")

    def allowed(self, n_rows: int, found: int) -> int:
        """How many rows may be wrong or, beside so many that were `found`, missed."""
        whole = n_rows if self.measure == "accuracy" else found / self.level
        return math.floor(whole * (1 - self.level) + 1e-9)


class Check(NamedTuple):
    """A row that was drawn at random, to see whether its guess is right."""

    row: int
    population: int  # the rows that it was drawn from
    stake: float  # the share of the evidence that is bet on a right guess


@dataclass(frozen=True, eq=False)
class Claim:
    """That few of these guesses are wrong. They never change, so each later label can only mend the table.

    For recall, the guess is that a row is not of the one class in `classes`, and the arrays are empty.
    """

    number: int  # among the job's claims, from 1
    measure: str
    n_rows: int
    classes: tuple[Any, ...]
    listed: bool  # whether the job's classes were a fixed list
    guesses: NDArray[np.uint16]  # places in `classes`
    confidences: NDArray[np.float16]
    checks: tuple[Check, ...] = ()
    # The rows that could not be drawn, from the check at this place on. Each counts as wrong unless it has a label.
    outside: dict[int, int] = field(default_factory=dict)

    def is_wrong(self, row: int, label: Any) -> bool:
        return bool(label == self.classes[0] if self.measure == "recall" else label != self.classes[self.guesses[row]])


@dataclass(frozen=True)
class Pursuit:
    goal: Goal
    claim: Claim | None = None  # the last, even if it has ended
    expected: int | None = None  # all the labels that the goal will have taken, as the last query saw it
    remarks: tuple[str, ...] = ()  # on that figure
    sought: Any = None  # the class of a search, once it is known
