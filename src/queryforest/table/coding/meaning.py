"""What a text means as inputs: one for each place of the vector that a text model gives it."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from queryforest.engine.randomness import generator, make_key
from queryforest.engine.sparse import Block, SparseCodes
from queryforest.engine.threads import spans, thread_count
from queryforest.errors import TableError
from queryforest.progress_bar import progress_bar
from queryforest.table.coding.cuts import cut_numbers
from queryforest.table.coding.words import distinct_texts
from queryforest.table.columns import Cells, Rows
from queryforest.table.frames import Table
from queryforest.table.language.encoder import encoder_of
from queryforest.table.language.text_model import TextModel
from queryforest.table.language.vector_store import Vectors, keys_of, lasting_store, temporary_store
from queryforest.table.schema import Input, Schema

_SAMPLE_TEXTS = 4096  # that the cuts are learned from
_LOT = 128  # Texts for each thread that are embedded and then stored. An interrupted run loses no more.
_FEWEST_SHOWN = 64  # Fewer texts are embedded before a bar could be read.


def learn_meaning(
    cells: Cells, rows: NDArray[np.int64], model: TextModel, max_bins: int | None, n_jobs: int | None
) -> list[Input]:
    """The inputs of a column, from a random part of these rows."""
    index, texts = distinct_texts(cells, rows)
    index = generator(make_key("meaning")).permutation(index)
    filled = np.array([bool(text) for text in texts])[index]
    used, index = np.unique(index[np.cumsum(filled) <= _SAMPLE_TEXTS], return_inverse=True)
    texts, name, inputs = [texts[at] for at in used.tolist()], cells.name, []
    meanings = Meanings(model, encoder_of(model).width)
    meanings.embed(name, lambda: [texts], n_jobs)
    for place, numbers in enumerate(meanings.of(texts).T):
        counts, cuts = cut_numbers(numbers[index], max_bins)
        shown = f"meaning of {name}[{place}]"
        inputs.append(Input(shown, "numeric", counts, cuts, source=name, role="meaning", part=str(place)))
    return inputs


def only_inputs(codes: Block, kept: NDArray[np.bool_]) -> Block:
    """The codes with gaps for the inputs that are not `kept`. Words stay, since they have no gaps."""
    if isinstance(codes, SparseCodes):
        return replace(codes, dense=codes.dense * kept[codes.dense_inputs, None])
    return np.asarray(codes * kept[:, None])


def embed_table(schema: Schema, table: Table, n_jobs: int | None) -> None:
    """Embed the new texts of a table that is about to be coded in pieces, each of which would have its own bar."""
    for name, meanings in meanings_by_column(schema).items():
        meanings.prepare(table, name, n_jobs)


def meanings_by_column(schema: Schema) -> dict[str, "Meanings"]:
    if (model := schema.text_model) is None:
        return {}
    widths = Counter(each.column for each in schema.inputs if each.role == "meaning")
    return {name: Meanings(model, width) for name, width in widths.items()}


class Meanings:
    """The vectors of one text model. The model is loaded only when a text has none on disk."""

    def __init__(self, model: TextModel, width: int) -> None:
        self._model, self._width = model, width
        self._spare = temporary_store(model.digest, width)
        self._store = self._spare if model.home is None else lasting_store(model.home, model.digest, width)

    def prepare(self, table: Table, name: str, n_jobs: int | None) -> None:
        """Embed a column's new texts ahead of `read`, with all threads and under one bar."""
        self.embed(name, lambda: table.scan(name, lambda cells, rows: distinct_texts(cells, rows)[1]), n_jobs)

    def embed(self, name: str, stretches: Callable[[], Iterable[list[str]]], n_jobs: int | None) -> None:
        """The stretches of a column's texts are gone through twice, first to count the work."""
        counts = [len(self._missing(texts)) for texts in stretches()]
        if (total := sum(counts)) or self._store is self._spare:
            self._model.folder()  # What else this process has embedded must not decide whether a model is refused.
        if not total:
            return
        with progress_bar(f'Embedding "{name}"', total, wanted=total >= _FEWEST_SHOWN) as advance:
            for count, missing in zip(counts, map(self._missing, stretches()), strict=True):
                advance(count - len(missing))  # An earlier stretch had these too.
                for low, high in spans(len(missing), _LOT * thread_count(n_jobs)):
                    advance(len(self._vectors(missing[low:high], n_jobs)))

    def read(self, cells: Cells, rows: Rows) -> NDArray[np.float64]:
        """(places, rows), with NaN for a gap."""
        index, texts = distinct_texts(cells, rows)
        return self.of(texts)[index].T

    def of(self, texts: Sequence[str]) -> NDArray[np.float64]:
        """(texts, places). The empty text has gaps."""
        numbers, filled = np.full((len(texts), self._width), np.nan), [bool(text) for text in texts]
        numbers[filled] = self._vectors(list(compress(texts, filled)), 1)
        return numbers

    def _missing(self, texts: Sequence[str]) -> list[str]:
        """The distinct texts that have no vector yet, by length, since only texts of a length can share a run."""
        unique = [text for text in dict.fromkeys(texts) if text]
        return sorted(compress(unique, ~self._store.has(keys_of(unique))), key=len)

    def _vectors(self, texts: list[str], n_jobs: int | None) -> Vectors:
        keys = keys_of(texts)
        stored, vectors = self._store.read(keys)
        if not len(absent := np.flatnonzero(~stored)):
            return vectors
        spared, vectors[absent] = self._spare.read(keys[absent])
        if len(new := absent[~spared]):
            encoder = encoder_of(self._model)
            if encoder.width != self._width:
                raise TableError(f"The stored schema is damaged: its inputs do not fit the text model {self._model}.")
            vectors[new] = encoder.encode([texts[at] for at in new.tolist()], n_jobs)
        if not self._store.keep(keys[absent], vectors[absent]) and len(new):
            self._spare.keep(keys[new], vectors[new])
        return vectors
