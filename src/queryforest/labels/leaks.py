"""Finds a column that all but gives the label away, as one does that is filled in after the outcome is known."""

import math
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from queryforest.errors import QueryForestWarning, Remedy
from queryforest.labels.classes import class_text, members
from queryforest.table.pool import Pool
from queryforest.table.schema import Input

Codes = NDArray[Any]  # (inputs, rows)
Integers = NDArray[np.int64]

MOST_ROWS = 20_000  # More would not change a verdict.
FEWEST_LABELS, _FEWEST_OF_A_CLASS = 30, 10  # With fewer, an honest column often separates them by chance.
_RECALL = 0.98  # the mean over the classes
_CORRELATION = 0.99  # of ranks
_OF_POSITIVES, _OF_POOL = 0.95, 0.1  # The pool's share allows for the positives that hide in it.
_CHANCE = 1e-7  # of any such coincidence. It is so small because honest columns go with the class too.
_PATTERNS = 2  # that are tried for each input and class
_COMPARED = 5000  # rows, against which a few cases are judged
_MOST_TAGS = 10  # common ones, which are judged one by one
_SHOWN = 3


def warn(found: dict[str, str], remedy: Callable[[str], Remedy]) -> list[str]:
    """Returns the columns that it named. `remedy` says how to leave one out."""
    for place, (name, evidence) in enumerate(list(found.items())[:_SHOWN], 1):
        more = f" The same goes for {len(found) - place:,} more." if place == _SHOWN < len(found) else ""
        cause = (
            f'Column "{name}" all but gives the label away: {evidence}.{more} If it is known only once the label is, '
            "the model will fail on new rows."
        )
        warnings.warn(QueryForestWarning(cause, remedy(name)), stacklevel=3)
    return list(found)[:_SHOWN]


def find(inputs: Sequence[Input], codes: Codes, labels: Sequence[Any], regression: bool) -> dict[str, str]:
    """The evidence against each column that alone predicts the labels. An unlabelled row's label is None."""
    known = np.flatnonzero([label is not None for label in labels])
    given = [label for label in labels if label is not None]
    found = {} if regression else among_cases(inputs, codes, labels)
    if tags := _are_tags(given):
        common = Counter(tag for label in given for tag in label).most_common(_MOST_TAGS)
        targets = {
            f'for the tag "{class_text(tag)}", ': np.array([tag in label for label in given]) for tag, _ in common
        }
    else:
        targets = {"": np.array(given)}
    own = codes if len(known) == len(labels) else codes[:, known]
    for which, target in targets.items():
        verdicts = _among_labels(inputs, own, target, regression)
        found |= _by_column(((each, which + evidence) for each, evidence in verdicts), tags)
    return found


def _are_tags(labels: Sequence[Any]) -> bool:
    return any(isinstance(label, frozenset) for label in labels)


def _among_labels(
    inputs: Sequence[Input], codes: Codes, labels: NDArray[Any], regression: bool
) -> list[tuple[Input, str]]:
    if len(labels) > MOST_ROWS:
        some = np.random.default_rng(0).choice(len(labels), MOST_ROWS, replace=False)
        codes, labels = codes[:, some], labels[some]
    _, numbers, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if len(labels) < FEWEST_LABELS or len(sizes) < 2:
        return []
    if regression:
        ranks = _ranks(numbers)
        suspects = _filled(codes, len(labels) / 2)
        verdicts = [None if inputs[at].nominal else _follows(codes[at], ranks) for at in suspects]
    else:
        kept = sizes[numbers] >= _FEWEST_OF_A_CLASS
        common, numbers = np.unique(numbers[kept], return_inverse=True)
        if len(common) < 2 or 2 * len(numbers) < len(labels):
            return []
        suspects = _filled(codes, np.bincount(numbers).min() / 2)
        verdicts = [_separates(codes[at][kept], numbers, inputs[at].nominal) for at in suspects]
    return [(inputs[at], verdict) for at, verdict in zip(suspects, verdicts, strict=True) if verdict]


def compared_rows(n_rows: int) -> list[int]:
    return list(map(int, np.random.default_rng(0).choice(n_rows, min(n_rows, _COMPARED), replace=False)))


def gathered(pool: Pool, known: Mapping[int, Any], compared: Iterable[int]) -> tuple[Codes, list[Any]]:
    """The codes and labels of the `known` rows, followed by those of the `compared` rows that are not among them."""
    others = [row for row in compared if row not in known]
    return pool.take(np.array([*known, *others], np.int64)), [*known.values(), *[None] * len(others)]


def scarce_classes(tallies: Counter[Any]) -> list[Any]:
    """From how often each label was given, the classes that the labelled rows alone are too few to judge."""
    sizes: Counter[Any] = Counter()
    for label, count in tallies.items():
        sizes.update(dict.fromkeys(() if label is None else members(label), count))
    total = tallies.total() - tallies[None]
    return [name for name, size in sizes.items() if size > 1 and min(size, total - size) < FEWEST_LABELS]


def among_cases(inputs: Sequence[Input], codes: Codes, labels: Sequence[Any]) -> dict[str, str]:
    """The evidence against each column that marks a scarce class off from the other rows, labelled or not."""
    if not (names := scarce_classes(Counter(labels))):
        return {}
    numbers = {name: number for number, name in enumerate(names)}
    held = ((at, name) for at, label in enumerate(labels) if label is not None for name in members(label))
    places, classes = np.array([(at, numbers[name]) for at, name in held if name in numbers]).T
    some = np.union1d(places, np.random.default_rng(0).permutation(len(labels))[:MOST_ROWS])
    codes, rows = codes[:, some], np.asarray(np.searchsorted(some, places))
    labelled, sizes = np.array([labels[at] is not None for at in some]), np.bincount(classes)
    suspects = {*_filled(codes[:, np.unique(rows)], _OF_POSITIVES * sizes.min()), *_filled(codes, len(some) / 2)}
    log_tried, found = math.log(_PATTERNS * len(inputs) * len(names)), []
    for at in sorted(suspects):
        of_text = inputs[at].is_word or inputs[at].role == "measure"
        for number, what, hits, others in _markings(codes[at].astype(np.int64), rows, classes, labelled, of_text):
            size = int(sizes[number])
            if _log_chance(size, hits, others, len(some)) + log_tried <= math.log(_CHANCE):
                here = f'{hits:,} of the {size:,} rows labelled "{class_text(names[number])}"'
                found.append((inputs[at], f"it {what} in {here}, and in {others:,} of {len(some) - size:,} others"))
    return _by_column(found, _are_tags(labels))


def _markings(
    codes: Integers, rows: Integers, classes: Integers, labelled: NDArray[np.bool_], of_text: bool
) -> Iterator[tuple[int, str, int, int]]:
    """The patterns of one input that nearly all cases of a class have, and few other rows.

    The cases are the `rows`, of the `classes`. A pattern is having a code or, if negated, not having it. Each comes
    as the class, its wording, and how many cases and other rows have it.
    """
    everywhere, answered = np.bincount(codes), np.bincount(codes[labelled], minlength=codes.max() + 1)
    cases, sizes = codes[rows], np.bincount(classes)
    middles = np.cumsum(sizes) - 1 - sizes // 2
    typical = cases[np.lexsort((cases, classes))][middles]  # A value that most cases have is their median.
    usual = np.full_like(typical, everywhere.argmax())
    for code, negated, of_gap, of_value in (
        (usual, True, "is filled", "lacks its usual value"),
        (typical, False, "is empty", "has one value"),
    ):
        hits = np.bincount(classes, (cases == code[classes]) != negated)
        others = (len(codes) - everywhere[code] if negated else everywhere[code]) - hits
        wrong = (labelled.sum() - answered[code] if negated else answered[code]) - hits
        # Wording that other rows share is the class's topic, which is what everyone hopes for.
        most_others = _OF_POOL * np.where(of_text & (code > 0), sizes, len(codes) - sizes)
        fits = (hits >= _OF_POSITIVES * sizes) & (others <= most_others)
        for number in np.flatnonzero(fits & (wrong <= (1 - _RECALL) * (labelled.sum() - sizes))).tolist():
            yield number, of_value if code[number] else of_gap, int(hits[number]), int(others[number])


def _log_chance(size: int, hits: int, others: int, n_rows: int) -> float:
    """At most that of `hits` of `size` random rows having a pattern that only so many `others` have."""

    def ways(n: int) -> float:
        return math.lgamma(n + 1) - math.lgamma(hits + 1) - math.lgamma(n - hits + 1)

    return ways(size) + ways(hits + others) - ways(n_rows)


def _by_column(found: Iterable[tuple[Input, str]], tags: bool) -> dict[str, str]:
    """A text or vector is many inputs, but only the whole column can be ignored."""
    columns: dict[str, str] = {}
    for each, evidence in found:
        # A text whose meaning tells the class is what everyone hopes for, and a tag often is one of its words.
        if each.role != "meaning" and not (tags and each.is_word):
            columns.setdefault(each.column, f"judged by {each.name}, {evidence}" if each.role else evidence)
    return columns


def _filled(codes: Any, least: float) -> Sequence[int]:
    """The inputs, less the sparse ones with fewer cells than `least`, which are too few to give a label away."""
    if isinstance(codes, np.ndarray):
        return range(len(codes))
    return list(np.union1d(np.flatnonzero(np.diff(codes.by_input[0]) >= least), codes.dense_inputs))


def _separates(codes: NDArray[Any], classes: Integers, nominal: bool) -> str | None:
    sizes = np.bincount(classes)
    present, places = np.unique(codes, return_inverse=True)
    counts = np.bincount(places * len(sizes) + classes, minlength=len(present) * len(sizes)).reshape(-1, len(sizes))
    gaps = counts[0] * (present[0] == 0)
    elsewhere = (gaps.sum() - gaps) / (len(classes) - sizes)
    if (1 + np.abs(gaps / sizes - elsewhere).max()) / 2 >= _RECALL:
        return f"its gaps alone tell a class from the rest in {len(classes):,} labelled rows"
    shares = counts / sizes
    # Each row is judged by the other rows of its code, so that rare codes earn nothing.
    second, first = np.sort(shares)[:, -2:].T
    rivals = np.where(shares == first[:, None], second[:, None], first[:, None])
    recall = shares[(counts - 1) / sizes > rivals].sum() / len(sizes)
    if not nominal and len(sizes) == 2:
        lead = np.cumsum(shares[:, 0] - shares[:, 1])
        gap_lead = lead[0] * (present[0] == 0)  # Gaps may go to either side of the cut.
        recall = max(recall, (1 + np.abs([lead, lead - gap_lead]).max()) / 2)
    evidence = f"it alone has a balanced accuracy of {recall:.0%} on {len(classes):,} labelled rows"
    return evidence if recall >= _RECALL else None


def _follows(codes: NDArray[Any], ranks: NDArray[np.float64]) -> str | None:
    filled = codes > 0
    if filled.sum() < max(FEWEST_LABELS, len(codes) / 2) or not np.ptp(codes[filled]) or not np.ptp(ranks[filled]):
        return None
    correlation = np.corrcoef(_ranks(codes[filled]), ranks[filled])[0, 1]
    return f"its rank correlation with the target is {correlation:.3f}" if abs(correlation) >= _CORRELATION else None


def _ranks(numbers: NDArray[Any]) -> NDArray[np.float64]:
    """Of small whole numbers. Equal ones share their mean rank."""
    counts = np.bincount(numbers)
    ranks: NDArray[np.float64] = (np.cumsum(counts) - counts / 2)[numbers]
    return ranks
