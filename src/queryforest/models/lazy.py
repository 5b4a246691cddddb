"""Predictions as a lazy Dask frame, which the workers compute and write."""

from dataclasses import replace
from typing import Any

from queryforest.errors import Action, Remedy, TableError
from queryforest.models.predicting import Predicting
from queryforest.table.coding.coder import match_columns
from queryforest.table.frames import wrap_pandas
from queryforest.table.wrapping import as_table, is_dask_frame


def lazy_predictions(model: Predicting, frame: Any) -> Any:
    """The id is included if the frame has it."""
    if not is_dask_frame(frame):
        raise TableError(
            f"Lazy prediction takes a Dask frame, not a {type(frame).__name__}.",
            Remedy("Use {} for that.", Action("predict")),
        )
    from dask import delayed
    from dask.dataframe.dispatch import make_meta

    empty = make_meta(frame)
    match_columns(model.schema, wrap_pandas(empty), model.columns)
    sent = delayed(replace(model, n_jobs=1), traverse=False)  # As one task, so that it is sent only once.
    return frame.map_partitions(_predicted, sent, meta=_predicted(empty, model))


def _predicted(frame: Any, model: Predicting) -> Any:
    import pandas as pd

    ids = [label for label in frame.columns if str(label) == model.id_column]
    outputs = model.outputs(as_table(frame)) if len(frame) else model.no_outputs
    return frame[ids].assign(**model.tabulate(outputs, ids, lambda classes, at: pd.Series(classes).array.take(at)))
