"""All that a job has been taught."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from queryforest.labels.classes import Classes
from queryforest.labels.hints import Hint


class Drawn(NamedTuple):
    """How a row came into an audit."""

    audit: int  # tells one audit from another
    weight: float  # the rows that it stands for
    table_rows: int  # that the table had then


@dataclass(frozen=True)
class Answers:
    """A change replaces it whole, so a reader on another thread never sees half of one."""

    classes: Classes
    labels: dict[int, Any] = field(default_factory=dict)  # in the order in which the rows were first taught
    skipped: frozenset[int] = frozenset()
    first: tuple[int, ...] = ()  # the rows of the first `teach` that had labels
    first_queried: bool = False  # A query chose most of them. Otherwise the user brought them.
    drawn: dict[int, Drawn] = field(default_factory=dict)  # Audit rows, which are never among `labels` or `skipped`.
    audited: dict[int, Any] = field(default_factory=dict)  # their labels, with None for a skip
    confirmed: frozenset[int] = frozenset()  # rows of a project whose label was given twice, as when a review kept it
    descriptions: dict[Any, str] = field(default_factory=dict)  # what some of the classes mean
    hints: tuple[Hint, ...] = ()

    @property
    def rows(self) -> NDArray[np.int64]:
        return np.sort(np.fromiter(self.labels, np.int64, len(self.labels)))

    @property
    def values(self) -> list[Any]:
        return [self.labels[row] for row in self.rows.tolist()]

    @property
    def n_audited(self) -> int:
        return sum(label is not None for label in self.audited.values())

    def updated(self, given: Mapping[int, Any], regression: bool, queried: Collection[int] = ()) -> "Answers":
        """With these rows' checked labels, where None is a skip. `queried` has the rows that a query handed out."""
        own = {row: label for row, label in given.items() if row not in self.drawn}
        audited = self.audited | {row: label for row, label in given.items() if row in self.drawn}
        labels = {row: label for row, label in (self.labels | own).items() if label is not None}
        classes = self.classes
        if not (regression or classes.fixed):
            classes = Classes(Classes.of({*labels.values(), *audited.values()} - {None}).names, tags=classes.tags)
        skipped = self.skipped.difference(own).union(row for row, label in own.items() if label is None)
        after = replace(self, classes=classes, labels=labels, skipped=skipped, audited=audited)
        after = after if regression else after.with_named_classes()
        if first := tuple(row for row in self.first if row in labels):
            return replace(after, first=first)
        return after.starting_with(labels, queried)

    def with_named_classes(self) -> "Answers":
        """With the classes that the hints and descriptions name, and each of those spelt as its class is."""
        classes = self.classes.expecting([*self.descriptions, *(hint.label for hint in self.hints)])
        hints = tuple(replace(hint, label=classes.named(hint.label)) for hint in self.hints)
        descriptions = {classes.named(name): text for name, text in self.descriptions.items()}
        return replace(self, classes=classes, hints=hints, descriptions=descriptions)

    def starting_with(self, rows: Collection[int], queried: Collection[int]) -> "Answers":
        return replace(self, first=tuple(rows), first_queried=2 * sum(row in queried for row in rows) > len(rows))

    def earlier(self, n: int) -> "Answers":
        """With only the first n training labels."""
        labels = dict(list(self.labels.items())[:n])
        return replace(self, labels=labels, first=tuple(row for row in self.first if row in labels))
