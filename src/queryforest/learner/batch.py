"""What a query returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False, repr=False)
class Batch:
    """Rows to label.

    Attributes:
        rows: Their positions in the table as it was given. A position means the same row for ever.
        ids: Their values in the id column or, without one, their positions.
        table: The rows as they were given.
        scores: What the strategy saw in each, such as the committee's disagreement. 0 for a uniform draw.
    """

    rows: NDArray[np.int64]
    ids: NDArray[Any]
    table: Any
    scores: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        return f"Batch of {len(self):,} rows\n{self.table!r}"

    def _repr_html_(self) -> str:
        from queryforest.display.batch_card import batch_card

        return batch_card(self.table, self.rows, self.ids, self.scores)
