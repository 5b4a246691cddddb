"""Predictions as a table."""

from typing import cast

import polars as pl

from queryforest.engine.trees import Floats
from queryforest.errors import TableError
from queryforest.models.model import Model
from queryforest.project.project import Project


def of_pool(project: Project, id_column: str | None = None) -> pl.DataFrame:
    """For each of a project's own rows. They are named by the project's ids, unless another column is given."""
    with project._reading() as (db, state):
        learner = project._learner_of(db, state)
    model = cast(Model, learner._fitted(learner._answers))  # A project keeps no foreign estimator.
    ids = state.table.frame([id_column]).to_series() if id_column else state.ids.series(state.settings.id_name)
    return as_frame(model, ids, learner._outputs(learner._answers, None))


def as_frame(model: Model, ids: pl.Series, outputs: Floats) -> pl.DataFrame:
    """Each row's id, its prediction and each class's probability."""
    name = model.target or "prediction"
    if not model._classes:
        columns = [ids, pl.Series(name, outputs[:, 0])]
    else:
        one_type = len({type(each) for each in model._classes}) == 1
        classes = pl.Series(name, [each if one_type else str(each) for each in model._classes])
        texts = [str(each).lower() if isinstance(each, bool) else each for each in model._classes]
        shares = [pl.Series(f"p_{text}", share) for text, share in zip(texts, outputs.T, strict=True)]
        columns = [ids, classes.gather(outputs.argmax(axis=1)), *shares]
    names = [column.name for column in columns]
    if twice := [name for name in names if names.count(name) > 1]:
        raise TableError(f'Two columns of the predictions would be named "{twice[0]}". Name another id with --id.')
    return pl.DataFrame(columns)
