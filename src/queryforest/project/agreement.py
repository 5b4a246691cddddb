"""How far the people who labelled the same rows agree."""

from collections import Counter
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean
from typing import Any

from queryforest.project.db import handouts, log
from queryforest.project.workspace import Workspace


@dataclass(frozen=True)
class Person:
    name: str
    labelled: int  # rows
    pending: int


@dataclass(frozen=True)
class Pair:
    """Two people who share at least one row."""

    first: str
    second: str
    shared: int
    agreement: float  # the share of these rows with equal labels
    kappa: float | None  # Cohen's. None for regression, and where both only ever gave one and the same class.
    difference: float | None  # for regression, the mean absolute difference


@dataclass(frozen=True)
class Conflict:
    row: int
    id: Any
    labels: dict[str, Any]  # each person's last
    current: Any  # the one that counts


@dataclass(frozen=True)
class Agreement:
    people: tuple[Person, ...]
    pairs: tuple[Pair, ...]
    conflicts: tuple[Conflict, ...]  # those that no review has settled


def agreement(workspace: Workspace) -> Agreement:
    """Compare each person's last label of each row. A skip withdraws a label.

    A reviewer has seen the earlier label, so a review settles a row's conflict, and counts in no pair's figures.
    """
    with workspace.reading() as (db, state):
        entries = [entry for entry in log.entries(db, state.settings) if entry.live]
        batches = handouts.open_batches(db)
    pending: Counter[str] = Counter()
    for batch in batches:
        if batch.person:
            pending[batch.person] += batch.pending
    last = {entry.row: entry for entry in entries if entry.purpose != log.PASSED}
    counts = Counter(
        person for (person, _), label in {(e.person, e.row): e.label for e in entries}.items() if label is not None
    )
    names = sorted({entry.person for entry in entries} | set(pending))

    independent: dict[int, dict[str, Any]] = {}
    standing: dict[int, dict[str, Any]] = {}
    for entry in entries:
        if entry.strategy == log.REVIEW:
            standing.pop(entry.row, None)
        else:
            independent.setdefault(entry.row, {})[entry.person] = entry.label
        standing.setdefault(entry.row, {})[entry.person] = entry.label
    shared: dict[tuple[str, str], list[tuple[Any, Any]]] = {}
    for labels in _of_several(independent).values():
        for first, second in combinations(labels, 2):
            shared.setdefault((first, second), []).append((labels[first], labels[second]))
    disputed = {
        row: labels
        for row, labels in _of_several(standing).items()
        if len(set(labels.values())) > 1 and last[row].label is not None
    }
    ids = state.ids.series("id", list(disputed)).to_list() if disputed else []
    return Agreement(
        tuple(Person(name, counts[name], pending[name]) for name in names),
        tuple(_pair(*both, shared[both], state.settings.regression) for both in sorted(shared)),
        tuple(Conflict(row, name, disputed[row], last[row].label) for row, name in zip(disputed, ids, strict=True)),
    )


def _of_several(said: dict[int, dict[str, Any]]) -> dict[int, dict[str, Any]]:
    """The rows that several people answered, in order, without the skips."""
    rows = sorted(row for row, labels in said.items() if len(labels) > 1)
    return {row: {name: label for name, label in sorted(said[row].items()) if label is not None} for row in rows}


def _pair(first: str, second: str, labels: list[tuple[Any, Any]], regression: bool) -> Pair:
    n, equal = len(labels), sum(a == b for a, b in labels)
    if regression:
        return Pair(first, second, n, equal / n, None, fmean(abs(a - b) for a, b in labels))
    of_second = Counter(b for _, b in labels)
    by_chance = sum(of_second[a] for a, _ in labels)  # of the n * n ways to pair their labels
    kappa = (n * equal - by_chance) / (n * n - by_chance) if by_chance < n * n else None
    return Pair(first, second, n, equal / n, kappa, None)
