"""A query strategy for scikit-activeml."""

from typing import Any

import numpy as np
from skactiveml.base import SingleAnnotatorPoolQueryStrategy
from skactiveml.utils import MISSING_LABEL, is_labeled

from queryforest.errors import QueryForestError
from queryforest.integrations.picking import pick, stack
from queryforest.table.frames import Table
from queryforest.table.ids.finder import Rows
from queryforest.table.wrapping import as_table

__all__ = ["ForestSampling"]


class ForestSampling(SingleAnnotatorPoolQueryStrategy):  # type: ignore[misc]
    """A pool strategy that needs no classifier, and takes raw frames and sparse matrices as well as arrays.

    Args:
        strategy: As in `ActiveLearner`.
        task: "classification" or "regression". None means regression if a label is a number with a fraction.
        kinds: As in `ActiveLearner`.
        n_jobs: As in `ActiveLearner`.
        missing_label: What `y` holds for a row without a label.
        random_state: A seed, or a NumPy `RandomState`.
    """

    def __init__(
        self,
        strategy: Any = "auto",
        task: str | None = None,
        kinds: Any = None,
        n_jobs: int | None = None,
        missing_label: Any = MISSING_LABEL,
        random_state: Any = None,
    ) -> None:
        super().__init__(missing_label=missing_label, random_state=random_state)
        self.strategy, self.task, self.kinds, self.n_jobs = strategy, task, kinds, n_jobs

    def query(self, X: Any, y: Any, candidates: Any = None, batch_size: int = 1, return_utilities: bool = False) -> Any:
        """The indices of the rows to label next: into `candidates` if that is a table, and else into `X`.

        `candidates` is None for all unlabelled rows, indices into `X` or a mask of it, or a table of other rows.

        The utilities have a line for each pick, and a column for each row that the indices can name. A batch is
        drawn as a whole, so they are ranks: `batch_size` for the first pick, down to 1 for the last, and 0 for
        the other candidates. Earlier picks, and rows that are no candidates, have NaN.
        """
        if self.task == "tags":
            raise QueryForestError("scikit-activeml gives a row one label, so it has no tags.", "Use ActiveLearner.")
        table = as_table(X)
        others = as_table(candidates) if len(getattr(candidates, "shape", None) or np.shape(candidates)) > 1 else None
        if others is None and candidates is not None:
            candidates = _indices(np.asarray(candidates), len(table))
        # The base class accepts only dense numbers without gaps, so it checks stand-ins of the same lengths.
        _, y, indices, batch_size, _ = self._validate_data(
            np.zeros((len(table), 1)),
            y,
            candidates if others is None else np.zeros((len(others), 1)),
            batch_size,
            return_utilities,
        )
        self.n_features_in_ = len(table.names)
        known = is_labeled(y, self.missing_label_)
        if others is not None:
            offered = np.arange(len(others))
        else:
            offered = np.flatnonzero(~known) if indices is None else np.unique(indices)
            if known[offered].any():  # A labelled row can be asked for again only as a copy.
                others = table.subset(offered)
        picks = offered[self._choose(table, y, known, offered, others, batch_size)] if batch_size else offered[:0]
        if not return_utilities:
            return picks
        return picks, _ranks(picks, offered, len(table) if indices is None or indices.ndim == 1 else len(offered))

    def _choose(self, table: Table, y: Any, known: Any, offered: Rows, others: Table | None, n: int) -> Rows:
        """Places in `offered`, whose rows are those of `others` if that is given."""
        labels = y[known].tolist()
        fractions = any(isinstance(label, float) and not label.is_integer() for label in labels)
        rows = offered if others is None else len(table) + np.arange(len(others))
        batch = pick(
            table.data if others is None else stack(table.data, others.data),
            np.flatnonzero(known),
            labels,
            rows,
            n,
            task=self.task or ("regression" if fractions else "classification"),
            strategy=self.strategy,
            kinds=self.kinds,
            n_jobs=self.n_jobs,
            random_state=self.random_state_,
        )
        return np.searchsorted(rows, batch.rows)


def _indices(candidates: Any, n_rows: int) -> Any:
    """As NumPy reads them. The base class would take a mask for the rows 0 and 1."""
    try:
        return np.arange(n_rows)[candidates] if candidates.dtype.kind in "biu" else candidates
    except IndexError as error:
        raise QueryForestError(f"`candidates` does not fit the {n_rows:,} rows of X: {error}.") from error


def _ranks(picks: Rows, offered: Rows, width: int) -> Any:
    utilities = np.full((len(picks), width), np.nan)
    utilities[:, offered] = 0
    utilities[:, picks] = np.where(np.tri(len(picks), k=-1), np.nan, np.arange(len(picks), 0, -1))
    return utilities
