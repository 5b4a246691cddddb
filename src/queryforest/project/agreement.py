"""How far the people who labelled the same rows agree."""

from collections import Counter
from dataclasses import dataclass
from itertools import chain, combinations
from sqlite3 import Connection
from statistics import fmean, pstdev
from typing import Any

from queryforest.labels.classes import Classes, as_given
from queryforest.project.db import handouts, log
from queryforest.project.settings import Settings
from queryforest.project.workspace import Workspace

_SLIGHT = 0.02  # of the labels' standard deviation
_ROUNDING = 0.005  # of a number: the most that is lost by keeping three digits


@dataclass(frozen=True)
class Person:
    name: str
    labelled: int  # rows
    pending: int


@dataclass(frozen=True)
class OnTag:
    """How two people used one tag, on the rows that they share."""

    tag: Any
    both: int  # rows to which both gave it
    one: int  # rows to which only one did
    kappa: float | None


@dataclass(frozen=True)
class Pair:
    """Two people who share at least one row."""

    first: str
    second: str
    shared: int
    agreement: float  # the share of these rows with equal labels
    kappa: float | None  # Cohen's. None for regression, and where both only ever gave one and the same class.
    difference: float | None  # for regression, the mean absolute difference
    overlap: float | None = None  # for tags, the mean share of a row's tags that both gave (Jaccard's index)
    tags: tuple[OnTag, ...] = ()  # `kappa` is then pooled over these.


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
        pending, disputed = handouts.pending_by_person(db), disputes(db, state.settings)
    last = {entry.row: entry for entry in entries if entry.purpose != log.PASSED}
    counts = Counter(
        person for (person, _), label in {(e.person, e.row): e.label for e in entries}.items() if label is not None
    )
    names = sorted({entry.person for entry in entries} | set(pending))

    independent: dict[int, dict[str, Any]] = {}
    for entry in entries:
        if entry.strategy != log.REVIEW:
            independent.setdefault(entry.row, {})[entry.person] = entry.label
    shared: dict[tuple[str, str], list[tuple[Any, Any]]] = {}
    for labels in _of_several(independent).values():
        for first, second in combinations(labels, 2):
            shared.setdefault((first, second), []).append((labels[first], labels[second]))
    ids = state.ids.series("id", list(disputed)).to_list() if disputed else []
    return Agreement(
        tuple(Person(name, counts[name], pending[name]) for name in names),
        tuple(_pair(*both, shared[both], state.settings.regression) for both in sorted(shared)),
        tuple(
            Conflict(row, name, disputed[row], as_given(last[row].label))
            for row, name in zip(disputed, ids, strict=True)
        ),
    )


def disputes(db: Connection, settings: Settings) -> dict[int, dict[str, Any]]:
    """Each person's label, for the rows on which people differ and that no review has settled."""
    standing: dict[int, dict[str, Any]] = {}
    for entry in log.entries(db, settings, log.relabelled(db)):
        if entry.live:
            if entry.strategy == log.REVIEW:
                standing.pop(entry.row, None)
            standing.setdefault(entry.row, {})[entry.person] = entry.label
    several = _of_several(standing)
    last, numbers = (
        log.latest_of(db, settings, list(several)),
        log.numbers(db) if several and settings.regression else [],
    )
    slight = _SLIGHT * pstdev(numbers) if numbers else None
    return {
        row: {name: as_given(label) for name, label in labels.items()}
        for row, labels in several.items()
        if _differ(set(labels.values()), slight) and last.get(row) is not None
    }


def _differ(labels: set[Any], slight: float | None) -> bool:
    """Numbers agree if they are only `slight` apart, or if one is the other with fewer decimals."""
    if len(labels) < 2 or slight is None:
        return len(labels) > 1
    low, high = min(labels), max(labels)
    rounded = any(round(low, places) == high or round(high, places) == low for places in range(1, 16))
    return not (high - low <= slight or (rounded and high - low <= _ROUNDING * abs(high)))


def _of_several(said: dict[int, dict[str, Any]]) -> dict[int, dict[str, Any]]:
    """The rows that several people answered, in order, without the skips."""
    rows = sorted(row for row, labels in said.items() if len(labels) > 1)
    return {row: {name: label for name, label in sorted(said[row].items()) if label is not None} for row in rows}


def _pair(first: str, second: str, labels: list[tuple[Any, Any]], regression: bool) -> Pair:
    n, equal = len(labels), sum(a == b for a, b in labels)
    if regression:
        return Pair(first, second, n, equal / n, None, fmean(abs(a - b) for a, b in labels))
    if not isinstance(labels[0][0], frozenset):
        of_second = Counter(b for _, b in labels)
        return Pair(
            first, second, n, equal / n, _kappa(n * (n - equal), n * n - sum(of_second[a] for a, _ in labels)), None
        )
    of_first, of_second, both = (
        Counter(chain(*sets)) for sets in zip(*((a, b, a & b) for a, b in labels), strict=True)
    )
    tags, by_chance = [], 0
    for tag in Classes.of(of_first | of_second).names:
        a, b = of_first[tag], of_second[tag]
        one, chance = a + b - 2 * both[tag], a * (n - b) + b * (n - a)
        tags.append(OnTag(tag, both[tag], one, _kappa(n * one, chance)))
        by_chance += chance
    kappa = _kappa(n * sum(each.one for each in tags), by_chance)
    overlap = fmean(len(a & b) / len(a | b) if a or b else 1 for a, b in labels)
    return Pair(first, second, n, equal / n, kappa, None, overlap, tuple(tags))


def _kappa(differing: int, by_chance: int) -> float | None:
    """From n times the rows that differ, and how many of the n * n ways to pair the two people's labels do."""
    return (by_chance - differing) / by_chance if by_chance else None
