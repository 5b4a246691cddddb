"""A rule of thumb: the rows that meet a condition tend to be of a class, or to have high or low numbers."""

from dataclasses import dataclass, replace
from typing import Any

from queryforest.table.comparison import Comparison

SIDES = {"high": 1, "low": -1}  # what a hint says in regression


@dataclass(frozen=True)
class Hint:
    number: int
    condition: str  # as it was typed
    label: Any
    alternatives: tuple[tuple[Comparison, ...], ...]  # A row meets it if it meets all the comparisons of any of them.
    names: tuple[tuple[Comparison, str], ...]  # each comparison, as people read it

    @classmethod
    def from_plain(cls, stored: dict[str, Any]) -> "Hint":
        """From its fields as JSON gives them back."""
        alternatives = tuple(tuple(Comparison(*each) for each in terms) for terms in stored["alternatives"])
        names = tuple((Comparison(*each), name) for each, name in stored["names"])
        return replace(cls(**stored), alternatives=alternatives, names=names)
