"""A text column as inputs: a few measures of each cell, and a sparse flag for each word."""

import zlib
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from queryforest.engine.randomness import generator, make_key
from queryforest.table.coding.cuts import cut_numbers
from queryforest.table.coding.terms import term_text, terms
from queryforest.table.columns import Cells, Rows
from queryforest.table.schema import MEASURES, Input
from queryforest.table.values import spelling

MOST_WORDS = 3072  # with an input of their own
BUCKETS = 1024  # All other words are hashed into these. Stored models rely on the number.
_SAMPLE_TEXTS, _FEWEST_TEXTS, _SAMPLE_CHARACTERS = 20_000, 200, 8_000_000
_LOT_CHARACTERS = 2**23  # Read at once. Each takes some tens of bytes on the way.
_FLAG = np.array([0.5])
_MEASURE_NAMES = {"length": "length of {}", "digits": "digits in {}", "capitals": "% capitals in {}"}


def bucket(term: str) -> int:
    """The same in every process and version, which `hash` is not."""
    return zlib.crc32(term.encode()) % BUCKETS


def learn_text(cells: Cells, rows: NDArray[np.int64], max_bins: int | None) -> list[Input]:
    """The inputs of a column, from some of these rows. A word needs two rows to count."""
    index, texts = _sample(cells, rows)
    name, inputs = cells.name, list[Input]()
    for part, numbers in zip(MEASURES, _measured(texts, MEASURES)[:, index], strict=True):
        counts, cuts = cut_numbers(numbers, max_bins)
        if len(cuts) or not inputs:
            shown = _MEASURE_NAMES[part].format(name)
            inputs.append(Input(shown, "numeric", counts, cuts, source=name, role="measure", part=part))

    def flag(role: str, part: str, shown: str, count: int) -> Input:
        counts = np.array([0, len(index) - count, count], np.int64)
        return Input(f"{name} has {shown}", "numeric", counts, _FLAG, source=name, role=role, part=part)

    of_piece = cache(lambda piece: tuple(terms(piece)))
    found = [set(chain.from_iterable(map(of_piece, text.split()))) for text in texts]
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
    index, texts = distinct_texts(cells, rows)
    return _measured(texts, parts)[:, index]


class WordFlags:
    """Gives some rows of a column as a CSR matrix, with one column for each of these inputs."""

    def __init__(self, cells: Cells, inputs: Sequence[Input]) -> None:
        self._cells, self._width = cells, len(inputs)
        self._words = {each.part: at for at, each in enumerate(inputs) if each.role == "word"}
        self._buckets = {int(each.part): at for at, each in enumerate(inputs) if each.role == "hashed"}

    def __call__(self, rows: slice) -> Any:
        from scipy.sparse import vstack

        index, texts = distinct_texts(self._cells, rows)
        return vstack([self._flags(lot) for lot in _lots(texts)], format="csr")[index].astype(np.uint8)

    def _flags(self, texts: list[str]) -> Any:
        """No term spans a space, so each distinct piece between spaces is cut up once, and then looked up."""
        from scipy.sparse import csr_array

        of_piece = cache(self._places)
        places = [b"".join(map(of_piece, text.split())) for text in texts]
        columns, starts = np.frombuffer(bytearray().join(places), np.int32), np.cumsum([0, *map(len, places)]) // 4
        flags = csr_array((np.ones(len(columns), np.bool_), columns, starts), (len(texts), self._width))
        flags.sum_duplicates()
        return flags

    def _places(self, piece: str) -> bytes:
        words, buckets = self._words, self._buckets
        places = [words[term] if term in words else buckets.get(bucket(term)) for term in terms(piece)]
        return array("i", [place for place in places if place is not None]).tobytes()


def distinct_texts(cells: Cells, rows: Rows) -> tuple[NDArray[np.int64], list[str]]:
    """Each row's place among the distinct texts, so that a repeated cell is read once. A gap is the empty text."""
    index, values = cells.encode(rows)
    used, places = np.unique(index, return_inverse=True)
    return places.astype(np.int64), [spelling(values[at]) if at >= 0 else "" for at in used.tolist()]


def _sample(cells: Cells, rows: NDArray[np.int64]) -> tuple[NDArray[np.int64], list[str]]:
    """`distinct_texts` of a random part of the rows, which is the smaller the longer the texts are."""
    index, texts = distinct_texts(cells, rows)
    index = generator(make_key("words")).permutation(index)
    lengths = _lengths(texts)[index]
    filled = np.cumsum(lengths > 0)
    fits = (filled <= _SAMPLE_TEXTS) & (np.cumsum(lengths) <= _SAMPLE_CHARACTERS)
    used, places = np.unique(index[fits | (filled <= _FEWEST_TEXTS)], return_inverse=True)
    return places.astype(np.int64), [texts[at] for at in used.tolist()]


def _lengths(texts: list[str]) -> NDArray[np.int64]:
    return np.fromiter(map(len, texts), np.int64, len(texts))


def _lots(texts: list[str]) -> Iterator[list[str]]:
    breaks = np.flatnonzero(np.diff(np.cumsum(_lengths(texts)) // _LOT_CHARACTERS)) + 1
    return (texts[start:stop] for start, stop in pairwise([0, *breaks.tolist(), len(texts)]))


def _measured(texts: list[str], parts: Sequence[str]) -> NDArray[np.float64]:
    return np.hstack([[measures[part] for part in parts] for measures in map(_measures, _lots(texts))])


def _measures(texts: list[str]) -> dict[str, NDArray[np.float64]]:
    points, lengths = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), "<u4"), _lengths(texts)
    # Each character of the alphabet is tested once.
    alphabet, bounds = np.arange(points.max(initial=0) + 1, dtype=np.uint32).view("U1"), np.append(0, lengths.cumsum())
    digits, capitals = (
        np.diff(np.flatnonzero(test(alphabet)[points]).searchsorted(bounds))
        for test in (np.strings.isdecimal, np.strings.isupper)
    )
    found = {"length": lengths, "digits": digits, "capitals": np.rint(100 * capitals / lengths.clip(1))}
    return {part: np.where(lengths > 0, numbers, np.nan) for part, numbers in found.items()}
