"""One comparison of a column's cells, such as `amount > 1000`, in a form that means the same for any table."""

import math
from collections.abc import Callable, Iterable
from functools import reduce
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

ROLE = "comparison"  # of the input that says whether a row meets one
ORDERED = ("numeric", "date")
_TESTS = (*ORDERED, "is", "contains")

Term = TypeVar("Term")
Flags = NDArray[np.bool_]


class Comparison(NamedTuple):
    """A test that is ORDERED has two numbers as its `value`: the least that meets it, and the greatest."""

    column: str
    test: str
    value: str  # For "is" and "contains", a level's key. That of a gap is empty.
    negated: bool = False

    @classmethod
    def between(cls, column: str, kind: str, low: float, high: float) -> "Comparison":
        return cls(column, kind, f"{low!r} {high!r}")

    @classmethod
    def from_part(cls, column: str, part: str) -> "Comparison":
        """The reverse of `part`. Raises a ValueError if it is not one."""
        test, value = part.removeprefix("not ").split(" ", 1)
        read = cls(column, test, value, part.startswith("not "))
        if test not in _TESTS or (test in ORDERED and np.isnan(read.bounds).any()):
            raise ValueError(f"{part!r} is no comparison")
        return read

    @property
    def part(self) -> str:
        """As a schema stores it."""
        return f"{'not ' * self.negated}{self.test} {self.value}"

    @property
    def bounds(self) -> tuple[float, float]:
        low, high = map(float, self.value.split())
        return low, high

    @property
    def direction(self) -> int:
        """1 if it asks for large values, -1 for small ones, and else 0."""
        return (self.bounds[1] == math.inf) - (self.bounds[0] == -math.inf) if self.test in ORDERED else 0


def any_of_all(alternatives: Iterable[Iterable[Term]], met: Callable[[Term], Flags]) -> Flags:
    """The rows that meet all the terms of any alternative."""
    return reduce(np.logical_or, (reduce(np.logical_and, map(met, terms)) for terms in alternatives))
