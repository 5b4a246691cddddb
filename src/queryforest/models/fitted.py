"""One of our own models: a predictor on codes, with the schema and the classes that make it work on raw tables."""

from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from queryforest.engine.sparse import Block
from queryforest.engine.threads import spans, thread_count, thread_map
from queryforest.engine.trees import Floats
from queryforest.errors import ModelError, Option, Remedy
from queryforest.models.model_file import read_model, write_model
from queryforest.models.new_levels import warn_of_new_levels
from queryforest.models.predicting import Predicting
from queryforest.table.coding.coder import code_blocks
from queryforest.table.frames import Table

_LEAST_ROWS = 2048  # of one thread's task
_MOST_OUTPUTS = 2**20  # asked of a predictor at once, since it holds several arrays of that size


class Fitted(Predicting):
    @property
    def tag_cut(self) -> float | None:
        return getattr(self.predictor, "cut", None)

    @property
    def columns(self) -> list[str]:
        return list(self.schema.input_columns)

    def check_file(self, table: Table) -> None:
        warn_of_new_levels(self.schema, table)

    def save(self, path: str | PathLike[str]) -> None:
        write_model(self, path)

    def of_codes(self, codes: Block) -> Floats:
        n_rows, width = codes.shape[1], self.no_outputs.shape[1]
        if n_rows * width <= _MOST_OUTPUTS:
            return self._of_few(codes)
        outputs = np.empty((n_rows, width))
        for start, stop in spans(n_rows, max(_MOST_OUTPUTS // width, 1)):
            outputs[start:stop] = self._of_few(codes[:, start:stop])
        return outputs

    def _of_few(self, codes: Block) -> Floats:
        own: Floats = self.predictor.predict(codes)
        if self.tags:
            return self._widened(own)
        return self._widened(own / own.sum(axis=1, keepdims=True)) if self.classes else self._with_ends(own, codes)

    def _of_memory(self, table: Table) -> Floats:
        outputs = []
        for codes in code_blocks(self.schema, table, self.n_jobs):
            step = max(-(-codes.shape[1] // thread_count(self.n_jobs)), _LEAST_ROWS)
            shares = [codes[:, start:stop] for start, stop in spans(codes.shape[1], step)]
            outputs += thread_map(self.of_codes, shares, self.n_jobs)
        return np.concatenate(outputs)


def read_fitted(path: str | PathLike[str], text_model: Any = None) -> Fitted:
    """`text_model` says where to get the one that the file names."""
    fitted = Fitted(**read_model(path))
    if text_model is None:
        return fitted
    if (own := fitted.schema.text_model) is None:
        raise ModelError(f"{path} was made without a text model.", Remedy("Leave out {}.", Option("text_model")))
    return replace(fitted, schema=replace(fitted.schema, text_model=own.found_at(text_model)))
