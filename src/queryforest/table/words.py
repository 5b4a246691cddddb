"""A text column as inputs: a few measures of each cell, and a sparse flag for each word."""

import math
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from queryforest.table.columns import Cells, Rows
from queryforest.table.cuts import cut_numbers
from queryforest.table.schema import MEASURES, Input
from queryforest.table.terms import count_digits, term_text, terms
from queryforest.table.values import spelling

MOST_WORDS = 3072  # with an input of their own
BUCKETS = 1024  # All other words are hashed into these. Stored models rely on the number.
_SAMPLE_ROWS = 20_000
_FLAG = np.array([0.5])
_MEASURES: dict[str, tuple[str, Callable[[str], float]]] = {
    "length": ("length of {}", len),
    "digits": ("digits in {}", count_digits),
    "capitals": ("% capitals in {}", lambda text: round(100 * sum(map(str.isupper, text)) / len(text))),
}


def bucket(term: str) -> int:
    """The same in every process and version, which `hash` is not."""
    return zlib.crc32(term.encode()) % BUCKETS


def learn_text(cells: Cells, rows: NDArray[np.int64], max_bins: int | None) -> list[Input]:
    """The inputs of a column, from these rows. A word needs two rows to count."""
    index, texts = _texts(cells, rows)
    if (filled := np.count_nonzero(np.array([*map(bool, texts)])[index])) > _SAMPLE_ROWS:
        index, texts = _texts(cells, rows[:: math.ceil(filled / _SAMPLE_ROWS)])
    name, inputs = cells.name, []
    for part, numbers in zip(MEASURES, _measured(texts, MEASURES)[:, index], strict=True):
        counts, cuts = cut_numbers(numbers, max_bins)
        if len(cuts) or not inputs:
            shown = _MEASURES[part][0].format(name)
            inputs.append(Input(shown, "numeric", counts, cuts, source=name, role="measure", part=part))

    def flag(role: str, part: str, shown: str, count: int) -> Input:
        counts = np.array([0, len(index) - count, count], np.int64)
        return Input(f"{name} has {shown}", "numeric", counts, _FLAG, source=name, role=role, part=part)

    found = [terms(text) for text in texts]
    seen = Counter(chain.from_iterable(found[at] for at in index.tolist()))
    ranked = sorted((term for term, count in seen.items() if 1 < count < len(index)), key=lambda t: (-seen[t], t))
    inputs += [flag("word", term, term_text(term), seen[term]) for term in ranked[:MOST_WORDS]]
    if len(ranked) > MOST_WORDS:
        own, examples = set(ranked[:MOST_WORDS]), {bucket(term): term for term in reversed(ranked[MOST_WORDS:])}
        hashed = [{bucket(term) for term in each - own} for each in found]
        hits = Counter(chain.from_iterable(hashed[at] for at in index.tolist()))
        for number, term in sorted(examples.items()):
            inputs.append(flag("hashed", str(number), f"{term_text(term)} or a rare word with its hash", hits[number]))
    return inputs


def read_measures(cells: Cells, rows: Rows, parts: Sequence[str]) -> NDArray[np.float64]:
    """(parts, rows), with NaN for a gap."""
    index, texts = _texts(cells, rows)
    return _measured(texts, parts)[:, index]


class WordFlags:
    """Gives some rows of a column as a CSR matrix, with one column for each of these inputs."""

    def __init__(self, cells: Cells, inputs: Sequence[Input]) -> None:
        self._cells, self._width = cells, len(inputs)
        self._words = {each.part: at for at, each in enumerate(inputs) if each.role == "word"}
        self._buckets = {int(each.part): at for at, each in enumerate(inputs) if each.role == "hashed"}

    def __call__(self, rows: slice) -> Any:
        from scipy.sparse import csr_array

        index, texts = _texts(self._cells, rows)
        places = [self._places(terms(text)) for text in texts]
        columns, starts = np.fromiter(chain.from_iterable(places), np.int32), np.cumsum([0, *map(len, places)])
        return csr_array((np.ones(len(columns), np.uint8), columns, starts), (len(texts), self._width))[index]

    def _places(self, found: set[str]) -> list[int]:
        words, buckets = self._words, self._buckets
        places = {words[term] for term in found if term in words}
        if buckets:
            places.update(buckets[at] for term in found if term not in words and (at := bucket(term)) in buckets)
        return sorted(places)


def _texts(cells: Cells, rows: Rows) -> tuple[NDArray[np.int64], list[str]]:
    """Each row's place among the distinct texts, so that a repeated cell is read once. A gap is the empty text."""
    index, values = cells.encode(rows)
    used, places = np.unique(index, return_inverse=True)
    return places.astype(np.int64), [spelling(values[at]) if at >= 0 else "" for at in used.tolist()]


def _measured(texts: list[str], parts: Sequence[str]) -> NDArray[np.float64]:
    measures = [_MEASURES[part][1] for part in parts]
    return np.array([[measure(text) if text else math.nan for text in texts] for measure in measures], np.float64)
