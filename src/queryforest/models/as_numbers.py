"""A table as a matrix of numbers, for a user's estimator that takes gaps but refuses categories, text and dates."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from queryforest.engine.threads import spans
from queryforest.table.coding.coder import code_table
from queryforest.table.comparison import ROLE
from queryforest.table.schema import Schema
from queryforest.table.wrapping import as_table

_BLOCK_CELLS = 2**23


@dataclass(frozen=True)
class AsNumbers:
    """An ordered input becomes its code, which rises with its values, and a gap NaN. A level becomes a flag."""

    schema: Schema
    ordered: NDArray[np.int64]  # places among the schema's inputs
    nominal: NDArray[np.int64]  # the same, once for each of `levels`
    levels: NDArray[np.int64]

    @classmethod
    def of(cls, schema: Schema, columns: list[str], labelled: Any) -> "AsNumbers":
        """For tables of these columns. Only what the labelled rows have can be learned, so other levels get no flag."""
        wanted = set(columns)
        inputs = tuple(each for each in schema.inputs if each.role != ROLE and each.column in wanted)
        schema = replace(schema, columns=[each for each in schema.listed_columns if each.name in wanted], inputs=inputs)
        codes = code_table(schema, as_table(labelled), 1)
        flags = [(place, code) for place in np.flatnonzero(schema.nominal) for code in np.unique(codes[place])]
        return cls(schema, np.flatnonzero(~schema.nominal), *np.array(flags, np.int64).reshape(-1, 2).T)

    def __call__(self, inputs: Any) -> NDArray[np.float32]:
        codes = code_table(self.schema, as_table(inputs), 1)
        ordered = codes[self.ordered].astype(np.float32)
        ordered[ordered == 0] = np.nan
        return np.ascontiguousarray(np.vstack([ordered, codes[self.nominal] == self.levels[:, None]]).T)

    def blocks(self, inputs: Any) -> Any:
        """The matrix in pieces, since a text's words make it wide."""
        table, step = as_table(inputs), max(_BLOCK_CELLS // (len(self.schema.inputs) + len(self.levels)), 1)
        return (self(table.take(np.arange(*span))) for span in spans(len(table), step))
