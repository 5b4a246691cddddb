"""Predictions as a lazy Dask frame, which the workers compute and write."""

from dataclasses import replace
from typing import Any

import numpy as np

from queryforest.errors import TableError
from queryforest.labels.classes import of_one_type, prediction_columns
from queryforest.models.foreign import Foreign
from queryforest.table.coding.coder import match_columns
from queryforest.table.frames import wrap_pandas
from queryforest.table.wrapping import as_table, is_dask_frame


def lazy_predictions(model: Any, frame: Any) -> Any:
    """`model` is a `Model` or a `Foreign`. The id is included if the frame has it."""
    if not is_dask_frame(frame):
        raise TableError(f"predict_dask takes a Dask frame, not a {type(frame).__name__}. Use predict for that.")
    from dask import delayed

    foreign, empty = isinstance(model, Foreign), frame._meta
    wanted = model.columns if foreign else list(model.schema.input_columns)
    match_columns(model.schema, wrap_pandas(empty), wanted)
    ids = [label for label in empty.columns if str(label) == model.id_column]
    names = prediction_columns(model.target, model.classes)
    if twice := [name for name in names if [*names, *ids].count(name) > 1]:
        raise TableError(f'Two columns of the predictions would be named "{twice[0]}". Rename the id column.')
    # As one task, so that it is sent once and not with every partition.
    sent = delayed(model if foreign else replace(model, n_jobs=1), traverse=False)
    return frame.map_partitions(_predicted, sent, ids, names, meta=_predicted(empty, model, ids, names))


def _predicted(frame: Any, model: Any, ids: list[Any], names: list[str]) -> Any:
    import pandas as pd

    classes = model.classes
    outputs = model.outputs(as_table(frame)) if len(frame) else np.empty((0, max(len(classes), 1)))
    columns = list(outputs.T)
    if classes:
        columns.insert(0, pd.Series(of_one_type(classes)).array.take(outputs.argmax(axis=1)))
    return frame[ids].assign(**dict(zip(names, columns, strict=True)))
