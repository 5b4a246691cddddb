"""Mixtures of an explained row and reference rows for a user's own estimator, which reads cells and not codes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from queryforest.engine.trees import Floats, Integers
from queryforest.errors import QueryForestError
from queryforest.models.foreign import Foreign
from queryforest.table.frames import Table


class ColumnMixtures:
    """Each column keeps its type, since it is taken from one stack of the references and the rows."""

    def __init__(self, model: Foreign, rows: Table, references: Table) -> None:
        self._model, self._rows, self._first = model, rows, len(references)
        upper, lower = model.inputs(references), model.inputs(rows)
        self.names = model.columns
        self._library = type(upper).__module__.partition(".")[0]
        if type(upper) is not type(lower) and not (rows.sparse and references.sparse):
            raise QueryForestError(
                f"To explain your own estimator, give the new rows in the pool's form, a {self._library} table."
            )
        self._stack = self._stacked(upper, lower)

    def outputs(self) -> Floats:
        return self._model.outputs(self._rows)

    def differing(self, row: int) -> NDArray[np.bool_]:
        return np.ones(len(self.names), np.bool_)

    def mixed(self, row: int, own: NDArray[np.bool_], references: Integers) -> Floats:
        if self._library == "scipy":
            return self._model.of_inputs(self._spliced(self._first + row, own, references))
        return self._model.of_inputs(self._picked(np.where(own, self._first + row, references)))

    def _stacked(self, upper: Any, lower: Any) -> Any:
        if self._library == "pandas":
            import pandas as pd

            return pd.concat([upper, lower.set_axis(upper.columns, axis=1)], ignore_index=True)
        if self._library == "polars":
            import polars as pl

            return pl.concat([upper, lower], how="vertical_relaxed")
        if self._library == "pyarrow":
            import pyarrow as pa

            return pa.concat_tables([upper, lower], promote_options="permissive")
        if self._library == "scipy":
            from scipy.sparse import vstack

            return vstack([upper, lower], format="csr")
        return np.vstack([upper, lower])

    def _spliced(self, row: int, own: NDArray[np.bool_], references: Integers) -> Any:
        mine, others = self._stack[np.full(len(references), row)], self._stack[references]
        for side, wanted in ((mine, True), (others, False)):
            rows = np.repeat(np.arange(len(references)), np.diff(side.indptr))
            side.data[own[side.indices, rows] != wanted] = 0
        return mine + others

    def _picked(self, picks: Integers) -> Any:
        """The table whose column c holds the stack's cells at `picks[c]`."""
        stack = self._stack
        if self._library == "pandas":
            return type(stack)(
                {name: stack[name].array.take(own) for name, own in zip(stack.columns, picks, strict=True)}
            )
        if self._library == "polars":
            return type(stack)([column.gather(own) for column, own in zip(stack, picks, strict=True)])
        if self._library == "pyarrow":
            columns = [column.take(own) for column, own in zip(stack.columns, picks, strict=True)]
            return stack.from_arrays(columns, schema=stack.schema)
        return np.take_along_axis(stack, picks.T, axis=0)
