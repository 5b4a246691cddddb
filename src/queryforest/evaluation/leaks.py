"""Finds a column that all but gives the label away, as one does that is filled in after the outcome is known."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from queryforest.errors import QueryForestWarning, Remedy
from queryforest.table.schema import Input

Codes = NDArray[Any]  # (inputs, rows)

MOST_ROWS = 20_000  # More would not change a verdict.
_FEWEST_LABELS, FEWEST_OF_A_CLASS = 30, 10  # With fewer, an honest column often separates them by chance.
_RECALL = 0.98  # the mean over the classes
_CORRELATION = 0.99  # of ranks
_OF_POSITIVES, _OF_POOL = 0.95, 0.1  # The pool's share allows for the positives that hide in it.
_SHOWN = 3


def warn(found: dict[str, str], remedy: Callable[[str], Remedy]) -> None:
    """`remedy` says how to leave out the column that it is given."""
    for place, (name, evidence) in enumerate(list(found.items())[:_SHOWN], 1):
        more = f" The same goes for {len(found) - place:,} more." if place == _SHOWN < len(found) else ""
        cause = (
            f'Column "{name}" all but gives the label away: {evidence}.{more} If it is known only once the label is, '
            "the model will fail on new rows."
        )
        warnings.warn(QueryForestWarning(cause, remedy(name)), stacklevel=3)


def among_labels(inputs: Sequence[Input], codes: Codes, labels: NDArray[Any], regression: bool) -> dict[str, str]:
    """The evidence against each column that alone predicts the labels."""
    if len(labels) > MOST_ROWS:
        some = np.random.default_rng(0).choice(len(labels), MOST_ROWS, replace=False)
        codes, labels = codes[:, some], labels[some]
    _, numbers, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if len(labels) < _FEWEST_LABELS or len(sizes) < 2:
        return {}
    if regression:
        ranks = _ranks(numbers)
        suspects = _filled(codes, len(labels) / 2)
        verdicts = [None if inputs[at].nominal else _follows(codes[at], ranks) for at in suspects]
    else:
        kept = sizes[numbers] >= FEWEST_OF_A_CLASS
        common, numbers = np.unique(numbers[kept], return_inverse=True)
        if len(common) < 2 or 2 * len(numbers) < len(labels):
            return {}
        suspects = _filled(codes, np.bincount(numbers).min() / 2)
        verdicts = [_separates(codes[at][kept], numbers, inputs[at].nominal) for at in suspects]
    return _by_column((inputs[at], verdict) for at, verdict in zip(suspects, verdicts, strict=True) if verdict)


def among_positives(inputs: Sequence[Input], positives: Codes, pool: Codes, name: str) -> dict[str, str]:
    """The evidence against each column that marks the one known class off from the unlabelled rows."""
    found = []
    suspects = sorted({at for codes in (positives, pool) for at in _filled(codes, codes.shape[1] / 2)})
    for at in suspects if pool.shape[1] >= _FEWEST_LABELS else ():
        each, own, others = inputs[at], positives[at], pool[at]
        usual = np.bincount(own).argmax()
        alike = "has one value" if usual else "is empty"
        for what, here, there in (("is filled", own > 0, others > 0), (alike, own == usual, others == usual)):
            if here.mean() >= _OF_POSITIVES and there.mean() <= _OF_POOL:
                shares = f'{here.mean():.0%} of the rows labelled "{name}", and {there.mean():.0%} of the unlabelled'
                found.append((each, f"it {what} in {shares}"))
                break
    return _by_column(found)


def _by_column(found: Iterable[tuple[Input, str]]) -> dict[str, str]:
    """A text or vector is many inputs, but only the whole column can be ignored."""
    columns: dict[str, str] = {}
    for each, evidence in found:
        if each.role != "meaning":  # A text whose meaning tells the class is what everyone hopes for.
            columns.setdefault(each.column, f"judged by {each.name}, {evidence}" if each.role else evidence)
    return columns


def _filled(codes: Any, least: float) -> Sequence[int]:
    """The inputs, less the sparse ones with fewer cells than `least`, which are too few to give a label away."""
    if isinstance(codes, np.ndarray):
        return range(len(codes))
    return list(np.union1d(np.flatnonzero(np.diff(codes.by_input[0]) >= least), codes.dense_inputs))


def _separates(codes: NDArray[Any], classes: NDArray[np.int64], nominal: bool) -> str | None:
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
    if filled.sum() < max(_FEWEST_LABELS, len(codes) / 2) or not np.ptp(codes[filled]) or not np.ptp(ranks[filled]):
        return None
    correlation = np.corrcoef(_ranks(codes[filled]), ranks[filled])[0, 1]
    return f"its rank correlation with the target is {correlation:.3f}" if abs(correlation) >= _CORRELATION else None


def _ranks(numbers: NDArray[Any]) -> NDArray[np.float64]:
    """Of small whole numbers. Equal ones share their mean rank."""
    counts = np.bincount(numbers)
    ranks: NDArray[np.float64] = (np.cumsum(counts) - counts / 2)[numbers]
    return ranks
